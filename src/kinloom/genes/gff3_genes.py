"""Genes from the CDS rows of a GFF3 file, in the many ways that annotators tie rows together."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from kinloom.errors import DataError
from kinloom.genes.fasta import Fasta
from kinloom.genes.gff3 import Gff3, Row, parse_gff3
from kinloom.genes.model import Contig, Draft, Gene, Part, some_of
from kinloom.genes.qualifiers import gene_from, is_pseudogene, tidy
from kinloom.genes.text import Text, excerpt
from kinloom.genes.translation import ends_in_stop

# Parents whose children are separate genes.
_CONTAINERS = (
    "operon",
    "region",
    "contig",
    "chromosome",
    "polycistronic_mrna",
    "polycistronic_transcript",
    "mobile_genetic_element",
    "prophage",
)
_PART_NUMBER = re.compile(r"[0-9]{1,6}")


def read_gff3(text: Text, assembly: Fasta | None) -> Draft:
    gff = parse_gff3(text, with_fasta=assembly is None)
    draft = Draft()
    if not gff.coding:
        return draft
    fasta = assembly or gff.fasta
    if not fasta:
        raise DataError(
            f"{text.path}: this GFF3 file has no ##FASTA section. Give the genome's sequence "
            "under `assembly` as well."
        )
    draft.add_assembly(fasta)
    _match_contigs(text, gff, draft)
    for parent_id, siblings in _families(gff):
        groups = _split_family(siblings, parent_id is not None, draft.contigs)
        for rows in groups:
            ordered = _in_translation_order(rows, draft.contigs)
            draft.genes.append(_gene(text, gff, ordered, parent_id, len(groups) == 1))
    draft.genes.sort(key=lambda gene: gene.line_number)
    return draft


def _match_contigs(text: Text, gff: Gff3, draft: Draft) -> None:
    # Our own output declares the new names, which shows that it knows one namesake from another.
    ambiguous = {
        given for new, given in draft.renamed_contigs.items() if new not in gff.declared_ends
    }
    for row in gff.coding:
        name = row.part.contig
        if name in ambiguous:
            raise text.fault(
                f"several sequences are named {excerpt(name)}. Give each its own name.",
                row.line_number,
            )
        if name not in draft.contigs:
            raise text.fault(
                f"the contig {excerpt(name)} is not among the sequences "
                f"({some_of(list(draft.contigs))}). Give the assembly that was annotated, "
                "with the same names.",
                row.line_number,
            )
    for name, contig in draft.contigs.items():
        contig.circular |= name in gff.circular
        if gff.declared_ends.get(name, 0) > contig.length:
            raise DataError(
                f"{text.path}: ##sequence-region gives {excerpt(name)} {gff.declared_ends[name]:,} "
                f"bases, but its sequence has {contig.length:,}. "
                "Give the whole assembly that was annotated."
            )


def _families(gff: Gff3) -> list[tuple[str | None, list[Row]]]:
    """Rows that share a parent, or else an ID: each family is one gene or a few."""
    families: dict[tuple[str | None, str | int, str], list[Row]] = defaultdict(list)
    for row in gff.coding:
        contig = row.part.contig
        scope = "" if _order_is_given(row) else contig
        parents = [
            parent_id
            for parent_id in row.parents
            if not ((parent := gff.others.get((contig, parent_id))) and parent.kind in _CONTAINERS)
        ]
        for parent_id in parents:
            families[parent_id, "", scope].append(row)
        if not parents:
            own_id = row.attributes.get("ID") or row.attributes.get("protein_id")
            families[None, own_id or row.line_number, scope].append(row)
    return [(parent_id, rows) for (parent_id, _, _), rows in families.items()]


def _order_is_given(row: Row) -> bool:
    return "part" in row.attributes or "trans-splicing" in row.attributes.get("exception", "")


def _split_family(rows: list[Row], has_parent: bool, contigs: dict[str, Contig]) -> list[list[Row]]:
    if len(rows) == 1:
        return [rows]
    rows = list({(row.part, row.attributes.get("ID")): row for row in rows}.values())
    # Some annotators give each exon's row an ID of its own, which then says nothing.
    uses = Counter(row.attributes.get("ID") for row in rows)
    in_place = sorted(row.part for row in rows)
    overlap = any(right.start < left.end - 3 for left, right in pairwise(in_place))
    ids_tell = not has_parent or overlap or max(uses.values()) > 1
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in rows:
        keys = ("locus_tag", "protein_id", "ID") if ids_tell else ("locus_tag", "protein_id")
        groups[tuple(map(row.attributes.get, keys))].append(row)

    genes = []
    for group in groups.values():
        # Rows that each end in a stop codon are whole genes whose ID was used again.
        if all(
            not row.phase and not _order_is_given(row) and ends_in_stop([row.part], contigs)
            for row in group
        ):
            genes += [[row] for row in group]
        else:
            genes.append(group)
    return genes


def _in_translation_order(rows: list[Row], contigs: dict[str, Contig]) -> list[Row]:
    if len(rows) == 1:
        return rows
    numbers = [_PART_NUMBER.match(row.attributes.get("part", "")) for row in rows]
    if all(numbers):
        ranks = [int(number[0]) for number in numbers if number]
        return [row for _, row in sorted(zip(ranks, rows, strict=True), key=lambda pair: pair[0])]
    if _order_is_given(rows[0]) or len({(row.part.contig, row.part.strand) for row in rows}) > 1:
        return rows

    direction = 1 if rows[0].part.strand == "+" else -1
    rows = sorted(rows, key=lambda row: row.part)
    contig = contigs[rows[0].part.contig]
    gap, after_gap = max(
        (right.part.start - left.part.end, at) for at, (left, right) in enumerate(pairwise(rows), 1)
    )
    gap_over_origin = contig.length - rows[-1].part.end + rows[0].part.start
    straight, wrapped = rows[::direction], (rows[after_gap:] + rows[:after_gap])[::direction]
    if gap_over_origin >= gap:
        return straight
    # Few files say that a contig is circular, and a spliced gene can fill a short linear one.
    if contig.circular or (
        gap_over_origin == 1
        and ends_in_stop(_parts(wrapped), contigs)
        and not ends_in_stop(_parts(straight), contigs)
    ):
        return wrapped
    return straight


def _parts(rows: list[Row]) -> list[Part]:
    return [row.part for row in rows]


def _gene(text: Text, gff: Gff3, rows: list[Row], parent_id: str | None, only_child: bool) -> Gene:
    first = rows[0]
    own = {key: value for row in reversed(rows) for key, value in row.attributes.items()}
    parent = gff.others.get((first.part.contig, parent_id or ""))
    in_transcript = bool(parent_id) and not (parent and parent.kind.endswith("gene"))
    locus = parent
    if in_transcript:
        locus = (
            gff.others.get((first.part.contig, parent.parents[0]))
            if parent and parent.parents
            else None
        )
        locus = locus if locus and locus.kind.endswith("gene") else None
    ancestors = [row for row in (parent, locus) if row]
    inherited = {key: value for row in reversed(ancestors) for key, value in row.attributes.items()}

    shared_id = own.get("ID") if len({row.attributes.get("ID") for row in rows}) == 1 else None
    # Proteins go by their transcript's ID in the annotators' own FASTA files.
    labels = [parent_id, shared_id] if in_transcript and only_child else [shared_id, parent_id]
    handed_down = {
        key: inherited[key] for key in ("locus_tag", "gene", "product") if key in inherited
    }
    line_number = min(row.line_number for row in rows)
    gene = gene_from(text, line_number, handed_down | own, [*labels, own.get("Name")])

    gene.parts, gene.phase = _parts(rows), first.phase
    gene.partial_start = _is_open(first, left=first.part.strand == "+")
    gene.partial_end = _is_open(rows[-1], left=rows[-1].part.strand == "-")
    gene.product = gene.product or tidy(inherited.get("description"))
    gene.name = gene.name or _symbol(gene, own, locus)
    if any(row.kind.startswith("pseudogen") or is_pseudogene(row.attributes) for row in ancestors):
        gene.skip_reason = "pseudogene"
    if "isoform_of" in own:
        gene.locus, gene.locus_is_certain = own["isoform_of"], True
    elif in_transcript and parent and parent.parents:
        gene.locus, gene.locus_is_certain = parent.parents[0], bool(locus) and only_child
    else:
        gene.locus = inherited.get("geneID") or gene.locus or parent_id
    return gene


def _symbol(gene: Gene, own: dict[str, str], locus: Row | None) -> str | None:
    """`Name` holds a gene's symbol in some files, and a copy of its product or an ID in others."""
    attributes = locus.attributes if locus else own
    name = tidy(attributes.get("Name"))
    copies = (gene.product, gene.protein_id, *map(attributes.get, ("ID", "locus_tag")))
    return name if name and " " not in name and name not in copies else None


def _is_open(row: Row, left: bool) -> bool:
    """Whether the gene goes on past this side of the row, in NCBI's notation or Prodigal's."""
    if ("start_range" if left else "end_range") in row.attributes:
        return True
    return row.attributes.get("partial") in ("11", "10" if left else "01")
