include: "workflow/Snakefile"


# An included file's default target does not carry over.
rule kinloom:
    default_target: True
    input:
        rules.all.input,
    localrule: True
    message:
        "All results"
