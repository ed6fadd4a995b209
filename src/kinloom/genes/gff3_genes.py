"""Genes from the CDS rows of GFF3 or GTF, in the many ways that annotators tie rows together."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

from kinloom.errors import DataError
from kinloom.genes.contig_names import Annotated, loose_name, match_contigs
from kinloom.genes.fasta import Fasta
from kinloom.genes.frames import (
    CLOSED,
    LENIENT_CODE,
    Frame,
    cut_at_origin,
    ends_in_stop,
    frame_of,
)
from kinloom.genes.gff3 import Gff3, Row
from kinloom.genes.gtf import add_codon_rows, link_by_names
from kinloom.genes.model import Contig, Draft, Gene, Part, some_of
from kinloom.genes.qualifiers import gene_from, is_pseudogene, seed_id, tidy
from kinloom.genes.text import Text, excerpt

Parents = dict[tuple[str, str], Row]  # by contig and ID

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
_PRODUCTS = ("protein", "polypeptide")
_TIES = ("locus_tag", "ID", "protein_id", "Name")  # what rows without a parent may share
_PART_NUMBER = re.compile(r"[0-9]{1,6}")


def genes_of(text: Text, gff: Gff3, assembly: Fasta | None) -> Draft:
    draft = Draft()
    if gff.odd_lines:
        lines = some_of([str(number) for number in gff.odd_lines])
        draft.warnings.append(f"Lines that are no proper row and no CDS were ignored: {lines}.")
    if not gff.coding:
        return draft
    fasta = assembly or (gff.fasta and _without_gene_records(gff, gff.fasta))
    if not (fasta and fasta.ids):
        raise DataError(
            f"{text.path}: this file has no ##FASTA section with DNA. Give the genome's sequence "
            "under `assembly` as well."
        )
    draft.add_assembly(fasta)
    _match_contigs(text, gff, draft)
    link_by_names(gff)
    parents: Parents = {}
    for row in gff.others:
        parents.setdefault((row.part.contig, row.attributes.get("ID", "")), row)
    codons = defaultdict(list)
    for row in gff.codons:
        for name in row.parents:
            codons[row.part.contig, name].append(row)
    marked = {row.kind for rows in codons.values() for row in rows}

    unplaced = sum(_is_unplaced(row) for row in gff.coding)
    if unplaced:
        draft.warnings.append(
            f"{unplaced:,} CDS rows have no strand, or their start after their end. They were "
            "placed by their parent or their reading frame."
        )
    for parent_id, siblings in _families(gff, parents):
        groups = _split_family(siblings, parent_id is not None, draft.contigs)
        place = (siblings[0].part.contig, parent_id or "")
        layouts = [_laid_out(text, rows, parents.get(place), draft.contigs) for rows in groups]
        genes = [_gene(text, parents, rows, parent_id, len(groups) == 1) for rows in layouts]
        if marked and parent_id:
            add_codon_rows(genes, codons[place], marked, draft.contigs)
        draft.genes += genes
    draft.genes.sort(key=lambda gene: gene.line_number)
    return draft


def _without_gene_records(gff: Gff3, fasta: Fasta) -> Fasta:
    """Some converters put each gene's sequence under ##FASTA too, under the gene's ID."""
    lengths: Counter[str | None] = Counter()
    for row in gff.coding:
        lengths[row.attributes.get("ID")] += row.part.length
    used = {row.part.contig for row in gff.coding} | gff.declared_ends.keys()
    records = enumerate(zip(fasta.ids, fasta.sequences, strict=True))
    fasta.keep([at for at, (name, bases) in records if name in used or lengths[name] != len(bases)])
    return fasta


def _match_contigs(text: Text, gff: Gff3, draft: Draft) -> None:
    """Afterwards the rows name their contigs as the sequences do."""
    # Our own output declares the new names, which shows that it knows one namesake from another.
    ambiguous = {
        given for new, given in draft.renamed_contigs.items() if new not in gff.declared_ends
    }
    first_lines = {row.part.contig: row.line_number for row in reversed(gff.coding)}
    if not first_lines.keys() <= draft.contigs.keys():
        _rename_contigs(text, gff, draft, first_lines)
    for row in gff.coding:
        if row.part.contig in ambiguous:
            raise text.fault(
                f"several sequences are named {excerpt(row.part.contig)}. Give each its own name.",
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


def _rename_contigs(text: Text, gff: Gff3, draft: Draft, first_lines: dict[str, int]) -> None:
    lengths = gff.likely_lengths | gff.declared_ends
    annotated = {name: Annotated(lengths.get(name)) for name in first_lines}
    for row in gff.coding:
        if not is_pseudogene(row.attributes):
            annotated[row.part.contig].coding.append((_unswapped(row.part), row.phase or 0))
    matches = match_contigs(annotated, draft.contigs)
    for name in sorted(matches, key=first_lines.__getitem__):
        if len(found := matches[name]) != 1:
            problem = (
                f"could be any of {some_of(found)}"
                if found
                else f"is not among the sequences ({some_of(list(draft.contigs))}), and its genes "
                "single out none of them"
            )
            raise text.fault(
                f"the contig {excerpt(name)} {problem}. Give the assembly that was annotated, "
                "with the same names.",
                first_lines[name],
            )
    renamed = {name: found[0] for name, found in reversed(matches.items()) if found != [name]}
    gff.rename_contigs(renamed)
    if pairs := [
        f"{old} is {new}" for old, new in renamed.items() if loose_name(old) != loose_name(new)
    ]:
        draft.warnings.append(
            f"Contigs were matched to sequences of other names: {some_of(pairs)}."
        )


def _families(gff: Gff3, parents: Parents) -> list[tuple[str | None, list[Row]]]:
    """Rows that share a parent, or else a name: each family is one gene or a few."""
    families: dict[tuple[str | None, str | int, str], list[Row]] = defaultdict(list)
    for row in gff.coding:
        scope = "" if _order_is_given(row) else row.part.contig
        nearest = _nearest_parents(row, parents)
        for parent_id in nearest:
            families[parent_id, "", scope].append(row)
        if not nearest:
            own_id = next(filter(None, map(row.attributes.get, _TIES)), None)
            families[None, own_id or row.line_number, scope].append(row)
    # Of several parents that have no row, nothing says that they are different transcripts.
    distinct: dict[object, tuple[str | None, list[Row]]] = {}
    for key, rows in families.items():
        is_known = (rows[0].part.contig, key[0]) in parents
        distinct.setdefault(key if is_known else tuple(map(id, rows)), (key[0], rows))
    return list(distinct.values())


def _nearest_parents(row: Row, parents: Parents) -> list[str]:
    """Its transcripts. A CDS may also name its gene, its protein or its operon as a parent."""
    found = {name: parents.get((row.part.contig, name)) for name in row.parents}
    found = {name: up for name, up in found.items() if not (up and up.kind in _CONTAINERS)}
    if len(found) < 2:
        return list(found)
    genes = [name for name, up in found.items() if up and up.kind.endswith("gene")]
    known = {name: up for name, up in found.items() if up and up.kind not in _PRODUCTS}
    transcripts = {name: up for name, up in known.items() if name not in genes}
    for transcript in transcripts.values():
        transcript.parents = transcript.parents or genes
    unknown = [name for name, up in found.items() if not up]
    return list(transcripts) or unknown or genes or list(found)[:1]


def _unswapped(part: Part) -> Part:
    """Swapped ends mean the reverse strand, so a + beside them is in doubt."""
    if part.start <= part.end:
        return part
    return Part(part.contig, part.end, part.start, "-" if part.strand == "-" else ".")


def _placements(part: Part, contigs: dict[str, Contig]) -> list[Part]:
    """What a row can mean. An end before the start may also lie across the origin."""
    places = [_unswapped(part)]
    if part.start > part.end:
        places.append(part._replace(end=part.end + contigs[part.contig].length))
    return [
        place._replace(strand=strand)
        for place in places
        for strand in place.strand.replace(".", "+-")
    ]


def _is_unplaced(row: Row) -> bool:
    return row.part.strand == "." or row.part.start > row.part.end


def _layouts(rows: list[Row], parent: Row | None, contigs: dict[str, Contig]) -> list[list[Row]]:
    """The rows in the order of translation, in each way that the file leaves open."""
    if not any(map(_is_unplaced, rows)):
        return [_in_translation_order(rows, contigs)]
    stated = {row.part.strand for row in (*rows, parent) if row and row.part.strand != "."}
    is_swapped = any(row.part.start > row.part.end for row in rows)
    layouts: dict[tuple[Part, ...], list[Row]] = {}
    for strand in stated if len(stated) == 1 and not is_swapped else "+-":
        for side in (0, -1):
            placed = []
            for row in rows:
                places = _placements(row.part, contigs)
                places = [place for place in places if place.strand == strand] or places
                placed.append(replace(row, part=places[side]))
            placed = _in_translation_order(placed, contigs)
            # Swapped ends are the likelier slip, so only a whole gene shows a crossed origin.
            if not side or all(_frame(_parts(placed), 0, contigs)):
                layouts[tuple(_parts(placed))] = placed
    return list(layouts.values())


def _laid_out(
    text: Text, rows: list[Row], parent: Row | None, contigs: dict[str, Contig]
) -> list[Row]:
    layouts = _layouts(rows, parent, contigs)
    if len(layouts) == 1:
        return layouts[0]

    def likelihood(layout: list[Row]) -> tuple[Frame, bool]:
        frames = [_frame(_parts(layout), phase, contigs) for phase in range(3)]
        return max(frames), frames[layout[0].phase or 0].is_open

    scored = sorted(
        ((likelihood(layout), layout) for layout in layouts),
        key=lambda pair: (pair[0], -sum(row.part.length for row in pair[1])),
    )
    (second, _), (first, best) = scored[-2:]
    # A frame that is open on neither strand is reported with the other broken genes.
    if first == second and first[0].is_open and not is_pseudogene(rows[0].attributes):
        raise text.fault(
            "this CDS has no strand, or its start is after its end, and its sequence reads "
            "equally well either way. Give it + or -, with the lower position first.",
            rows[0].line_number,
        )
    return best


def _order_is_given(row: Row) -> bool:
    return "part" in row.attributes or "trans-splicing" in row.attributes.get("exception", "")


def _split_family(rows: list[Row], has_parent: bool, contigs: dict[str, Contig]) -> list[list[Row]]:
    if len(rows) == 1:
        return [rows]
    rows = list({(row.part, row.attributes.get("ID")): row for row in rows}.values())
    # Some annotators give each exon's row an ID of its own, which then says nothing.
    uses = Counter(row.attributes.get("ID") for row in rows)
    in_place = sorted(_unswapped(row.part) for row in rows)
    overlap = any(right.start < left.end - 3 for left, right in pairwise(in_place))
    if not has_parent and not overlap and all(_joined_frame(rows, contigs)):
        return [rows]
    ids_tell = not has_parent or overlap or max(uses.values()) > 1
    groups: dict[tuple[str | int | None, ...], list[Row]] = defaultdict(list)
    for row in rows:
        keys = ("locus_tag", "protein_id", "ID") if ids_tell else ("locus_tag", "protein_id")
        is_tied = has_parent or "ID" in row.attributes or "protein_id" in row.attributes
        groups[(*map(row.attributes.get, keys), is_tied or -row.line_number)].append(row)

    genes = []
    for group in groups.values():
        genes += [[row] for row in group] if _are_genes(group, contigs) else [group]
    return genes


def _are_genes(rows: list[Row], contigs: dict[str, Contig]) -> bool:
    """Whether the rows are genes whose ID was used again, rather than the parts of one."""
    if len(rows) == 1 or any(map(_order_is_given, rows)):
        return False
    places = [_placements(row.part, contigs) for row in rows]
    if not any(row.phase for row in rows) and all(
        any(ends_in_stop([part], contigs) for part in parts) for parts in places
    ):
        return True
    if is_pseudogene(rows[0].attributes) or _joined_frame(rows, contigs).is_open:
        return False
    whole = sum(any(all(_frame([part], 0, contigs)) for part in parts) for parts in places)
    return 2 * whole >= len(rows)


def _joined_frame(rows: list[Row], contigs: dict[str, Contig]) -> Frame:
    """How the rows read as one gene, which cannot go on after a whole gene's stop codon."""
    frames = [
        _frame(_parts(layout), phase, contigs)
        for layout in _layouts(rows, None, contigs)
        if not any(
            ends_in_stop([part], contigs) and all(_frame([part], 0, contigs))
            for part in _parts(layout[:-1])
        )
        for phase in {0, layout[0].phase or 0}
    ]
    return max(frames, default=CLOSED)


