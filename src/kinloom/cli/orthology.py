"""`kinloom group`, `compare`, `orthologues` and `alignments`: questions to the stored groups."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.errors import UsageError
from kinloom.parallel import usable_cores
from kinloom.project import DEFAULT_CONFIG
from kinloom.tables import write_table

if TYPE_CHECKING:
    from kinloom.orthology.groups import Orthogroups
    from kinloom.project.project import Project

Subset = Annotated[str, typer.Option(help="Use this subset's groups.")]


def _open(files: list[Path] | None, subset: str) -> "tuple[Project, Orthogroups]":
    from kinloom.orthology.groups import Orthogroups
    from kinloom.project.project import Project

    project = Project(files or [DEFAULT_CONFIG])
    return project, Orthogroups.open(project.store, project.searched_request(subset))


def group(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A label, or a gene's ID.")],
    subset: Subset = "all",
    genome: Annotated[str | None, typer.Option(help="The gene's, if several use that ID.")] = None,
    only: Annotated[
        Literal["genes", "sequences", "hits"] | None,
        typer.Option(help="Print just this part, as a plain table or FASTA."),
    ] = None,
    all_hits: Annotated[
        bool, typer.Option("--all-hits", help="Not only the strongest that connect the group.")
    ] = False,
    configfile: ConfigFiles = None,
) -> None:
    """Print an orthogroup's genes, their sequences, and the hits that hold it together."""
    from kinloom.orthology.queries import GENE_COLUMNS, HIT_COLUMNS, Group, find_group

    _, groups = _open(configfile, subset)
    found, out = Group(groups, find_group(groups, identifier, genome)), sys.stdout.buffer

    def start_section(part: str) -> bool:
        if not only:
            gap = "" if part == "genes" else "\n"
            out.write(f"{gap}# {found.label}: {part}\n".encode())
        return only in (None, part)

    if start_section("genes"):
        write_table(
            out, GENE_COLUMNS, ([gene[key] for key in GENE_COLUMNS] for gene in found.genes)
        )
    if start_section("sequences"):
        out.write(found.fasta().encode())
    if start_section("hits"):
        write_table(out, HIT_COLUMNS, found.hits(all_hits))


def compare(
    first: Annotated[str, typer.Argument(metavar="SUBSET_A", help="A subset, or one genome.")],
    second: Annotated[str, typer.Argument(metavar="SUBSET_B", help="Another.")],
    present: Annotated[
        float,
        typer.Option(min=0, max=100, help="Least percentage of one side that has the group."),
    ] = 0,
    absent: Annotated[
        float,
        typer.Option(min=0, max=100, help="Greatest percentage of the other side that has it."),
    ] = 0,
    subset: Subset = "all",
    configfile: ConfigFiles = None,
) -> None:
    """List the orthogroups that are present in one subset and absent from the other."""
    from kinloom.orthology.queries import COMPARISON_COLUMNS, compare_sets

    if first == second:
        raise UsageError(f"both sides are `{first}`. Name two that differ.")
    project, groups = _open(configfile, subset)
    collection = project.collection
    sets = {
        name: [name]
        if name in collection.genomes and name not in collection.subsets
        else collection.subset(name).genomes
        for name in (first, second)
    }
    write_table(
        sys.stdout.buffer, COMPARISON_COLUMNS, list(compare_sets(groups, sets, present, absent))
    )


def orthologues(
    first: Annotated[str, typer.Argument(metavar="A", help="A genome.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    subset: Subset = "all",
    configfile: ConfigFiles = None,
) -> None:
    """Print the orthologues of two genomes."""
    from kinloom.orthology import queries

    if first == second:
        raise UsageError(f"both genomes are `{first}`. Name two that differ.")
    _, groups = _open(configfile, subset)
    rows = queries.orthologues(groups, groups.genome(first), groups.genome(second))
    write_table(sys.stdout.buffer, ["Orthogroup", first, second], rows)


def alignments(
    output: Annotated[
        Path, typer.Option("-o", "--output", file_okay=False, help="A new or empty folder.")
    ],
    subset: Subset = "all",
    occupancy: Annotated[
        float,
        typer.Option(min=0, max=100, help="Least percentage of the genomes with exactly one gene."),
    ] = 100,
    threads: Annotated[int | None, typer.Option(min=1, help="[default: all cores]")] = None,
    configfile: ConfigFiles = None,
) -> None:
    """Align the single-copy orthogroups, and concatenate and partition them for IQ-TREE."""
    from kinloom.orthology.alignments import write_alignments

    if any(output.glob("*")):
        raise UsageError(f"{output} has files in it. Name a new folder, or empty this one.")
    if 0 < occupancy <= 1:
        raise UsageError(f"--occupancy is a percentage. Give {100 * occupancy:g}, or 0 for any.")
    _, groups = _open(configfile, subset)
    threads = threads or usable_cores()
    count = write_alignments(groups, occupancy, output.resolve(), threads)
    print(f"Aligned {count:,} groups into {output}.", file=sys.stderr)
