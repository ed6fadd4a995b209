"""A subset's groups, brought up to date and written into `results/orthology/`."""

import json
import logging
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinloom.orthology.exports import save_text
from kinloom.orthology.exports.orthofinder import write_cafe, write_orthofinder
from kinloom.orthology.exports.roary import write_roary
from kinloom.orthology.exports.tables import summary_counts, write_tables
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.inputs import SubsetInputs
from kinloom.orthology.settings import Request
from kinloom.orthology.update import update_groups
from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.results import ORTHOLOGY_FILES, ORTHOLOGY_RESULTS, orthology_key
from kinloom.pipeline.work import save_tables, subset_tables_file, superseding, take_request
from kinloom.report.inputs import MAX_GENE_IDS, Tables
from kinloom.store.genomes import load_summary
from kinloom.store.layout import Store
from kinloom.store.rejections import with_own_paths

log = logging.getLogger(__name__)


def _export(groups: Orthogroups, folder: Path) -> Tables:
    """Writes the result files, and returns what the report needs of them."""
    for write in (write_orthofinder, write_cafe, write_roary):
        write(groups, folder)
    genes = {"group": groups.group_of_gene, "genome": groups.genome_of_gene}
    if len(groups.group_of_gene) <= MAX_GENE_IDS:
        genes["gene_id"] = groups.genes["gene_id"]
    return write_tables(groups, folder) | {"genes": pa.table(genes)}


def publish_orthogroups(saved: Path, threads: int) -> None:
    """A subset whose genomes are all rejected gets empty files."""
    fence, store = Fence(), Store()
    given = take_request(saved, fence)
    request = Request.from_dict(given["request"])
    inputs = SubsetInputs(store, request)
    left_out = {}
    for name in sorted(request.genomes.keys() - inputs.names):
        stored = load_summary(store.genes(request.genomes[name]))
        left_out[name] = with_own_paths(stored, given["paths"][name])["rejected"]
    summary: dict[str, Any] = {
        "method": request.settings.method,
        "least_identity": request.settings.min_identity,
        "genomes": sorted(inputs.names),
        "left_out": left_out,
    }
    if left_out:
        log.warning("Left out, as rejected: %s", ", ".join(left_out))
    with fence.replacing(ORTHOLOGY_RESULTS / request.subset, ORTHOLOGY_FILES) as folder:
        if inputs.names:
            update = update_groups(inputs, given["subsets"], threads, fence.confirm)
            groups = Orthogroups(inputs, update)
            tables, counts = _export(groups, folder), summary_counts(groups)
            summary |= {"update": update.number, **counts}
            spelled = (f"{count:,} {name}".replace("_", " ") for name, count in counts.items())
            log.info(", ".join(spelled))
        else:
            tables = {}
            for file in ORTHOLOGY_FILES:
                save_text(folder / file, [])
        summary["key"] = orthology_key(store, inputs.manifest, request)
        with superseding(subset_tables_file(request.subset, summary["key"]), fence) as draft:
            save_tables(draft, tables)
        save_text(folder / "summary.json", [json.dumps(summary, indent=1)])


def run(resources: Resources, request: str) -> None:
    publish_orthogroups(Path(request), resources.threads or 1)
