"""The tutorial's own code and commands, and the script that it plots with."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PLOTS = ROOT / ".deps/plots"


@pytest.mark.slow
def test_the_tutorial_works_as_typed(warpwise, build_folder, tmp_path):
    tutorial = (ROOT / "docs/plugin-tutorial.md").read_text()
    folder = tmp_path / "build/tutorial"
    folder.mkdir(parents=True)
    for name in ["bin", "lib", "include"]:
        (tmp_path / "build" / name).symlink_to(build_folder / name)
    for name in ["examples", ".deps"]:
        (tmp_path / name).symlink_to(ROOT / name)
    files = re.findall(r"Save\s+this\s+as\s+`(.+?)`:\s+```\w+\n(.*?)```", tutorial, re.DOTALL)
    for name, content in files:
        (folder / name).write_text(content)

    # Tests install nothing. Without matplotlib, the script only prints its figures.
    blocks = re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)
    script = "".join(block for block in blocks if "setup.py --plots" not in block)
    if not PLOTS.exists():
        script = script.replace("../../.deps/plots/bin/python", f"'{sys.executable}'")
        script = script.replace("-o comparison.svg", "")
    result = warpwise("-ec", script, command="sh")

    assert result.status == 0, result.stderr
    assert result.stdout.count("PASS") == 6
    kernels = {
        path.stem: json.loads(path.read_text())["kernels"][0] for path in folder.glob("*.json")
    }
    short, long = (kernels[f"burst-{n}"]["counters"]["scheduler.switches"] for n in [1, 1024])
    assert short > long > 0
    for name, kernel in kernels.items():
        assert re.search(rf"^{name} +{kernel['cycles']:,} ", result.stdout, re.MULTILINE)
    if PLOTS.exists():
        assert "two-level" in (folder / "comparison.svg").read_text()


def plot(tmp_path, report, *options):
    (tmp_path / "a.json").write_text(report, encoding="utf-8-sig")
    command = [sys.executable, ROOT / "examples/plugins/plot.py", "a.json", *options]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)


def test_counts_are_summed_and_rates_weighted(tmp_path):
    kernels = [
        {"cycles": 300, "wps": 1.0, "counters": {"scheduler.picks": 5}},
        {"cycles": 100, "wps": 0.0, "counters": {"scheduler.picks": 2}},
        {"name": "not timed"},
    ]
    report = json.dumps({"kernels": kernels})
    result = plot(tmp_path, report, "--keys", "cycles,wps,counters.scheduler.picks")
    assert result.stdout.splitlines()[1].split() == ["a", "400", "0.750", "7"]


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ("[]", "a.json is not a report"),
        ('{"kernels": []}', "a.json has no timed launch"),
        ('{"kernels": [{"cycles": 1}]}', "have no number 'wps'"),
    ],
)
def test_what_cannot_be_plotted_is_refused(tmp_path, report, message):
    result = plot(tmp_path, report)
    assert result.returncode == 1
    assert message in result.stderr
