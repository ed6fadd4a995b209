"""The page in a real browser."""

import numpy as np

from kinloom.genes.table import Suspicion
from kinloom.orthology.labels import label_text

from support.results import Collection, write_search

# For the browser, for Plotly's own tags and templates, for Jinja, and for a spreadsheet.
MARKUP = """=</script><img src=x onerror="document.title='ran'"><b>b</b> &amp; <!-- {{7*7}} %{x}"""
NAMES = ["<i>i&%{x}", '<a href="#x">a', "<img src=x onerror=f=1>"]


def assert_quiet(page, path):
    assert page.faults() == []
    assert page.requests() == {path.as_uri()}


def tips_of(page):
    page.figure("#identity")
    return page.texts("#identity .ytick text")


def test_markup_stays_text_in_tables_figures_and_tooltips(page, report_of):
    strains = Collection.simulate(genomes=6, core=20, accessory=10)
    strains.names[:3] = NAMES
    strains.products = [MARKUP] * 30
    strains.from_reads = set(NAMES)
    strains.warnings = {NAMES[0]: [Suspicion("contaminated", MARKUP), MARKUP]}
    strains.rejected = {strains.names[5]: MARKUP}
    report_of(strains)
    strains.keys[NAMES[1]] = "replaced"
    write_search(workers=2, blocks_each=3, node="<b>&lt;node")
    path = report_of(strains, {NAMES[2]: NAMES})
    page.open(path).draw_all()

    assert page.texts("#attention dd") == [MARKUP, MARKUP]
    assert page.texts("#changes .chip") == [NAMES[1]]
    assert page.texts("#group-table td.wide")[0] == MARKUP
    tips = tips_of(page)
    assert sorted(tips) == sorted(strains.names[:5])
    assert page.texts("#identity .xtick text") == page.texts("#presence .ytick text") == tips
    assert page.texts("#spectra .legendtext") == sorted(NAMES)
    assert page.texts("#timeline .ytick text")[0] == "worker 1 (<b>&lt;node0, rank 0)"
    row = tips.index(NAMES[0])
    assert page.tooltip_at("#presence", 0, row) == [NAMES[0], "has OG0000000 gen0", MARKUP]
    page.find("#attention .check a").click()
    page.figure("#spectra")
    assert NAMES[0] in page.texts("#spectra .sentence")[0]
    assert tips_of(page) == tips
    page.find("#group-table tbody tr").click()
    assert NAMES[1] in " ".join(page.texts(".detail .chip"))
    page.choose_subset(NAMES[2])
    assert sorted(tips_of(page)) == sorted(NAMES)

    assert page.texts("img, i, .plot a, td.wide *, dd b") == []
    assert page.driver.title.endswith("Kinloom report")
    assert_quiet(page, path)


def test_a_page_with_no_genome_left_opens_and_refuses_requests_and_other_scripts(page, report_of):
    strains = Collection.simulate(genomes=2, core=3, accessory=0)
    strains.rejected = dict.fromkeys(strains.names, "the file is empty.")
    path = report_of(strains)
    assert page.open(path).texts("header dd") == ["0", "and 2 rejected"]
    assert_quiet(page, path)

    page.script("""window.refused = [];
        addEventListener("securitypolicyviolation", (e) => refused.push(e.effectiveDirective));
        document.body.insertAdjacentHTML("beforeend", "<img src=x.png onerror='window.ran = 1'>");
        fetch("genomes.tsv").catch(() => {});""")
    page.wait("refused.length === 3")
    assert sorted(page.script("return refused")) == ["connect-src", "img-src", "script-src-attr"]
    assert page.script("return window.ran") is None


