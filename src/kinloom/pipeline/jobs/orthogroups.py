"""A subset's groups, brought up to date and written into `results/orthology/`."""

import json
import logging
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinloom.orthology.exports.cells import Cells, save_text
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
from kinloom.report.inputs import MAX_GENE_IDS, SubsetTables
from kinloom.store.genomes import load_summary
from kinloom.store.layout import Store
from kinloom.store.rejections import with_own_paths

log = logging.getLogger(__name__)


def _export(groups: Orthogroups, folder: Path) -> SubsetTables:
    """Writes the result files, and returns what the report needs of them."""
    cells = Cells(groups)
    for write in (write_orthofinder, write_cafe, write_roary):
        write(groups, cells, folder)
    written = write_tables(groups, folder)
    genes = pa.table({"group": groups.group_of_gene, "genome": groups.genome_of_gene})
    if len(genes) <= MAX_GENE_IDS:
        genes = genes.append_column("gene_id", groups.genes["gene_id"])
    return SubsetTables(
        genomes=pa.table(written.genomes),
        groups=pa.table(written.groups),
        label_changes=pa.table(written.label_changes),
        genes=genes,
        identity=pa.table({"identity": written.identity.ravel()}),
        tips=pa.table({"genome": written.tree.tips}),
        branches=pa.table({"parent": written.tree.parents, "length": written.tree.lengths}),
    )


def publish_orthogroups(saved: Path, threads: int) -> None:
    """A subset whose genomes are all rejected gets empty files."""
    fence, store = Fence(), Store()
    given = take_request(saved, fence)
    request = Request.from_dict(given["request"])
    inputs = SubsetInputs(store, request)
    left_out = {
        name: load_summary(store.genes(request.genomes[name]))
        for name in sorted(request.genomes.keys() - inputs.names)
    }
    summary: dict[str, Any] = {
        "method": request.settings.method,
        "least_identity": request.settings.min_identity,
        "genomes": sorted(inputs.names),
        "left_out": {
            name: with_own_paths(stored, given["paths"][name])["rejected"]
            for name, stored in left_out.items()
        },
    }
    if left_out:
        log.warning("Left out, as rejected: %s", ", ".join(left_out))
    with fence.replacing(ORTHOLOGY_RESULTS / request.subset, ORTHOLOGY_FILES) as folder:
        if inputs.names:
            update = update_groups(inputs, given["subsets"], threads, fence.confirm)
            groups = Orthogroups(inputs, update)
            tables = _export(groups, folder)._asdict()
            summary |= {"update": groups.update.number, **(counts := summary_counts(groups))}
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
