"""Reading `results/`. The report says nothing that these files do not."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from kinloom.errors import KinloomError
from kinloom.report.curves import nx_curve, spectrum_curve
from kinloom.report.trees import Tree, midpoint_rooted
from kinloom.tables import FORMULA_STARTS

RESULTS = Path("results")
ORTHOLOGY = RESULTS / "orthology"
_FIGURES = "contig_count", "length", "n50", "gc", "coding_density", "genetic_code"
_GUARDED = tuple(f"'{start}" for start in FORMULA_STARTS)

Columns = dict[str, list[Any]]


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, LookupError, TypeError, csv.Error) as error:
        raise KinloomError(
            f"{path} is not as Kinloom wrote it ({type(error).__name__}: {error}). "
            f"Delete {RESULTS}/ and run again; nothing is searched or assembled anew."
        ) from error


def _table(path: Path, **types: Callable[[str], Any]) -> Columns:
    csv.field_size_limit(2**31 - 1)
    with _reading(path), path.open(encoding="utf-8", newline="") as file:
        columns = {name: cells for name, *cells in zip(*csv.reader(file, "excel-tab"), strict=True)}
        return {name: list(map(convert, columns[name])) for name, convert in types.items()}


def _text(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith(_GUARDED) else cell


@dataclass(frozen=True)
class Genome:
    name: str
    key: str
    rejected: bool
    notes: list[str]  # its warnings, or why it is rejected
    figures: dict[str, Any]


def _assembly(folder: Path) -> dict[str, Any]:
    with _reading(folder / "stats.json") as path:
        stats = json.loads(path.read_bytes())
        reads, sizes = stats["reads"], (library["insert_size"] for library in stats["libraries"])
        figures = {
            "reads": reads["count"],
            "bases": reads["bases"],
            "placed": reads["placed"] / max(reads["used"], 1),
            "insert_sizes": [size for size in sizes if size],
            "scaffolds": stats["scaffolds"]["count"],
            "scaffold_n50": stats["scaffolds"]["n50"],
            **{
                key: stats[key] for key in ("k", "min_count", "kmer_depth", "estimated_genome_size")
            },
        }
    with _reading(folder / "spectrum.json") as path:
        spectrum = json.loads(path.read_bytes())
        curve = spectrum_curve(spectrum["counts"], spectrum["distinct_kmers"], stats["kmer_depth"])
    return figures | {"spectrum": curve}


def _genome(name: str, kind: str, notes: str) -> Genome:
    folder, figures = RESULTS / "genomes" / name, dict[str, Any](input=kind)
    with _reading(folder / "genome.json") as path:
        summary = json.loads(path.read_bytes())
        if "rejected" in summary:
            return Genome(name, summary["key"], True, [notes], figures)
        figures |= {figure: summary[figure] for figure in _FIGURES}
        figures |= {"genes": summary["genes_out"], "skipped": summary["skipped_by_reason"]}
        if summary["length"]:
            figures["nx"] = nx_curve([contig["length"] for contig in summary["contigs"]])
        if kind == "reads":
            figures["assembly"] = _assembly(folder)
        # The table runs a genome's own warnings together, then adds what compares it with others.
        warnings = [" ".join(warning.split()) for warning in summary["warnings"]]
        added = notes.removeprefix(" ".join(warnings)).strip()
        return Genome(name, summary["key"], False, list(filter(None, [*warnings, added])), figures)


def read_genomes() -> list[Genome]:
    table = _table(RESULTS / "genomes.tsv", name=str, input=str, notes=_text)
    return list(map(_genome, *table.values()))


class Subset:
    """Its genomes are in the order of the tree's tips, and its groups in that of their labels."""

    def __init__(self, name: str) -> None:
        self.name, self._folder = name, ORTHOLOGY / name
        self.title = "the collection" if name == "all" else f"the subset {name}"
        with _reading(self._folder / "summary.json") as path:
            self.summary: dict[str, Any] = json.loads(path.read_bytes())
            self.size = len(self.summary["genomes"])

    @cached_property
    def tree(self) -> Tree:
        with _reading(self._folder / "tree.nwk") as path:
            tree = midpoint_rooted(path.read_text("utf-8"))
            if sorted(tree.tips) != sorted(self.summary["genomes"]):
                raise ValueError("its tips are not the subset's genomes")
            return tree

    def _in_tree_order(self, names: list[str]) -> list[int]:
        places = {name: at for at, name in enumerate(names)}
        return [places[name] for name in self.tree.tips]

    @cached_property
    def identity(self) -> np.ndarray:
        """Percentages, and NaN for a pair that has no hit."""
        with _reading(self._folder / "identity.tsv") as path:
            header, *lines = path.read_text("utf-8").splitlines()
            order = self._in_tree_order(next(csv.reader([header], "excel-tab"))[1:])
            cells = (line.partition("\t")[2].replace("NA", "nan") for line in lines)
            return np.loadtxt(cells, ndmin=2)[np.ix_(order, order)]

    @cached_property
    def genomes(self) -> Columns:
        counts = "genes", "groups", "private_groups", "shrinks_core_by", "lacks_of_soft_core"
        with _reading(self._folder / "genomes.tsv") as path:
            table = _table(path, genome=str, **dict.fromkeys(counts, int))
            order = self._in_tree_order(table["genome"])
        return {name: [column[at] for at in order] for name, column in table.items()}

    @cached_property
    def groups(self) -> Columns:
        columns = {"orthogroup": str, "name": _text, "product": _text, "genomes": int, "genes": int}
        return _table(self._folder / "groups.tsv", **columns)  # type: ignore[arg-type]

    def places_of_genes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's group and genome."""
        known = {"orthogroup": self.groups["orthogroup"], "genome": self.tree.tips}
        with _reading(self._folder / "genes.parquet") as path:
            table = pq.ParquetFile(path, read_dictionary=list(known)).read(list(known))
            groups, genomes = (_numbered(table[name], texts) for name, texts in known.items())
        return groups, genomes

    def gene_ids(self) -> list[str]:
        with _reading(self._folder / "genes.parquet") as path:
            return pq.ParquetFile(path).read(["gene_id"])["gene_id"].to_pylist()

    def label_changes(self) -> Columns:
        types = {"update": int, "event": str, "orthogroup": str, "into": str, "genes": int}
        return _table(self._folder / "label_changes.tsv", **types)


def _numbered(column: Any, texts: list[str]) -> np.ndarray:
    places = {text: at for at, text in enumerate(texts)}
    parts = []
    for chunk in column.chunks:
        numbers = np.array([places[text] for text in chunk.dictionary.to_pylist()], np.int32)
        parts.append(numbers[chunk.indices.to_numpy()])
    return np.concatenate(parts)
