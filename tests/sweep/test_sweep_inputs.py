"""A run works on copies, and the user's files survive whatever it writes."""

import os
import sys

import pytest

from warpwise.sweep import inputs
from warpwise.sweep.inputs import Copies, Input, Tree

WRITER = '#!/bin/sh\nfor word; do echo new > "${word#--out=}" || exit; done\n'


def work_of(sweep):
    return sweep.results / sweep.rows("folder")[0][0] / "work"


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_run_that_writes_to_its_inputs_leaves_the_originals(sweep):
    names = ("a.txt", "b.txt", "../up.txt", "../absolute.txt", "data/in/c.txt", "data/read.txt")
    originals = [sweep.put(name, "precious") for name in names]
    (sweep.folder / "link.txt").symlink_to(originals[0])
    (sweep.folder / "data/empty").mkdir()
    sweep.put("writer", f"{WRITER}cat data/read.txt > data/in/c.txt && test -d data/empty")
    words = ["a.txt", "--out=b.txt", "../up.txt", str(originals[3].resolve()), "link.txt"]
    sweep.write(f'program = "writer"\nargs = {words}\ninputs = "data"')
    assert "wrote to its copy of" in sweep().stderr
    assert [path.read_text() for path in originals] == ["precious"] * len(names)
    assert files_in(work_of(sweep)) == [
        "_outside/_up/up.txt",
        f"_outside{originals[3].resolve()}",
        *("a.txt", "b.txt", "data/in/c.txt", "link.txt"),
    ]
    assert (work_of(sweep) / "a.txt").read_text() == "new\n"
    assert "1 stored" in sweep("-n").stdout


def test_the_folder_of_an_output_is_made_if_it_is_beside_the_file(sweep):
    sweep.put("writer", f'{WRITER}echo > "$LOG"')
    sweep.write(
        'program = "writer"\nargs = "results/a/r.txt --out=../side/r.txt"\n'
        'env.LOG = "logs/l.txt"\noptions = "--csv tables/t.csv"'
    )
    for name in ("logs", "tables"):
        (sweep.folder / name).mkdir()
    sweep(status=1)
    (sweep.folder / "results/a").mkdir(parents=True)
    sweep()
    made = ["_outside/_up/side/r.txt", "logs/l.txt", "results/a/r.txt", "tables/t.csv"]
    assert files_in(work_of(sweep)) == made
    assert files_in(sweep.folder / "results") == []


def test_a_script_in_the_arguments_has_its_modules_and_linked_folders(sweep):
    sweep.put("tools/main.py", "import helper\nopen('data/alias/a'), open('data/real/a')")
    sweep.put("tools/helper.py", "")
    sweep.put("data/real/a", "")
    (sweep.folder / "data/alias").symlink_to("real")
    (sweep.folder / "data/real/loop").symlink_to("..")
    sweep.write(f'program = "env"\nargs = "{sys.executable} tools/main.py data"')
    sweep()


def test_a_run_that_spoils_a_shared_copy_does_not_spoil_the_next(sweep):
    big = sweep.put("big", "precious")
    os.truncate(big, inputs.PRIVATE_BYTES + 1)
    sweep.put("shell", '#!/bin/sh\neval "$1"')
    sweep.write(
        'program = "shell"\ninputs = "big"\njobs = 1\ncapture.start = "(precious)"\n'
        'args = [["chmod u+w big; echo new > big"], ["head -c 8 big"]]'
    )
    sweep.warpwise("sweep", sweep.folder / "s.toml")
    writer, reader = sweep.rows()
    # With reflinks, even this copy is the run's own.
    assert "wrote to the input big" in writer["error"] or "its copy of big" in writer["warnings"]
    assert (reader["status"], reader["start"]) == ("ok", "precious")
    assert big.stat().st_size == inputs.PRIVATE_BYTES + 1
    assert not list(sweep.results.glob(".scratch/*/*/inputs"))


@pytest.mark.parametrize("has_links", [True, False])
def test_what_is_over_the_budget_is_copied_once(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(inputs, "PRIVATE_BYTES", 4)
    monkeypatch.setattr(inputs, "_clone", lambda *_: False)
    if not has_links:
        monkeypatch.setattr(inputs.Path, "hardlink_to", refuse)
    trees = {}
    for name in ("s", "large"):
        (tmp_path / name).write_text(name)
        trees[name] = Tree({".": Input.read(tmp_path / name)}, [])
    works = [tmp_path / "first", tmp_path / "second"]
    runs = [Copies(work, tmp_path / "pool", lambda: None) for work in works]
    for work, copies in zip(works, runs, strict=True):
        work.mkdir()
        copies.make(trees, [])
    assert not (works[0] / "s").samefile(works[1] / "s")
    assert (works[0] / "large").samefile(works[1] / "large") == has_links
    (works[0] / "large").chmod(0o644)
    (works[0] / "large").write_text("LARGE!")
    assert runs[1].clear() == ([], ["large"] if has_links else [])
    assert (tmp_path / "large").read_text() == "large"
