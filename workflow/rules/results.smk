# The store's content under the genomes' names, and the run's verdict.


# For a file that is asked for by name; otherwise `overview` writes these, all in one job.
rule publish:
    input:
        stored_genome,
    output:
        expand("results/genomes/{{name}}/{file}", file=GENE_FILES),
    log:
        "logs/publish/{name}.log",
    benchmark:
        "logs/publish/{name}.tsv"
    wildcard_constraints:
        name=one_of(sorted(project.keys.keys() - targets.assembly_keys)),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=step("publish"),
        listing=lambda wildcards: json.dumps(targets.listing(wildcards.name)),
    message:
        "Writing results/genomes/{wildcards.name}"
    shell:
        "{params.step} {params.listing:q} 2> {log:q}"


use rule publish as publish_assembled with:
    output:
        expand("results/genomes/{{name}}/{file}", file=[*GENE_FILES, *ASSEMBLY_FILES]),
    wildcard_constraints:
        name=one_of(targets.assembly_keys),


rule listing:
    input:
        plan_files(),
    output:
        "work/overview/{listing}.json",
    log:
        "logs/listing/{listing}.log",
    wildcard_constraints:
        listing=one_of([] if targets.overview_file.exists() else [targets.overview_file.stem]),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 0
    params:
        genomes=lambda wildcards: targets.overview_json(),
    message:
        "Listing the genomes"
    shell:
        "echo {params.genomes:q} > {output:q} 2> {log:q}"


rule overview:
    input:
        targets.gene_tables,
        expand(
            "results/genomes/{name}/{file}",
            name=sorted(targets.assembly_keys),
            file=ASSEMBLY_FILES,
        ),
        listing=ancient(str(targets.overview_file)),
    output:
        "results/genomes.tsv",
    log:
        "logs/overview.log",
    benchmark:
        "logs/overview.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 0  # so that it need not wait for the search, which takes every core
    params:
        step=step("overview"),
    message:
        "Writing results/genomes.tsv and results/genomes/"
    shell:
        "{params.step} {input.listing:q} 2> {log:q}"


# Last of all, so that a rejected genome fails the run only when everything else is finished.
rule verdict:
    input:
        rules.overview.output,
        str(targets.done_marker),
        expand(rules.orthogroups.output, subset=sorted(targets.requests)),
        "results/report.html",
    output:
        touch("work/none_rejected"),
    log:
        "logs/verdict.log",
    benchmark:
        "logs/verdict.tsv"
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=step("verdict"),
    message:
        "Checking that no genome was rejected"
    shell:
        "{params.step} 2>&1 | tee {log:q} >&2"
