"""Reading the small text files that people edit."""

from pathlib import Path

from kinloom.collection import DEFAULT_CONFIG
from kinloom.errors import UsageError

LARGEST_FILE_MB = 64


def user_path(text: str) -> Path:
    """A leading ~ is a home folder only if there is such a user."""
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):
        return Path(text)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE_MB << 20:
            raise UsageError(
                f"{path} is over the limit of {LARGEST_FILE_MB} MB; is it the right file?"
            )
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
