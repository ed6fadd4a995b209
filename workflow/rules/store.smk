# Planning only looks at the store. What it finds damaged is set aside here, before other jobs.


rule repair:
    input:
        plan_files(),
    output:
        temp(touch("work/repaired/{run}")),
    log:
        "logs/repair/{run}.log",
    benchmark:
        "logs/repair/{run}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=step("repair"),
        paths=lambda wildcards: targets.repair_json(),
    message:
        "Setting aside what is damaged or outdated in the store"
    shell:
        "echo {params.paths:q} | {params.step} 2> {log:q}"
