"""Data as the page carries it: deflated, in base 64, and so never taken for markup."""

import json
import zlib
from base64 import b64encode


def pack_bytes(content: bytes) -> str:
    return b64encode(zlib.compress(content, 4)).decode()


def pack_json(content: object) -> str:
    return pack_bytes(json.dumps(content, separators=(",", ":"), allow_nan=False).encode())
