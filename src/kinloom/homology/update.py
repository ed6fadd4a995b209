"""Bringing the store up to date: one farm searches whatever the ledger lacks."""

import logging
from dataclasses import asdict

from kinloom.errors import StoreError
from kinloom.homology.hits import DATABASE_SIZE
from kinloom.parallel.farm import Balance, Record
from kinloom.parallel.world import World
from kinloom.search.blocks import Block, plan_blocks
from kinloom.search.driver import search_blocks
from kinloom.search.engine import Cutoff, Engine
from kinloom.search.settings import SearchSettings
from kinloom.store.genomes import claimed_content, load_genes
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers
from kinloom.store.repair import repaired
from kinloom.store.runs import save_run
from kinloom.store.segments import Segments, encode_hits
from kinloom.store.writer import Writer, confirm_version

log = logging.getLogger(__name__)


class _Update:
    """Rank 0's part. No other rank touches the store."""

    def __init__(self, store: Store, settings: SearchSettings, keys: list[str]) -> None:
        self.homology, self.keys = store.homology(settings), keys
        version = confirm_version(self.homology, settings)
        store.open_for_writing()
        self.writer = Writer.take_over(self.homology)
        manifest = self.writer.manifest
        manifest.tool_version, manifest.settings = version, asdict(settings)
        self.catalogue = repaired(manifest, store, self._lost_files())
        for key in sorted(keys):
            # A table that was deleted and made again may differ, as after a new assembly.
            path = store.genes(key)
            if key not in manifest.contents or manifest.contents[key] != claimed_content(path):
                genes = load_genes(path, ["gene_id", "protein"])
                manifest.contents[key] = genes.summary["content"]
                self.catalogue.add(key, genes.table)
        self.catalogue.save()
        self.wanted = self.catalogue.carried_by(map(self.catalogue.genome, keys))

    def _lost_files(self) -> set[str]:
        """Checks all that this job will read. Of large hit segments, it needs only the names."""
        manifest, files = self.writer.manifest, Segments(self.homology)
        read = (*manifest.proteins, *manifest.genomes.values(), *self.writer.small_segments())
        lost = manifest.missing_files() | {each.file for each in read if files.fault(each)}
        for file in sorted(lost):
            log.warning("%s is damaged or missing; what it held is made again", files.folder / file)
        if lost:
            DoneMarkers(self.homology).remove()
        return lost

    def plan(self, engine: Engine, block_residues: int | None) -> list[Block]:
        sequences = self.catalogue.sequences()
        blocks = plan_blocks(
            sequences,
            sequences,
            self.catalogue.unsearched(self.wanted),
            engine,
            both_ways=engine.symmetric,
            block_residues=block_residues,
        )
        counts = len(self.keys), self.wanted.bit_count(), len(blocks)
        log.info("%d genomes hold %d distinct proteins; %d blocks are left to search", *counts)
        return blocks

    def finish(self, blocks: list[Block], record: Record, threads_per_worker: int) -> None:
        if blocks:
            busy = sum(worker.busy_seconds for worker in record.workers)
            cost = sum(block.cost for block in blocks)
            totals = {"cost": cost, "core_seconds": busy * threads_per_worker}
            save_run(self.homology, record.as_json() | totals)
        self.writer.finish(self.wanted)
        DoneMarkers(self.homology).write(self.keys)


def update_store(
    world: World,
    store: Store,
    settings: SearchSettings,
    keys: list[str],
    *,
    balance: Balance = "dynamic",
    block_residues: int | None = None,
) -> None:
    """Search all pairs of these genomes, committing block by block, and write their done marker."""
    engine = settings.make_engine()
    blocks: list[Block] = []
    with world.failing_together():
        version = engine.version()
    versions = set(world.comm.allgather(version))
    with world.failing_together():
        if len(versions) > 1:
            raise StoreError(
                f"the nodes of this job have {' and '.join(sorted(versions))}, but versions are "
                "never mixed. Give every node the same one."
            )
        if world.is_root:
            update = _Update(store, settings, keys)
            blocks = update.plan(engine, block_residues)
    record = search_blocks(
        world,
        engine,
        Cutoff(settings.evalue, DATABASE_SIZE),
        blocks,
        both_ways=engine.symmetric,
        encode=encode_hits,
        collect=lambda finished: update.writer.commit(finished),
        balance=balance,
    )
    world.on_root(lambda: update.finish(blocks, record, world.threads if engine.threaded else 1))
