"""Genes from the CDS rows of GFF3 or GTF.

Rows that share a parent or an ID are siblings. Siblings are split into genes, as annotators reuse
IDs. Each gene's rows then get a layout: a strand, and the order in which they are translated.
Where the file leaves any of this open, the reading frame decides.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise, product

from kinloom.errors import DataError
from kinloom.genes.frames import Frame, cut_at_origin, ends_in_stop, frame_of, next_codon
from kinloom.genes.model import Contigs, Gene, ParsedGenome, Part, first_few, grouped
from kinloom.genes.readers.contig_names import AnnotatedContig, loose_name, match_contigs
from kinloom.genes.readers.fasta import Fasta
from kinloom.genes.readers.gff_rows import Gff, Row, restore_rows
from kinloom.genes.readers.gtf import apply_codon_rows, link_gtf_parents
from kinloom.genes.readers.qualifiers import clean_text, is_pseudogene, make_gene, seed_id
from kinloom.genes.readers.text import TextFile, excerpt

Parents = dict[tuple[str, str], Row]  # by contig and ID

# Parents whose children are separate genes.
_CONTAINER_TYPES = (
    "operon",
    "region",
    "contig",
    "chromosome",
    "polycistronic_mrna",
    "polycistronic_transcript",
    "mobile_genetic_element",
    "prophage",
)
_PROTEIN_TYPES = ("protein", "polypeptide")
_GROUPING_KEYS = ("locus_tag", "ID", "protein_id", "Name")  # what rows without a parent may share
_INHERITED_KEYS = ("locus_tag", "gene", "product", "Dbxref")
_PART_NUMBER = re.compile(r"[0-9]{1,6}")
_MAX_SAMPLED_ROWS = 100  # for finding how positions are counted


def genes_from_gff(text: TextFile, gff: Gff, assembly: Fasta | None) -> ParsedGenome:
    genome = ParsedGenome("gtf" if gff.is_gtf else "gff3")
    restore_rows(text, gff, assembly or gff.fasta)
    if gff.ignored_lines:
        lines = first_few([str(number) for number in gff.ignored_lines])
        genome.warnings.append(f"Lines that are no proper row and no CDS were ignored: {lines}.")
    if not gff.coding:
        return genome
    fasta = assembly or (gff.fasta and _without_gene_records(gff, gff.fasta))
    if not (fasta and fasta.ids):
        raise DataError(
            f"{text.path}: this file has no ##FASTA section with DNA. Give the genome's sequence "
            "under `assembly` as well."
        )
    genome.add_assembly(fasta)
    _match_contigs(text, gff, genome)
    _correct_positions(text, gff, genome)
    link_gtf_parents(gff)
    parents: Parents = {}
    for row in gff.others:
        parents.setdefault((row.part.contig, row.attributes.get("ID", "")), row)
    codons = grouped(((row.part.contig, name), row) for row in gff.codons for name in row.parents)
    codon_types = {row.kind for rows in codons.values() for row in rows}

    if unplaced := sum(map(_is_unplaced, gff.coding)):
        genome.warnings.append(
            f"{unplaced:,} CDS rows have no strand, or their start after their end. They were "
            "placed by their parent or their reading frame."
        )
    contigs = genome.contigs
    for parent_id, siblings in _sibling_groups(gff, parents):
        key = (siblings[0].part.contig, parent_id or "")
        groups = _split_siblings(siblings, parent_id is not None, contigs)
        parent = parents.get(key)
        stops = {row.part for row in codons.get(key, ()) if row.kind == "stop_codon"}
        if len(siblings) > 1 and (len(stops) > 1 or not _is_spanned(siblings, parent)):
            groups = [run for rows in groups for run in _split_at_stops(rows, stops, contigs)]
        layouts = [_best_layout(text, rows, parent, contigs) for rows in groups]
        genes = [_gene(text, parents, rows, parent_id, len(groups) == 1) for rows in layouts]
        if codon_types and parent_id:
            apply_codon_rows(genes, codons[key], codon_types, contigs)
        genome.genes += genes
    genome.genes.sort(key=lambda gene: gene.line_number)
    return genome


def _without_gene_records(gff: Gff, fasta: Fasta) -> Fasta:
    """Some converters put each gene's sequence under ##FASTA too, under the gene's ID."""
    lengths: Counter[str | None] = Counter()
    for row in gff.coding:
        lengths[row.attributes.get("ID")] += row.part.length
    used = {row.part.contig for row in gff.coding} | gff.declared_ends.keys()
    records = enumerate(zip(fasta.ids, fasta.sequences, strict=True))
    fasta.keep([at for at, (name, bases) in records if name in used or lengths[name] != len(bases)])
    return fasta


def _match_contigs(text: TextFile, gff: Gff, genome: ParsedGenome) -> None:
    """Rename the rows' contigs to match the sequences, and check the declared lengths."""
    # A repeated name is ambiguous, except in our own GFF3, which declares NAME~2 and so on.
    ambiguous = {
        given for new, given in genome.renamed_contigs.items() if new not in gff.declared_ends
    }
    first_lines = {row.part.contig: row.line_number for row in reversed(gff.coding)}
    if not first_lines.keys() <= genome.contigs.keys():
        _rename_contigs(text, gff, genome, first_lines)
    for row in gff.coding:
        if row.part.contig in ambiguous:
            raise text.error(
                f"several sequences are named {excerpt(row.part.contig)}. Give each its own name.",
                row.line_number,
            )
    for name, contig in genome.contigs.items():
        contig.circular |= name in gff.circular
        if gff.declared_ends.get(name, 0) > contig.length:
            raise DataError(
                f"{text.path}: ##sequence-region gives {excerpt(name)} {gff.declared_ends[name]:,} "
                f"bases, but its sequence has {contig.length:,}. "
                "Give the whole assembly that was annotated."
            )


