"""Deciding which genomes to add for a set of files.

Recognised files become candidate entries. Candidates of one name are one genome, of which the best
is used. Genomes that the project has, or that repeat another, are left out, and the rest are named.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.genes.model import grouped
from kinloom.project.init.annotations import candidates_from_annotations
from kinloom.project.init.candidates import (
    RANKS,
    Candidate,
    LeftOut,
    as_name,
    base_name_of,
    take_name,
)
from kinloom.project.init.duplicates import find_duplicates
from kinloom.project.init.files import InputFile, find_files, recognise
from kinloom.project.init.folder import ProjectFolder
from kinloom.project.init.reads import candidates_from_reads

READER_THREADS = 4


@dataclass
class Additions:
    new: dict[str, Candidate] = field(default_factory=dict)
    wanted_names: dict[str, str] = field(default_factory=dict)  # new name -> the one that was taken
    present: list[str] = field(default_factory=list)  # genomes that the project has already
    left_out: LeftOut = field(default_factory=dict)


def _candidates(paths: list[Path], left_out: LeftOut) -> list[Candidate]:
    files: dict[str, list[InputFile]] = defaultdict(list)
    with ThreadPoolExecutor(READER_THREADS) as pool:
        for path, found in zip(paths, pool.map(recognise, paths), strict=True):
            if isinstance(found, str):
                left_out[path] = found
            elif os.fsencode(path).decode(errors="replace") != str(path):
                left_out[path] = "its path is not UTF-8; rename it"
            else:
                files[found.kind].append(found)
        assemblies = [file.path for file in files["assembly"]]
        annotations = files["GenBank"] + files["EMBL"] + files["GFF3"] + files["GTF"]
        candidates = candidates_from_annotations(annotations, assemblies, pool, left_out)
    annotated = {path for candidate in candidates for path in candidate.paths}
    for key in ("proteins", "assembly"):
        for path in (file.path for file in files[key] if file.path not in annotated):
            candidates.append(Candidate(*base_name_of(path), {key: path}, rank=RANKS[key]))
    for file in files["zip"]:
        candidates += [
            Candidate(name, file.path, {kind: file.path}, rank=RANKS[kind], accession=name)
            for name, kind in file.genomes.items()
        ]
    return candidates + candidates_from_reads(files["reads"], left_out)


def _group_by_genome(candidates: list[Candidate]) -> Iterator[list[Candidate]]:
    """The candidates for each genome, the best first.

    `reads/iso1_R1.fq` and `assemblies/iso1.fa` are one genome; `2019/iso1.fa` and `2020/iso1.fa`
    are two.
    """
    # Of an assembler's files, its contigs are preferred to its scaffolds.
    ranked = sorted(candidates, key=lambda each: (each.rank, "contigs" not in each.paths[0].name))
    by_base_name = grouped((each.base_name, each) for each in ranked)
    for _, same_name in sorted(by_base_name.items()):
        sources = {(each.rank, each.folder, each.sample_number) for each in same_name}
        if len(sources) == len({each.rank for each in same_name}):
            yield same_name
            continue
        by_source = grouped(((each.folder, each.sample_number), each) for each in same_name)
        yield from by_source.values()


def _distinct_names(candidates: list[Candidate]) -> list[str]:
    """For genomes of one base name: that name, told apart by sample number or else by folder."""
    if len(candidates) == 1:
        return [candidates[0].base_name]
    numbered = [each.base_name + each.sample_number for each in candidates]
    if len(set(numbered)) == len(candidates):
        return numbered
    shared = len(Path(os.path.commonpath([each.folder for each in candidates])).parts)
    return [
        "_".join([name, *each.folder.parts[shared:]])
        for name, each in zip(numbered, candidates, strict=True)
    ]


def plan_additions(given: list[Path], project: ProjectFolder, cache: Path | None) -> Additions:
    """`cache` keeps the files' fingerprints, so that the next call need not read them again."""
    paths = find_files(given)
    result = Additions()
    genomes = list(_group_by_genome(_candidates(paths, result.left_out)))
    result.left_out = {p: why for p, why in result.left_out.items() if not project.owner_of(p)}
    present = set(filter(None, map(project.owner_of, paths)))
    unowned = []
    for candidates in genomes:
        owners = {
            path / candidate.accession: project.owner_of(path, candidate.accession)
            for candidate in candidates
            for path in candidate.paths
        }
        if owner := next(filter(None, owners.values()), None):
            present.update(filter(None, owners.values()))
            used = [path for path in owners if owners[path]]
            reason = f"it goes with {owner}, whose entry stays as it is; edit that to use this file"
        else:
            unowned.append(candidates)
            used = candidates[0].shown_paths
            reason = f"the same genome as {used[0].name}, to judge by its name"
        result.left_out |= {path: reason for path in owners if path not in used}

    listed = project.candidates()
    duplicates = find_duplicates(unowned, list(listed.values()), cache)
    repeated = {duplicate.candidates[0] for duplicate in duplicates}
    _assign_names([best for best, *_ in unowned if best not in repeated], project, result)
    names = {candidate: name for name, candidate in (listed | result.new).items()}
    for candidates, original, reason in duplicates:
        name = names[original]
        present |= {name} & listed.keys()
        unused = {path for each in candidates for path in each.shown_paths}
        result.left_out |= dict.fromkeys(unused - set(original.shown_paths), reason.format(name))
    result.present = sorted(present)
    return result


def _assign_names(new: list[Candidate], project: ProjectFolder, result: Additions) -> None:
    chosen = grouped((candidate.base_name, candidate) for candidate in new)
    wanted = [
        (as_name(name), candidate)
        for same_name in chosen.values()
        for name, candidate in zip(_distinct_names(same_name), same_name, strict=True)
    ]
    taken = {name.casefold() for name in project.genomes}
    uses = Counter(name.casefold() for name, _ in wanted)
    # Uncontested names go first, so that a renamed `iso` cannot take `iso_2` from its owner.
    wanted.sort(key=lambda each: each[0].casefold() in taken or uses[each[0].casefold()] > 1)
    for name, candidate in wanted:
        result.new[given := take_name(name, taken)] = candidate
        if given != name:
            result.wanted_names[given] = name
    result.new = dict(sorted(result.new.items()))
