import gzip
import io
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kinloom.errors import DataError
from kinloom.graph.commands import write_components
from kinloom.parallel.world import start

from support.programs import kinloom
from support.proteomes import rows

CLEAN = b"1\t2\n2\t10\n7\t007\n"
LABELLED = [["1", "1"], ["2", "1"], ["7", "7"], ["10", "1"], ["007", "7"]]


def components(tmp_path, content, header=None):
    (tmp_path / "edges").write_bytes(content)
    output = io.BytesIO()
    write_components(start(2), tmp_path / "edges", output, header)
    return rows(output.getvalue().decode())[1:]


def parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, row_group_size=2)
    return sink.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN, mtime=0),
        lzma.compress(CLEAN),
        b"# Directed graph\n# FromNodeId\tToNodeId\n" + CLEAN,
        b"% sym\n 1  2 0.5\n\n2 10 1 \n7\t007 2",
        b'\xef\xbb\xbfid_1,id_2\r\n"1", 2\r\n2,10\r\n\r\n7,007\r\n',
        b"a;b;note\n1;2;\n2;10;x, y\n7;007;z\n",
        b"1 2 {'w': 3, 'c': 1}\n2 10 {'w': 3, 'c': 1}\n7 007 {'w': 3, 'c': 1}\n",
        b"u,v\n\n1,2\n \n2,10\n7,007\n",
        b"1 2 0,5\n2 10 1,5\n7 007 1\n",
        parquet(a=[1, 2, 7], b=["2", "10", "007"], weight=[0.1, 0.2, 0.3]),
    ],
    ids=range(11),
)
def test_every_form_gives_the_same_graph(tmp_path, content):
    assert components(tmp_path, content) == LABELLED


@pytest.mark.parametrize(
    ("text", "header", "vertices"),
    [
        ('Source,Target\n"a, b",é\nNA,null\n', None, {"a, b", "é", "NA", "null"}),
        ("x\ty\tscore\na\tb\t0.5\n", None, {"a", "b"}),
        ("gene1\tgene2\ndnaA\tgyrB\n", None, {"dnaA", "gyrB"}),
        ("gene1\tgene2\ngene2\tgene3\n", None, {"gene1", "gene2", "gene3"}),
        ("ann\tbob\nbob\t#cy\n", None, {"ann", "bob", "#cy"}),
        ("a\tb\tNA\nc\td\t0.5\n", None, {"a", "b", "c", "d"}),
        ("X\tY\n1\t2\n2\tX\n", None, {"X", "Y", "1", "2"}),
        ("gene_a\tgene_b\ngene_01\tgene_02\n", None, {"gene_01", "gene_02"}),
        ("left\tright\nann\tbob\n", True, {"ann", "bob"}),
        ("from\tto\nann\tbob\n", False, {"from", "to", "ann", "bob"}),
    ],
)
def test_names_are_any_text_and_a_header_is_told_from_an_edge(tmp_path, text, header, vertices):
    assert {vertex for vertex, _ in components(tmp_path, text.encode(), header)} == vertices


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no edges"),
        (b"# nothing\n", "no edges"),
        (b"source,target\n", "no edges"),
        (b"# one\nlonely\n", "line 2: expected an edge"),
        (CLEAN * 9000 + b"5\n", "line 27001: expected 2 columns"),
        (b"1 2\n3\n", "line 2: expected 2 columns"),
        (b"1,2\n3,\n", "line 2: expected 2 columns"),
        (b"a,b\nc,Jos\xe9\n", "line 2: expected 2 columns of UTF-8"),
        (gzip.compress(CLEAN * 99)[:-12], "damaged or cut short"),
        (CLEAN.decode().encode("utf-16"), "not a plain edge list"),
        (b'a\tb\tz\nc\td\t"x y\ne\tf\tz\n', "line 2: expected 3 columns"),
        (b",source,target\n0,a,b\n", "no row number"),
        (b"1\t2\n#3\t4\n", "line 2: this may be a comment"),
        (b"1\t2\n3\t4\r5\n", "line 2: expected 2 columns"),
        (parquet(a=[1, None], b=[2, 3]), "name is empty"),
        (parquet(a=[1], b=[2])[:-9], "Give Parquet"),
    ],
    ids=range(16),
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        components(tmp_path, content)


def test_a_pipe_is_read_whole():
    text = "".join(f"{vertex}\t{vertex + 1}\n" for vertex in range(3000))
    assert len(rows(kinloom("graph", "components", "/dev/stdin", input=text).stdout)) == 3002


def test_generated_graphs_are_the_same_in_every_format(tmp_path):
    found = set()
    for name, ranks in (("g.tsv", 1), ("g.csv.gz", 2), ("g.parquet", 2)):
        kinloom("graph", "generate", "--scale", 8, "--seed", 4, "-o", tmp_path / name)
        source = (tmp_path / "g.tsv").read_text().split()[0]
        found.add(kinloom("graph", "bfs", tmp_path / name, "--source", source, ranks=ranks).stdout)
    (table,) = map(rows, found)
    assert table[0] == ["vertex", "depth", "parent"]
    assert [source, "0", source] in table
    assert len((tmp_path / "g.tsv").read_text().splitlines()) == 16 * 256


@pytest.mark.parametrize(
    ("content", "cause"),
    [(CLEAN, "no vertex `3`"), (CLEAN * 9000 + b"5\n", "line 27001")],
    ids="ab",
)
def test_a_mistake_ends_every_rank_with_one_message(tmp_path, content, cause):
    (tmp_path / "edges").write_bytes(content)
    command = "graph", "bfs", "edges", "--source", 3, "-o", "out", "--threads", 1
    failed = kinloom(*command, ranks=3, cwd=tmp_path, check=False)
    assert failed.stderr.count(cause) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["edges"]
