"""`strains` beside Roary, from the same GFF3 files, and why their cores differ.

The genomes are nucleotide FASTA, GenBank or GFF3 with sequences. They are first rewritten, untimed,
as Prokka's GFF3, which is all that Roary reads; genes in several parts are left out of both.
"""

import argparse
import csv
import os
from collections import Counter, defaultdict
from pathlib import Path

from Bio import SeqIO
from orthology_runs import groups_of, name_of, run_project
from xopen import xopen

from kinloom.genes.ingest import ingest
from kinloom.genes.settings import GeneSettings

from harness import header, row, timed

Genes = dict[str, str]  # proteins by ID, which is the genome's name, `_` and a number


def rewrite(file: Path, genes: Genes) -> Path:
    name, is_fasta = name_of(file), ".fna" in file.suffixes
    table = ingest(
        settings=GeneSettings(), **{"assembly" if is_fasta else "annotation": file}
    ).table
    with xopen(file) as text:
        if any(suffix.startswith(".gff") for suffix in file.suffixes):
            next(line for line in text if line.startswith("##FASTA"))
        kind = "genbank" if {".gbff", ".gbk"} & set(file.suffixes) else "fasta-blast"
        contigs = {record.id: record.seq for record in SeqIO.parse(text, kind)}
    short = {contig: f"{name}_contig{number}" for number, contig in enumerate(contigs)}
    lines = ["##gff-version 3"]
    for number, gene in enumerate(table.to_pylist()):
        if len(gene["parts"]) == 1 and not gene["phase"]:
            genes[f"{name}_{number}"] = gene["protein"]
            place = f"{gene['start']}\t{gene['end']}\t.\t{gene['strand']}\t0"
            lines.append(f"{short[gene['contig']]}\tany\tCDS\t{place}\tID={name}_{number}")
    lines += ["##FASTA", *(f">{short[contig]}\n{bases}" for contig, bases in contigs.items())]
    (rewritten := Path(f"{name}.gff").resolve()).write_text("\n".join(lines) + "\n")
    return rewritten


def genomes_of(group: list[str]) -> list[str]:
    return [gene.rsplit("_", 1)[0] for gene in group]


def why_only_ours(
    group: list[str], genes: Genes, theirs: dict[str, int], strict: dict[str, int]
) -> str:
    lengths = [len(genes[gene]) for gene in group]
    if any(gene not in theirs for gene in group):
        return "Roary drops a gene, as under 120 bases or of unknown bases"
    if len({strict[gene] for gene in group}) > 1:
        return "some alleles are under 95% identical"
    if min(lengths) < 0.95 * max(lengths):
        return "some are fragments, or start elsewhere"
    return "Roary parts proteins of like length that hits of 95% identity connect"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genomes", type=lambda name: Path(name).resolve(), nargs="+")
    parser.add_argument("--work", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    options.work.mkdir()
    os.chdir(options.work)
    genes: Genes = {}
    files = [rewrite(file, genes) for file in options.genomes]
    genomes = {name_of(file): {"annotation": file} for file in files}

    ours = run_project(genomes, all={"method": "strains"})
    theirs = timed("roary", "-p", 2, "-f", "roary", *files)
    strict = {"genomes": list(genomes), "method": "strains", "identity": 95}
    run_project(genomes, all={"method": "strains"}, strict=strict)
    with Path("roary/gene_presence_absence.csv").open(newline="") as file:
        roary = ["\t".join(cells[14:]).split() for cells in list(csv.reader(file))[1:]]
    found = {"all": groups_of(), "strict": groups_of("strict"), "roary": roary}
    number = {
        key: {gene: at for at, group in enumerate(groups) for gene in group}
        for key, groups in found.items()
    }
    core = {
        key: [group for group in groups if 100 * len(set(genomes_of(group))) >= 99 * len(files)]
        for key, groups in found.items()
    }
    header(
        "Genomes", "Roary's core", "Ours", "With `identity: 95`", "Roary s", "Kinloom s", "Speed"
    )
    row(
        len(files),
        *(len(core[key]) for key in ("roary", "all", "strict")),
        f"{theirs.seconds:.1f}",
        f"{ours.seconds:.1f}",
        f"{theirs.seconds / ours.seconds:.1f}x",
    )

    # A core group of Roary's goes with our group that has most of its genes.
    matches = defaultdict(int)
    for group in core["roary"]:
        matches[Counter(number["all"][gene] for gene in group).most_common(1)[0][0]] += 1
    reasons: Counter[str] = Counter()
    for group in core["all"]:
        matched = matches.pop(number["all"][group[0]], 0)
        if not matched:
            reasons[
                "Ours only: " + why_only_ours(group, genes, number["roary"], number["strict"])
            ] += 1
        reasons["Roary's only: we join two of its groups"] += max(matched - 1, 0)
    reasons["Roary's only: we part it"] = sum(matches.values())
    header("Difference in the core", "Groups")
    for reason, count in reasons.most_common():
        row(reason, count)


if __name__ == "__main__":
    main()
