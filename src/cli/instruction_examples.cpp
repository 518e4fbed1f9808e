#include "cli/instruction_examples.h"

#include <array>

namespace warpwise::cli {
namespace {

constexpr auto kExampleGroups = std::to_array<ExampleGroup>({
    {"Memory", R"(ld.global.v4.f32 {x, x, x, x}, [a]
ld.global.nc.b128 q, [a]
ldu.global.u32 r, [a]
st.release.gpu.u32 [a], r
atom.shared.inc.u32 r, [r], r
atom.cas.b128 q, [a], q, q
atom.global.add.v2.f32 {x, x}, [a], {x, x}
red.global.max.noftz.v4.bf16x2 [a], {r, r, r, r}
cvta.shared.u64 a, a
isspacep.local p, a
fence.sc.gpu
fence.proxy.async
membar.gl
alloca.u64 a, d
stacksave.u64 a
stackrestore.u64 a
multimem.ld_reduce.add.u32 r, [a]
multimem.st.b32 [a], r
multimem.red.add.u32 [a], r)"},
    {"Control", R"(bra L
brx.idx r, targets
call f
ret
exit
trap
brkpt
nanosleep.u32 r
setmaxnreg.dec.sync.aligned.u32 24)"},
    {"Between threads", R"(bar.sync 0
bar.warp.sync r
barrier.red.popc.u32 r, 1, 64, p
shfl.sync.bfly.b32 r|p, r, 1, 31, r
vote.sync.ballot.b32 r, p, r
match.any.sync.b64 r, d, r
redux.sync.add.u32 r, r, r
elect.sync r|p, r
activemask.b32 r)"},
    {"Asynchronous copies", R"(cp.async.cg.shared.global [r], [a], 16
cp.async.commit_group
cp.async.wait_group 1
cp.async.wait_all
cp.async.mbarrier.arrive.shared.b64 [r]
cp.async.bulk.global.shared::cta.bulk_group [a], [r], r
cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [a], [r], r
cp.async.bulk.prefetch.L2.global [a], r
cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group [a, {r, r}], [r]
cp.reduce.async.bulk.tensor.1d.global.shared::cta.min.bulk_group [a, {r}], [r]
cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [a, {r, r, r}], {h}
cp.async.bulk.commit_group
cp.async.bulk.wait_group.read 0
prefetch.tensormap [a]
tensormap.replace.tile.global_address.global.b1024.b64 [a], d
tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [a], [r], 128
mbarrier.init.shared.b64 [r], r
mbarrier.inval.shared.b64 [r]
mbarrier.expect_tx.shared.b64 [r], r
mbarrier.complete_tx.shared.b64 [r], r
mbarrier.arrive.shared.b64 d, [r]
mbarrier.arrive_drop.shared.b64 d, [r]
mbarrier.test_wait.shared.b64 p, [r], d
mbarrier.try_wait.parity.shared.b64 p, [r], r
mbarrier.pending_count.b64 r, d)"},
    {"Clusters", R"(barrier.cluster.arrive
barrier.cluster.wait
mapa.u64 a, a, r
getctarank.u64 r, a
st.async.mbarrier::complete_tx::bytes.u32 [a], r, [a]
red.async.relaxed.cluster.mbarrier::complete_tx::bytes.add.u32 [a], r, [a])"},
    {"Textures and surfaces", R"(tex.2d.v4.f32.f32 {x, x, x, x}, [d, {x, x}]
tex.2d.v4.f32.f32 {x, x, x, x}, [d, {x, x}], x
tex.2dms.v4.f32.s32 {x, x, x, x}, [d, {r, r, r, r}]
tld4.r.2d.v4.f32.f32 {x, x, x, x}, [d, {x, x}]
txq.width.b32 r, [d]
istypep.texref p, d
suld.b.1d.b32.trap r, [d, {r}]
sust.b.2d.b32.zero [d, {r, r}], r
sust.p.1d.v2.b32.clamp [d, {r}], {r, r}
sured.b.add.1d.u32.trap [d, {r}], r
suq.channel_order.b32 r, [d])"},
    {"Matrices", R"(wmma.load.c.sync.aligned.row.m8n8k32.s32 {r, r}, [a]
wmma.mma.sync.aligned.row.col.m8n8k32.s32.s4.s4.s32 {r, r}, {r}, {r}, {r, r}
wmma.store.d.sync.aligned.row.m8n8k32.s32 [a], {r, r}
mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r, r}, {r, r}, {r}, {r, r}
ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r}, [r]
stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [r], {r}
movmatrix.sync.aligned.m8n8.trans.b16 r, r
wgmma.fence.sync.aligned
wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {r, r}, d, d, p, 1, 1, 0, 0
wgmma.commit_group.sync.aligned
wgmma.wait_group.sync.aligned 0)"},
    {"Hints", R"(prefetch.global.L2 [a]
prefetchu.L1 [a]
createpolicy.fractional.L2::evict_last.b64 d
applypriority.global.L2::evict_normal [a], 128
discard.global.L2 [a], 128
griddepcontrol.wait
pmevent 1)"},
    {"For later GPUs", R"(st.bulk [a], d, 0
clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, q
tcgen05.fence::before_thread_sync)"},
});

}  // namespace

std::span<const ExampleGroup> instruction_examples() { return kExampleGroups; }

}  // namespace warpwise::cli
