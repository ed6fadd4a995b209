# Gene tables to stored hits, in one job, so that one farm balances all that is pending.


rule tools:
    output:
        temp(touch("work/tools_found")),
    log:
        "logs/tools.log",
    benchmark:
        "logs/tools.tsv"
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=step("tools"),
        settings=lambda wildcards: targets.search_json(),
    message:
        "Checking the search engine"
    shell:
        "{params.step} {params.settings:q} 2>&1 | tee {log:q} >&2"


# The store is no declared output: Snakemake would delete it, and the finished blocks, on failure.
rule search:
    input:
        after_checks,
        tables=targets.gene_tables,
    output:
        str(targets.done_marker.with_stem("{done_marker}")),
    log:
        f"logs/search/{project.homology.name}-{{done_marker}}.log",
    benchmark:
        f"logs/search/{project.homology.name}-{{done_marker}}.tsv"
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=scaled(3000, 8, collection_size),
        runtime=search_minutes,
    params:
        step=mpi_step("search"),
        settings=lambda wildcards: targets.homology_json(),
        plan=lambda wildcards: project.describe_search(),
    message:
        "Searching for homologs\n{params.plan}"
    shell:
        "{params.step} {params.settings:q} {input.tables:q} 2>&1 | tee {log:q} >&2"