def test_figures_and_tables_show_the_results(page, report_of):
    strains = Collection.simulate(genomes=21, core=40, accessory=60)
    strains.presence[:5, 7] = False
    strains.identity[0, 20] = strains.identity[20, 0] = np.nan
    path = report_of(strains)
    page.open(path)
    genome_counts, places = (
        strains.presence.sum(axis=1),
        list(map(strains.names.index, tips_of(page))),
    )

    strict, soft = (genome_counts == 21).sum(), (genome_counts >= 20).sum()
    assert page.texts("header dt + dd")[-2:] == [str(strict), str(soft)]
    shell = ((genome_counts >= 4) & (genome_counts < 20)).sum()
    parts = [strict, soft - strict, shell, (genome_counts < 4).sum()]
    assert page.texts("#parts dt + dd") == list(map(str, parts))
    assert page.tooltip_at("#accumulation", 21, 100)[2:] == [
        f"Soft core: {soft}",
        f"Strict core: {strict}",
    ]

    drawn = "return [...arguments[0].data[0].z].map((row) => [...row])"
    identity = np.array(page.script(drawn, page.figure("#identity")), float)
    np.testing.assert_allclose(identity, strains.identity[np.ix_(places, places)], atol=6e-4)
    assert page.tooltip_at("#identity", places.index(0), places.index(20))[1] == "No hit"
    has = np.array(page.script(drawn, page.figure("#presence"))) % 1 > 0.5
    assert sorted(has.T.tolist()) == sorted(strains.presence[:, places].tolist())

    page.pointer_at("#presence", strict, 3).click().perform()
    page.wait("find('.detail')")
    (label,) = page.texts("#group-table td:first-child b:only-child")[:1]
    group = int(label.removeprefix("OG"))
    assert has[:, strict].tolist() == strains.presence[group, places].tolist()
    lacking = strains.names[np.argmin(strains.presence[group])]
    assert page.texts(".detail .chips")[1] == lacking

    page.find("#group-table option").click()
    search, words = page.find("#group-table input"), strains.products[77].upper().split()
    search.send_keys(f"{words[2]} gen77")
    assert page.texts("#group-table td:first-child") == [label_text(77)]
    search.send_keys(" nothing")
    assert page.texts("#group-table td") == ["Nothing matches."]

    page.find("#genome-table th:nth-child(4) button").click()
    genes = sorted(strains.presence.sum(axis=0), reverse=True)
    page.find("#genome-table [aria-label='Next page']").click()
    assert page.texts("#genome-table td:nth-child(4)") == list(map(str, genes[10:20]))
    assert_quiet(page, path)


def test_a_subset_of_one_genome_and_one_of_none(page, report_of):
    strains = Collection.simulate(genomes=2, core=3, accessory=0)
    strains.rejected = {strains.names[0]: "the file is empty."}
    path = report_of(strains, {"lost": strains.names[:1]})
    page.open(path).draw_all()
    assert page.texts("header dt + dd")[0] == "1"
    assert "Every genome of it is rejected." in page.texts("#subsets tbody tr")[1]
    assert_quiet(page, path)


def test_a_thousand_genomes_stay_small_and_zoom_to_single_groups(page, report_of):
    strains = Collection.simulate(genomes=1000, core=100, accessory=30_000)
    strains.max_contigs = 15
    write_search(workers=100, blocks_each=200)
    path = report_of(strains, {"part": strains.names[::50]})
    assert path.stat().st_size < 10e6
    page.open(path).figure("#timeline")
    assert "20,000 blocks" in page.texts("#timeline .sentence")[0]
    assert page.texts("#group-table output") == ["1–15 of 30,100"]  # noqa: RUF001
    assert page.script("return findAll('*').length") < 25_000
    assert "groups in this column" in page.tooltip_at("#presence", 20_000, 500)[1]
    assert page.texts("#presence .ytick") == []

    target = page.figure("#presence")
    view = {"xaxis.range": [199.5, 249.5], "yaxis.range": [19.5, -0.5]}
    page.script("Plotly.relayout(...arguments)", target, view)
    page.wait("findAll('#presence .ytick').length === 20")
    name, verdict, _ = page.tooltip_at("#presence", 210, 4)
    verb, label, _ = verdict.split()
    assert name == page.texts("#presence .ytick text")[4]
    assert (verb == "has") == strains.presence[int(label[2:]), strains.names.index(name)]
    page.find("#presence [data-title='Autoscale']").click()
    page.wait("arguments[0].layout.xaxis.range[1] > 30000 && !find('#presence .ytick')", target)

    page.find("#genome-table tbody tr").click()
    assert tips_of(page) == page.texts("#genome-table .picked b")
    assert_quiet(page, path)
