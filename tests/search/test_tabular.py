import numpy as np
import pytest

from kinloom.errors import ToolError
from kinloom.search import tabular
from kinloom.search.hits import HIT_COLUMNS, Copies, take
from kinloom.search.tabular import TabularFormat, format_bitscore, format_evalue, parse_tabular

IDS = ["a", "sp|P1|é", '"quoted"', "=1+1", "x" * 300]


def random_hits(rng, count):
    hits = {name: rng.integers(0, 900, count).astype(kind) for name, kind in HIT_COLUMNS.items()}
    hits["query"], hits["target"] = rng.integers(0, len(IDS), (2, count), np.int32)
    hits["identity"] = rng.uniform(20, 100, count).astype(np.float32)
    hits["bitscore"] = rng.uniform(20, 900, count).astype(np.float32)
    hits["evalue"] = 10 ** (-hits["bitscore"].astype(float) / 3)
    return hits


def as_text(hits):
    return b"".join(TabularFormat(IDS, IDS).chunks(hits)).decode()


@pytest.mark.parametrize("seed", range(10))
def test_text_equals_plain_formatting_in_blasts_order(seed, monkeypatch):
    monkeypatch.setattr(tabular, "BYTES_PER_CHUNK", 3000)
    rng = np.random.default_rng(seed)
    hits = random_hits(rng, [1, 7, 60, 1500][seed % 4])
    plain = list(zip(*(column.tolist() for column in hits.values()), strict=True))
    best = {}
    for row in plain:
        best[row[:2]] = max(best.get(row[:2], 0), row[11])
    plain.sort(key=lambda row: (row[0], -best[row[:2]], row[1], -row[11]))
    expected = [
        [
            IDS[query],
            IDS[target],
            f"{identity:.3f}",
            *map(str, counts),
            format_evalue(evalue),
            format_bitscore(bits),
        ]
        for query, target, identity, *counts, evalue, bits in plain
    ]
    assert [line.split("\t") for line in as_text(hits).splitlines()] == expected


def test_the_order_of_tied_rows_does_not_depend_on_how_they_arrive():
    rng = np.random.default_rng(1)
    hits = random_hits(rng, 200)
    hits["evalue"][:], hits["bitscore"][:] = 1e-20, 80
    assert as_text(hits) == as_text(take(hits, rng.permutation(200)))


def test_evalues_that_round_across_a_boundary_are_formatted_after_rounding():
    digits = 1, 1.004, 8.99, 8.996, 9.994, 9.996
    evalues = [0, *(digit * 10.0**power for power in (-182, -100, -10, -5, 0) for digit in digits)]
    evalues += [8.994e-4, 9.1e-4, 9.996e-4]
    hits = random_hits(np.random.default_rng(2), len(evalues))
    hits["evalue"], hits["length"] = np.array(evalues), np.arange(len(evalues))
    lines = [line.split("\t") for line in as_text(hits).splitlines()]
    spelled = {int(fields[3]): fields[10] for fields in lines}
    assert spelled == {row: format_evalue(float(f"{e:.2e}")) for row, e in enumerate(evalues)}


def test_numbers_are_formatted_as_blast_formats_them():
    evalues = [1e-200, 3.456e-100, 1.2e-5, 0.0012, 0.25, 3.14]
    assert [*map(format_evalue, evalues)] == [
        "0.0",
        "3.46e-100",
        "1.20e-05",
        "0.001",
        "0.25",
        "3.1",
    ]
    assert [*map(format_bitscore, [56.24, 128.9, 123456])] == ["56.2", "128", "1.235e+05"]


def test_copies_repeat_a_row_for_every_gene_of_a_sequence():
    hits = {"query": np.array([2, 0, 2], np.int32), "length": np.array([10, 20, 30])}
    expanded = Copies(np.array([2, 0, 5, 2])).expand(hits, "query")
    assert expanded["query"].tolist() == [0, 3, 1, 0, 3]
    assert expanded["length"].tolist() == [10, 10, 20, 30, 30]


ROW = "\t90.0\t5\t0\t0\t1\t5\t1\t5\t1e-9\t40.0\n"


def test_comments_and_blank_lines_in_a_tools_output_are_passed_over():
    hits = parse_tabular(f"# BLASTP\n\nq1\tt0{ROW}".encode(), "tool", 2, 1)
    assert (hits["query"].tolist(), hits["evalue"].tolist()) == ([1], [1e-9])


@pytest.mark.parametrize(
    "output",
    [
        "Usage: tool FILE\n",
        "q0\tt0\t90.0\n",
        f"q7\tt0{ROW}",
        f"t0\tq0{ROW}",
        f"0\t0{ROW}",
        f"q0\tt0{ROW}q0\tt0\t9",
        f"q0\tt0{ROW.replace('1e-9', 'nan')}",
    ],
)
def test_other_output_is_an_error_and_never_no_hits(output):
    with pytest.raises(ToolError, match="12 columns"):
        parse_tabular(output.encode(), "tool", 2, 1)
