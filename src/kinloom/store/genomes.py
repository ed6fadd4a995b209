"""A genome's gene table: Parquet, with its summary and checksum in the footer.

A rejected genome is stored too, with no genes and the rejection as its summary.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.files import atomic
from kinloom.genes.table import Genes
from kinloom.parallel.arrow_memory import arrow_reader
from kinloom.store.checksums import (
    BLANK_CHECKSUM,
    MISMATCH,
    MISSING,
    damage_error,
    is_intact,
    with_checksum,
)
from kinloom.store.layout import Store, content_key
from kinloom.store.ledger import DoneMarkers


def save_genes(store: Store, key: str, genes: Genes) -> None:
    content = content_key(*(genes.table[name].to_pylist() for name in ("gene_id", "protein")))
    summary = json.dumps(genes.summary | {"content": content})
    table = genes.table.replace_schema_metadata({"summary": summary})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as file:
        file.write_table(table)
        file.add_key_value_metadata({"checksum": BLANK_CHECKSUM})
    stored, path = with_checksum(sink.getvalue().to_pybytes()), store.genes(key)
    if path.exists() and path.read_bytes() == stored:  # a job of a later run was quicker
        return
    store.open_for_writing()
    # If the table is being made again, it may differ from the one that was searched.
    for homology in store.homologies():
        DoneMarkers(homology).remove(lambda genomes: key in genomes)
    with atomic(path) as draft:
        draft.write_bytes(stored)


def _summary(file: pq.ParquetFile) -> dict[str, Any]:
    return json.loads(file.schema_arrow.metadata[b"summary"])


def load_genes(path: Path, columns: list[str] | None = None) -> Genes:
    try:
        content = path.read_bytes()
    except FileNotFoundError as error:
        raise damage_error(path, MISSING) from error
    if not is_intact(content):
        raise damage_error(path, MISMATCH)
    file = pq.ParquetFile(arrow_reader(content))
    return Genes(file.read(columns), _summary(file))


def load_summary(path: Path) -> dict[str, Any]:
    return load_genes(path, []).summary


def claimed_content(path: Path) -> str | None:
    """The digest of its genes, from the footer alone and so unchecked."""
    unreadable = OSError, ValueError, KeyError, TypeError, NotImplementedError
    with suppress(*unreadable), pq.ParquetFile(path) as file:
        return _summary(file)["content"]
    return None


def status_of(summary: dict[str, Any]) -> str:
    return "rejected" if "rejected" in summary else "mixed" if "mixed" in summary else "ok"
