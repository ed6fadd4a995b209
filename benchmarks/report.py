"""Time, memory and size of the report, and how long its page takes, on made-up results.

    python benchmarks/report.py [--genomes 10 100 1000] [--subsets 40] [--keep FOLDER]

Every genome is assembled from reads and has 2,500 to 3,500 genes. The page needs Chromium.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import chdir
from multiprocessing import Process
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from harness import header, row, timed
from support.browser import Page, browser

PAGE = Path("results/report.html")


def make_up(genomes: int, subsets: int) -> None:
    from support.results import Collection, write_benchmark, write_search

    collection = Collection.simulate(genomes, core=2200, accessory=round(880 * genomes**0.5))
    collection.from_reads = set(collection.names)
    size = max(2, genomes // 10)
    starts = (at * (genomes - size) // subsets for at in range(subsets))
    collection.write({f"part{n}": collection.names[at : at + size] for n, at in enumerate(starts)})
    for name in collection.names:
        for job in (f"genes/{name}", f"assembly/{name}/graph", f"assembly/{name}/spectrum"):
            write_benchmark(job, 5)
    write_search(workers=64, blocks_each=genomes)


def page_seconds(page: Page) -> list[str]:
    def search() -> None:
        page.find("#group-table input").send_keys("kinase")

    steps = lambda: page.open(PAGE), page.draw_all, search
    seconds = []
    for step in steps:
        started = time.perf_counter()
        step()
        seconds.append(f"{time.perf_counter() - started:.1f} s")
    if faults := page.faults():
        sys.exit("\n".join(faults))
    return seconds


def measure(page: Page, genomes: int, subsets: int) -> None:
    if not PAGE.exists():
        # Apart, as a child's peak memory starts from its parent's.
        maker = Process(target=make_up, args=(genomes, subsets))
        maker.start()
        maker.join()
    names = [folder.name for folder in Path("results/orthology").iterdir()]
    job = timed("kinloom", "step", "report", "store/homology/builtin-0", *names)
    summary = json.loads(Path("results/orthology/all/summary.json").read_bytes())
    groups = summary["orthogroups"] + summary["unassigned_genes"]
    made = f"{job.seconds:.2f} s", f"{job.peak_mb:.0f} MB", f"{PAGE.stat().st_size / 1e6:.1f} MB"
    row(f"{genomes:,}", f"{groups:,}", len(names), *made, *page_seconds(page))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genomes", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--subsets", type=int, default=40, help="at 1,000 genomes, beside `all`")
    parser.add_argument("--keep", type=Path, help="make the results here, or use those that are")
    arguments = parser.parse_args()
    header(
        "Genomes", "Groups", "Subsets", "Job", "Memory", "Page", "Opens", "All figures", "Search"
    )
    with tempfile.TemporaryDirectory() as scratch, browser() as page:
        for genomes in arguments.genomes:
            folder = Path(arguments.keep or scratch, f"{genomes}-genomes")
            folder.mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                measure(page, genomes, arguments.subsets * genomes // 1000)


if __name__ == "__main__":
    main()
