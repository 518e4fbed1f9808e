import json
import shutil

import pytest

import listings
import machine_code

# In nvdisasm's form. Each instruction is led by its PTX line.
MACHINE = """
 1 S2R R0, SR_TID.X
.L_x_0:
10 LDG.E R2, [R4.64]
10 LDG.E R3, [R4.64+0x4]
11 FADD R2, R2, R3
11 FADD R2, R2, R3
12 MUFU.RCP R3, R2
12 MUFU.RCP R3, R2
12 @!P0 BRA `(.L_x_1)
12 MOV R4, 0x90
12 CALL.REL.NOINC `($__internal_0_$__cuda_sm3x_div_rn_noftz_f32_slowpath)
.L_x_1:
13 UIADD3 UR4, UR4, 0x2, URZ
14 BRA P1, `(.L_x_0)
15 EXIT
$__internal_0_$__cuda_sm3x_div_rn_noftz_f32_slowpath:
12 FMUL R0, R0, R0
12 RET.REL.NODEC R4 `(k)
.L_x_2:
 0 BRA `(.L_x_2)
 0 NOP
"""


def machine_listing():
    lines = ['\t.section\t.text.k,"ax",@progbits']
    for line in MACHINE.strip("\n").splitlines():
        if line.endswith(":"):
            lines.append(line)
            continue
        lines.append(f'\t//## File ".nv_debug_ptx_txt", line {int(line[:2])}')
        lines.append(f"        /*00a0*/      {line[3:]} ;")
    return listings.read_machine_code("\n".join(lines))["k"]


def our_listing(*rows):
    operations = [
        {
            "class": name,
            "operations": count,
            "in_class": 1,
            "ptx_line": line,
            "targets": targets,
            "falls_through": True,
        }
        for line, name, count, *targets in rows
    ]
    document = {"architecture": 90, "kernels": [{"name": "k", "operations": operations}]}
    return listings.read_lowered(json.dumps(document))[1]["k"]


def test_slow_paths_and_padding_are_left_out():
    code = machine_listing()
    (loop,) = listings.loops(code)
    counts = {name: count for name, count in machine_code.by_class(code, loop).items() if count}
    assert counts == {"global": 2, "fp32": 2, "sfu": 2, "control": 2, "other": 1}
    assert len(listings.reachable(code)) == len(loop) + 2


def test_loops_are_compared_for_the_same_work():
    ours = our_listing((10, "generic", 1), (11, "fp32", 1), (12, "sfu", 2), (14, "control", 1, 0))
    result = machine_code.compare("k", ours, machine_listing())
    assert (result.region, result.our_trips) == ("loop", 2)
    assert result.error == pytest.approx(10 / 9 - 1)
    assert "| `k` | loop | 9 | 10 | +11.1% | 9% | other +1 |" in machine_code.markdown(
        {"k": result}
    )
    assert machine_code.csv_text([result]).splitlines()[1].startswith("k,loop,2,0.111111,")


def test_a_loop_with_no_counterpart_is_reported():
    ours = our_listing((40, "fp32", 1), (41, "control", 1, 0))
    assert machine_code.compare("k", ours, machine_listing()) is None
    assert machine_code.compare("k", our_listing((11, "fp32", 1)), machine_listing()) is None
    assert "The loops do not pair in: `k`" in machine_code.markdown({"k": None})


def test_a_missing_disassembler_says_how_to_get_one(capsys):
    with pytest.raises(SystemExit):
        machine_code.main(["--nvdisasm", "/no/such/nvdisasm"])
    assert "conda-forge cuda-nvdisasm" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm on PATH")
def test_twenty_hot_loops_are_within_a_tenth_of_the_machine_code(warpwise, tmp_path):
    table = tmp_path / "counts.csv"
    assert machine_code.main(["--warpwise", str(warpwise.path), "--csv", str(table)]) == 0
    rows = [line.split(",") for line in table.read_text().splitlines()[1:]]
    assert sum(row[1] == "loop" and abs(float(row[3])) <= 0.1 for row in rows) >= 20
