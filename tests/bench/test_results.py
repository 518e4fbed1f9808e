"""The logic of the techniques' tables, on made-up rows."""

import csv
import io

import pytest

from harness import BenchError
from results.reconvergence import THRESHOLDS, WORKLOADS, Reconvergence
from results.rows import Row, as_csv, require_same_results

TECHNIQUE = Reconvergence()
SEARCH = {"trial_cycles": 50_000, "predictions": [{"threshold": 20}]}


def rows_with(**cycles):
    """Every baseline takes 33,000 cycles, and divergent workloads get 3x, but for `cycles`."""
    rows = []
    for case in TECHNIQUE.cases():
        changed = WORKLOADS[case.workload].divergent and case.variant not in (
            "baseline",
            "original",
        )
        launch = {"simt_efficiency": 0.9 if changed else 0.25}
        if changed and case.variant == "automatic":
            launch["reconvergence"] = SEARCH
        taken = cycles.get(f"{case.workload}_{case.variant}", 11_000 if changed else 33_000)
        rows.append(Row(case.workload, case.input, "gpu", case.variant, taken, "ab", [launch]))
    return rows


@pytest.mark.parametrize(
    ("cycles", "missed"),
    [
        ({}, []),
        ({"md5_hinted": 29_999, "md5_automatic": 29_999}, []),
        ({"md5_hinted": 30_001}, ["At least 1.1x on every divergent one, hinted"]),
        ({"md5_automatic": 12_099}, []),
        ({"md5_automatic": 12_101}, ["Automatic within 10% of hinted"]),
        ({"gravity_automatic": 33_329}, []),
        ({"gravity_automatic": 33_331}, ["No convergent one slowed by more than 1%"]),
        (
            {f"{name}_hinted": 11_001 for name in WORKLOADS},
            ["At least 3x on the best, hinted"],
        ),
    ],
)
def test_each_target_is_missed_just_past_its_limit(cycles, missed):
    assert [t.claim for t in TECHNIQUE.targets(rows_with(**cycles)) if not t.met] == missed


def test_a_missed_target_names_the_workload():
    target = TECHNIQUE.targets(rows_with(photons_hinted=66_000))[0]
    assert target.figure == "0.500x, photons"


def test_the_csv_starts_with_the_agreed_columns():
    rows = rows_with()
    header, *lines = csv.reader(io.StringIO(as_csv(rows, TECHNIQUE.columns(rows))))
    assert header[:6] == ["workload", "input", "gpu", "variant", "cycles", "overhead_cycles"]
    assert header[6:] == ["simt_efficiency", "threshold", "speed_up"]
    md5 = {line[3]: line[4:] for line in lines if line[0] == "md5"}
    assert md5["baseline"] == ["33000", "0", "0.2500", "", "1.0000"]
    assert md5["automatic"] == ["11000", "50000", "0.9000", "20", "3.0000"]
    assert md5["threshold-8"] == ["11000", "0", "0.9000", "8", "3.0000"]


def test_tables_compare_with_both_baselines_and_charge_the_search():
    speed_ups, _, _, search = (
        {row[0]: row[1:] for row in table.rows}
        for table in TECHNIQUE.tables(rows_with(md5_original=22_000, md5_barriers=5_500))
    )
    assert speed_ups["md5"] == ["3.00x", "3.00x", "6.00x", "2.00x", "2.00x", "4.00x"]
    assert speed_ups["textures"][3:] == ["-", "-", "-"]
    assert search["md5"][1:] == ["20", "50,000", "3"]
    assert search["gravity"] == ["no hint", "left alone", "0", "-"]


def test_the_plot_has_each_divergent_workload_at_each_threshold():
    speed_up, efficiency = TECHNIQUE.panels(rows_with(**{"md5_threshold-8": 16_500}))
    assert list(speed_up.series) == [name for name, each in WORKLOADS.items() if each.divergent]
    assert speed_up.series["md5"] == [(lanes, 2 if lanes == 8 else 3) for lanes in THRESHOLDS]
    assert efficiency.series["md5"] == [(lanes, 90) for lanes in THRESHOLDS]


def test_variants_of_one_input_must_give_the_same_results():
    def row(size, variant, checksum):
        return Row("md5", size, "gpu", variant, 1, checksum, [])

    require_same_results([row("1", "baseline", "aa"), row("2", "hinted", "bb")])
    with pytest.raises(BenchError, match="as hinted than as baseline: checksum bb, not aa"):
        require_same_results([row("1", "baseline", "aa"), row("1", "hinted", "bb")])
