"""Bringing a subset's stored groups up to date."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kinloom.kernels.radix import offsets_of
from kinloom.orthology.arrangement import Arrangement
from kinloom.orthology.heirs import find_heirs
from kinloom.orthology.labels import carry_labels
from kinloom.orthology.links import read_links
from kinloom.orthology.members import Members
from kinloom.orthology.methods import cluster
from kinloom.orthology.subject import SubsetInputs
from kinloom.store.backups import label_versions
from kinloom.store.labels import (
    Memory,
    Partition,
    Update,
    newest_key,
    newest_with_memory,
    save_update,
)

log = logging.getLogger(__name__)


def _follows(update: Update, earlier: Update) -> bool:
    return (
        update.first_name == earlier.first_name
        and update.number > earlier.number
        and update.changes[: len(earlier.changes)].equals(earlier.changes)
    )


def _under_old_name(
    subject: SubsetInputs, subsets: Collection[str], earlier: Update | None
) -> tuple[Update, Memory] | None:
    """A subset that has left the config, with the same genomes and settings, was renamed.

    A name with a history of its own takes over only one that went on from it.
    """
    candidates = (
        newest_with_memory(history, subject.settings)
        for history in subject.store.label_histories()
        if history.name not in subsets and newest_key(history) == subject.key
    )
    found = [
        (update, memory)
        for update, memory in candidates
        if update and (not earlier or _follows(update, earlier))
    ]
    return max(found, key=lambda each: each[0].number, default=None)


def _cluster(subject: SubsetInputs, threads: int) -> tuple[Partition, Arrangement, np.ndarray]:
    """The groups, their arrangement, and the genomes' identities in it."""
    request = subject.request
    members = Members(subject.store, subject.manifest, subject.keys)
    links = read_links(members, request.search.evalue, threads)
    counts = members.genome_count, len(members.lengths), len(links.low), request.settings.method
    log.info("%d genomes hold %d distinct proteins with %d links; the method is %s", *counts)
    found = cluster(members, links, request.settings, threads)
    arrangement, digests = members.arrangement, members.digests[members.protein_of_gene]
    new = Partition(arrangement.digests, members.starts, digests, found.groups)
    return new, arrangement, found.identity


def _work_out(
    subject: SubsetInputs, earlier: Update | None, memory: Memory, threads: int
) -> tuple[Update, Memory]:
    new, arrangement, identity = _cluster(subject, threads)
    settings, places = subject.settings, np.argsort(arrangement.genomes)
    genes = np.empty_like(arrangement.rows)
    genes[arrangement.rows] = np.arange(len(genes))
    del arrangement
    starts = offsets_of(np.diff(new.starts)[places])
    as_filed = Partition(subject.contents, starts, new.proteins[genes], new.groups[genes])

    number, next_label = (earlier.number + 1, earlier.next_label) if earlier else (1, 0)
    heirs = find_heirs(memory, new, as_filed, places)
    labels, changes, memory = carry_labels(memory, heirs, new, settings, number, next_label)
    changes = changes.add_column(0, "update", pa.array(np.full(len(changes), number, np.int32)))
    update = Update(
        number,
        earlier.first_name if earlier else subject.request.subset,
        subject.key,
        max(next_label, int(labels.max()) + 1),
        replace(as_filed, groups=labels[as_filed.groups]),
        pa.concat_tables([earlier.changes, changes]) if earlier else changes,
        identity[np.ix_(places, places)],
        places.tolist(),
    )
    return update, memory


def update_groups(
    subject: SubsetInputs,
    subsets: Collection[str],
    threads: int,
    before_saving: Callable[[], None] = lambda: None,
) -> Update:
    """`subsets` names all that are in the config."""
    label_versions(subject.history).repair()
    earlier, memory = newest_with_memory(subject.history, subject.settings)
    if renamed := _under_old_name(subject, subsets, earlier):
        update, memory = renamed
    elif earlier and earlier.key == subject.key:
        log.info("The groups of these genomes and settings are stored already")
        return earlier
    else:
        update, memory = _work_out(subject, earlier, memory, threads)
    before_saving()
    save_update(subject.history, update, memory)
    return update
