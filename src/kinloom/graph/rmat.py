"""Random R-MAT graphs with Graph500's parameters, the same on any number of threads."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from xopen import xopen

from kinloom.files import atomic
from kinloom.kernels.hashing import GOLDEN, mix
from kinloom.kernels.jit import inline, kernel
from kinloom.parallel.world import World
from kinloom.progress import progress

DRAW_BITS = 16  # of a random number that picks one quadrant
DRAW_MASK = (1 << DRAW_BITS) - 1
DRAWS_PER_WORD = 64 // DRAW_BITS
# The quadrants' probabilities of 0.57, 0.19, 0.19 and 0.05, as cumulative thresholds for a draw.
A_END, B_END, C_END = (round(share * 2**DRAW_BITS) for share in (0.57, 0.76, 0.95))
SCRAMBLE_ROUNDS = 3
EDGES_PER_CHUNK = 1 << 20


@inline
def _scramble(vertex: np.int64, scale: int, key: np.uint64) -> np.int64:
    """A permutation of the vertices, so that a number says nothing about a degree."""
    mask = (1 << scale) - 1
    for _ in range(SCRAMBLE_ROUNDS):
        key = mix(key)
        vertex = (vertex * (np.int64(key) | 1) + np.int64(key >> np.uint64(32))) & mask
        vertex ^= vertex >> ((scale + 1) // 2)
    return vertex


@kernel
def draw_edges(scale: int, seed: int, first: int, count: int) -> np.ndarray:
    ends = np.empty((2, count), np.int64)
    key = mix(np.uint64(seed))
    for edge in range(count):
        state = mix(key ^ mix(np.uint64(first + edge)))
        source = target = bits = np.int64(0)
        for level in range(scale):
            if not level % DRAWS_PER_WORD:
                state += GOLDEN
                bits = np.int64(mix(state))
            draw = bits >> (DRAW_BITS * (level % DRAWS_PER_WORD)) & DRAW_MASK
            source = source << 1 | (draw >= B_END)
            target = target << 1 | ((draw >= A_END) ^ (draw >= B_END) ^ (draw >= C_END))
        ends[0, edge], ends[1, edge] = _scramble(source, scale, key), _scramble(target, scale, key)
    return ends


def write_rmat(world: World, path: Path, scale: int, edge_factor: int, seed: int) -> None:
    """The file's name chooses Parquet, CSV or TSV, and the compression."""
    total = edge_factor << scale
    schema = pa.schema({"source": pa.int64(), "target": pa.int64()})

    def chunk(first: int) -> pa.Table:
        return pa.table(
            list(draw_edges(scale, seed, first, min(EDGES_PER_CHUNK, total - first))), schema=schema
        )

    with atomic(path) as draft, xopen(draft, "wb", threads=0) as file:
        if path.suffix == ".parquet":
            writer = pq.ParquetWriter(file, schema, compression="zstd")
        else:
            delimiter = "," if ".csv" in path.suffixes else "\t"
            options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
            writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
        firsts = range(0, total, EDGES_PER_CHUNK)
        with writer, progress("Generating", total) as advance:
            for start in range(0, len(firsts), world.threads):
                for table in world.map(chunk, firsts[start : start + world.threads]):
                    writer.write_table(table)
                    advance(len(table))
