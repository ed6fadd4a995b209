"""EMBL flat files. Their feature table is GenBank's, so their lines are handed on as GenBank's."""

import re
from collections.abc import Iterator

from kinloom.genes.text import Text, excerpt

_LENGTH = re.compile(r"\b(\d{1,12}) +(BP|AA)\b", re.I)
_VERSION = re.compile(r"; *SV (\d+) *;")
_UNSUBMITTED = ("XXX", "unknown", "")


def as_genbank(text: Text) -> Iterator[str]:
    """The lines that matter, each given while `text` is still at the line it comes from."""
    section, name = "", ""
    for line in text.lines():
        code, rest = line[:2], line[2:].strip()
        if code == "ID":
            section, name = "ID", re.split(r"[;\s]", rest)[0]
            size = _LENGTH.search(rest)
            length = f"{size[1]} {size[2].lower()}" if size else ""
            yield f"LOCUS {name} {length} {'circular' * ('circular' in rest.lower())}"
            if name not in _UNSUBMITTED and (version := _VERSION.search(rest)):
                yield f"VERSION {name.removesuffix('.' + version[1])}.{version[1]}"
        elif not section:
            raise text.fault(
                f"expected the ID line of a record, but found {excerpt(line)}. Remove it."
            )
        elif code == "//":
            section = ""
            yield code
        elif section == "SQ":
            if code != "XX":
                yield line
        elif code == "SQ":
            section = code
            yield "ORIGIN"
        elif code == "FT":
            if section != code:
                section = code
                yield "FEATURES"
            if rest:
                yield "  " + line[2:]
        elif code == "SV" and section == "ID":
            yield f"VERSION {rest}"
        elif code == "AC" and section == "ID" and name in _UNSUBMITTED and rest.startswith("*"):
            yield f"VERSION {rest.lstrip('* ').removeprefix('_')}"  # the submitter's name for it
        elif section == "FT" and not (code.isalpha() and code.isupper() and line[2:3] in " "):
            raise text.fault(
                f"{excerpt(line)} follows the features without FT or an SQ line. Mend it."
            )
