"""Writing what the store holds by content into `results/` by name."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kinloom.assembly import RESULTS as ASSEMBLY_FILES
from kinloom.collection.genome import Keyed
from kinloom.files import atomic, remove, sha256_of
from kinloom.genes.export import write_gff3, write_proteins
from kinloom.homology.genomes import load_genes, load_summary, status_of
from kinloom.homology.layout import Layout
from kinloom.homology.rejections import naming
from kinloom.homology.seals import confirm_folder
from kinloom.homology.sources import Sources
from kinloom.orthology import request
from kinloom.steps.fence import RESULTS, Fence
from kinloom.steps.results import GENE_FILES, GENOME_RESULTS, OVERVIEW, genome_summary, read_summary
from kinloom.steps.targets import OVERVIEW_DIGEST, take_request
from kinloom.tables import save_table

COLUMNS = ("name", "status", "input", "genes", "genes_skipped", "residues", "subsets", "notes")


def _users_files(name: str, configured: Sequence[str]) -> list[str]:
    """A file that has once been an input stays the user's, also when the config drops it."""
    folder = GENOME_RESULTS / name
    earlier = read_summary(folder / "genome.json").get("inputs", [])
    return sorted(file for file in {*configured, *earlier} if (folder / file).exists())


def _our_files(users_files: Sequence[str]) -> list[str]:
    """Where contigs have become an input, the rest of their assembly stays with them."""
    assembly = () if set(users_files) & set(ASSEMBLY_FILES) else ASSEMBLY_FILES
    return [file for file in (*assembly, *GENE_FILES) if file not in users_files]


def _described(key: str, summary: dict[str, Any], users_files: list[str]) -> dict[str, Any]:
    return {"key": key, **summary, **({"inputs": users_files} if users_files else {})}


def publish_genome(
    fence: Fence,
    name: str,
    key: str,
    assembly_key: str | None,
    inputs: Sequence[str],
    paths: Sequence[Path] = (),
) -> None:
    """A rejected genome gets empty files, and the cause in genome.json."""
    layout, users_files = Layout(), [] if assembly_key else _users_files(name, inputs)
    genes = load_genes(layout.genes(key))
    summary = naming(genes.summary, paths) if paths else genes.summary
    with fence.replacing(GENOME_RESULTS / name, _our_files(users_files)) as folder:
        write_proteins(genes, folder / "proteins.faa")
        write_gff3(genes, folder / "genes.gff3")
        if assembly_key:
            confirm_folder(assembly := layout.assembly(assembly_key))
            for file in ASSEMBLY_FILES:
                with atomic(folder / file) as draft:
                    if "rejected" in summary and not (assembly / file).exists():
                        draft.touch()
                    else:
                        shutil.copyfile(assembly / file, draft)
        with atomic(folder / "genome.json") as draft:
            draft.write_text(json.dumps(_described(key, summary, users_files), indent=1) + "\n")


def _published_summary(fence: Fence, keyed: Keyed, inputs: Sequence[str]) -> dict[str, Any]:
    name, key = keyed.genome.name, keyed.key
    summary = naming(load_summary(Layout().genes(key)), keyed.paths)
    users_files = [] if keyed.assembly_key else _users_files(name, inputs)
    if genome_summary(name) != _described(key, summary, users_files):
        publish_genome(fence, name, key, keyed.assembly_key, inputs, keyed.paths)
    return summary


class _Twins:
    """Genomes are compared by their DNA, or by their proteins where either has no DNA."""

    def __init__(self) -> None:
        self._first_with: dict[tuple[str, str], str] = {}

    def earlier_twin(self, name: str, summary: dict[str, Any]) -> str | None:
        dna, proteins = (
            summary.get("sequence_digest"),
            summary.get("protein_digest", summary["content"]),
        )
        own = [("dna", dna) if dna else ("proteins alone", proteins), ("proteins", proteins)]
        sought = [own[0], ("proteins alone", proteins)] if dna else [own[1]]
        twin = next((self._first_with[each] for each in sought if each in self._first_with), None)
        for each in own:
            self._first_with.setdefault(each, name)
        return twin


def _overview_rows(
    fence: Fence, genomes: list[Keyed], listing: dict[str, Any]
) -> Iterator[list[object]]:
    twins = _Twins()
    for keyed in genomes:
        name = keyed.genome.name
        summary = _published_summary(fence, keyed, listing["inputs"].get(name, []))
        counts = (summary.get(count, 0) for count in ("genes_out", "genes_skipped", "residues"))
        if "rejected" in summary:
            notes = [summary["rejected"]]
        else:
            notes = list(summary["warnings"])
            if twin := twins.earlier_twin(name, summary):
                notes.append(f"Likely duplicated: its sequence is that of {twin}. Check the paths.")
        if keyed.archived:
            gone = ", ".join(map(str, keyed.archived))
            notes.append(f"The stored genome is used, since its input is gone: {gone}.")
        subsets, text = ",".join(listing["subsets"][name]), " ".join(" ".join(notes).split())
        yield [name, status_of(summary), keyed.genome.kind, *counts, subsets, text]


def _withdraw_others(fence: Fence, listing: dict[str, Any]) -> None:
    """Remove the files of what has left the config, but none that the user added."""
    subsets = {subset for own in listing["subsets"].values() for subset in own}
    gone: dict[Path, Sequence[str]] = {
        path.parent: request.RESULT_FILES
        for path in request.RESULTS.glob("*/summary.json")
        if path.parent.name not in subsets
    }
    for path in GENOME_RESULTS.glob("*/genome.json"):
        if (name := path.parent.name) not in listing["subsets"]:
            gone[path.parent] = _our_files(_users_files(name, listing["inputs"].get(name, [])))
    for folder, files in gone.items():
        with fence.replacing(folder, files):
            pass


def write_overview(saved: Path) -> None:
    fence = Fence()
    listing = take_request(saved, fence)
    genomes = list(map(Keyed.from_json, listing["genomes"]))
    digests = {str(path): digest for each in genomes for path, digest in each.digests.items()}
    Sources(digests, {each.source_key: each.key for each in genomes}).add_to(Layout())
    remove([OVERVIEW_DIGEST])
    _withdraw_others(fence, listing)
    with fence.replacing(RESULTS, [OVERVIEW.name]) as folder:
        save_table(folder / OVERVIEW.name, COLUMNS, _overview_rows(fence, genomes, listing))
    with atomic(OVERVIEW_DIGEST) as draft:
        draft.write_text(f"{saved.name} {sha256_of(OVERVIEW)}")
