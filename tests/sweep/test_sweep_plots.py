"""How rows become charts, and the files that are drawn."""

import importlib.util
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from warpwise.sweep.charts import chart_of
from warpwise.sweep.messages import SweepError
from warpwise.sweep.plots import Plot

COLUMNS = ["program", "gpu", "scheduler", "n", "args"]
ROWS = [
    {"program": program, "gpu": "h100", "scheduler": scheduler, "n": n, "args": f"-n {n}"}
    | {"cycles": size * n * slowness}
    for program, size in (("a", 10), ("b", 1000))
    for scheduler, slowness in (("lrr", 3), ("gto", 2))
    for n in (1, 2, 4)
]


def test_by_default_a_number_is_across_and_each_program_has_a_panel():
    chart = chart_of(Plot("a.svg"), ROWS, COLUMNS)
    assert (chart["kind"], chart["x_label"], chart["log_x"]) == ("line", "n", True)
    assert chart["panels"]["a"] == {
        "lrr": [(1, 30), (2, 60), (4, 120)],
        "gto": [(1, 20), (2, 40), (4, 80)],
    }


def test_with_no_number_programs_are_bars():
    chart = chart_of(Plot("a.svg", where={"n": ["2"]}), ROWS, COLUMNS)
    assert chart["kind"] == "bar"
    assert chart["panels"] == {
        "": {"lrr": [("a", 60), ("b", 6000)], "gto": [("a", 40), ("b", 4000)]}
    }


def test_a_baseline_is_the_run_that_agrees_in_all_else():
    failed = {name: value for name, value in ROWS[0].items() if name != "cycles"}
    plot = Plot(
        "a.svg", where={"scheduler": ["gto"]}, baseline={"scheduler": ["lrr"]}, is_speedup=True
    )
    assert chart_of(plot, [failed, *ROWS[1:]], COLUMNS)["panels"] == {
        "a": {"": [(1, None), (2, 1.5), (4, 1.5)]},
        "b": {"": [(1, 1.5), (2, 1.5), (4, 1.5)]},
    }
    chart = chart_of(Plot("a.svg", baseline={"n": ["2"]}), ROWS, COLUMNS)
    assert chart["panels"]["b"]["gto"] == [(1, 0.5), (2, 1), (4, 2)]


def test_a_baseline_need_not_have_a_rivals_parameter():
    rows = [{"program": "a", "case": "base", "cycles": 8}]
    rows += [{"program": "a", "case": "new", "k": k, "cycles": k} for k in (2, 4)]
    plot = Plot("a.svg", where={"case": ["new"]}, baseline={"case": ["base"]})
    assert chart_of(plot, rows, ["program", "case", "k"])["panels"] == {
        "a": {"": [(2, 0.25), (4, 0.5)]}
    }


def test_a_series_with_no_figure_is_left_out():
    rows = [{"program": "a", "mode": "timing", "cycles": 8}, {"program": "a", "mode": "functional"}]
    chart = chart_of(Plot("a.svg", x="program"), rows, ["program", "mode"])
    assert chart["panels"] == {"": {"timing": [("a", 8)]}}


def test_a_chart_with_too_much_or_nothing_is_refused():
    rows = [{"program": f"p{n}", "n": 1, "cycles": 1} for n in range(37)]
    with pytest.raises(SweepError, match="37 panels"):
        chart_of(Plot("a.svg", x="n"), rows, ["program", "n"])
    with pytest.raises(SweepError, match="no run has ipc"):
        chart_of(Plot("a.svg", y="ipc"), ROWS, COLUMNS)


def test_an_empty_chart_gives_the_cause():
    rows = [
        {"program": "a", "status": "failed"},
        {"program": "b", "status": "ok", "launches": 0},
    ]
    with pytest.raises(SweepError, match="every run failed"):
        chart_of(Plot("a.svg", x="kernel_name"), rows[:1], ["program"])
    with pytest.raises(SweepError, match="every run with program = a failed"):
        chart_of(Plot("a.svg", where={"program": ["a"]}), rows, ["program"])
    with pytest.raises(SweepError, match="no run that succeeded ran a kernel"):
        chart_of(Plot("a.svg"), rows, ["program"])


def test_each_figure_of_a_list_has_a_plot_that_shows_its_filter(sweep):
    plots = """capture.again = 'result: (.*)'
        [[plot]]
        y = ["result", "again"]
        where.n = [1, 2]
        title = "\u6f22"
        [[plot]]
        y = ["result", "again"]
        title = "\u6f22 \u00e9"
        file = "p.png"
        """
    sweep.steps(3, plots)
    stderr = sweep().stderr
    for figure in ("result", "again"):
        texts = set(ElementTree.parse(sweep.results / f"s-{figure}.svg").getroot().itertext())
        assert {"where n = 1 or 2", f"{figure} (simulated)"} <= texts
        assert f"p-{figure}.png has boxes for \u6f22, which" in stderr
    assert stderr.count("has boxes") == 2


def test_plots_show_text_as_it_was_typed(sweep, compile_cuda):
    program = compile_cuda(Path(__file__).with_name("scale.cu"))
    text = f"""program = {{ path = '{program}', name = '$x^$ <b>' }}
        args = 4
        env.NOTE = ['_a $\\frac$ &', "</svg>\\u0001"]
        [[plot]]
        title = 'from $1 to $2_'
        x = "kernel_name"
        log_y = true
        [[plot]]
        y = "ipc"
        file = "ipc.png"
        """
    sweep.write(text)
    assert "warning" not in sweep().stderr
    texts = set(ElementTree.parse(sweep.results / "s-cycles.svg").getroot().itertext())
    assert {"from $1 to $2_", "$x^$ <b>", "env.NOTE=_a $\\frac$ &", "scale(float*)"} <= texts
    assert (sweep.results / "ipc.png").read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_the_table_is_written_and_the_cure_is_given(
    sweep, build_folder, tmp_path
):
    assert importlib.util.find_spec("matplotlib") is None
    elsewhere = tmp_path / "elsewhere"
    for folder in ("bin", "lib"):
        ignored = shutil.ignore_patterns("*.a")
        shutil.copytree(build_folder / folder, elsewhere / folder, ignore=ignored)
    sweep.warpwise.path = elsewhere / "bin" / "warpwise"
    sweep.env["WARPWISE_PYTHON"] = sys.executable
    sweep.steps(1, '[[plot]]\ny = "result"')
    assert f"{sys.executable} -m pip install matplotlib" in sweep().stderr
    assert sweep.rows("status") == [("ok",)]
    assert "pip install distributed" in sweep("--dask", "tcp://127.0.0.1:1", status=125).stderr