def _rename_contigs(
    text: TextFile, gff: Gff, genome: ParsedGenome, first_lines: dict[str, int]
) -> None:
    lengths = gff.likely_lengths | gff.declared_ends
    annotated = {name: AnnotatedContig(lengths.get(name)) for name in first_lines}
    for row in gff.coding:
        if not is_pseudogene(row.attributes):
            annotated[row.part.contig].coding.append((_unswapped(row.part), row.phase or 0))
    matches = match_contigs(annotated, genome.contigs)
    for name in sorted(matches, key=first_lines.__getitem__):
        if len(found := matches[name]) != 1:
            problem = (
                f"could be any of {first_few(found)}"
                if found
                else f"is not among the sequences ({first_few(list(genome.contigs))}), and its "
                "genes single out none of them"
            )
            raise text.error(
                f"the contig {excerpt(name)} {problem}. Give the assembly that was annotated, "
                "with the same names.",
                first_lines[name],
            )
    renamed = {name: found[0] for name, found in reversed(matches.items()) if found != [name]}
    gff.rename_contigs(renamed)
    if pairs := [
        f"{old} is {new}" for old, new in renamed.items() if loose_name(old) != loose_name(new)
    ]:
        genome.warnings.append(
            f"Contigs were matched to sequences of other names: {first_few(pairs)}."
        )


