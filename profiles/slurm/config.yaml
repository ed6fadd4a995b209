# Resources only: nothing here changes a result. See docs/clusters.md in Kinloom's source.
executor: slurm
jobs: 50
latency-wait: 30
rerun-incomplete: true
show-failed-logs: true
retries: 2 # each one doubles a job's memory and time

# sacct needs accounting, and with it Snakemake misses cancelled jobs.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 4
seconds-between-status-checks: 4

# Memory and time come from each rule's input size. Add slurm_account and slurm_partition here.
default-resources:
  runtime: 30
  mem_mb: 1000

set-resources:
  search: &ranks
    mpi: "srun --mpi=pmi2 --kill-on-bad-exit=1" # --mpi=pmix for Open MPI
    nodes: 2
    tasks_per_node: 2
    cpus_per_task: 2
  preprocess: *ranks
  spectrum: *ranks
  graph: *ranks
  simplify: *ranks
  scaffold: *ranks
