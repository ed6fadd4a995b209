"""Adding genomes to a config as text, so that its comments and layout stay."""

import math
from collections.abc import Mapping
from typing import Any

import yaml

from kinloom.project.yaml_file import with_plain_layout

TEMPLATE = """\
# A Kinloom project. Relative paths start from the project folder. A genome is one of:
#   iso1:  {reads: [data/iso1_R1.fq.gz, data/iso1_R2.fq.gz]}
#   g27:   {assembly: data/G27.fna.gz}
#   k12:   {annotation: data/k12.gbff.gz}
#   yeast: {proteins: data/yeast.faa}
genomes:

# homology:
#   engine: builtin # or blast, diamond, command
#   evalue: 1.0e-5

# subsets:
#   all: {method: species} # `strains` suits many genomes of one species
#   pylori: {genomes: [iso1, g27], method: strains}
"""


def entry_line(name: str, entry: Mapping[str, Any]) -> str:
    text = yaml.safe_dump(
        {name: entry}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return text.strip()[1:-1]


def _genome_events(text: str) -> tuple[yaml.Event | None, list[Any]]:
    """The key `genomes`, and the parser's events for its value."""
    key, value, depth, position = None, [], 0, 0
    for event in yaml.parse(with_plain_layout(text), yaml.SafeLoader):
        is_top = depth == 1 and isinstance(event, yaml.NodeEvent)
        position += is_top
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if key:
            value.append(event)
            if depth == 1:
                break
        elif is_top and position % 2 and getattr(event, "value", None) == "genomes":
            key = event
    return key, value


def with_genomes(text: str, lines: list[str]) -> str:
    """The caller checks the result, as YAML can be written in ways that this does not foresee."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text += "" if text.endswith("\n") or not text else newline
    key, value = _genome_events(text)
    if not (key and key.start_mark):
        return text + "".join(
            f"{line}{newline}" for line in ["genomes:", *(f"  {x}" for x in lines)]
        )

    first, last = value[0], value[-1]
    indent = key.start_mark.column + 2
    if len(value) <= 2:  # nothing, `null` or `{}`
        start, end = first.start_mark.index, last.end_mark.index
        text, after = text[:start].rstrip(" ") + text[end:], key.start_mark.index
    elif first.flow_style:
        at = value[-2].end_mark.index
        return text[:at] + "".join(f",{newline}{' ' * indent}{line}" for line in lines) + text[at:]
    else:
        # The end of a block has no extent, and lies after any comments that follow the block.
        written = [each for each in value if each.end_mark.index > each.start_mark.index]
        indent, after = value[1].start_mark.column, written[-1].end_mark.index - 1
    at = text.index("\n", after) + 1
    return text[:at] + "".join(f"{' ' * indent}{line}{newline}" for line in lines) + text[at:]
