"""Why a genome's files were refused. It is stored in place of the assembly or the genes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kinloom import __version__
from kinloom.assembly.settings import ASSEMBLER_VERSION

# A rejection holds only for the code that made it, since an upgrade may accept the same files.
REJECTED_BY = f"{__version__}/{ASSEMBLER_VERSION}"
_IN_FOOTER = re.compile(rb'\{"rejected_by": "([^"]*)"')


def rejection(cause: str, files: Sequence[Path]) -> dict[str, Any]:
    return {"rejected_by": REJECTED_BY, "rejected": cause, "files": list(map(str, files))}


def with_own_paths(summary: dict[str, Any], files: Sequence[Path | str]) -> dict[str, Any]:
    """The summary for a genome with these paths. Files of equal content share one rejection."""
    paths = list(map(str, files))
    if summary.get("files", paths) == paths:
        return summary
    renamed = dict(zip(summary["files"], paths, strict=True))
    pattern = "|".join(map(re.escape, sorted(renamed, key=len, reverse=True)))
    cause = re.sub(
        rf"(?<!\S)({pattern})(?=[,:.;]?(\s|$))", lambda path: renamed[path[1]], summary["rejected"]
    )
    return summary | {"rejected": cause, "files": paths}


def table_rejected_by(content: bytes) -> str:
    """Empty unless this gene table is a rejection. Parquet keeps its summary as plain text."""
    found = _IN_FOOTER.search(content)
    return found[1].decode() if found else ""
