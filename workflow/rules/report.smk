# The page for people, and what `snakemake --report` takes from results/.


report: "../report/workflow.rst"


rule report:
    input:
        report(
            "results/genomes.tsv",
            caption="../report/genomes.rst",
            category="Genomes",
            labels={"content": "status, gene counts and warnings"},
        ),
        expand("results/orthology/{subset}/summary.json", subset=sorted(targets.requests)),
        [
            report(
                f"results/orthology/{subset}/{file}",
                caption=f"../report/{caption}.rst",
                category="Orthogroups",
                labels={"subset": subset, "content": caption.replace("_", " ")},
            )
            for subset in sorted(targets.requests)
            for file, caption in {
                "groups.tsv": "groups",
                "genomes.tsv": "core_by_genome",
                "label_changes.tsv": "label_changes",
                "tree.nwk": "tree",
            }.items()
        ],
    output:
        report(
            "results/report.html",
            caption="../report/page.rst",
            category="Overview",
            labels={"content": "the Kinloom report"},
        ),
    log:
        "logs/report.log",
    benchmark:
        "logs/report.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=step("report"),
        homology=lambda wildcards: str(project.homology),
        subsets=sorted(targets.requests),
    message:
        "Writing results/report.html"
    shell:
        "{params.step} {params.homology:q} {params.subsets:q} 2>&1 | tee {log:q} >&2"
