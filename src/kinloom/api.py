"""A project's stored results as Arrow tables. `.to_pandas()` makes a data frame of any of them."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from kinloom.errors import StoreError, UsageError, suggest
from kinloom.genes.table import GENE_SCHEMA
from kinloom.orthology.groups import Orthogroups
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project, list_names
from kinloom.search.hits import in_report_order
from kinloom.store.genomes import load_genes, status_of

GENOME_SCHEMA = pa.schema(
    [
        ("genome", pa.string()),
        ("input", pa.string()),
        ("status", pa.string()),
        *((count, pa.int64()) for count in ("genes", "residues", "length", "contig_count", "n50")),
        ("gc", pa.float64()),
        ("notes", pa.list_(pa.string())),
    ]
)


class Collection:
    """The project in `folder`, from which `configfile` starts too.

    Nothing is computed here: what the workflow has not yet stored raises a `KinloomError`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        configfile: str | os.PathLike[str] = DEFAULT_CONFIG,
    ) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._config = self.folder / configfile
        if not self._config.is_file():
            raise UsageError(f"there is no {self._config}. Name a project's folder.")
        self._project()  # reports a mistake in the config now

    def _project(self) -> Project:
        """Anew for each question, as a notebook stays open while the workflow runs."""
        return Project([self._config], folder=self.folder)

    def __repr__(self) -> str:
        return f"kinloom.Collection({str(self.folder)!r})"

    @property
    def names(self) -> list[str]:
        """The genomes, in the config's order."""
        return list(self._project().collection.genomes)

    @property
    def subsets(self) -> dict[str, list[str]]:
        """The genomes of each subset, `all` included."""
        return {name: each.genomes for name, each in self._project().collection.subsets.items()}

    def genomes(self) -> pa.Table:
        """A row for each genome. Its status is `ok`, `mixed`, `rejected` or `pending`."""
        project, rows = self._project(), []
        for name, keyed in project.genomes.items():
            row: dict[str, object] = {"status": "pending", "notes": []}
            if project.has_genes(keyed):
                summary = project.summary(keyed)
                if "rejected" in summary:
                    row = {"status": "rejected", "notes": [summary["rejected"]]}
                else:
                    own = {"genes": summary["genes_out"], "notes": summary["warnings"]}
                    row = summary | own | {"status": status_of(summary)}
            rows.append(row | {"genome": name, "input": keyed.genome.kind})
        return pa.Table.from_pylist(rows, GENOME_SCHEMA)

    def genes(
        self, genomes: str | Sequence[str] | None = None, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """A row for each gene of these genomes, or of all. A rejected genome has none."""
        project = self._project()
        names = project.collection.genomes if genomes is None else genomes
        keyed = project.keyed([names] if isinstance(names, str) else list(names))
        chosen = GENE_SCHEMA.names if columns is None else [c for c in columns if c != "genome"]
        for column in chosen:
            if column not in GENE_SCHEMA.names:
                hint = suggest(column, GENE_SCHEMA.names)
                raise UsageError(f"genes have no column `{column}`.{hint}")
        if pending := [name for name, genome in keyed.items() if not project.has_genes(genome)]:
            raise StoreError(
                f"the genes of {list_names(pending)} have not been found with the present files "
                "and settings. Run the workflow first."
            )
        tables = [load_genes(project.store.genes(one.key), chosen).table for one in keyed.values()]
        owners = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        genes = pa.concat_tables(
            table.select(chosen) for table in tables or [GENE_SCHEMA.empty_table()]
        )
        return pa.table(
            {"genome": pa.array(list(keyed), pa.string()).take(owners)}
            | {column: genes[column] for column in chosen}
        )

    def hits(self, query: str, target: str) -> pa.Table:
        """One genome's genes against another's: the rows of `kinloom hits`, not rounded."""
        pair = self._project().pair_hits(query, target)
        hits = in_report_order(pair.hits)
        sides = {"query": pair.query_ids, "target": pair.target_ids}
        return pa.table(
            hits | {side: pa.array(ids).take(hits[side]) for side, ids in sides.items()}
        )

    def _groups(self, subset: str) -> Orthogroups:
        project = self._project()
        return Orthogroups.open(project.store, project.searched_request(subset))

    def orthogroups(self, subset: str = "all") -> pa.Table:
        """A row for each gene of the subset, with its group."""
        return self._groups(subset).long_table()

    def gene_counts(self, subset: str = "all") -> pa.Table:
        """A row for each group, unassigned genes included, and a column for each genome."""
        groups = self._groups(subset)
        counts = np.zeros((len(groups.names), len(groups.labels)), np.int32)
        np.add.at(counts, (groups.genome_of_gene, groups.group_of_gene), 1)
        return pa.table([groups.labels, *counts], names=["orthogroup", *groups.names])

    def identity(self, subset: str = "all") -> pa.Table:
        """Average amino-acid identity in percent, for each ordered pair of genomes."""
        groups = self._groups(subset)
        names, (first, second) = pa.array(groups.names), np.indices(groups.identity.shape)
        return pa.table(
            {
                "genome": names.take(first.ravel()),
                "other": names.take(second.ravel()),
                "identity": pa.array(groups.identity.ravel(), from_pandas=True),
            }
        )
