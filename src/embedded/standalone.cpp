// What the components otherwise take from shared libraries, which the machine with the GPU may not
// have. None of it is visible to the program.

#undef FMT_SHARED
#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <lz4.h>
#include <zstd.h>

#include "base/error.h"

namespace {

/// Has the compiler emit it.
[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;

/// --apply placement has nvcc leave its own files' device code uncompressed.
[[noreturn]] void refuse_compressed_code() {
  warpwise::fail("some of it is compressed, so it was not all built with --apply placement");
}

}  // namespace

size_t ZSTD_findFrameCompressedSize(const void* /*from*/, size_t /*bytes*/) {
  refuse_compressed_code();
}

unsigned long long ZSTD_getFrameContentSize(const void* /*from*/, size_t /*bytes*/) {
  refuse_compressed_code();
}

size_t ZSTD_decompress(void* /*to*/, size_t /*room*/, const void* /*from*/, size_t /*bytes*/) {
  refuse_compressed_code();
}

int LZ4_decompress_safe(const char* /*from*/, char* /*to*/, int /*bytes*/, int /*room*/) {
  refuse_compressed_code();
}

/// Takes the place of the call that schedules a static object's destructor, in the placer only.
/// Programs launch kernels in exit handlers, and CUDA may be gone by the time that ours would run.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
