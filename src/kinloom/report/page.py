"""Putting the page together."""

import hashlib
import time
from base64 import b64encode
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from kinloom import __version__
from kinloom.files import atomic
from kinloom.report import formatting, history
from kinloom.report.findings import MIN_TO_COMPARE, Findings
from kinloom.report.formatting import pack_json
from kinloom.report.inputs import MAX_GENE_IDS, Genome, Subset, SubsetReader
from kinloom.report.pangenome import packed_subset, parts_of
from kinloom.report.timings import latest_searches, read_jobs, stage_times

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("elements", "plots", "table", "genomes", "heatmaps", "subset", "run", "main")


def _scripts() -> list[str]:
    # By its path: importing Plotly's Python side would take longer than all else here.
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    own = "\n".join((ASSETS / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    return [Path(str(plotly)).read_text("utf-8"), f'"use strict";\n{own}']


def _policy(scripts: list[str]) -> str:
    """A content security policy: the browser refuses any request, and any script but these."""
    digests = (b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )


def page_content(
    genomes: list[Genome],
    subset_names: Iterable[str],
    read_subset: SubsetReader,
    search_key: str,
    search_runs: list[dict[str, Any]],
) -> dict[str, Any]:
    """The template's variables. It also records them, for the next report to compare with."""
    keys, findings = {genome.name: genome.key for genome in genomes}, Findings(genomes)
    subsets, states, texts, ids_left = [], {}, dict[str, int](), MAX_GENE_IDS
    for name in sorted(subset_names, key=lambda name: (name != "all", name)):
        summary, tables = read_subset(name)
        states[name] = history.subset_state(summary, keys)
        shown: dict[str, Any] = {"name": name, "summary": summary, "packed": None}
        if summary["genomes"]:
            subset = Subset(name, summary, tables)
            findings.compare(subset)
            if with_ids := summary["genes"] <= ids_left:
                ids_left -= summary["genes"]
            shown |= {"parts": parts_of(subset), "packed": packed_subset(subset, texts, with_ids)}
            del subset, tables  # one at a time, so that memory does not grow with their number
        subsets.append(shown | states[name])

    jobs = list(read_jobs())
    last_job = max((job.ended for job in jobs), default=0)
    now = history.State(time.time(), last_job, search_key, keys, states)
    before = history.record_state(now)
    searches = latest_searches(search_runs)
    rows = [
        {"name": genome.name, "level": findings.level(genome.name), **genome.statistics}
        for genome in genomes
    ]
    return {
        "project": Path.cwd().name,
        "version": __version__,
        "now": now,
        "before": before,
        "genomes": rows,
        "findings": findings,
        "min_to_compare": MIN_TO_COMPARE,
        "genome_changes": history.genome_changes(before.genomes, genomes) if before else {},
        "subset_changes": history.subset_changes(before, now, read_subset) if before else [],
        "subsets": subsets,
        "stages": list(stage_times(jobs, before.last_job if before else 0)),
        "searches": searches,
        "packed": pack_json({"genomes": rows, "texts": list(texts), "searches": searches}),
    }


def write_page(content: dict[str, Any], path: Path) -> None:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    for name in ("counted", "listed", "duration", "moment"):
        environment.filters[name] = getattr(formatting, name)
    environment.filters["number"] = "{:,}".format
    template = environment.from_string((ASSETS / "page.html").read_text("utf-8"))
    scripts = _scripts()
    page = template.render(
        content,
        scripts=scripts,
        policy=_policy(scripts),
        style=(ASSETS / "page.css").read_text("utf-8"),
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")  # a path need not be valid Unicode
