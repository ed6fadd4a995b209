"""Brings a subset's stored groups up to date: reads, clusters, labels and saves."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kinloom.kernels.radix import offsets_of
from kinloom.orthology.inputs import SubsetInputs
from kinloom.orthology.labels import assign_labels, map_genes
from kinloom.orthology.methods.cluster import cluster
from kinloom.store.backups import label_versions
from kinloom.store.labels import (
    History,
    Partition,
    Update,
    newest_key,
    newest_with_history,
    save_update,
)

log = logging.getLogger(__name__)


def _continues(update: Update, earlier: Update) -> bool:
    return (
        update.first_name == earlier.first_name
        and update.number > earlier.number
        and update.changes[: len(earlier.changes)].equals(earlier.changes)
    )


def _under_old_name(
    inputs: SubsetInputs, subsets: Collection[str], earlier: Update | None
) -> tuple[Update, History] | None:
    """The stored update of a renamed subset, if there is one.

    That is one with the same genomes and settings whose name has left the config. If the new name
    has a history too, the other must be a continuation of it.
    """
    found = []
    for folder in inputs.store.label_histories():
        if folder.name not in subsets and newest_key(folder) == inputs.key:
            update, history = newest_with_history(folder, inputs.settings_key)
            if update and (not earlier or _continues(update, earlier)):
                found.append((update, history))
    return max(found, key=lambda each: each[0].number, default=None)


def _cluster(
    inputs: SubsetInputs, threads: int
) -> tuple[Partition, Partition, np.ndarray, np.ndarray]:
    """The groups in canonical order and in input order, and the genomes' ranks and identities.

    The last two are in input order; a rank is a genome's place in the canonical one.
    """
    settings = inputs.request.settings
    proteomes, links = inputs.read_for_clustering(threads)
    counts = len(inputs.keys), len(proteomes.lengths), len(links.low), settings.method
    log.info("%d genomes hold %d distinct proteins with %d links; the method is %s", *counts)
    groups, identity = cluster(proteomes, links, settings, threads)
    del links
    digests = proteomes.digests[proteomes.protein_of_gene]
    new = Partition(proteomes.genome_digests, proteomes.starts, digests, groups)

    ranks, genes = np.argsort(proteomes.input_genomes), np.empty_like(proteomes.input_genes)
    genes[proteomes.input_genes] = np.arange(len(genes))
    starts = offsets_of(np.diff(new.starts)[ranks])
    in_input_order = Partition(inputs.contents, starts, new.proteins[genes], new.groups[genes])
    return new, in_input_order, ranks, identity[np.ix_(ranks, ranks)]


def _next_update(
    inputs: SubsetInputs, earlier: Update | None, history: History, threads: int
) -> tuple[Update, History]:
    new, in_input_order, ranks, identity = _cluster(inputs, threads)
    number, next_label = (earlier.number + 1, earlier.next_label) if earlier else (1, 0)
    mapping = map_genes(history, new, in_input_order, ranks)
    labels, changes, history = assign_labels(mapping, inputs.settings_key, number, next_label)
    changes = changes.add_column(0, "update", pa.array(np.full(len(changes), number, np.int32)))
    update = Update(
        number,
        earlier.first_name if earlier else inputs.request.subset,
        inputs.key,
        max(next_label, int(labels.max()) + 1),
        replace(in_input_order, groups=labels[in_input_order.groups]),
        pa.concat_tables([earlier.changes, changes]) if earlier else changes,
        identity,
        ranks.tolist(),
    )
    return update, history


def update_groups(
    inputs: SubsetInputs,
    subsets: Collection[str],
    threads: int,
    before_saving: Callable[[], None] = lambda: None,
) -> Update:
    """`subsets` names all that are in the config. `before_saving` may raise to stop the job."""
    label_versions(inputs.label_folder).repair()
    earlier, history = newest_with_history(inputs.label_folder, inputs.settings_key)
    if renamed := _under_old_name(inputs, subsets, earlier):
        update, history = renamed
    elif earlier and earlier.key == inputs.key:
        log.info("The groups of these genomes and settings are stored already")
        return earlier
    else:
        update, history = _next_update(inputs, earlier, history, threads)
    before_saving()
    save_update(inputs.label_folder, update, history)
    return update
