# Reads to store/assemblies/KEY, one rule a stage. KEY stands for the reads' content and settings.


rule preprocess:
    input:
        after_tools,
        reads=lambda wildcards: declared(targets.reads(wildcards.assembly)),
    output:
        temp(directory("work/assembly/{assembly}/preprocess")),
    log:
        "logs/assembly/{assembly}/preprocess.log",
    benchmark:
        "logs/assembly/{assembly}/preprocess.tsv"
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=scaled(2000, 8, reads_size),
        runtime=scaled(20, 0.02, reads_size),
    params:
        step=mpi_step("assemble"),
        stage="preprocess",
        genome=lambda wildcards: targets.to_assemble[wildcards.assembly].as_json(),
        name=lambda wildcards: targets.to_assemble[wildcards.assembly].genome.name,
    message:
        "Assembling {params.name}: {params.stage}"
    shell:
        "{params.step} {params.stage} {params.genome:q} 2> {log:q}"


use rule preprocess as spectrum with:
    input:
        rules.preprocess.output,
    output:
        temp(directory("work/assembly/{assembly}/spectrum")),
    log:
        "logs/assembly/{assembly}/spectrum.log",
    benchmark:
        "logs/assembly/{assembly}/spectrum.tsv"
    params:
        stage="spectrum",


use rule preprocess as graph with:
    input:
        rules.spectrum.input,
        rules.spectrum.output,
    output:
        temp(directory("work/assembly/{assembly}/graph")),
    log:
        "logs/assembly/{assembly}/graph.log",
    benchmark:
        "logs/assembly/{assembly}/graph.tsv"
    params:
        stage="graph",


use rule preprocess as simplify with:
    input:
        rules.graph.input,
        rules.graph.output,
    output:
        temp(directory("work/assembly/{assembly}/simplify")),
    log:
        "logs/assembly/{assembly}/simplify.log",
    benchmark:
        "logs/assembly/{assembly}/simplify.tsv"
    params:
        stage="simplify",


use rule preprocess as scaffold with:
    input:
        rules.simplify.input,
        rules.simplify.output,
    output:
        directory("store/assemblies/{assembly}"),
    log:
        "logs/assembly/{assembly}/scaffold.log",
    benchmark:
        "logs/assembly/{assembly}/scaffold.tsv"
    params:
        stage="scaffold",
