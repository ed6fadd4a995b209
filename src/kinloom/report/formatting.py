"""Numbers and lists as text for the page, and data packed for its scripts."""

import json
import zlib
from base64 import b64encode
from datetime import datetime


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str], max_names: int = 4) -> str:
    if len(names) > max_names:
        names = [*names[: max_names - 1], f"{len(names) - max_names + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def moment(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp).astimezone():%-d %B %Y, %H:%M %Z}"


def pack_bytes(content: bytes) -> str:
    """Deflated and in base 64, so that the browser can never take it for markup."""
    return b64encode(zlib.compress(content, 4)).decode()


def pack_json(content: object) -> str:
    return pack_bytes(json.dumps(content, separators=(",", ":"), allow_nan=False).encode())
