"""A genome's genes in the store. A rejected genome is stored too, with no genes and the cause."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.files import atomic
from kinloom.genes.table import GENE_SCHEMA, Genes
from kinloom.homology.layout import content_key
from kinloom.homology.seals import BLANK_SEAL, MISSING, condemn, parquet_fault, seal_parquet
from kinloom.parallel.arrow_memory import arrow_reader

_UNREADABLE = (OSError, ValueError, KeyError, TypeError, NotImplementedError)


def rejected(rejection: dict[str, Any]) -> Genes:
    return Genes(GENE_SCHEMA.empty_table(), rejection)


def status_of(summary: dict[str, Any]) -> str:
    return "rejected" if "rejected" in summary else "mixed" if "mixed" in summary else "ok"


def save_genes(genes: Genes, path: Path) -> None:
    content = content_key(*(genes.table[name].to_pylist() for name in ("gene_id", "protein")))
    summary = json.dumps(genes.summary | {"content": content})
    table = genes.table.replace_schema_metadata({"summary": summary})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as file:
        file.write_table(table)
        file.add_key_value_metadata({"seal": BLANK_SEAL})
    with atomic(path) as draft:
        draft.write_bytes(seal_parquet(sink.getvalue().to_pybytes()))


def _summary(file: pq.ParquetFile) -> dict[str, Any]:
    return json.loads(file.schema_arrow.metadata[b"summary"])


def load_genes(path: Path, columns: list[str] | None = None) -> Genes:
    try:
        content = path.read_bytes()
    except FileNotFoundError as error:
        raise condemn(path, MISSING) from error
    if fault := parquet_fault(content):
        raise condemn(path, fault)
    try:
        file = pq.ParquetFile(arrow_reader(content), page_checksum_verification=True)
        return Genes(file.read(columns), _summary(file))
    except _UNREADABLE as error:
        raise condemn(path, error) from error


def claimed_content(path: Path) -> str | None:
    """The digest of its genes, from the footer alone and so unchecked."""
    with suppress(*_UNREADABLE), pq.ParquetFile(path) as file:
        return _summary(file)["content"]
    return None


def load_summary(path: Path) -> dict[str, Any]:
    return load_genes(path, []).summary
