"""`kinloom search`: one FASTA file against another, without a store."""

import logging
import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np

from kinloom.errors import DataError
from kinloom.files import atomic
from kinloom.genes.readers.fasta import Fasta, read_fasta
from kinloom.genes.readers.text import excerpt
from kinloom.parallel import usable_cores
from kinloom.parallel.farm import Balance, Record
from kinloom.parallel.world import World
from kinloom.search.blocks import Block, plan_blocks
from kinloom.search.driver import search_blocks
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.hits import Copies, Hits, concatenate, take
from kinloom.search.settings import SearchSettings
from kinloom.search.tabular import TabularFormat

log = logging.getLogger(__name__)

# Hits wait on disk in bins of consecutive queries. A bin is sorted in slices of whole queries,
# so that memory does not grow with the hits that a query has.
QUERIES_PER_BIN = 2048
ROWS_PER_SLICE = 250_000
MAX_SLICES_AT_ONCE = 8


def _warn_about_records(path: Path, fasta: Fasta) -> None:
    problems: dict[str, list[str]] = defaultdict(list)
    for name, reason in fasta.skipped:
        problems[f"not searched ({reason})"].append(name)
    for name, count in Counter(fasta.ids).items():
        if count > 1:
            problems["given to several records, whose hits cannot be told apart"].append(name)
    for problem, names in problems.items():
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        log.warning("%s: %s%s: %s", path, excerpt(names[0]), more, problem)


class _Input:
    """The queries or the targets. Identical sequences are searched once."""

    def __init__(self, path: Path) -> None:
        fasta = read_fasta(path)
        self.ids, self.alphabet = fasta.ids, fasta.alphabet
        self.residues = sum(map(len, fasta.sequences))
        numbers: dict[bytes, int] = {}
        of_gene = [numbers.setdefault(sequence, len(numbers)) for sequence in fasta.sequences]
        self.distinct, self.copies = Sequences.of(list(numbers)), Copies(np.array(of_gene))
        counts = len(of_gene), self.alphabet, len(numbers)
        log.info("%s: %d %s sequences, %d distinct", path, *counts)
        _warn_about_records(path, fasta)


class _SpilledHits:
    """Hits in temporary files, one for each bin of queries, until they are written in order."""

    def __init__(self, queries: _Input, targets: _Input, folder: Path) -> None:
        self._queries, self._targets, self._folder = queries, targets, folder
        self._tables_in_bin: dict[int, int] = defaultdict(int)
        self._query_rows = np.zeros(len(queries.ids), np.int64)

    def add(self, finished: list[tuple[Block, Hits]]) -> None:
        for _, found in finished:
            hits = self._queries.copies.expand(found, "query")
            np.add.at(self._query_rows, hits["query"], self._targets.copies.count(hits["target"]))
            bins = hits["query"] // QUERIES_PER_BIN
            order = np.argsort(bins, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(bins[order])) + 1):
                if len(rows):
                    number = int(bins[rows[0]])
                    self._tables_in_bin[number] += 1
                    with (self._folder / str(number)).open("ab") as file:
                        pickle.dump(take(hits, rows), file)

    def write(self, output: Path, world: World) -> None:
        tabular = TabularFormat(self._queries.ids, self._targets.ids)

        def format_slice(queries: range) -> list[bytes]:
            hits = self._targets.copies.expand(concatenate(self._read(queries)), "target")
            return list(tabular.chunks(hits))

        # The node's other ranks sleep meanwhile, so their cores are free.
        world = replace(
            world, threads=min(usable_cores(), world.threads * world.size, MAX_SLICES_AT_ONCE)
        )
        slices = list(self._slices())
        with output.open("wb") as file:
            for start in range(0, len(slices), world.threads):
                for chunks in world.map(format_slice, slices[start : start + world.threads]):
                    file.writelines(chunks)

    def _slices(self) -> Iterator[range]:
        for number in sorted(self._tables_in_bin):
            first = number * QUERIES_PER_BIN
            rows = self._query_rows[first : first + QUERIES_PER_BIN]
            cuts = np.flatnonzero(np.diff((np.cumsum(rows) - rows) // ROWS_PER_SLICE)) + 1
            yield from starmap(range, pairwise(first + np.array([0, *cuts, len(rows)])))

    def _read(self, queries: range) -> Iterator[Hits]:
        number = queries.start // QUERIES_PER_BIN
        with (self._folder / str(number)).open("rb") as file:
            for _ in range(self._tables_in_bin[number]):
                hits = pickle.load(file)
                yield take(hits, (queries.start <= hits["query"]) & (hits["query"] < queries.stop))


def search_files(
    world: World,
    query_file: Path,
    target_file: Path,
    output: Path,
    settings: SearchSettings,
    *,
    balance: Balance = "dynamic",
    block_residues: int | None = None,
) -> Record:
    """Write the hits as -outfmt 6, with E-values for a database the size of `target_file`."""
    blocks: list[Block] = []
    with ExitStack() as cleanup:
        with world.failing_together():
            if world.is_root:
                # Opened first, so that a folder that cannot be written costs no search.
                draft = cleanup.enter_context(atomic(output))
                draft.touch()
                scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kinloom-"))
                same_file = query_file.samefile(target_file)
                queries = _Input(query_file)
                targets = queries if same_file else _Input(target_file)
                if queries.alphabet != targets.alphabet:
                    raise DataError(
                        f"{query_file} holds {queries.alphabet} sequences but {target_file} "
                        f"{targets.alphabet} ones; give two files of one kind"
                    )
                bins = _SpilledHits(queries, targets, Path(scratch))
        nucleotide, size, same_file = world.on_root(
            lambda: (targets.alphabet == "nucleotide", targets.residues, same_file)
        )
        with world.failing_together():
            engine = settings.make_engine(nucleotide, size)
        both_ways = engine.symmetric and same_file
        if world.is_root:
            everything = np.arange(len(queries.distinct)), np.arange(len(targets.distinct))
            blocks = plan_blocks(
                queries.distinct,
                targets.distinct,
                [everything],
                engine,
                both_ways=both_ways,
                block_residues=block_residues,
            )
        record = search_blocks(
            world,
            engine,
            Cutoff(settings.evalue, size),
            blocks,
            both_ways=both_ways,
            encode=lambda hits: hits,
            collect=lambda finished: bins.add(finished),
            balance=balance,
        )
        world.on_root(lambda: bins.write(draft, world))
    return record
