"""What earlier reports showed, kept so that the next one can say what has changed."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinloom.files import atomic
from kinloom.report.inputs import Genome, SubsetReader
from kinloom.report.pangenome import pangenome_size, soft_core
from kinloom.store.checksums import checked_json, read_checked_json
from kinloom.store.layout import content_key

RECORD = Path("logs/report.json")
MAX_LABELS_LISTED = 100


@dataclass(frozen=True)
class State:
    """Two are equal if they show the same, whenever they were made."""

    made: float = field(compare=False)
    last_job: float = field(compare=False)  # by the logs' own dates, as a server's clock may be off
    search: str
    genomes: dict[str, str]  # gene table keys, by genome name
    subsets: dict[str, dict[str, Any]]


def subset_state(summary: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    state = {
        "members": content_key(*sorted(keys[name] for name in summary["genomes"])),
        "settings": [summary["method"], summary["least_identity"]],
        "update": summary.get("update", 0),
        "genomes": len(summary["genomes"]),
    }
    if not summary["genomes"]:
        return state | {"groups": 0, "strict": 0, "soft": 0}
    counts = pangenome_size(summary), summary["strict_core"], soft_core(summary)
    return state | dict(zip(("groups", "strict", "soft"), counts, strict=True))


def _recorded() -> list[State]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # the report can do without
        return [State(**state) for state in read_checked_json(RECORD)["states"]]
    return []


def record_state(now: State) -> State | None:
    """Returns the last state that differed, so that a report made twice says the same twice."""
    states = _recorded()
    if states and states[-1] == now:
        states.pop()
    states = [*states[-1:], now]
    with atomic(RECORD) as draft:
        draft.write_bytes(checked_json({"states": list(map(asdict, states))}))
    return states[0] if len(states) > 1 else None


def genome_changes(before: dict[str, str], genomes: list[Genome]) -> dict[str, list[str]]:
    """Genome names, by what happened to them. A key stands for a genome's files and settings."""
    now = {genome.name: genome.key for genome in genomes}
    gone = {name: key for name, key in before.items() if name not in now}
    changes: dict[str, list[str]] = {"Added": [], "Replaced": [], "Renamed": []}
    for name, key in now.items():
        if name in before:
            if before[name] != key:
                changes["Replaced"].append(name)
        elif former := next((old for old in gone if gone[old] == key), None):
            changes["Renamed"].append(f"{former} → {name}")
            del gone[former]
        else:
            changes["Added"].append(name)
    return {event: names for event, names in (changes | {"Removed": list(gone)}).items() if names}


def label_changes(changes: pa.Table, since: int) -> dict[str, Any]:
    """How many labels each event has had since that update, and the changes to existing ones."""
    rows = [row for row in zip(*changes.to_pydict().values(), strict=True) if row[0] > since]
    labels = Counter(event for event, _ in {(event, label) for _, event, label, _, _ in rows})
    altered = sorted((row[1:] for row in rows if row[1] != "born"), key=lambda row: -row[-1])
    return {
        "counts": sorted(labels.items()),
        "largest": altered[:MAX_LABELS_LISTED],
        "altered": len(altered),
    }


def subset_changes(before: State, now: State, read_subset: SubsetReader) -> list[dict[str, Any]]:
    changes = []
    for name in now.subsets | before.subsets:
        old, new, labels = before.subsets.get(name), now.subsets.get(name), None
        # A lower number means that the store's labels were deleted and given anew.
        if old and new and 0 < old["update"] < new["update"]:
            _, tables = read_subset(name)
            labels = label_changes(tables["label_changes"], old["update"])
        if old != new:
            changes.append({"name": name, "old": old, "new": new, "labels": labels})
    return changes
