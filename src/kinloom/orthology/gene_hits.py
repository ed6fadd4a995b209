"""The stored hits among some of a subset's genes, without a row for each identical copy."""

import numpy as np

from kinloom.homology.hits import HitReader
from kinloom.orthology.groups import Orthogroups
from kinloom.search.hits import Hits, concatenate, pack, renumber, take


def _best_of_each_pair(hits: Hits) -> Hits:
    keys = hits["target"], hits["query"], -hits["identity"], -hits["bitscore"]
    hits = take(hits, np.lexsort((hits["length"], hits["evalue"], *keys)))
    ends = hits["query"], hits["target"]
    _, rows = np.unique(pack(np.minimum(*ends), np.maximum(*ends)), return_index=True)
    return take(hits, np.sort(rows))


def hits_among(groups: Orthogroups, genes: np.ndarray) -> tuple[Hits, np.ndarray]:
    """The best hit of each two distinct proteins, if the subset's settings let it count.

    The strongest come first. A protein goes by the place in `genes` of the first that has it, and
    the second result is each gene's protein.
    """
    request = groups.subject.request
    genomes, genome_of_gene = np.unique(groups.genome_of_gene[genes], return_inverse=True)
    reader = HitReader(groups.subject.manifest, [groups.keys[genome] for genome in genomes])
    own = genes + (reader.starts[:-1] - groups.starts[genomes])[genome_of_gene]
    stored, first = reader.protein_of_gene[own], np.full(len(reader.lengths), -1)
    distinct, places = np.unique(stored, return_index=True)
    first[distinct], proteins = places, places[np.searchsorted(distinct, stored)]
    parts = reader.between_proteins(own, request.search.evalue, lambda hits: hits)
    hits = renumber(concatenate(parts), first, first)
    hits = _best_of_each_pair(take(hits, hits["query"] != hits["target"]))
    return take(hits, hits["identity"] >= request.settings.least_identity), proteins
