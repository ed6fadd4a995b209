# Reads to store/assemblies/KEY, one rule a stage. KEY stands for the reads' content and settings.

WORK = assembly_work("{assembly}")


rule preprocess:
    input:
        after_checks,
        reads=lambda wildcards: declared(targets.reads(wildcards.assembly)),
    output:
        f"{WORK}/preprocess.done",
    log:
        "logs/assembly/{assembly}/preprocess.log",
    benchmark:
        "logs/assembly/{assembly}/preprocess.tsv"
    wildcard_constraints:
        assembly=one_of(targets.lacking_stage["preprocess"]),
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=scaled(4000, 4, reads_size),
        runtime=scaled(20, 0.02, reads_size),
    params:
        step=mpi_step("assemble"),
        stage="preprocess",
        memory=memory_per_rank,
        genome=lambda wildcards: targets.to_assemble[wildcards.assembly].as_json(),
        name=lambda wildcards: targets.to_assemble[wildcards.assembly].genome.name,
    message:
        "Assembling {params.name}: {params.stage}"
    shell:
        "{params.step} --memory-mb {params.memory} {params.stage} {params.genome:q} 2> {log:q}"


use rule preprocess as spectrum with:
    input:
        rules.preprocess.output,
    output:
        f"{WORK}/spectrum.done",
    log:
        "logs/assembly/{assembly}/spectrum.log",
    benchmark:
        "logs/assembly/{assembly}/spectrum.tsv"
    wildcard_constraints:
        assembly=one_of(targets.lacking_stage["spectrum"]),
    params:
        stage="spectrum",


use rule preprocess as graph with:
    input:
        rules.spectrum.output,
    output:
        f"{WORK}/graph.done",
    log:
        "logs/assembly/{assembly}/graph.log",
    benchmark:
        "logs/assembly/{assembly}/graph.tsv"
    wildcard_constraints:
        assembly=one_of(targets.lacking_stage["graph"]),
    params:
        stage="graph",


use rule preprocess as simplify with:
    input:
        rules.graph.output,
    output:
        f"{WORK}/simplify.done",
    log:
        "logs/assembly/{assembly}/simplify.log",
    benchmark:
        "logs/assembly/{assembly}/simplify.tsv"
    wildcard_constraints:
        assembly=one_of(targets.lacking_stage["simplify"]),
    params:
        stage="simplify",


use rule preprocess as scaffold with:
    input:
        rules.simplify.output,
    output:
        directory(str(project.store.assembly("{assembly}"))),
    log:
        "logs/assembly/{assembly}/scaffold.log",
    benchmark:
        "logs/assembly/{assembly}/scaffold.tsv"
    wildcard_constraints:
        assembly=one_of(targets.lacking_stage["scaffold"]),
    params:
        stage="scaffold",
