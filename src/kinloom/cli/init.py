"""`kinloom init`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinloom.errors import DataError
from kinloom.project.text import visible

if TYPE_CHECKING:
    from kinloom.project.init.candidates import Candidate, LeftOut
    from kinloom.project.init.genomes import Additions

MAX_SHOWN = 30


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _section(heading: str, lines: list[str], in_full: bool) -> None:
    print(heading)
    for line in lines if in_full else lines[:MAX_SHOWN]:
        print(f"  {visible(line)}")
    if not in_full and len(lines) > MAX_SHOWN:
        print(f"  and {len(lines) - MAX_SHOWN:,} more; --verbose lists all")


def _genome_lines(new: "dict[str, Candidate]") -> Iterator[str]:
    name_width = max(map(len, new))
    kind_width = max(len(candidate.describe()) for candidate in new.values())
    for name, candidate in new.items():
        first, *others = candidate.shown_paths
        files = [
            _shown(first),
            *(p.name if p.parent == first.parent else _shown(p) for p in others),
        ]
        yield f"{name:<{name_width}}  {candidate.describe():<{kind_width}}  {', '.join(files)}"


def _left_out_lines(left_out: "LeftOut", verbose: bool) -> list[str]:
    """What may be a loss comes first; checksums and notes take one line together."""
    from kinloom.project.init.files import NOT_DATA
    from kinloom.project.project import list_names

    others = [] if verbose else [path for path, why in left_out.items() if why == NOT_DATA]
    listed = sorted(
        left_out.keys() - set(others),
        key=lambda path: (left_out[path].startswith(("the same genome", "it goes with")), path),
    )
    lines = [f"{_shown(path)}: {left_out[path]}" for path in listed]
    return lines + ([f"{list_names(list(map(_shown, others)))}: {NOT_DATA}"] if others else [])


def _report(found: "Additions", heading: str, verbose: bool) -> None:
    from kinloom.project.project import list_names

    if found.new:
        _section(heading, list(_genome_lines(found.new)), verbose)
    if found.wanted_names:
        lines = [f"{wanted} became {given}" for given, wanted in found.wanted_names.items()]
        _section("Renamed, as the name is taken:", lines, verbose)
    if found.present:
        print(f"Already in the project: {visible(list_names(found.present))}")
    if found.left_out:
        heading = f"Left out {_counted(len(found.left_out), 'file')}:"
        _section(heading, _left_out_lines(found.left_out, verbose), verbose)


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new project's folder, or an existing one's.")
    ],
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Reads, assemblies, annotations, proteins, or folders of them.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("-n", "--dry-run", help="Show what would be added; write nothing.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="List every genome and file.")
    ] = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Copy the Slurm profile into the project, to edit.")
    ] = False,
) -> None:
    """Start a project from your files, or add them to one."""
    from kinloom.project.init.duplicates import FINGERPRINT_CACHE
    from kinloom.project.init.folder import SLURM_PROFILE, ProjectFolder
    from kinloom.project.init.genomes import plan_additions

    project = ProjectFolder(directory)
    found = plan_additions(files or [], project, None if dry_run else directory / FINGERPRINT_CACHE)
    if files and not (found.new or found.present):
        _report(found, "", verbose)
        raise DataError("there is no genome among these files, so nothing was written.")
    count = _counted(len(found.new), "genome")
    if dry_run:
        _report(found, f"Would add {count} to {project.config}:", verbose)
        return

    project.add(found.new)
    action = "Wrote {} with {}" if project.is_new else "Added {1} to {0}"
    _report(found, f"{action.format(project.config, count)}:", verbose)
    if not found.new:
        print(f"Wrote {project.config}." if project.is_new else f"{project.config} is unchanged.")
    if slurm:
        profile = directory / SLURM_PROFILE
        print(f"Wrote {profile}." if project.copy_slurm_profile() else f"{profile} is unchanged.")

    steps = [] if directory.samefile(".") else [f"cd {shlex.quote(str(directory))}"]
    if found.new or project.genomes:
        print("\nThe files are read where they are, so keep them there. Next:")
        steps.append("kinloom run --profile slurm" if slurm else "kinloom run")
    else:
        print("\nName your genomes in it, or let Kinloom find them:")
        steps = [f"kinloom init {shlex.quote(str(directory))} FILE_OR_FOLDER..."]
    print("".join(f"  {step}\n" for step in steps), end="")
