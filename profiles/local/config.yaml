# One machine: one rank with a thread per core.
cores: all
scheduler: greedy
rerun-incomplete: true
show-failed-logs: true
quiet: [reason] # lists of hashed file names; `--quiet host` brings them back
