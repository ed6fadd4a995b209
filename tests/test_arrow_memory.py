"""Arrow's threads get none of Python's memory, as releasing it at exit aborts the process."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from kinloom.genes.table import GENE_SCHEMA, Genes
from kinloom.graph import edge_list
from kinloom.graph.edge_list import Dialect
from kinloom.store.genomes import load_genes, save_genes
from kinloom.store.layout import Store
from kinloom.store.segments import Segments, encode


def forbid_lending(monkeypatch, owner, reader, content):
    """A bytearray cannot be resized while it is lent, so a read that borrows it raises."""
    read = getattr(owner, reader)

    def checked(*arguments, **options):
        content.append(0)
        content.pop()
        return read(*arguments, **options)

    monkeypatch.setattr(owner, reader, checked)


def serve(monkeypatch, path):
    content = bytearray(path.read_bytes())
    monkeypatch.setattr(Path, "read_bytes", lambda _: content)
    forbid_lending(monkeypatch, pq.ParquetFile, "read", content)


def test_a_gene_table(tmp_path, monkeypatch):
    save_genes(Store(tmp_path), "key", Genes(GENE_SCHEMA.empty_table(), {"rejected": "empty"}))
    serve(monkeypatch, Store(tmp_path).genes("key"))
    assert load_genes(Store(tmp_path).genes("key")).summary["rejected"] == "empty"


def test_a_segment(tmp_path, monkeypatch):
    files, table = Segments(tmp_path), pa.table({"sequence": [1, 2]})
    segment = files.write("proteins", encode(table))
    serve(monkeypatch, files.folder / segment.file)
    assert files.read(segment) == table


def test_an_edge_list(monkeypatch):
    content = bytearray(b"a,b\n")
    forbid_lending(monkeypatch, pyarrow.csv, "read_csv", content)
    columns = edge_list._parse(content, Dialect(",", 2, 0))
    assert [column.to_pylist() for column in columns] == [[b"a"], [b"b"]]
