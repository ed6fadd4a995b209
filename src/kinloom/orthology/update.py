"""Bringing a subset's stored groups up to date."""

import logging
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from kinloom.homology.manifest import read_steadily
from kinloom.orthology.genes import positions_of, read_columns
from kinloom.orthology.labels import Partition, carry_labels
from kinloom.orthology.links import read_links
from kinloom.orthology.members import Members
from kinloom.orthology.methods import cluster
from kinloom.orthology.spare import keep_both_copies
from kinloom.orthology.stored import (
    DamagedUpdateError,
    Update,
    load_update,
    read_state,
    save_update,
    updates_in,
)
from kinloom.orthology.subject import Subject

log = logging.getLogger(__name__)

_NO_GENES = Partition([], np.zeros(1, np.int64), np.empty(0, np.uint64), np.empty(0, np.int32))


def _newest_sound(subject: Subject) -> tuple[Update | None, int]:
    """The update to go on from, and the first label that has never been given."""
    next_label = 0
    for folder in reversed(updates_in(subject.history)):
        state = read_state(folder)
        try:
            return load_update(folder), max(next_label, state["next_label"])
        except DamagedUpdateError:
            # Only with the same inputs, and the update before, does it come out the same again.
            before = folder.with_name(f"{int(folder.name) - 1:06}")
            if int(folder.name) > 1 and not before.exists():
                raise
            log.warning("%s is damaged, so its labels are worked out again", folder)
            if state["key"] != subject.key:
                next_label = max(next_label, state["next_label"])
            else:
                shutil.rmtree(folder)
    return None, next_label


def _under_old_name(subject: Subject, subsets: Collection[str]) -> Update | None:
    """A subset that has left the config, with the same genomes and settings, was renamed."""
    for history in sorted(subject.history.parent.glob("*")):
        for folder in updates_in(history)[-1:] if history.name not in subsets else ():
            with suppress(DamagedUpdateError):
                if read_state(folder)["key"] == subject.key:
                    return load_update(folder)
    return None


def _next_number(history: Path) -> int:
    return max((int(folder.name) for folder in updates_in(history)), default=0) + 1


def _work_out(subject: Subject, earlier: Update | None, next_label: int, threads: int) -> Update:
    request, place = subject.request, ["contig", "start", "strand"]
    members = Members(subject.manifest, subject.keys)
    evalue, homology = request.search.evalue, subject.manifest.homology
    links = read_steadily(homology, lambda manifest: read_links(manifest, members, evalue, threads))
    counts = members.genome_count, len(members.lengths), len(links.low), request.settings.method
    log.info("%d genomes hold %d distinct proteins with %d links; the method is %s", *counts)
    found = cluster(
        members,
        links,
        lambda: positions_of(read_columns(subject.layout, subject.keys, place)),
        request.settings,
        threads,
    )
    digests = members.digests[members.protein_of_gene]
    new = Partition(subject.contents, members.starts, digests, found.groups)
    labels, changes = carry_labels(earlier.partition if earlier else _NO_GENES, new, next_label)
    number = _next_number(subject.history)
    changes = changes.add_column(0, "update", pa.array(np.full(len(changes), number, np.int32)))
    return Update(
        number,
        subject.key,
        max(next_label, int(labels.max()) + 1),
        replace(new, groups=labels[found.groups]),
        pa.concat_tables([earlier.changes, changes]) if earlier else changes,
        found.identity,
        found.best_hits,
    )


def update_groups(subject: Subject, subsets: Collection[str], threads: int) -> Update:
    """`subsets` names all that are in the config."""
    keep_both_copies(subject.history)
    earlier, next_label = _newest_sound(subject)
    is_newest = earlier and earlier.number + 1 == _next_number(subject.history)
    if earlier and is_newest and earlier.key == subject.key:
        log.info("The groups of these genomes and settings are stored already")
        return earlier
    renamed = None if updates_in(subject.history) else _under_old_name(subject, subsets)
    update = renamed or _work_out(subject, earlier, next_label, threads)
    save_update(subject.history, update)
    return update
