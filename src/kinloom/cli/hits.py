"""`kinloom hits`."""

import sys
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.collection import DEFAULT_CONFIG
from kinloom.errors import DataError


def hits(
    query: Annotated[str, typer.Argument(metavar="A", help="The genome whose genes are queries.")],
    target: Annotated[str, typer.Argument(metavar="B", help="The genome whose genes are targets.")],
    configfile: ConfigFiles = None,
) -> None:
    """Print A's genes against B's as BLAST -outfmt 6, from the store."""
    from kinloom.collection.project import Project
    from kinloom.homology.genomes import load_summary
    from kinloom.homology.pairs import read_pair
    from kinloom.search.tabular import TabularFormat

    project = Project(configfile or [DEFAULT_CONFIG])
    keys = project.searched_keys([query, target])
    pair = read_pair(project.homology, keys[query], keys[target], project.collection.search.evalue)
    for name, genes in ((query, pair.query_ids), (target, pair.target_ids)):
        if not genes:
            cause = load_summary(project.layout.genes(keys[name]))["rejected"]
            raise DataError(f"{name} is rejected, so it has no hits: {cause}")
    sys.stdout.buffer.writelines(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))
    sys.stdout.buffer.flush()
