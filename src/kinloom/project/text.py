"""Text that people type: reading small files, and the Unicode spellings of names and paths."""

import os
import re
import unicodedata
from pathlib import Path

from kinloom.errors import UsageError
from kinloom.project import DEFAULT_CONFIG

MAX_FILE_MB = 64
MAX_SHOWN_CHARACTERS = 2000

_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# Unicode's categories of spaces, and of marks that take no room, such as the zero-width space.
_REPLACEMENTS = {"Zs": " ", "Cf": ""}


def normalised(text: str) -> str:
    """One spelling for text that looks the same: ü as one character, and only plain spaces."""
    plain = _NOT_ASCII.sub(
        lambda found: _REPLACEMENTS.get(unicodedata.category(found[0]), found[0]), text
    )
    return unicodedata.normalize("NFC", plain).strip()


def visible(text: str) -> str:
    """Escape what a terminal would hide or obey, since such a character is often the mistake."""
    return "".join(
        each if each.isprintable() else ascii(each)[1:-1] for each in text[:MAX_SHOWN_CHARACTERS]
    )


def user_path(text: str, folder: Path = Path()) -> Path:
    """The path as typed, unless the disk has it only in another spelling that looks the same.

    A leading ~ is a home folder only if there is such a user.
    """
    try:
        typed = Path(text).expanduser()
    except (RuntimeError, ValueError):
        typed = Path(text)
    if text.isascii() or os.path.lexists(folder / typed):
        return typed
    found = Path()
    for part in typed.parts:
        plain = normalised(part)
        spellings = [part, plain, unicodedata.normalize("NFD", plain)]
        found /= next((each for each in spellings if os.path.lexists(folder / found / each)), part)
    return found if os.path.lexists(folder / found) else typed


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_MB << 20:
            raise UsageError(f"{path} is over the limit of {MAX_FILE_MB} MB; is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}, line {line}: this is not UTF-8 text; save it as such."
        ) from error
    except ValueError as error:
        raise UsageError(f"{str(path)!r} is no file name: {error}.") from error
    except OSError as error:
        start = " `kinloom init DIR FILE...` starts a project." if path == DEFAULT_CONFIG else ""
        raise UsageError(
            f"{path} cannot be read: {error.strerror}. Paths start from the project folder, "
            f"taken to be {Path.cwd()}.{start}"
        ) from error
