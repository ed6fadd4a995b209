"""Bringing a subset's stored groups up to date."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kinloom.homology.manifest import read_steadily
from kinloom.orthology.genes import read_columns
from kinloom.orthology.labels import Partition, carry_labels
from kinloom.orthology.links import read_links
from kinloom.orthology.members import Members
from kinloom.orthology.methods import GENE_COLUMNS, cluster
from kinloom.orthology.spare import keep_both_copies
from kinloom.orthology.stored import Update, newest_key, newest_update, save_update
from kinloom.orthology.subject import Subject

log = logging.getLogger(__name__)

_NO_GENES = Partition([], np.zeros(1, np.int64), np.empty(0, np.uint64), np.empty(0, np.int32))


def _follows(update: Update, earlier: Update) -> bool:
    return (
        update.first_name == earlier.first_name
        and update.number > earlier.number
        and update.changes[: len(earlier.changes)].equals(earlier.changes)
    )


def _under_old_name(
    subject: Subject, subsets: Collection[str], earlier: Update | None
) -> Update | None:
    """A subset that has left the config, with the same genomes and settings, was renamed.

    A name with a history of its own takes over only one that went on from it.
    """
    found = [
        update
        for history in subject.layout.label_histories()
        if history.name not in subsets
        and newest_key(history) == subject.key
        and (update := newest_update(history))
        and (not earlier or _follows(update, earlier))
    ]
    return max(found, key=lambda update: update.number, default=None)


def _work_out(subject: Subject, earlier: Update | None, threads: int) -> Update:
    request = subject.request
    members = Members(subject.manifest, subject.keys)
    evalue, homology = request.search.evalue, subject.manifest.homology
    links = read_steadily(homology, lambda manifest: read_links(manifest, members, evalue, threads))
    counts = members.genome_count, len(members.lengths), len(links.low), request.settings.method
    log.info("%d genomes hold %d distinct proteins with %d links; the method is %s", *counts)
    genes = read_columns(subject.layout, subject.keys, GENE_COLUMNS)
    found = cluster(members, links, genes, request.settings, threads)
    digests = members.digests[members.protein_of_gene]
    new = Partition(subject.contents, members.starts, digests, found.groups)
    number, next_label = (earlier.number + 1, earlier.next_label) if earlier else (1, 0)
    labels, changes = carry_labels(earlier.partition if earlier else _NO_GENES, new, next_label)
    changes = changes.add_column(0, "update", pa.array(np.full(len(changes), number, np.int32)))
    return Update(
        number,
        earlier.first_name if earlier else request.subset,
        subject.key,
        max(next_label, int(labels.max()) + 1),
        replace(new, groups=labels[found.groups]),
        pa.concat_tables([earlier.changes, changes]) if earlier else changes,
        found.identity,
    )


def update_groups(subject: Subject, subsets: Collection[str], threads: int) -> Update:
    """`subsets` names all that are in the config."""
    keep_both_copies(subject.history)
    earlier = newest_update(subject.history)
    renamed = _under_old_name(subject, subsets, earlier)
    if earlier and earlier.key == subject.key and not renamed:
        log.info("The groups of these genomes and settings are stored already")
        return earlier
    update = renamed or _work_out(subject, earlier, threads)
    save_update(subject.history, update)
    return update
