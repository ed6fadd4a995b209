"""The built-in engine's hits beside DIAMOND's, with blastp at E <= 1e-5 as the reference.

    builtin_accuracy.py --saved DIR --pair QUERIES TARGETS [--pair ...] [--decoys]

Inputs are plain protein FASTA. The tables of blastp and DIAMOND are kept in DIR, under the
inputs' names, and are reused. --decoys also searches shuffled and reversed targets.
"""

import argparse
import math
import random
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import pyopal

from kinloom.genes.readers.fasta import read_fasta
from kinloom.search.builtin import BuiltinEngine
from kinloom.search.engine import Cutoff, Sequences

from harness import header, row, timed

EVALUE, STRONG = 1e-5, 1e-10
DIAMOND_MODES = {"default": "very", "high": "ultra"}

Best = dict[tuple[str, str], float]  # a pair's best E-value


def read_proteins(path: Path) -> dict[str, str]:
    fasta = read_fasta(path)
    return dict(zip(fasta.ids, map(bytes.decode, fasta.sequences), strict=True))


def read_hits(path: Path) -> Best:
    best: Best = {}
    for fields in map(str.split, path.read_text().splitlines()):
        pair = fields[0], fields[1]
        best[pair] = min(float(fields[10]), best.get(pair, math.inf))
    return best


def peer(program: str, queries: Path, targets: Path, saved: Path) -> Best:
    """`program` is blast, or DIAMOND's mode: very or ultra."""
    table = saved / f"{queries.stem}.{targets.stem}.{program}"
    if not table.exists():
        with tempfile.TemporaryDirectory(dir=saved) as folder:
            draft, database = Path(folder, "hits"), Path(folder, "db")
            if program == "blast":
                timed("makeblastdb", "-in", targets, "-dbtype", "prot", "-out", database)
                options = "-evalue", EVALUE, "-max_target_seqs", 100_000, "-outfmt", 6
                timed("blastp", "-query", queries, "-db", database, *options, "-out", draft)
            else:
                options = "-e", EVALUE, "-k0", "-c1", f"--{program}-sensitive"
                timed("diamond", "blastp", "-q", queries, "-d", targets, *options, "-o", draft)
            draft.rename(table)
    return read_hits(table)


def builtin(sensitivity: str, queries: Path, targets: Path) -> Best:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "hits")
        options = "--engine", "builtin", "--sensitivity", sensitivity, "--evalue", EVALUE
        timed("kinloom", "search", "-q", queries, "-d", targets, "-o", table, *options)
        return read_hits(table)


def agreement(reference: Best, found: Best) -> str:
    strong = {pair for pair, evalue in reference.items() if evalue <= STRONG}
    recall = len(reference.keys() & found.keys()) / len(reference)
    extra = len(found.keys() - reference.keys()) / len(reference)
    return f"{recall:.3f} / {len(strong & found.keys()) / len(strong):.4f} / {extra:.1%}"


def evalue_errors(reference: Best, found: Best) -> str:
    errors = [
        math.log10(found[pair] / evalue)
        for pair, evalue in reference.items()
        if evalue > 1e-30 and pair in found and found[pair] > 0
    ]
    return " / ".join(f"{10**error:.2f}" for error in statistics.quantiles(errors))


def exactness(sensitivity: str, queries: Path, targets: Path) -> tuple[float, int]:
    """The share of pairs that score as Smith-Waterman does, and how many score more.

    Asks the engine itself, because a table rounds its bit scores.
    """
    sides = [list(read_proteins(path).values()) for path in (queries, targets)]
    packed = [Sequences.of([letters.encode() for letters in side]) for side in sides]
    cutoff = Cutoff(EVALUE, len(packed[1].letters))
    hits = BuiltinEngine(sensitivity).prepare(packed[1], cutoff, 1).search(packed[0])
    scores: dict[int, dict[int, int]] = defaultdict(dict)
    for query, target, bits in zip(hits["query"], hits["target"], hits["bitscore"], strict=True):
        score = round((float(bits) * math.log(2) + math.log(0.041)) / 0.267)
        scores[query][target] = max(score, scores[query].get(target, 0))

    stand_ins, differences = str.maketrans("UJO", "CLX"), []
    aligner = pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1)
    for query, ours in scores.items():
        database = pyopal.Database([sides[1][target].translate(stand_ins) for target in ours])
        exact = aligner.align(sides[0][query].translate(stand_ins), database, algorithm="sw")
        differences += [
            score - best.score for score, best in zip(ours.values(), exact, strict=True)
        ]
    return differences.count(0) / len(differences), sum(excess > 0 for excess in differences)


def decoy(kind: str, targets: Path, saved: Path) -> Path:
    path, rng = saved / f"{targets.stem}-{kind}.faa", random.Random(1)
    with path.open("w") as file:
        for name, letters in read_proteins(targets).items():
            mixed = letters[::-1] if kind == "reversed" else rng.sample(letters, len(letters))
            file.write(f">{name}\n{''.join(mixed)}\n")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saved", type=Path, required=True)
    parser.add_argument("--pair", type=Path, nargs=2, action="append", required=True)
    parser.add_argument("--decoys", action="store_true")
    arguments = parser.parse_args()
    saved = arguments.saved
    saved.mkdir(exist_ok=True)

    print("Agreement is recall / recall at E <= 1e-10 / pairs that blastp lacks.")
    columns = "Built-in", "DIAMOND", "E-value over blastp's, quartiles", "Exact", "Above exact"
    header("Pair", "blastp's pairs", "Sensitivity", *columns)
    for queries, targets in arguments.pair:
        reference = peer("blast", queries, targets, saved)
        for sensitivity, mode in DIAMOND_MODES.items():
            found = builtin(sensitivity, queries, targets)
            equal, above = exactness(sensitivity, queries, targets)
            row(
                f"{queries.stem} x {targets.stem}",
                len(reference),
                sensitivity,
                agreement(reference, found),
                agreement(reference, peer(mode, queries, targets, saved)),
                evalue_errors(reference, found),
                f"{equal:.2%}",
                above,
            )

    if arguments.decoys:
        header("Pair", "Targets", "blastp's pairs", *DIAMOND_MODES)
        for queries, targets in arguments.pair:
            for kind in ("shuffled", "reversed"):
                decoys = decoy(kind, targets, saved)
                counts = [len(builtin(level, queries, decoys)) for level in DIAMOND_MODES]
                reference = peer("blast", queries, decoys, saved)
                row(f"{queries.stem} x {targets.stem}", kind, len(reference), *counts)


if __name__ == "__main__":
    main()
