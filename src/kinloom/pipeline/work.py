"""The files under `work/` by which jobs hand on to each other. All can be made again.

Snakemake uses this while it plans, so it imports heavy libraries only when they are needed.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.files import atomic, remove

if TYPE_CHECKING:
    import pyarrow as pa

    from kinloom.pipeline.fence import Fence

ASSEMBLY_WORK = Path("work/assembling")
SUBSET_REQUESTS, OVERVIEW_REQUESTS = Path("work/subsets"), Path("work/overview")
REQUEST_NAMES = "[0-9a-f]" * 24 + "-*.json"
GENOME_NOTES, SUBSET_TABLES = Path("work/report/notes"), Path("work/report/subsets")


def assembly_work(key: str) -> Path:
    """For an unfinished assembly, whose stages must all come from one version."""
    return ASSEMBLY_WORK / f"{key}-v{ASSEMBLER_VERSION}"


def stage_marker(key: str, stage: str) -> Path:
    """An empty file that says that the stage's folder is complete."""
    return assembly_work(key) / f"{stage}.done"


def request_file(folder: Path, key: str, results_are_current: bool) -> Path:
    """The input of a job that writes into `results/`, with that job's arguments.

    Snakemake judges by dates and by records of its own, both of which a restored backup upsets.
    Kinloom judges by content, and has stale results made again by naming a file that is missing.
    """
    numbers = [int(path.stem.rpartition("-")[2]) for path in folder.glob(f"{key}-*.json")]
    # A second request is that of a job that has not started, and may be left from a killed run.
    is_current = results_are_current and len(numbers) == len(list(folder.glob(REQUEST_NAMES))) == 1
    number = max(numbers, default=0) + (not is_current)
    return folder / f"{key}-{number}.json"


def clear_away(paths: Iterable[Path], fence: "Fence") -> None:
    """Remove these, unless a later run has started. Listing them first keeps that run's safe."""
    listed = list(paths)
    fence.confirm()
    remove(listed)


def take_request(path: Path, fence: "Fence") -> dict[str, Any]:
    """Read this request, and remove those that earlier runs left beside it."""
    clear_away(set(path.parent.glob(REQUEST_NAMES)) - {path}, fence)
    return json.loads(path.read_bytes())


def genome_notes_file(overview_checksum: str) -> Path:
    """The typed notes behind the results/genomes.tsv that has this checksum, for the report."""
    return GENOME_NOTES / f"{overview_checksum}.json"


def subset_tables_file(subset: str, results_key: str) -> Path:
    """The tables behind the subset's results that have this key, for the report."""
    return SUBSET_TABLES / subset / f"{results_key}.zip"


@contextmanager
def superseding(path: Path, fence: "Fence") -> Iterator[Path]:
    """Yield a draft of a file that takes the place of all others in its folder."""
    clear_away(set(path.parent.glob("*")) - {path}, fence)
    with atomic(path) as draft:
        yield draft


def save_tables(path: Path, tables: "Mapping[str, pa.Table]") -> None:
    """Parquet files in a zip archive, which makes them one file and gives each a checksum."""
    import pyarrow.parquet as pq

    with ZipFile(path, "w") as archive:
        for name, table in tables.items():
            with archive.open(name, "w", force_zip64=True) as file:
                pq.write_table(table, file)


def load_tables(path: Path) -> "dict[str, pa.Table]":
    import pyarrow.parquet as pq

    from kinloom.parallel.arrow_memory import arrow_reader

    with ZipFile(path) as archive:
        readers = {name: arrow_reader(archive.read(name)) for name in archive.namelist()}
    return {name: pq.ParquetFile(reader).read() for name, reader in readers.items()}
