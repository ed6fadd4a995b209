"""The stored hits among some of a subset's genes, without a row for each identical copy."""

import numpy as np

from kinloom.homology.catalogue import Catalogue
from kinloom.homology.manifest import Manifest, read_steadily
from kinloom.homology.pairs import evalue_scale
from kinloom.homology.segments import Segments
from kinloom.orthology.groups import Orthogroups
from kinloom.search.engine import Hits
from kinloom.search.hits import concatenate, pack, renumber, take


def _best_of_each_pair(hits: Hits) -> Hits:
    keys = hits["target"], hits["query"], -hits["identity"], -hits["bitscore"]
    hits = take(hits, np.lexsort((hits["length"], hits["evalue"], *keys)))
    ends = hits["query"], hits["target"]
    _, rows = np.unique(pack(np.minimum(*ends), np.maximum(*ends)), return_index=True)
    return take(hits, np.sort(rows))


def _read(manifest: Manifest, groups: Orthogroups, genes: np.ndarray) -> tuple[Hits, np.ndarray]:
    catalogue, genomes = Catalogue(manifest), groups.genome_of_gene[genes]
    sequences = np.empty(len(genes), np.int64)
    least_scale = np.full(manifest.protein_count, np.inf)
    for genome in np.unique(genomes):
        table, own = catalogue.genome(groups.keys[genome]), genomes == genome
        sequences[own] = table["sequence"].to_numpy()[genes[own] - groups.starts[genome]]
        np.minimum.at(least_scale, sequences[own], evalue_scale(table))
    first = np.full(manifest.protein_count, -1)
    distinct, places = np.unique(sequences, return_index=True)
    first[distinct] = places

    files, wanted = Segments(manifest.homology), first >= 0
    hits = concatenate(files.read_hits(segment, wanted, wanted) for segment in manifest.hits)
    hits["evalue"] *= least_scale[hits["target"]]
    return renumber(hits, first, first), first[sequences]


def hits_among(groups: Orthogroups, genes: np.ndarray) -> tuple[Hits, np.ndarray]:
    """The best hit of each two distinct proteins, if the subset's settings let it count.

    The strongest come first. A protein goes by the place in `genes` of the first that has it, and
    the second result is each gene's protein.
    """
    request, homology = groups.subject.request, groups.subject.manifest.homology
    hits, proteins = read_steadily(homology, lambda manifest: _read(manifest, groups, genes))
    passing = (hits["evalue"] <= request.search.evalue) & (hits["query"] != hits["target"])
    hits = _best_of_each_pair(take(hits, passing))
    return take(hits, hits["identity"] >= request.settings.least_identity), proteins
