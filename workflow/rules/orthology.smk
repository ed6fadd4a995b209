# Stored hits to a subset's orthogroups.


# This job stands between the search and a subset, so that a search for other genomes leaves the
# subset's results alone.
rule subset:
    input:
        plan_files(),
        targets.repair,
        targets.pending_search(),
    output:
        "work/subsets/{subset}/{request}.json",
    log:
        "logs/subset/{subset}-{request}.log",
    benchmark:
        "logs/subset/{subset}-{request}.tsv"
    wildcard_constraints:
        subset=one_of(targets.to_request),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        request=lambda wildcards: targets.request_json(wildcards.subset),
    message:
        "Listing the genomes of the subset {wildcards.subset}"
    shell:
        "echo {params.request:q} > {output:q} 2> {log:q}"


rule orthogroups:
    input:
        lambda wildcards: ancient(str(targets.request_files[wildcards.subset])),
    output:
        expand("results/orthology/{{subset}}/{file}", file=ORTHOLOGY_FILES),
    log:
        "logs/orthogroups/{subset}.log",
    benchmark:
        "logs/orthogroups/{subset}.tsv"
    wildcard_constraints:
        subset=one_of(targets.requests),
    conda:
        ENVIRONMENT
    threads: ORTHOLOGY_THREADS
    resources:
        mem_mb=scaled(2000, 12, subset_size),
        runtime=scaled(20, 0.1, subset_size),
    params:
        step=step("orthogroups"),
    message:
        "Working out the orthogroups of {wildcards.subset}"
    shell:
        "{params.step} {input:q} --threads {threads} 2>&1 | tee {log:q} >&2"
