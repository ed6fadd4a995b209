"""`kinloom verify`."""

from kinloom.errors import StoreError


def verify() -> None:
    """Check the whole store, and mark damaged work to be done again."""
    from kinloom.homology.layout import Layout
    from kinloom.homology.seals import FOLDER_SEAL
    from kinloom.upkeep.verify import verify

    layout = Layout()
    if not layout.root.is_dir():
        raise StoreError(f"there is no {layout.root}/ here. Run this in a project folder.")
    inspection, unmendable = verify(layout)
    for finding in (*inspection.found, *unmendable):
        print(finding)
    for folder in layout.assemblies():
        if not (folder / FOLDER_SEAL).exists():
            print(f"{folder} has no checksums, so it was not checked.")
    if unmendable:
        raise StoreError("the store has damage that no run can mend.")
    if inspection.found:
        raise StoreError(
            "the store has damage. Run the workflow to redo that work, or first restore those "
            "files from a backup."
        )
    print(f"Checked {inspection.files:,} files and the ledger: no damage.")
