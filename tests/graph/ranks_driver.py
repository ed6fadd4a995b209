"""Runs every partitioning on every edge list in a folder, in one MPI job to save start-ups.

usage: ranks_driver.py FOLDER THREADS
"""

import json
import sys
from pathlib import Path

from kinloom.graph import bfs, distributed_components, partition
from kinloom.graph.commands import write_bfs_trees, write_components
from kinloom.parallel.world import start

folder, world = Path(sys.argv[1]), start(int(sys.argv[2]))
# So that small graphs take the threaded steps too, and have hubs with edges elsewhere.
bfs.MIN_THREADED_EDGES, partition.HUB_SHARE = 8, 0.3
collectives = 0


def counted_add_up(*arguments, add_up=distributed_components.add_up):
    global collectives
    collectives += 1
    return add_up(*arguments)


distributed_components.add_up = counted_add_up


def output(name):
    return (folder / f"{name}.{world.size}").open("wb") if world.is_root else None


records = {}
for path in sorted(folder.glob("*.edges")):
    collectives = 0
    write_components(world, path, output(f"{path.stem}.components"), None)
    records[f"{path.stem}.collectives"] = collectives
    sources = path.with_suffix(".sources").read_text().split()
    for scheme in ("block", "shuffle", "hybrid", "replicas") if sources else ():
        options = {"scheme": scheme}
        if scheme == "replicas":  # a budget that holds just half of the graph
            partition.PEAK_BYTES_PER_EDGE = 1.9 * 2**20 / len(path.read_text().splitlines())
            options = {"memory_mb": 1}
        name = f"{path.stem}.{scheme}"
        records[name] = write_bfs_trees(world, path, sources, output(name), **options)
if world.is_root:
    (folder / f"records.{world.size}").write_text(json.dumps(records))
