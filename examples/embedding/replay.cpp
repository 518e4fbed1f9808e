// Runs a kernel twice from the same memory, on a GPU in this process.

#include <warpwise/device.h>

#include <array>
#include <cstdio>

using namespace warpwise;

namespace {

constexpr const char* kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry count(.param .u64 total) {
  .reg .b64 %p;
  ld.param.u64 %p, [total];
  red.global.add.u32 [%p], 1;
  ret;
})";

struct Log : device::Observer {
  void launch_ended(const device::LaunchRecord& record) override {
    std::printf("%s ran, %s\n", record.name.c_str(), record.result.timing ? "timed" : "untimed");
  }
  void progress(const device::Progress& /*progress*/) override {}
  void warning(std::string_view /*message*/) override {}
  void lost_determinism(std::string_view /*reason*/) override {}
};

}  // namespace

int main() try {
  Log log;
  device::Device gpu({spec::load_gpu("h100")}, log);
  const device::Symbol count{gpu.add_ptx(kPtx, "count.ptx"), "count"};
  const uint64_t total = gpu.allocate(4);
  gpu.fill({.to = {total}, .extent = {4}});
  const std::array<const void*, 1> arguments = {&total};
  const device::Launch launch = gpu.prepare(count, {.grid = {4}, .block = {256}}, arguments.data());

  const auto before = gpu.save();
  gpu.submit(launch);
  gpu.restore(*before);
  gpu.submit(launch);
  uint32_t threads = 0;
  gpu.copy({.to = {reinterpret_cast<uint64_t>(&threads)}, .from = {total}, .extent = {4}});
  gpu.synchronize();
  std::printf("%u threads\n", threads);

  // What CUDA would fail is a Refusal, and the GPU goes on.
  try {
    gpu.free(total + 1);
  } catch (const device::Refusal&) {
    std::puts("refused");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
