"""A made-up `results/` and `logs/` of any size, with all that the report reads and no search."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.orthology.labels import label_text
from kinloom.orthology.settings import CLASSES
from kinloom.parallel.farm import Record, Worker
from kinloom.store.runs import save_run
from kinloom.tables import write_table

HOMOLOGY = Path("store/homology/builtin-0")


def _save(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_table(file, list(columns), zip(*columns.values(), strict=True))


def _save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1))


def _newick(names, identity):
    """Neighbours in the list are joined, the most alike first."""
    clades = {at: (name, 0.0) for at, name in enumerate(names)}  # by their first genome
    heights = np.nan_to_num(1 - np.diagonal(identity, 1) / 100, nan=1) / 2
    for gap in np.argsort(heights):
        left = max(first for first in clades if first <= gap)
        sides = clades[left], clades.pop(gap + 1)
        branches = ",".join(f"{text}:{heights[gap] - height:.6f}" for text, height in sides)
        clades[left] = f"({branches})", heights[gap]
    return f"{clades[0][0]};\n" if len(names) > 1 else f"({names[0]}:0.0);\n"


@dataclass
class Collection:
    """Change any field before `write`. Relatives are adjacent in `names`."""

    names: list[str]
    presence: np.ndarray  # groups by genomes
    identity: np.ndarray
    products: list[str]
    from_reads: set[str] = field(default_factory=set)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    most_contigs: int = 300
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
            rng.lognormal(0, 1.5, rng.integers(self.most_contigs // 15, self.most_contigs))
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
            "warnings": self.warnings.get(name, []),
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
        summary = {"method": "strains", "least_identity": 70.0, "genomes": names}
        summary["left_out"] = {name: self.rejected[name] for name in set(members) - set(names)}
        if not names:
            return _save_json(folder / "summary.json", summary)
        places = np.array([self.names.index(name) for name in names])
        kept = np.flatnonzero(self.presence[:, places].any(axis=1))
        has = self.presence[np.ix_(kept, places)]
        labels, carriers = list(map(label_text, kept)), has.sum(axis=1)
        reached = [100 * carriers >= least * len(names) for least in CLASSES.values()]
        classes = np.select(reached, list(CLASSES), "")
        groups = {"orthogroup": labels, "name": [f"gen{at}" for at in kept]}
        groups |= {"product": [self.products[at] for at in kept], "class": classes}
        _save(folder / "groups.tsv", groups | {"genomes": carriers, "genes": carriers})
        genomes = {"genome": names, "genes": has.sum(axis=0), "groups": has.sum(axis=0)}
        genomes["private_groups"] = has[carriers == 1].sum(axis=0)
        genomes["shrinks_core_by"] = (~has[carriers == len(names) - 1]).sum(axis=0)
        genomes["lacks_of_soft_core"] = (~has[reached[1]]).sum(axis=0)
        _save(folder / "genomes.tsv", genomes)

        genome_of_gene, group_of_gene = np.nonzero(has.T)
        genes = {
            "orthogroup": pa.array(labels).take(group_of_gene),
            "genome": pa.array(names).take(genome_of_gene),
            "gene_id": pa.array(np.arange(len(group_of_gene))).cast(pa.string()),
        }
        pq.write_table(pa.table(genes), folder / "genes.parquet", compression="zstd")
        cells = [
            [f"{value:.3f}".replace("nan", "NA") for value in row]
            for row in self.identity[np.ix_(places, places)].tolist()
        ]
        _save(folder / "identity.tsv", {"genome": names, **dict(zip(names, cells, strict=True))})
        order = np.sort(places)
        tree = _newick([self.names[at] for at in order], self.identity[np.ix_(order, order)])
        (folder / "tree.nwk").write_text(tree)
        changes = [*((1, "born", label, "", 1) for label in labels), *self.label_changes]
        header = "update", "event", "orthogroup", "into", "genes"
        _save(
            folder / "label_changes.tsv", dict(zip(header, zip(*changes, strict=True), strict=True))
        )
        counts = {
            "update": self.update,
            "genes": has.sum(),
            "orthogroups": (carriers > 1).sum(),
            "unassigned_genes": (carriers == 1).sum(),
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
        names = sorted(self.names)
        overview = {
            "name": names,
            "input": ["reads" if name in self.from_reads else "assembly" for name in names],
            "notes": [self.rejected.get(n) or " ".join(self.warnings.get(n, [])) for n in names],
        }
        _save(Path("results/genomes.tsv"), overview)
        subsets = {"all": self.names, **(subsets or {})}
        for subset, members in subsets.items():
            self._write_subset(subset, members)
        return list(subsets)


def write_benchmark(job, seconds):
    _save(Path("logs", f"{job}.tsv"), {"s": [seconds], "h:m:s": ["0:00:00"]})


def write_search(workers, blocks_each, node="node"):
    rng, crew = np.random.default_rng(0), []
    for rank in range(workers):
        ends = rng.uniform(0.5, 1.5, blocks_each + 1).cumsum().round(3)
        timeline = list(zip((ends[:-1] + 0.01).tolist(), ends[1:].tolist(), strict=True))
        busy = sum(end - start for start, end in timeline)
        crew.append(Worker(f"{node}{rank // 16}", rank, blocks_each, 1000, busy, timeline))
    record = Record("dynamic", crew, max(worker.timeline[-1][1] for worker in crew))
    save_run(HOMOLOGY, record.as_json() | {"cost": 1, "core_seconds": 1})
