"""All that the report job reads, made up at any size and without a search."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from kinloom.files import sha256_of
from kinloom.genes.table import Suspicion
from kinloom.orthology.labels import label_text
from kinloom.orthology.settings import CLASSES
from kinloom.parallel.farm import Record, Worker
from kinloom.pipeline.results import OVERVIEW
from kinloom.pipeline.work import genome_notes_file, save_tables, subset_tables_file
from kinloom.report.inputs import MAX_GENE_IDS
from kinloom.store.runs import save_run
from kinloom.tables import write_table

HOMOLOGY = Path("store/homology/builtin-0")
KEY = "made-up"  # of every subset's results


def _save(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_table(file, list(columns), zip(*columns.values(), strict=True))


def _save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1))


def _tree(tips, identity):
    """Neighbours in the list are joined, the most alike first."""
    count = len(identity)
    clades = {tip: (tip, 0.0) for tip in range(count)}  # node and height, by their first genome
    heights = np.nan_to_num(1 - np.diagonal(identity, 1) / 100, nan=1) / 2
    parents, lengths = np.zeros(2 * count - 2, int), np.zeros(2 * count - 2)
    for node, gap in enumerate(np.argsort(heights), count):
        left = max(first for first in clades if first <= gap)
        for child, height in clades[left], clades.pop(gap + 1):
            parents[child], lengths[child] = node, round(heights[gap] - height, 6)
        clades[left] = node, heights[gap]
    return pa.table({"tips": [tips], "parents": [parents], "lengths": [lengths]})


@dataclass
class Collection:
    """Change any field before `write`. Relatives are adjacent in `names`."""

    names: list[str]
    presence: np.ndarray  # groups by genomes
    identity: np.ndarray
    products: list[str]
    from_reads: set[str] = field(default_factory=set)
    warnings: dict[str, list[str | Suspicion]] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    max_contigs: int = 300
    update: int = 1
    label_changes: list[tuple] = field(default_factory=list)

    @classmethod
    def simulate(cls, genomes, core, accessory, seed=0):
        """Accessory groups belong to clades, and every genome loses a few groups at random."""
        rng = np.random.default_rng(seed)
        gaps, heights = rng.beta(0.4, 12, genomes - 1), np.zeros((genomes, genomes))
        for at in range(genomes - 1):
            heights[at, at + 1 :] = np.maximum.accumulate(gaps[at:])
        heights *= rng.uniform(0.95, 1.05, heights.shape)
        heights += heights.T
        centres = rng.integers(genomes, size=accessory)
        reaches = (genomes ** rng.beta(0.4, 2, accessory)).astype(int) - 1
        widths = heights[centres, np.abs(centres - reaches)]
        presence = np.ones((core + accessory, genomes), bool)
        presence[core:] = heights[centres] <= widths[:, None]
        presence &= rng.random(presence.shape, np.float32) > 0.0005
        presence[np.arange(core, core + accessory), centres] = True
        kinds = "transporter", "kinase", "regulator", "phage protein", "dehydrogenase", "permease"
        products = [f"family {at} {rng.choice(kinds)}" for at in range(len(presence))]
        names = [f"strain{number}" for number in rng.permutation(genomes)]
        return cls(names, presence, 100 - 8 * heights, products)

    def _write_genome(self, name, genes, rng):
        folder, key = Path("results/genomes", name), self.keys.get(name, name)
        if name in self.rejected:
            return _save_json(folder / "genome.json", {"key": key, "rejected": self.rejected[name]})
        shares = np.sort(
            rng.lognormal(0, 1.5, rng.integers(self.max_contigs // 15, self.max_contigs))
        )[::-1]
        lengths = 200 + (shares / shares.sum() * genes * rng.normal(1000, 8)).astype(int)
        total = int(lengths.sum())
        n50 = int(lengths[np.searchsorted(lengths.cumsum(), total / 2)])
        summary = {
            "key": key,
            "genes_out": genes,
            "skipped_by_reason": {"pseudogene": 3},
            "genetic_code": 11,
            "contig_count": len(lengths),
            "length": total,
            "n50": n50,
            "gc": 0.33,
            "coding_density": 0.85,
            "contigs": [{"name": f"c{at}", "length": int(n)} for at, n in enumerate(lengths)],
        }
        _save_json(folder / "genome.json", summary)
        if name not in self.from_reads:
            return None
        depth, counts = int(rng.integers(20, 90)), np.arange(1, 600)
        peak = total / np.sqrt(6.3 * depth) * np.exp(-((counts - depth) ** 2) / (2 * depth))
        kmers = rng.poisson(peak + 5 * total / counts**4 + 30)
        spectrum = {"counts": counts.tolist(), "distinct_kmers": kmers.tolist()}
        _save_json(folder / "spectrum.json", spectrum)
        stats = {
            "reads": {"count": 10**6, "bases": 15 * 10**7, "used": 10**6, "placed": 990_000},
            "libraries": [{"insert_size": 400}, {"insert_size": None}],
            "scaffolds": {"count": len(lengths), "n50": n50},
            "k": 55,
            "min_count": 4,
            "kmer_depth": depth,
            "estimated_genome_size": total,
        }
        return _save_json(folder / "stats.json", stats)

    def _write_subset(self, subset, members):
        folder = Path("results/orthology", subset)
        names = sorted(set(members) - self.rejected.keys())
        summary = {"method": "strains", "least_identity": 70.0, "genomes": names, "key": KEY}
        summary["left_out"] = {name: self.rejected[name] for name in set(members) - set(names)}
        if not names:
            return _save_json(folder / "summary.json", summary)
        places = np.array([self.names.index(name) for name in names])
        kept = np.flatnonzero(self.presence[:, places].any(axis=1))
        has = self.presence[np.ix_(kept, places)]
        labels, genome_counts = list(map(label_text, kept)), has.sum(axis=1)
        reached = [100 * genome_counts >= minimum * len(names) for minimum in CLASSES.values()]
        classes = np.select(reached, list(CLASSES), "")
        groups = {"orthogroup": labels, "name": [f"gen{at}" for at in kept]}
        groups |= {"product": [self.products[at] for at in kept], "class": classes}
        genomes = {"genome": names, "genes": has.sum(axis=0), "groups": has.sum(axis=0)}
        genomes["private_groups"] = has[genome_counts == 1].sum(axis=0)
        genomes["shrinks_core_by"] = (~has[genome_counts == len(names) - 1]).sum(axis=0)
        genomes["lacks_of_soft_core"] = (~has[reached[1]]).sum(axis=0)
        genome_of_gene, group_of_gene = np.array(np.nonzero(has.T), np.int32)
        genes = {"group": group_of_gene, "genome": genome_of_gene}
        if len(group_of_gene) <= MAX_GENE_IDS:
            genes["gene_id"] = pa.array(np.arange(len(group_of_gene))).cast(pa.string())
        changes = [*((1, "born", label, "", 1) for label in labels), *self.label_changes]
        header = "update", "event", "orthogroup", "into", "genes"
        order = np.sort(places)
        identity = self.identity[np.ix_(places, places)].round(3)
        tables = {
            "genomes": pa.table(genomes),
            "groups": pa.table(groups | {"genomes": genome_counts, "genes": genome_counts}),
            "label_changes": pa.table(list(zip(*changes, strict=True)), header),
            "genes": pa.table(genes),
            "identity": pa.table({"identity": identity.ravel()}),
            "tree": _tree([self.names[at] for at in order], self.identity[np.ix_(order, order)]),
        }
        path = subset_tables_file(subset, KEY)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_tables(path, tables)
        counts = {
            "update": self.update,
            "genes": has.sum(),
            "orthogroups": (genome_counts > 1).sum(),
            "unassigned_genes": (genome_counts == 1).sum(),
            "single_copy": has.all(axis=1).sum(),
            "strict_core": has.all(axis=1).sum(),
            **{name.replace(" ", "_"): (classes == name).sum() for name in CLASSES},
        }
        return _save_json(folder / "summary.json", summary | {k: int(n) for k, n in counts.items()})

    def write(self, subsets=None):
        """Into the current folder. Returns the names of the subsets."""
        rng, genes = np.random.default_rng(0), self.presence.sum(axis=0).tolist()
        for name, count in zip(self.names, genes, strict=True):
            self._write_genome(name, count, rng)
        notes = self.warnings | {name: [cause] for name, cause in self.rejected.items()}
        rows = [
            {
                "name": name,
                "input": "reads" if name in self.from_reads else "assembly",
                "notes": notes.get(name, []),
            }
            for name in sorted(self.names)
        ]
        _save(OVERVIEW, {"name": sorted(self.names)})
        _save_json(genome_notes_file(sha256_of(OVERVIEW)), rows)
        subsets = {"all": self.names, **(subsets or {})}
        for subset, members in subsets.items():
            self._write_subset(subset, members)
        return list(subsets)


def write_benchmark(job, seconds):
    _save(Path("logs", f"{job}.tsv"), {"s": [seconds], "h:m:s": ["0:00:00"]})


def write_search(workers, blocks_each, node="node"):
    rng, records = np.random.default_rng(0), []
    for rank in range(workers):
        ends = rng.uniform(0.5, 1.5, blocks_each + 1).cumsum().round(3)
        timeline = list(zip((ends[:-1] + 0.01).tolist(), ends[1:].tolist(), strict=True))
        busy = sum(end - start for start, end in timeline)
        records.append(Worker(f"{node}{rank // 16}", rank, blocks_each, 1000, busy, timeline))
    record = Record("dynamic", records, max(worker.timeline[-1][1] for worker in records))
    save_run(HOMOLOGY, record.as_json() | {"cost": 1, "core_seconds": 1})
