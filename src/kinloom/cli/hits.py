"""`kinloom hits`."""

import sys
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.collection import DEFAULT_CONFIG


def hits(
    query: Annotated[str, typer.Argument(metavar="A", help="The genome whose genes are queries.")],
    target: Annotated[str, typer.Argument(metavar="B", help="The genome whose genes are targets.")],
    configfile: ConfigFiles = None,
) -> None:
    """Print A's genes against B's as BLAST -outfmt 6, from the store."""
    from kinloom.collection.project import Project
    from kinloom.search.tabular import TabularFormat
    from kinloom.steps.reading import stored_pair

    pair = stored_pair(Project(configfile or [DEFAULT_CONFIG]), query, target)
    sys.stdout.buffer.writelines(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))
    sys.stdout.buffer.flush()