def _correct_positions(text: TextFile, gff: Gff, genome: ParsedGenome) -> None:
    """Move starts or ends by one base if the codons show it, as in a file made from BED.

    Rows that are complete genes as they stand are left alone, as files get merged.
    """

    def moved(part: Part, left: int, right: int) -> Part:
        start, end = (left, right) if part.start <= part.end else (right, left)
        return part._replace(start=part.start + start, end=part.end + end)

    def end_codons(row: Row, left: int = 0, right: int = 0) -> int:
        frame = max(
            _frame([part], phase, genome.contigs)
            for part in _placements(moved(row.part, left, right), genome.contigs)
            for phase in {0, row.phase or 0}
        )
        return frame.has_start + frame.has_stop if row.part.start + left > 0 else 0

    sample = gff.coding[:: 1 + len(gff.coding) // _MAX_SAMPLED_ROWS]
    sample = [row for row in sample if not is_pseudogene(row.attributes) and end_codons(row) < 2]
    shifts = product((-1, 0, 1), repeat=2)
    counts = {shift: sum(end_codons(row, *shift) for row in sample) for shift in shifts}
    left, right = max(counts, key=counts.__getitem__)
    # Where only one end is off, the other still gives half of the codons. Chance gives a few.
    if counts[left, right] > 1.5 * counts[0, 0] + max(2, len(sample) / 20):
        for row in (*gff.coding, *gff.codons, *gff.others):
            if row.part.start + left > 0 and (row.kind != "cds" or end_codons(row) < 2):
                row.part = moved(row.part, left, right)
        genome.warnings.append(
            "Positions were off by one, as the start and stop codons show. Starts were moved by "
            f"{left} and ends by {right}."
        )
    for row in gff.coding:
        if row.part.start < 1 or row.part.end < 1:
            raise text.error(
                f"this CDS runs from {row.part.start} to {row.part.end}, but positions are "
                "counted from 1. Correct it.",
                row.line_number,
            )


def _sibling_groups(gff: Gff, parents: Parents) -> list[tuple[str | None, list[Row]]]:
    """Rows that share a parent or else an ID, with that parent. Each group is one gene or a few."""
    groups: dict[tuple[str | None, str | int, str], list[Row]] = defaultdict(list)
    for row in gff.coding:
        scope = "" if _order_is_given(row) else row.part.contig
        nearest = _nearest_parents(row, parents)
        for parent_id in nearest:
            groups[parent_id, "", scope].append(row)
        if not nearest:
            own_id = next(filter(None, map(row.attributes.get, _GROUPING_KEYS)), None)
            groups[None, own_id or row.line_number, scope].append(row)
    # The same rows under several parents count once, unless the parents have rows of their own.
    distinct: dict[object, tuple[str | None, list[Row]]] = {}
    for key, rows in groups.items():
        is_known = (rows[0].part.contig, key[0]) in parents
        distinct.setdefault(key if is_known else tuple(map(id, rows)), (key[0], rows))
    return list(distinct.values())


def _nearest_parents(row: Row, parents: Parents) -> list[str]:
    """The row's transcripts. A CDS may also name its gene, protein or operon as a parent."""
    kinds = {}  # None for a parent that has no row
    for name in row.parents:
        parent = parents.get((row.part.contig, name))
        if not (parent and parent.kind in _CONTAINER_TYPES):
            kinds[name] = parent.kind if parent else None
    if len(kinds) < 2:
        return list(kinds)
    genes = [name for name, kind in kinds.items() if kind and kind.endswith("gene")]
    unknown = [name for name, kind in kinds.items() if kind is None]
    proteins = [name for name, kind in kinds.items() if kind in _PROTEIN_TYPES]
    others = {*genes, *unknown, *proteins}
    transcripts = [name for name in kinds if name not in others]
    for name in transcripts:
        transcript = parents[row.part.contig, name]
        transcript.parents = transcript.parents or genes
    return transcripts or unknown or genes or proteins[:1]


def _unswapped(part: Part) -> Part:
    """Swapped ends mean the reverse strand, so a + beside them is in doubt."""
    if part.start <= part.end:
        return part
    return Part(part.contig, part.end, part.start, "-" if part.strand == "-" else ".")


def _placements(part: Part, contigs: Contigs) -> list[Part]:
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


def _layouts(rows: list[Row], parent: Row | None, contigs: Contigs) -> list[list[Row]]:
    """The rows in the order of translation, in each way that the file leaves open."""
    if not any(map(_is_unplaced, rows)):
        return [_in_translation_order(rows, contigs)]
    stated = {row.part.strand for row in (*rows, parent) if row and row.part.strand != "."}
    is_swapped = any(row.part.start > row.part.end for row in rows)
    layouts: dict[tuple[Part, ...], list[Row]] = {}
    for strand in stated if len(stated) == 1 and not is_swapped else "+-":
        for side in (0, -1):  # the first or last placement: swapped ends, or across the origin
            placed = []
            for row in rows:
                places = _placements(row.part, contigs)
                places = [place for place in places if place.strand == strand] or places
                placed.append(replace(row, part=places[side]))
            placed = _in_translation_order(placed, contigs)
            # Swapped ends are more common than a crossed origin, which needs a complete gene.
            if not side or _frame(_parts(placed), 0, contigs).is_complete:
                layouts[tuple(_parts(placed))] = placed
    return list(layouts.values())


def _best_layout(
    text: TextFile, rows: list[Row], parent: Row | None, contigs: Contigs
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
        raise text.error(
            "this CDS has no strand, or its start is after its end, and its sequence reads "
            "equally well either way. Give it + or -, with the lower position first.",
            rows[0].line_number,
        )
    return best


def _order_is_given(row: Row) -> bool:
    return "part" in row.attributes or "trans-splicing" in row.attributes.get("exception", "")


def _split_siblings(rows: list[Row], has_parent: bool, contigs: Contigs) -> list[list[Row]]:
    """The rows of each gene among these siblings."""
    if len(rows) == 1:
        return [rows]
    rows = list({(row.part, row.attributes.get("ID")): row for row in rows}.values())
    # Some annotators give each exon's row an ID of its own, which then says nothing.
    uses = Counter(row.attributes.get("ID") for row in rows)
    in_place = sorted(_unswapped(row.part) for row in rows)
    overlap = any(right.start < left.end - 3 for left, right in pairwise(in_place))
    if not has_parent and not overlap and _joined_frame(rows, contigs).is_complete:
        return [rows]
    ids_matter = not has_parent or overlap or max(uses.values()) > 1
    groups: dict[tuple[str | int | None, ...], list[Row]] = defaultdict(list)
    for row in rows:
        keys = ("locus_tag", "protein_id", "ID") if ids_matter else ("locus_tag", "protein_id")
        is_grouped = has_parent or "ID" in row.attributes or "protein_id" in row.attributes
        groups[(*map(row.attributes.get, keys), is_grouped or -row.line_number)].append(row)

    genes = []
    for group in groups.values():
        genes += [[row] for row in group] if _are_separate_genes(group, contigs) else [group]
    return genes


def _is_spanned(rows: list[Row], parent: Row | None) -> bool:
    """Whether the row of a gene or transcript says that these rows belong together."""
    if not (parent and parent.kind.endswith(("gene", "rna", "transcript"))):
        return False
    return all(parent.part.start <= row.part.start <= parent.part.end for row in rows)


def _split_at_stops(rows: list[Row], stops: set[Part], contigs: Contigs) -> list[list[Row]]:
    """Separate namesakes whose rows leave out the stop codon, and so read as one open frame.

    An intron may start with a stop codon too. So one of `stops`, the stop_codon rows, must lie
    between the rows or, if there are none, a new gene must start after such a codon.
    """
    if len(rows) == 1 or any(map(_order_is_given, rows)):
        return [rows]
    parts = [*_parts(rows), *stops]
    if stops in ({min(parts)}, {max(parts)}) and len({part.strand for part in parts}) == 1:
        return [rows]  # the usual GTF transcript

    def are_two_genes(first: list[Row], second: list[Row]) -> bool:
        one, other = (
            max(_frame(_parts(run), phase, contigs) for phase in {0, run[0].phase or 0})
            for run in (first, second)
        )
        if first[0].part.strand != second[0].part.strand:
            return one.is_complete or other.is_complete
        return next_codon(first[-1].part) in stops if stops else one.has_stop and other.has_start

    for layout in _layouts(rows, None, contigs):
        if ends_in_stop(_parts(layout), contigs):
            continue  # these rows do include their stop codon
        runs: list[list[Row]] = []
        for strand in sorted({row.part.strand for row in layout}):
            on_strand = [row for row in layout if row.part.strand == strand]
            if len(on_strand) < len(layout):
                on_strand = _in_translation_order(on_strand, contigs)
            for at, row in enumerate(on_strand):
                if not at or ends_in_stop([next_codon(on_strand[at - 1].part)], contigs):
                    runs.append([])  # a stop codon follows the previous row
                runs[-1].append(row)
        if any(are_two_genes(*pair) for pair in pairwise(runs)):
            return runs
    return [rows]


def _are_separate_genes(rows: list[Row], contigs: Contigs) -> bool:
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
    whole = sum(any(_frame([part], 0, contigs).is_complete for part in parts) for parts in places)
    return 2 * whole >= len(rows)


def _joined_frame(rows: list[Row], contigs: Contigs) -> Frame:
    """The best frame of the rows as one gene. No row but the last may be a complete gene."""
    frames = [
        _frame(_parts(layout), phase, contigs)
        for layout in _layouts(rows, None, contigs)
        if not any(
            ends_in_stop([part], contigs) and _frame([part], 0, contigs).is_complete
            for part in _parts(layout[:-1])
        )
        for phase in {0, layout[0].phase or 0}
    ]
    return max(frames, default=Frame(is_open=False))


def _frame(parts: list[Part], phase: int, contigs: Contigs) -> Frame:
    pieces = [piece for part in parts for piece in cut_at_origin(part, contigs[part.contig].length)]
    return frame_of(pieces, phase, contigs)


def _in_translation_order(rows: list[Row], contigs: Contigs) -> list[Row]:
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
    text: TextFile, parents: Parents, rows: list[Row], parent_id: str | None, only_child: bool
) -> Gene:
    first = rows[0]
    own = {key: value for row in reversed(rows) for key, value in row.attributes.items()}
    parent = parents.get((first.part.contig, parent_id or ""))
    in_transcript = bool(parent_id) and not (parent and parent.kind.endswith("gene"))
    locus = None if in_transcript else parent
    if in_transcript and parent and parent.parents:
        grandparent = parents.get((first.part.contig, parent.parents[0]))
        if grandparent and grandparent.kind.endswith("gene"):
            locus = grandparent
    ancestors = [row for row in (parent, locus) if row]
    inherited = {key: value for row in reversed(ancestors) for key, value in row.attributes.items()}

    shared_id = own.get("ID") if len({row.attributes.get("ID") for row in rows}) == 1 else None
    # Proteins go by their transcript's ID in the annotators' own FASTA files.
    ids = [parent_id, shared_id] if in_transcript and only_child else [shared_id, parent_id]
    qualifiers = {key: inherited[key] for key in _INHERITED_KEYS if key in inherited} | own
    line_number = min(row.line_number for row in rows)
    gene = make_gene(text, line_number, qualifiers, [*ids, seed_id(own), own.get("Name")])

    # BioPerl fills the phase column wrongly, but keeps GenBank's codon_start.
    phase = {"1": 0, "2": 1, "3": 2}.get(own.get("codon_start", ""), first.phase)
    gene.parts, gene.phase, gene.phase_is_given = _parts(rows), phase or 0, phase is not None
    gene.partial_start = _is_partial(first, left=first.part.strand == "+")
    gene.partial_end = _is_partial(rows[-1], left=rows[-1].part.strand == "-")
    gene.partial_start |= "cds_start_NF" in own.get("tag", "")  # Ensembl's "not found"
    gene.partial_end |= "cds_end_NF" in own.get("tag", "")
    gene.product = gene.product or clean_text(inherited.get("description")) or _product(gene, own)
    gene.name = gene.name or _symbol(gene, own, locus)
    if any(row.kind.startswith("pseudogen") or is_pseudogene(row.attributes) for row in ancestors):
        gene.skip_reason = "pseudogene"
    if "isoform_of" in own:
        gene.locus, gene.locus_is_certain = own["isoform_of"], True
    elif in_transcript and parent and parent.parents:
        gene.locus = parent.parents[0]
        gene.locus_is_certain = bool(locus and locus.line_number) and only_child
    else:
        gene.locus = inherited.get("geneID") or inherited.get("gene_id") or gene.locus or parent_id
    return gene


def _product(gene: Gene, own: dict[str, str]) -> str | None:
    """RAST and its like have no `product`, and give the function as the `Name`."""
    name = clean_text(own.get("Name"))
    if not name or name in (gene.name, own.get("ID")) or name.endswith(" CDS"):
        return clean_text(own.get("description"))
    is_function = " " in name or (own.get("ID", "").startswith("fig|") and "locus_tag" not in own)
    return name if is_function else clean_text(own.get("description"))


def _symbol(gene: Gene, own: dict[str, str], locus: Row | None) -> str | None:
    """`Name` holds a gene's symbol in some files, and a copy of its product or an ID in others."""
    attributes = locus.attributes if locus else own
    name = clean_text(attributes.get("Name"))
    copies = (gene.product, gene.protein_id, *map(attributes.get, ("ID", "locus_tag")))
    return name if name and " " not in name and name not in copies else None


def _is_partial(row: Row, left: bool) -> bool:
    """Whether the gene goes on past this side of the row, in NCBI's notation or Prodigal's."""
    if ("start_range" if left else "end_range") in row.attributes:
        return True
    return row.attributes.get("partial") in ("11", "10" if left else "01")
