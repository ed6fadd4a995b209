"""What the page shows of one subset: its figures' data, and the sentences that explain them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kinloom.orthology.settings import CLASSES
from kinloom.report.figures import accumulation, min_genomes
from kinloom.report.formatting import counted, pack_bytes, pack_json
from kinloom.report.inputs import Subset

# Roary's classes, with the groups that every genome has set apart from the rest of its core.
PARTS = {"strict core": 100, **CLASSES}


def soft_core(summary: dict[str, Any]) -> int:
    """Groups that at least 95% of the genomes have, the strict core among them."""
    return summary["core"] + summary["soft_core"]


def pangenome_size(summary: dict[str, Any]) -> int:
    return summary["orthogroups"] + summary["unassigned_genes"]


def parts_of(subset: Subset) -> list[dict[str, Any]]:
    """The classes that a subset of this size can have, each with its range of genomes."""
    genome_counts, parts, maximum = np.array(subset.groups["genomes"]), [], subset.size
    for name, percentage in PARTS.items():
        minimum = min_genomes(percentage, subset.size)
        if minimum <= maximum:
            groups = int(((minimum <= genome_counts) & (genome_counts <= maximum)).sum())
            parts.append({"name": name, "least": minimum, "most": maximum, "groups": groups})
            maximum = minimum - 1
    return parts


def _identity_sentence(subset: Subset) -> str:
    names = subset.tree.tips
    ones, others = np.triu_indices(subset.size, 1)
    values = subset.identity[ones, others]
    unrelated = int(np.isnan(values).sum())
    if unrelated == len(values):
        return "No two of these genomes share a hit." if unrelated else "One genome has no pairs."

    def pair(at: np.intp) -> str:
        return f"{names[ones[at]]} and {names[others[at]]} ({values[at]:.2f}%)"

    if len(values) - unrelated == 1:
        text = f"The only pair with hits is {pair(np.nanargmax(values))}."
    else:
        text = (
            f"The median pair is {np.nanmedian(values):.2f}% identical. The closest are "
            f"{pair(np.nanargmax(values))}, and the farthest {pair(np.nanargmin(values))}."
        )
    return text + (f" Grey marks {counted(unrelated, 'pair')} with no hit." if unrelated else "")


def _split_sentence(subset: Subset, alone: int) -> str:
    summary, size = subset.summary, subset.size
    total, strict, soft = pangenome_size(summary), summary["strict_core"], soft_core(summary)
    if size == 1:
        return f"With one genome, all of its {counted(total, 'group')} are core."
    percentage = CLASSES["soft core"]
    minimum = min_genomes(percentage, size)
    relaxed = (
        f"Counting those in at least {percentage}% ({minimum:,} genomes) gives a soft core of "
        f"{soft:,}, which suffers less from incomplete genomes."
        if minimum < size
        else f"The soft core, those in at least {percentage}%, is the same until there are "
        f"{100 // (100 - percentage)} genomes."
    )
    return (
        f"Of {counted(total, 'group')}, the strict core is the {strict:,} in all {size:,} genomes. "
        f"{relaxed} The other {total - soft:,} are accessory, {alone:,} of them in one genome only."
    )


def _accumulation_sentence(subset: Subset, curves: dict[str, list[float]]) -> str:
    if subset.size == 1:
        return "A curve needs at least two genomes."
    gained = curves["pan"][-1] - curves["pan"][-2]
    lost = curves["strict"][-2] - curves["strict"][-1]
    return (
        f"On average the last of these {subset.size:,} genomes brings {gained:,.1f} new groups and "
        f"takes {lost:,.1f} from the strict core. While the upper curve still climbs, more genomes "
        "will show more genes."
    )


def _presence(groups: np.ndarray, genomes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A row of bits for each group, the first genome's lowest."""
    bits = np.zeros((shape[0], -(-shape[1] // 8)), np.uint8)
    np.bitwise_or.at(bits, (groups, genomes >> 3), np.left_shift(1, genomes & 7).astype(np.uint8))
    return bits


def _ids_by_group(subset: Subset, groups: np.ndarray, genomes: np.ndarray) -> dict[str, Any]:
    order, ids = np.lexsort((genomes, groups)), subset.genes["gene_id"].to_pylist()
    return {"ids": [ids[at] for at in order.tolist()], "genomes": genomes[order].tolist()}


def packed_subset(subset: Subset, texts: dict[str, int], with_ids: bool) -> dict[str, str]:
    """`texts` numbers the names and products of all subsets, which share most of them."""
    table, parts = subset.groups, parts_of(subset)
    genome_counts = np.array(table["genomes"])
    part_of_group = np.sum([genome_counts < part["least"] for part in parts], axis=0)
    groups, genomes = subset.genes["group"].to_numpy(), subset.genome_of_gene
    # Within a part, by where in the tree a group is, so that a clade's genes form a block.
    centres = np.bincount(groups, genomes) / np.bincount(groups)
    order = np.lexsort((centres * (genome_counts < subset.size), genome_counts == 1, part_of_group))
    groups = np.argsort(order).astype(np.int32)[groups]

    frequencies = np.bincount(genome_counts, minlength=subset.size + 1)
    curves = accumulation(frequencies)
    columns = {name: [column[at] for at in order.tolist()] for name, column in table.items()}
    for name in ("name", "product"):
        columns[name] = [texts.setdefault(text, len(texts)) for text in columns[name]]
    facts = {
        "tree": asdict(subset.tree),
        "genomes": subset.genomes,
        "groups": columns,
        "genes": _ids_by_group(subset, groups, genomes) if with_ids else None,
        "parts": parts,
        "frequencies": frequencies.tolist(),
        "curves": curves,
        "sentences": {
            "identity": _identity_sentence(subset),
            "split": _split_sentence(subset, int(frequencies[1])),
            "accumulation": _accumulation_sentence(subset, curves),
        },
    }
    # Thousandths of a percent, as the table has them, under the diagonal; -1 for no hit.
    identity = np.nan_to_num(1000 * subset.identity[np.tril_indices(subset.size, -1)], nan=-1)
    return {
        "facts": pack_json(facts),
        "identity": pack_bytes(identity.round().astype("<i4").tobytes()),
        "presence": pack_bytes(_presence(groups, genomes, (len(order), subset.size)).tobytes()),
    }
