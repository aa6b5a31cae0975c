"""The book in Chromium, opened from the disk."""

import pytest

import kbdsl
from benchmarks.networks import NoisyOr
from kbdsl.tools.book import write_book

MARKUP = "</script><img src=x onerror=alert(1)><!-- {{ 1 }} &amp;"
NAMES = f"""# {MARKUP}
stage s "{MARKUP}"
finding meniere "Ménière's Größe" {{ also "Sjøgren sign"; code "HP:0002027" }}
finding Hb "Upper"; finding hb "Lower"; finding 発熱; finding жар "Жар"; finding οδος "Οδός"
finding odd "{MARKUP}" {{ also "{MARKUP}"; code "{MARKUP}"; source "{MARKUP}"; is a hb }}
finding level "Two\u2028lines\x1b[31m\u202e" {{
  also "Lvl"; unit "{MARKUP}"; term t "{MARKUP}" to 1
}}
disease d "{MARKUP}" {{ profile {{ odd occurs 0.5 source "{MARKUP}"; level.t occurs 0.5 }} }}
disease e {{ profile {{ odd occurs 0.9 }} }}
"""


@pytest.fixture(scope="module")
def names_book(tmp_path_factory):
    return write_book(kbdsl.loads(NAMES), tmp_path_factory.mktemp("names")).parent


def visit(page, path):
    page.goto(path.as_uri())


def test_search_by_keyboard_ignores_case_and_accents(page, names_book):
    label = "Ménière's Größe"
    queries = dict.fromkeys(["MENIERES", "grosse men", "sjogren", "hp 0002027"], label)
    queries |= {"upper": "Upper", "lower": "Lower", "発熱": "発熱", "ЖАР": "Жар", "ΟΔΟΣ": "Οδός"}
    visit(page, names_book / "index.html")
    for query, title in queries.items():
        page.keyboard.press("/")
        page.keyboard.insert_text(query)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.inner_text("h1") == title


def test_search_results_can_be_walked_clicked_and_dismissed(page, tour_book):
    visit(page, tour_book / "findings/pain.html")
    box, options = page.get_by_role("combobox"), page.get_by_role("option")
    box.fill("weight")
    options.first.wait_for()
    box.press("ArrowDown")
    assert "Weight loss" in page.get_by_role("option", selected=True).inner_text()
    box.press("Escape")
    assert (options.count(), box.get_attribute("aria-expanded")) == (0, "false")
    box.fill("zebra")
    assert page.get_by_role("status").inner_text() == "0 found"
    box.fill("K85")
    with page.expect_navigation():
        options.first.click()
    assert page.inner_text("h1") == "Acute pancreatitis"


def test_markup_stays_text(page, names_book):
    for name in ("index", "findings", "hierarchies", "matrix", "diseases/d", "findings/level"):
        visit(page, names_book / f"{name}.html")
        page.get_by_role("combobox", name="Search").fill("onerror")
        assert MARKUP in page.locator("#results a").first.inner_text()
        assert MARKUP in page.inner_text("main")
        assert page.locator("img").count() == 0
    assert page.inner_text("h1") == "Two lines\ufffd[31m\ufffd"


def test_every_kind_of_page_fits_a_phone(page, tour_book):
    page.set_viewport_size({"width": 340, "height": 700})
    inner = ("diseases/cancer", "findings/lipase", "findings/atlanta", "findings/cholestasis")
    for path in [*tour_book.glob("*.html"), *(tour_book / f"{name}.html" for name in inner)]:
        visit(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path


def test_dark_mode_is_for_screens_and_print_keeps_the_notice(page, tour_book):
    visit(page, tour_book / "diseases/cancer.html")
    colours = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).color"))
    assert colours[0] == colours[2] != colours[1]
    assert page.is_visible(".notice") and not page.is_visible("nav")


def test_the_matrix_shows_gaps_and_derived_numbers(page, tour_book):
    visit(page, tour_book / "matrix.html")
    cells = page.locator("tr", has_text="Weight loss").locator("td")
    assert cells.all_inner_texts() == ["", "80%\n17%†", ""]
    cells.first.click()
    assert page.inner_text("#reading") == "Weight loss in Acute pancreatitis: not listed."
    page.select_option("[name=numbers]", label="LR if present / if absent")
    assert cells.nth(1).inner_text() == "4.8†\n0.24†"
    page.fill("[name=findings]", "lipase")
    page.select_option("[name=rows]", "gaps")
    rows = page.locator("#matrix tbody a").all_inner_texts()
    assert rows == ["Serum lipase: normal", "Serum lipase: raised"]


def test_a_synonym_filters_the_terms_of_its_finding(page, names_book):
    visit(page, names_book / "matrix.html")
    page.fill("[name=findings]", "lvl")
    assert page.inner_text("#reading") == "Rows: 1. Columns: 2. Listed: 1. Gaps: 1."


def test_a_large_matrix_draws_only_what_is_in_view(page, book):
    last = "disease zz { profile { f1799 occurs 0.42 } }"
    visit(page, book(NoisyOr.random(295, 1800, 3000).text() + last) / "matrix.html")
    page.select_option("[name=rows]", "all")
    assert page.inner_text("#reading").startswith("Rows: 1,800. Columns: 296. Listed: 2,951.")
    page.focus("#matrix")
    page.keyboard.press("Control+End")
    assert page.inner_text("#reading").startswith("f1799 in zz: Strength not stated; in the")
    assert page.locator("#matrix td").count() < 1500
    cell, view = (page.locator(each).bounding_box() for each in (".active", "#matrix"))
    for start, size in (("x", "width"), ("y", "height")):
        assert 0 <= view[start] + view[size] - cell[start] - cell[size] < 20
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.inner_text("h1") == "zz"
    page.go_back()
    page.select_option("[name=rows]", "listed")
    page.fill("[name=diseases]", "zz; d294")
    assert page.inner_text("#reading") == "Rows: 11. Columns: 2. Listed: 11. Gaps: 11."


def test_a_long_table_goes_on_in_the_matrix(page, book):
    diseases = (f"disease d{n} {{ profile {{ a occurs 0.5 }} }}\n" for n in range(301))
    site = book("finding a; finding ab; disease other\n" + "".join(diseases))
    visit(page, site / "findings/a.html")
    with page.expect_navigation():
        page.click("text=The matrix has all 301")
    page.locator("#matrix td").first.wait_for()
    assert page.inner_text("#reading") == "Rows: 1. Columns: 301. Listed: 301. Gaps: 0."
