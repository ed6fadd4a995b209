# A genome's files, or its assembly, to store/genomes/KEY.parquet.


rule genes:
    input:
        after_tools,
        lambda wildcards: declared(targets.given_files(wildcards.genes)),
        lambda wildcards: targets.own_assembly(wildcards.genes),
    output:
        "store/genomes/{genes}.parquet",
    log:
        "logs/genes/{genes}.log",
    benchmark:
        "logs/genes/{genes}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=scaled(1500, 30, genes_size),
        runtime=scaled(15, 0.2, genes_size),
    params:
        step=step("genes"),
        genome=lambda wildcards: targets.to_read[wildcards.genes].as_json(),
        name=lambda wildcards: targets.to_read[wildcards.genes].genome.name,
    message:
        "Finding the genes of {params.name}"
    shell:
        "{params.step} {params.genome:q} --threads {threads} 2> {log:q}"
