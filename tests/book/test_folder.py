from pathlib import Path

import pytest

import kbdsl
from kbdsl.tools.book import write_book

OLD, NEW = "finding gone; disease old", "disease new"


def snapshot(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_a_book_replaces_an_earlier_one_and_keeps_other_files(book):
    site = book(OLD)
    others = ["CNAME", ".git/HEAD", "diseases/notes.txt", "findings/scans/1.png"]
    for name in others:
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text("mine")
    book(NEW)
    assert [path.name for path in site.glob("*/*.html")] == ["new.html"]
    book(OLD)
    assert all((site / name).read_text() == "mine" for name in others)
    assert not list(site.glob("*.part"))


@pytest.mark.parametrize("name", ["index.html", "assets/book.css", "diseases/new.html"])
def test_a_changed_or_foreign_file_is_never_overwritten(book, name):
    site = book(OLD)
    (site / name).write_text("mine")
    before = snapshot(site)
    with pytest.raises(kbdsl.KbdslError, match=name):
        book(NEW)
    assert snapshot(site) == before


@pytest.mark.parametrize("name", ["thesis.txt", "index.html", "diseases/a.kb", ".kbdsl-book.json"])
def test_a_folder_in_other_use_is_refused(cli, write, tour, name):
    write(f"out/{name}", "mine")
    before = snapshot(Path("out"))
    result = cli("book", tour, "-o", "out")
    assert (result.exit_code, snapshot(Path("out"))) == (1, before)
    assert "name a new or empty folder" in result.stderr


def test_a_linked_section_is_not_followed(book, tmp_path):
    site = book(OLD)
    (site / "diseases").rename(tmp_path / "elsewhere")
    (site / "diseases").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(kbdsl.KbdslError, match="diseases"):
        book(NEW)
    assert (site / "diseases/old.html").is_file()


def test_the_working_folder_can_hold_the_book(cli, write, tour):
    write(".git/HEAD", "mine")
    assert [cli("book", tour, "-o", ".").exit_code for _ in range(2)] == [0, 0]
    assert Path("index.html").is_file()


def test_bad_input_leaves_nothing(cli, write, tour):
    assert cli("book", write("bad.kb", "disease d { is a e }"), "-o", "out").exit_code == 1
    assert cli("book", tour, "-o", "bad.kb").exit_code == 2
    assert cli("book", tour, "-o", "bad.kb/out").exit_code == 1
    assert [path.name for path in Path().iterdir()] == ["bad.kb"]


@pytest.mark.parametrize("folder", ["book", "new/er"])
def test_an_interruption_changes_nothing(book, tmp_path, folder):
    book(OLD)
    before = snapshot(tmp_path)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_book(kbdsl.loads(NEW), tmp_path / folder, advance=interrupt)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("failing", [0, 1, 5, 12, 20])
def test_a_failed_move_is_undone(book, monkeypatch, failing):
    site = book(OLD)
    (site / "diseases/notes.txt").write_text("mine")
    before, rename, calls = snapshot(site), Path.rename, iter(range(99))

    def unreliable(source, target):
        if next(calls) == failing:
            raise PermissionError(13, "Permission denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(kbdsl.KbdslError, match="Permission denied"):
        book(NEW)
    assert snapshot(site) == before
