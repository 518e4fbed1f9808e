"""Stands in for libcudadevrt in a link. numba-cuda takes its grid barrier from that library."""

# The handle is the workspace of a cooperative launch, whose second word is the barrier. Arrivals
# add up to 2^31 there, as they do in cooperative groups, so its top bit flips with the last.
PTX = b"""
.version 7.0
.target sm_75
.address_size 64

.visible .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %high, %low;
  .reg .b64 %workspace;
  mov.u32 %high, %envreg1;
  mov.u32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [handle], %workspace;
  ret;
}

.visible .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .b32 %x, %y, %z, %share, %before, %now;
  .reg .b64 %workspace;
  .reg .pred %p;
  ld.param.b64 %workspace, [handle];
  barrier.sync 0;
  mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z;
  or.b32 %x, %x, %y; or.b32 %x, %x, %z;
  setp.ne.u32 %p, %x, 0;
  @%p bra done;

  mov.u32 %x, %nctaid.x; mov.u32 %y, %nctaid.y; mov.u32 %z, %nctaid.z;
  mul.lo.u32 %x, %x, %y; mul.lo.u32 %x, %x, %z;
  sub.u32 %share, 0x80000001, %x;
  mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;
  or.b32 %x, %x, %y; or.b32 %x, %x, %z;
  setp.eq.u32 %p, %x, 0;
  selp.u32 %share, %share, 1, %p;
  atom.add.release.gpu.u32 %before, [%workspace+4], %share;
wait:
  ld.acquire.gpu.u32 %now, [%workspace+4];
  xor.b32 %now, %now, %before;
  setp.ge.s32 %p, %now, 0;
  @%p bra wait;
done:
  barrier.sync 0;
  st.param.b32 [status], 0;
  ret;
}
"""


def is_its_archive(code: bytes) -> bool:
    """By the name of its one member."""
    return code.startswith(b"!<arch>") and b"cuda_device_runtime.o" in code
