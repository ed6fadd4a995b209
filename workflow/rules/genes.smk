# A genome's files, or its assembly, to store/genomes/KEY.parquet.


rule genes:
    input:
        after_checks,
        lambda wildcards: declared(targets.given_files(wildcards.genes)),
        lambda wildcards: targets.own_assembly(wildcards.genes),
    output:
        str(project.store.genes("{genes}")),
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
        genomes=lambda wildcards: targets.genomes_json(wildcards.genes),
        name=lambda wildcards: targets.to_read[wildcards.genes].genome.name,
    message:
        "Finding the genes of {params.name}"
    shell:
        "echo {params.genomes:q} | {params.step} --threads {threads} 2> {log:q}"


# Annotations and proteins take less time to read than a job takes to start.
for number, batch in enumerate(targets.batches, 1):

    rule:
        name:
            f"genes_batch_{number}"
        input:
            after_checks,
            declared(targets.given_files(*batch)),
        output:
            [str(project.store.genes(key)) for key in batch],
        log:
            f"logs/genes/{batch[0]}-batch.log",
        benchmark:
            f"logs/genes/{batch[0]}-batch.tsv"
        conda:
            ENVIRONMENT
        resources:
            mem_mb=scaled(3000),
            runtime=scaled(30),
        params:
            step=step("genes"),
            genomes=lambda wildcards, batch=batch: targets.genomes_json(*batch),
            names=list_names([targets.to_read[key].genome.name for key in batch]),
        message:
            "Reading the genes of {params.names}"
        shell:
            "echo {params.genomes:q} | {params.step} 2> {log:q}"
