"""What the gene tables say of a subset's genes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store


def read_columns(store: Store, keys: Iterable[str], columns: list[str]) -> pa.Table:
    """The genes of these genomes in a row, with the genome's place among them as `genome`."""
    tables = (load_genes(store.genes(key), columns).table for key in keys)
    return pa.concat_tables(
        table.append_column("genome", pa.array(np.full(len(table), number, np.int32)))
        for number, table in enumerate(tables)
    )


def as_numbers(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """For each text its place among the distinct ones, or -1 for none, and those texts."""
    distinct = pc.unique(texts).drop_null()
    return pc.index_in(texts, distinct).fill_null(-1).to_numpy(), distinct
