# What must hold before the other files are read. A module's user may have Snakemake alone.

import sys

KINLOOM_VERSION = "0.3.0"


def refuse(message):
    logger.error(f"kinloom: {message}")
    sys.exit(2)


def check_package():
    try:
        from kinloom import __version__ as installed
    except ImportError:
        installed = None
    if installed != KINLOOM_VERSION:
        refuse(
            f"this workflow needs Kinloom {KINLOOM_VERSION} in the Python that runs Snakemake "
            f"({sys.executable}), which has {installed or 'no such package'}. In Kinloom's source "
            f"folder, run `{sys.executable} -m pip install .`, or else `make install` and then "
            "use .venv/bin/snakemake."
        )


def check_paths():
    """Jobs find the store and each other's files from the working directory."""
    for folder in ("store", "work", "results"):
        path = f"{folder}/file"
        if (moved := workflow.modifier.path_modifier.replace_prefix(path)) != path:
            refuse(
                f"the module's prefix would move {folder}/ to {moved.removesuffix('file')}, which "
                "Kinloom cannot follow. Remove the prefix. To keep a project apart, give it a "
                "folder of its own with `workdir:` or --directory."
            )


check_package()
check_paths()
