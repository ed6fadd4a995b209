"""The cells of tables that have a row for each group and a column for each genome."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.files import atomic
from kinloom.kernels.radix import offsets_of
from kinloom.orthology.groups import Orthogroups


def save_text(path: Path, lines: Iterable[str]) -> None:
    with atomic(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


class Cells:
    def __init__(self, groups: Orthogroups) -> None:
        self._groups = groups
        ids = groups.genes["gene_id"].cast(pa.large_string())
        keys = pa.table({"group": groups.group_of_gene, "genome": groups.genome_of_gene, "id": ids})
        order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
        self._ids = ids.take(order).combine_chunks()

    def _joined(self, sizes: np.ndarray, separator: str) -> np.ndarray:
        lists = pa.LargeListArray.from_arrays(offsets_of(sizes), self._ids)
        joined = pc.binary_join(lists, pa.scalar(separator, pa.large_string()))
        return joined.to_numpy(zero_copy_only=False)

    def ids_by_genome(self, separator: str) -> np.ndarray:
        """For each entry of the groups' presence matrix, its gene IDs in sorted order."""
        return self._joined(self._groups.copies, separator)

    def ids_by_group(self, separator: str) -> np.ndarray:
        return self._joined(self._groups.sizes, separator)

    def rows(
        self, groups: np.ndarray, values: np.ndarray, absent: object
    ) -> Iterator[tuple[int, list[object]]]:
        """These groups with their cells, from a value for each entry of the presence matrix."""
        presence = self._groups.presence
        blank = np.full(presence.genome_count, absent, values.dtype)
        for group in groups.tolist():
            entries, row = slice(*presence.offsets[group : group + 2]), blank.copy()
            row[presence.genomes[entries]] = values[entries]
            yield group, row.tolist()