def _frame(parts: list[Part], phase: int, contigs: dict[str, Contig]) -> Frame:
    pieces = [piece for part in parts for piece in cut_at_origin(part, contigs[part.contig].length)]
    return frame_of(pieces, phase, contigs, LENIENT_CODE)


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


def _gene(
    text: Text, parents: Parents, rows: list[Row], parent_id: str | None, only_child: bool
) -> Gene:
    first = rows[0]
    own = {key: value for row in reversed(rows) for key, value in row.attributes.items()}
    parent = parents.get((first.part.contig, parent_id or ""))
    in_transcript = bool(parent_id) and not (parent and parent.kind.endswith("gene"))
    locus = parent
    if in_transcript:
        locus = (
            parents.get((first.part.contig, parent.parents[0]))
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
        key: inherited[key]
        for key in ("locus_tag", "gene", "product", "Dbxref")
        if key in inherited
    }
    line_number = min(row.line_number for row in rows)
    gene = gene_from(text, line_number, handed_down | own, [*labels, seed_id(own), own.get("Name")])

    # BioPerl's phase column is no phase, but it keeps GenBank's qualifier.
    phase = {"1": 0, "2": 1, "3": 2}.get(own.get("codon_start", ""), first.phase)
    gene.parts, gene.phase, gene.phase_is_given = _parts(rows), phase or 0, phase is not None
    gene.partial_start = _is_open(first, left=first.part.strand == "+")
    gene.partial_end = _is_open(rows[-1], left=rows[-1].part.strand == "-")
    gene.partial_start |= "cds_start_NF" in own.get("tag", "")  # Ensembl's "not found"
    gene.partial_end |= "cds_end_NF" in own.get("tag", "")
    gene.product = gene.product or tidy(inherited.get("description")) or _function(gene, own)
    gene.name = gene.name or _symbol(gene, own, locus)
    if any(row.kind.startswith("pseudogen") or is_pseudogene(row.attributes) for row in ancestors):
        gene.skip_reason = "pseudogene"
    if "isoform_of" in own:
        gene.locus, gene.locus_is_certain = own["isoform_of"], True
    elif in_transcript and parent and parent.parents:
        gene.locus, gene.locus_is_certain = (
            parent.parents[0],
            bool(locus and locus.line_number) and only_child,
        )
    else:
        gene.locus = inherited.get("geneID") or inherited.get("gene_id") or gene.locus or parent_id
    return gene


def _function(gene: Gene, own: dict[str, str]) -> str | None:
    """RAST and its like have no `product`, and give the function as the `Name`."""
    name = tidy(own.get("Name"))
    if not name or name in (gene.name, own.get("ID")) or name.endswith(" CDS"):
        return tidy(own.get("description"))
    is_function = " " in name or (own.get("ID", "").startswith("fig|") and "locus_tag" not in own)
    return name if is_function else tidy(own.get("description"))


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
