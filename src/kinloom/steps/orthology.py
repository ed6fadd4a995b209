"""A subset's groups, brought up to date and written into `results/orthology/`."""

import json
import logging
from pathlib import Path

from kinloom.homology.genomes import load_summary
from kinloom.homology.layout import Layout
from kinloom.orthology.exports.cells import Cells, save_text
from kinloom.orthology.exports.identity import write_identity
from kinloom.orthology.exports.orthofinder import write_cafe, write_orthofinder
from kinloom.orthology.exports.pangenome import counts_of, write_pangenome
from kinloom.orthology.exports.roary import write_roary
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.request import RESULT_FILES, RESULTS, Request
from kinloom.orthology.subject import Subject
from kinloom.orthology.update import update_groups

log = logging.getLogger(__name__)


def _export(groups: Orthogroups, folder: Path) -> None:
    cells = Cells(groups)
    for write in (write_orthofinder, write_cafe, write_roary):
        write(groups, cells, folder)
    write_pangenome(groups, folder)
    write_identity(groups, folder)


def publish_orthogroups(saved: Path, threads: int) -> None:
    """A subset whose genomes are all rejected gets empty files."""
    request, subsets = Request.load(saved)
    layout, folder = Layout(), RESULTS / request.subset
    subject = Subject(layout, request)
    left_out = sorted(request.genomes.keys() - subject.names)
    summary = {
        "method": request.settings.method,
        "least_identity": request.settings.least_identity,
        "genomes": sorted(subject.names),
        "left_out": {
            name: load_summary(layout.genes(request.genomes[name]))["rejected"] for name in left_out
        },
    }
    if left_out:
        log.warning("Left out, as rejected: %s", ", ".join(left_out))
    (folder / "summary.json").unlink(missing_ok=True)
    if subject.names:
        groups = Orthogroups(subject, update_groups(subject, subsets, threads))
        _export(groups, folder)
        summary |= {"update": groups.update.number, **(counts := counts_of(groups))}
        log.info(", ".join(f"{count:,} {name}".replace("_", " ") for name, count in counts.items()))
    else:
        for file in set(RESULT_FILES) - {"summary.json"}:
            save_text(folder / file, [])
    save_text(folder / "summary.json", [json.dumps(summary, indent=1)])
