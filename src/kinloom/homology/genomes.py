"""A genome's genes in the store. A rejected genome is stored too, with no genes and the cause."""

import json
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from kinloom.errors import StoreError
from kinloom.files import atomic
from kinloom.genes.table import GENE_SCHEMA, Genes
from kinloom.homology.layout import content_key


def rejected(cause: str) -> Genes:
    return Genes(GENE_SCHEMA.empty_table(), {"rejected": cause})


def save_genes(genes: Genes, path: Path) -> None:
    content = content_key(*(genes.table[name].to_pylist() for name in ("gene_id", "protein")))
    summary = json.dumps(genes.summary | {"content": content})
    table = genes.table.replace_schema_metadata({"summary": summary})
    with atomic(path) as draft:
        pq.write_table(table, draft, compression="zstd", write_page_checksum=True)


def load_genes(path: Path, columns: list[str] | None = None) -> Genes:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return Genes(file.read(columns), json.loads(file.schema_arrow.metadata[b"summary"]))
    except (OSError, ValueError, KeyError) as error:
        raise StoreError(f"{path} cannot be read: {error}. Delete it and run again.") from error


def load_summary(path: Path) -> dict[str, Any]:
    return load_genes(path, []).summary
