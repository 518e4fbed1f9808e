"""--csv, --trace and the data of --html, against the JSON report of the same run."""

import csv
import itertools
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "html.md"
ALL = ["--html", "r.html", "--trace", "r.trace", "--csv", "r.csv"]
SMALL = ["--set", "sm.count=4", "--quiet"]


def rows_of(folder):
    with (folder / "r.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def slices_of(folder):
    """Each with the names of its process and track, and its ends in nanoseconds."""
    events = json.loads((folder / "r.trace").read_text(encoding="utf-8"))["traceEvents"]
    names = {
        (event["pid"], event["tid"]): event["args"]["name"]
        for event in events
        if event["ph"] == "M" and event["name"].endswith("_name")
    }
    return [
        event
        | {"device": names[event["pid"], 0], "track": names[event["pid"], event["tid"]]}
        | {"start": round(event["ts"] * 1e3), "end": round((event["ts"] + event["dur"]) * 1e3)}
        for event in events
        if event["ph"] == "X"
    ]


def overlap(a, b):
    return a["start"] < b["end"] and b["start"] < a["end"]


def no_track_has_an_overlap(slices):
    pairs = itertools.combinations(slices, 2)
    return not any(overlap(a, b) for a, b in pairs if a["tid"] == b["tid"])


class Page(HTMLParser):
    """The tags of a report, and its data by kind."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.data, self.in_data = [], {}, False
        self.feed((folder / "r.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.in_data = ("id", "data") in attrs

    def handle_data(self, data):
        for line in filter(None, data.split("\n") if self.in_data else []):
            ((kind, value),) = json.loads(line).items()
            self.data.setdefault(kind, []).append(value)


def test_the_table_has_the_figures_of_the_json_report(warpwise, program, tmp_path):
    kernels = warpwise.run(*ALL, *SMALL, program, "streams").report["kernels"]
    rows = rows_of(tmp_path)
    assert [row["launch"] for row in rows] == ["0", "1", "2"]
    for row, kernel in zip(rows, kernels, strict=True):
        assert row["name"] == kernel["name"]
        assert [int(row[f"grid_{axis}"]) for axis in "xyz"] == kernel["grid"]
        figures = kernel | kernel["memory"]
        for name in ["cycles", "duration_ns", "stream", "ipc", "global_sectors", "l2_hit_rate"]:
            assert float(row[name]) == figures[name]
        stalls = {name[6:]: int(cell) for name, cell in row.items() if name.startswith("stall_")}
        assert stalls == kernel["stalls"]
    assert (tmp_path / "r.csv").read_bytes().count(b"\r\n") == 4

    section = DOCS.read_text().partition("| Columns |")[2].partition("\n\n")[0]
    cells = "".join(line.split("|")[1] for line in section.splitlines()[2:])
    assert re.findall(r"`(\w+)`", cells) == list(rows[0])


@pytest.mark.parametrize(("scenario", "device"), [("streams", "GPU 0"), ("devices", "GPU 1")])
def test_the_trace_has_kernels_and_copies_by_stream(warpwise, program, tmp_path, scenario, device):
    kernels = warpwise.run(*ALL, *SMALL, "--devices", 2, program, scenario).report["kernels"]
    slices = sorted(slices_of(tmp_path), key=lambda each: each["start"])
    assert {each["device"] for each in slices} == {f"{device} (simulated)"}
    assert [(each["name"], each["track"], each["args"].get("bytes")) for each in slices] == [
        ("Memset", "Stream 0", 1 << 20),
        ("Memcpy HtoD", "Stream 2", 4096),
        ("void tagged<script>(float*, int)", "Stream 1", None),
        ("void tagged<script>(float*, int)", "Stream 2", None),
        ("gather(float*, float const*, int)", "Stream 0", None),
        ("Memcpy DtoH", "Stream 1", 128),
    ]
    for each, kernel in zip(slices[2:5], kernels, strict=True):
        assert each["start"] == pytest.approx(kernel["start_ns"], abs=0.5)
        assert each["end"] == pytest.approx(kernel["end_ns"], abs=0.5)
    assert overlap(slices[2], slices[3])
    assert no_track_has_an_overlap(slices)


def test_branches_of_a_graph_get_tracks_of_their_own(warpwise, program, tmp_path):
    warpwise.run(*ALL, *SMALL, program, "graph")
    slices = slices_of(tmp_path)
    assert [each["track"] for each in slices] == ["Stream 1", "Stream 1", "Stream 1 (2)"]
    assert overlap(slices[1], slices[2])


def test_processes_share_listings_and_not_tracks(warpwise, program, tmp_path):
    warpwise.run(*ALL, *SMALL, "sh", "-c", '"$0" streams && "$0" streams', program)
    slices = slices_of(tmp_path)
    assert len(slices) == 12
    assert no_track_has_an_overlap(slices)
    assert len(Page(tmp_path).data["listing"]) == 2


@pytest.mark.parametrize("options", [[], ["--mode", "functional"], ["--apply", "placement"]])
def test_lines_of_ptx_add_up_to_their_source_lines(warpwise, program, tmp_path, options):
    kernels = warpwise.run(*ALL, *SMALL, *options, program, "streams").report["kernels"]
    data = Page(tmp_path).data
    listings = {listing["id"]: data["part"][listing["rows"]] for listing in data["listing"]}
    for launch, kernel in zip(data["launch"], kernels, strict=True):
        issued = {key: counts for key, *counts in data["part"][launch["details"]["ptx"]]}
        assert sum(warps for warps, _, _ in issued.values()) == kernel["warp_instructions"]
        rows = listings[launch["listing"]]
        assert all(line for text, _, _, line in rows if "mul.wide" in text)
        issued.pop(0, None)
        for line in kernel["lines"]:
            counts = [issued[key] for _, key, _, at in rows if at == line["line"] and key in issued]
            assert [sum(column) for column in zip(*counts, strict=True)] == [
                line["warp_instructions"],
                line["thread_instructions"],
                sum(line.get("stalls", {}).values()),
            ]
    assert (rows_of(tmp_path)[0]["cycles"] == "") == ("functional" in options)


def test_exports_change_no_figure_and_repeat_exactly(warpwise, program, tmp_path):
    plain = warpwise.run(*SMALL, program, "streams").report
    written = []
    for threads in (1, 2):
        report = warpwise.run(*ALL, *SMALL, "--threads", threads, program, "streams").report
        assert report["kernels"] == plain["kernels"]
        written.append([(tmp_path / name).read_bytes() for name in ALL[1::2]])
    assert written[0] == written[1]


def test_markup_adds_no_tag(warpwise, program, tmp_path):
    warpwise.run(*ALL, *SMALL, program, "streams", 1, "</script><b>")
    page = Page(tmp_path)
    assert page.tags[page.tags.index("body") :] == ["body", "noscript", "main", "script"]
    assert page.data["run"][0]["program"][-1] == "</script><b>"
    (source,) = page.data["source"]
    assert page.data["part"][source["text"]] == Path(source["path"]).read_text()


def test_files_are_written_when_the_program_crashes(warpwise, program, tmp_path):
    assert warpwise.run(*ALL, *SMALL, program, "fault").status == 134
    assert [row["status"] for row in rows_of(tmp_path)] == ["out-of-bounds"]
    assert len(slices_of(tmp_path)) == 1
    assert Page(tmp_path).data["run"][0]["findings"][0]["kind"] == "out-of-bounds"


def test_only_the_last_seed_is_kept(warpwise, program, tmp_path):
    warpwise.run(*ALL, "--stress", "1-2", program, "many", 3)
    assert len(rows_of(tmp_path)) == len(Page(tmp_path).data["launch"]) == 3


def test_the_process_id_fills_in_names(warpwise, tmp_path):
    warpwise("run", "--html", "%p.html", "--trace", "%p.trace", "--csv", "%p.csv", "true")
    (stem,) = {path.stem for path in tmp_path.iterdir()}
    assert json.loads((tmp_path / f"{int(stem)}.trace").read_text())["traceEvents"] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--html a --csv ./a", "--html and --csv both name ./a"),
        ("--html old --baseline old", "--html and --baseline both name old"),
        ("--trace kernel.cu", "would overwrite a program"),
        ("--csv no/such/folder", "cannot write no/such/folder"),
        ("--baseline old", "--baseline is for --html"),
        ("--html a --baseline missing", "cannot read the baseline missing"),
        ("--html a --baseline old", "cannot read the report old: it is not JSON"),
    ],
)
def test_mistakes_are_refused_before_the_program_runs(warpwise, tmp_path, words, message):
    (tmp_path / "old").write_text("kept")
    result = warpwise("run", *words.split(), "echo", "ran")
    assert (result.status, result.stdout) == (125, "")
    assert message in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}


def test_check_writes_them_too(warpwise, program, tmp_path):
    warpwise("check", *ALL, program, "fault")
    assert len(rows_of(tmp_path)) == len(slices_of(tmp_path)) == 1
    assert Page(tmp_path).data["run"][0]["findings"][0]["kind"] == "out-of-bounds"
