"""The groups that one set of genomes has and another lacks."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kinloom.errors import UsageError
from kinloom.orthology.groups import Orthogroups

COLUMNS = (
    "orthogroup",
    "present_in",
    "genomes_with",
    "of",
    "others_with",
    "of_others",
    "name",
    "product",
    "genome",
    "gene_id",
    "protein",
)


def _sides(groups: Orthogroups, sets: Mapping[str, Sequence[str]]) -> list[np.ndarray]:
    """Genomes in both count for neither, but a set within the other is compared with the rest."""
    request = groups.subject.request
    for name, genomes in sets.items():
        if outside := sorted(set(genomes) - request.genomes.keys()):
            raise UsageError(
                f"`{outside[0]}` of `{name}` is not in `{request.subset}`. Give --subset one that "
                "has the genomes of both sides."
            )
    first, second = (np.isin(groups.names, genomes) for genomes in sets.values())
    for name, side in zip(sets, (first, second), strict=True):
        if not side.any():
            raise UsageError(f"every genome of `{name}` is rejected. See results/genomes.tsv.")
    if (first == second).all():
        raise UsageError(f"`{'` and `'.join(sets)}` have the same genomes. Name two that differ.")
    own = first & ~second, second & ~first
    return [
        alone if alone.any() else side for alone, side in zip(own, (first, second), strict=True)
    ]


def contrast(
    groups: Orthogroups, sets: Mapping[str, Sequence[str]], present: float, absent: float
) -> Iterator[list[object]]:
    """Groups in at least `present` percent of one side and at most `absent` of the other.

    The commonest come first, each with its first gene on that side as an example.
    """
    sides, carriers = _sides(groups, sets), groups.carriers
    counts = [np.add.reduceat(side[carriers.genomes], carriers.offsets[:-1]) for side in sides]
    sizes = [int(side.sum()) for side in sides]
    for own, name in enumerate(sets):
        has, others = counts[own], counts[1 - own]
        chosen = (100 * has >= present * sizes[own]) & (100 * others <= absent * sizes[1 - own])
        chosen &= has * sizes[1 - own] > others * sizes[own]
        genes = np.flatnonzero(chosen[groups.group_of_gene] & sides[own][groups.genome_of_gene])
        found, firsts = np.unique(groups.group_of_gene[genes], return_index=True)
        order = np.lexsort((others[found], -has[found]))
        genes = genes[firsts[order]]
        examples = groups.read_some(genes, "gene_id", "protein").to_pylist()
        for group, gene, example in zip(found[order], genes, examples, strict=True):
            tally = has[group], sizes[own], others[group], sizes[1 - own]
            described = groups.gene_names[group], groups.products[group]
            genome = groups.names[groups.genome_of_gene[gene]]
            yield [groups.labels[group], name, *tally, *described, genome, *example.values()]
