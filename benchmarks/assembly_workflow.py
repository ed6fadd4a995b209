"""What Snakemake adds to an assembly: its start, hashing the reads, and a process for each stage.

python benchmarks/assembly_workflow.py R1.fq.gz R2.fq.gz
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from kinloom.assembly import ASSEMBLY_FILES, STAGES

from harness import header, row, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reads", nargs=2, type=lambda name: str(Path(name).resolve()))
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    one, two = options.reads

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config").mkdir()
        config = {"genomes": {"isolate": {"reads": options.reads}}}
        (folder / "config/config.yaml").write_text(json.dumps(config))
        arguments = "-1", one, "-2", two, "-o", "alone", "--threads", options.threads
        alone = timed("kinloom", "assemble", *arguments, cwd=folder).seconds
        arguments = "--cores", options.threads, "--until", STAGES[-1]
        workflow = timed("kinloom", "run", *arguments, cwd=folder).seconds
        (stored,) = folder.glob("store/assemblies/*")
        same = all(
            (stored / f).read_bytes() == (folder / "alone" / f).read_bytes() for f in ASSEMBLY_FILES
        )

    header("`kinloom assemble`, s", "Workflow, s", "Added", "Same result")
    row(f"{alone:.1f}", f"{workflow:.1f}", f"{workflow - alone:.1f}", "yes" if same else "NO")
    sys.exit(not same)


if __name__ == "__main__":
    main()
