"""The page of PTX coverage, which `warpwise instructions` writes."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "ptx-coverage.md"

# The instruction chapter of the PTX ISA 9.1 manual, in its order.
MANUAL = """
add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi szext bmsk
dp4a dp2a addc subc madc testp copysign fma rcp sqrt rsqrt sin cos lg2 ex2 tanh set setp selp slct
and or xor not cnot lop3 shf shl shr mov shfl prmt ld ld.global.nc ldu st st.async st.bulk
multimem.ld_reduce multimem.st multimem.red prefetch prefetchu applypriority discard createpolicy
isspacep cvta cvt mapa getctarank cp.async cp.async.commit_group cp.async.wait_group
cp.async.wait_all cp.async.bulk cp.reduce.async.bulk cp.async.bulk.prefetch cp.async.bulk.tensor
cp.reduce.async.bulk.tensor cp.async.bulk.prefetch.tensor cp.async.bulk.commit_group
cp.async.bulk.wait_group tensormap.replace tex tld4 txq istypep suld sust sured suq bra brx.idx call
ret exit bar barrier bar.warp.sync barrier.cluster membar fence atom red red.async vote match
activemask redux griddepcontrol elect mbarrier.init mbarrier.inval mbarrier.expect_tx
mbarrier.complete_tx mbarrier.arrive mbarrier.arrive_drop cp.async.mbarrier.arrive
mbarrier.test_wait mbarrier.try_wait mbarrier.pending_count tensormap.cp_fenceproxy
clusterlaunchcontrol wmma.load wmma.store wmma.mma mma ldmatrix stmatrix movmatrix mma.sp
wgmma.mma_async wgmma.sp wgmma.fence wgmma.commit_group wgmma.wait_group tcgen05 stacksave
stackrestore alloca vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2
vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4 brkpt nanosleep pmevent trap
setmaxnreg
"""


def first_cells(page):
    return [cell.replace("\\|", "|") for cell in re.findall(r"^\| `(.*?)` \|", page, re.MULTILINE)]


def test_the_page_is_current(warpwise):
    result = warpwise("instructions")
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout == PAGE.read_text(encoding="utf-8"), (
        "run `build/bin/warpwise instructions > docs/ptx-coverage.md`"
    )


def test_every_instruction_of_the_manual_runs_or_is_listed_as_refused():
    listed = [cell.split()[0] + "." for cell in first_cells(PAGE.read_text(encoding="utf-8"))]
    missing = [
        name for name in MANUAL.split() if not any(each.startswith(name + ".") for each in listed)
    ]
    assert missing == []


def test_ptxas_accepts_the_examples(warpwise, tmp_path):
    section = PAGE.read_text(encoding="utf-8").split("## Other instructions")[1]
    declarations = re.search(r"follow `(.*)`", section)[1]
    examples = first_cells(section.split("### For later GPUs")[0])
    assert len(examples) > 80
    kernels = [
        f".entry k{number}() {{ {declarations} {example}; }}"
        for number, example in enumerate(examples)
    ]
    source = tmp_path / "examples.ptx"
    head = [".version 9.0", ".target sm_90a", ".address_size 64", ".func f() { ret; }"]
    source.write_text("\n".join(head + kernels) + "\n")
    result = warpwise("nvcc", "-arch=sm_90a", "-cubin", source)
    assert result.status == 0, result.stderr
