"""One genome's hits against another: a join of their gene tables with the stored alignments."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from kinloom.homology.catalogue import Catalogue
from kinloom.homology.manifest import Manifest, read_steadily
from kinloom.homology.segments import Segments
from kinloom.search.engine import Hits
from kinloom.search.hits import Copies, concatenate, take

# Every search assumes a database of this many residues, and no genome counts as smaller. So the
# store holds every hit that can pass for any genome, and E-values only need scaling up.
DATABASE_SIZE = 100_000


@dataclass(frozen=True)
class PairHits:
    query_ids: list[str]
    target_ids: list[str]
    hits: Hits  # queries and targets are positions in the ID lists


def evalue_scale(genome: pa.Table) -> float:
    return max(1.0, genome["length"].to_numpy().sum() / DATABASE_SIZE)


def read_pair(homology: Path, query_key: str, target_key: str, evalue: float) -> PairHits:
    """The caller knows from a receipt that the pair has been searched."""
    return read_steadily(homology, lambda manifest: _join(manifest, query_key, target_key, evalue))


def _join(manifest: Manifest, query_key: str, target_key: str, evalue: float) -> PairHits:
    queries, targets = Catalogue(manifest).searched_genomes([query_key, target_key])
    numbers = queries["sequence"].to_numpy(), targets["sequence"].to_numpy()
    flags = [np.bincount(side, minlength=manifest.protein_count) > 0 for side in numbers]
    segments = Segments(manifest.homology)
    hits = concatenate(segments.read_hits(segment, *flags) for segment in manifest.hits)

    hits["evalue"] *= evalue_scale(targets)
    hits = take(hits, hits["evalue"] <= evalue)
    hits = Copies(numbers[1]).expand(Copies(numbers[0]).expand(hits, "query"), "target")
    return PairHits(queries["gene_id"].to_pylist(), targets["gene_id"].to_pylist(), hits)
