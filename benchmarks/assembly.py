"""Time `kinloom assemble` and its peers on simulated reads, and score them with QUAST.

python benchmarks/assembly.py GENOME.fna.gz ... --peers minia megahit --work DIR
"""

import argparse
import csv
import shutil
import zlib
from pathlib import Path

import dnaio
import numpy as np
from assembly_reads import INSTRUMENTS, Sample, simulate

from harness import Timing, header, row, timed

COMMUNITY_DEPTH_RANGE = 100
# The contigs, followed by the scaffolds if the program makes any.
RESULTS = {
    "kinloom": ["contigs.fa", "scaffolds.fa"],
    "minia": ["minia.contigs.fa"],
    "megahit": ["final.contigs.fa"],
    "spades": ["contigs.fasta", "scaffolds.fasta"],
}
SCORES = {
    "NGA50": "NGA50",
    "Genome %": "Genome fraction (%)",
    "Misassemblies": "# misassemblies",
    "Mismatches / 100 kb": "# mismatches per 100 kbp",
}


def assemble(program: str, mates: list[Path], out: Path, threads: int, meta: bool) -> Timing:
    shutil.rmtree(out, ignore_errors=True)
    pair = "-1", mates[0], "-2", mates[1], "-o", out
    if program == "kinloom":
        return timed("kinloom", "assemble", *pair, "--threads", threads, *["--meta"] * meta)
    if program == "megahit":
        return timed("megahit", *pair, "-t", threads)
    if program == "spades":
        return timed("spades.py", "--meta" if meta else "--isolate", *pair, "-t", threads)
    out.mkdir()
    (out / "reads.txt").write_text("".join(f"{path}\n" for path in mates))
    options = "-kmer-size", 63, "-abundance-min", 3, "-nb-cores", threads, "-out", "minia"
    return timed("minia", "-in", "reads.txt", *options, cwd=out)


def score(quast: str, reference: Path, files: list[Path], out: Path, meta: bool) -> list[str]:
    # In a community a contig counts for every strain that it fits, as in MetaQUAST.
    ambiguity = ["--ambiguity-usage", "all", "--ambiguity-score", 0.99] * meta
    timed(quast, "--fast", "-t", 1, "-r", reference, "-o", out, *ambiguity, *files)
    with (out / "transposed_report.tsv").open() as stream:
        reports = list(csv.DictReader(stream, delimiter="\t"))
    return [" / ".join(report[column] for report in reports) for column in SCORES.values()]


def write_genomes(genomes: list[Path], first_bases: int | None, folder: Path) -> list[Path]:
    """Plain copies, with record names that differ between genomes."""
    copies = []
    for genome in genomes:
        name = genome.name.split(".")[0]
        with dnaio.open(genome) as records:
            sequences = [record.sequence for record in records]
        if first_bases:
            name, sequences = f"{name}-{first_bases}", [sequences[0][:first_bases]]
        copies.append(folder / f"{name}.fa")
        copies[-1].write_text("".join(f">{name}_{n}\n{s}\n" for n, s in enumerate(sequences)))
    return copies


def compare(name: str, samples: list[Sample], options: argparse.Namespace) -> None:
    case = f"{name}-{options.instrument}-{options.depth:g}x" + "-uneven" * options.uneven
    folder = options.work.resolve() / case
    folder.mkdir(exist_ok=True)
    mates = simulate(samples, folder / "reads")
    reference = folder / "reference.fa"
    reference.write_text("".join(sample.genome.read_text() for sample in samples))
    for program in ["kinloom", *options.peers]:
        files = [folder / program / name for name in RESULTS[program]]
        costs = "", ""
        if not (program in options.keep and all(file.exists() for file in files)):
            timing = assemble(program, mates, folder / program, options.threads, options.community)
            costs = f"{timing.seconds:.1f}", f"{timing.peak_mb:.0f}"
        scores = score(options.quast, reference, files, folder / "quast", options.community)
        row(case, program, *costs, *scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genomes", nargs="+", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="reads there are used again")
    parser.add_argument("--peers", nargs="*", default=[], choices=["minia", "megahit", "spades"])
    parser.add_argument(
        "--keep", nargs="*", default=[], choices=list(RESULTS), help="score results already there"
    )
    parser.add_argument("--instrument", default="hiseq", choices=list(INSTRUMENTS))
    parser.add_argument("--depth", type=float, default=50)
    parser.add_argument("--uneven", action="store_true", help="vary depth with position and GC")
    parser.add_argument(
        "--community",
        action="store_true",
        help=f"mix the genomes, the first at --depth and the last {COMMUNITY_DEPTH_RANGE}x thinner",
    )
    parser.add_argument("--first-bases", type=int, help="use only the start of each genome")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--quast", default="quast.py")
    options = parser.parse_args()
    if not shutil.which(options.quast):
        parser.error(f"{options.quast} was not found; install QUAST or give its path with --quast")

    options.work.mkdir(parents=True, exist_ok=True)
    genomes = write_genomes(options.genomes, options.first_bases, options.work)
    header("Reads", "Program", "Wall s", "Peak MB", *SCORES)
    if options.community:
        depths = options.depth / np.geomspace(1, COMMUNITY_DEPTH_RANGE, len(genomes))
        members = zip(genomes, depths, strict=True)
        samples = [Sample(one, options.instrument, depth, options.uneven) for one, depth in members]
        members_digest = zlib.crc32(repr([genome.name for genome in genomes]).encode())
        compare(f"community-{members_digest:08x}", samples, options)
    else:
        for genome in genomes:
            sample = Sample(genome, options.instrument, options.depth, options.uneven)
            compare(genome.stem, [sample], options)


if __name__ == "__main__":
    main()
