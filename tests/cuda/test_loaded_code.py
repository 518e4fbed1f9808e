"""The cudaLibrary calls."""

from pathlib import Path


def test_ptx_and_fat_binaries_load(warpwise, compile_cuda, tmp_path):
    program = compile_cuda(Path(__file__).with_name("libraries.cu"), "-lcuda")
    (tmp_path / "code.ptx").write_text(warpwise.run(program).stdout)
    assert warpwise("nvcc", "-fatbin", "-arch=sm_90", "code.ptx", "-o", "code.fatbin").status == 0
    for name in ["code.ptx", "code.fatbin"]:
        result = warpwise.run(program, name)
        assert (result.status, result.stdout) == (0, ""), result.stderr
        assert [kernel["name"] for kernel in result.report["kernels"]] == ["add"] * 4

    (tmp_path / "cut.fatbin").write_bytes((tmp_path / "code.fatbin").read_bytes()[:100])
    assert (
        "cut.fatbin is a fat binary that was cut short"
        in warpwise.run(program, "cut.fatbin").stderr
    )
