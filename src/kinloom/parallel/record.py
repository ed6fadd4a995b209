"""What each worker and node did during one run of the farm."""

import logging
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

log = logging.getLogger(__name__)


@dataclass
class Worker:
    node: str
    rank: int
    blocks: int = 0
    residues: int = 0
    busy_seconds: float = 0.0
    timeline: list[tuple[float, float]] = field(default_factory=list)  # each block's start and end


@dataclass
class Record:
    balance: str
    workers: list[Worker]
    seconds: float = 0.0
    retries: int = 0

    def as_json(self) -> dict[str, Any]:
        summary = asdict(self)
        nodes: dict[str, Counter[str]] = defaultdict(Counter)
        for worker in summary["workers"]:
            worker["idle_seconds"] = self.seconds - worker["busy_seconds"]
            totals = ("blocks", "residues", "busy_seconds", "idle_seconds")
            nodes[worker["node"]].update({name: worker[name] for name in totals}, workers=1)
        return {**summary, "nodes": nodes}

    def log_nodes(self) -> None:
        line = (
            "{node}: {workers} workers, {blocks} blocks, {residues:,} residues, "
            "{busy_seconds:.1f} s busy, {idle_seconds:.1f} s idle"
        )
        for node, totals in self.as_json()["nodes"].items():
            log.info(line.format(node=node, **totals))
