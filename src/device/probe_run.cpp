#include "device/probe_run.h"

#include "base/error.h"
#include "exec/functional.h"
#include "timing/engine.h"

namespace warpwise::device {
namespace {

/// A probe calls nothing, and waits for nothing.
class NoServices final : public exec::Services {
 public:
  void print(std::string_view /*output*/) override {}
  void print_assertion(std::string_view /*message*/) override {}
  uint64_t allocate(uint64_t /*bytes*/) override { return 0; }
  bool release(uint64_t /*address*/) override { return false; }
  void warn(std::string_view /*message*/) override {}
  void progress(uint64_t /*blocks_done*/, uint64_t /*warp_instructions*/) override {}
  bool host_can_write() override { return false; }
};

class ProbeLog {
 public:
  ProbeLog(uint64_t bytes, Memory& memory) : memory_(memory) {
    const auto allocation = memory.allocate(bytes, MemoryKind::kDevice, Owner::kInternal);
    if (!allocation) fail("there is no room for the {} bytes of a probe's log", bytes);
    allocation_ = *allocation;
    memory.clear(allocation_);
  }
  ~ProbeLog() { memory_.free(allocation_); }
  ProbeLog(const ProbeLog&) = delete;
  ProbeLog& operator=(const ProbeLog&) = delete;

  uint64_t address() const { return allocation_.address; }
  std::vector<std::byte> contents() const {
    return {exec::host_pointer(address()), exec::host_pointer(allocation_.end())};
  }

 private:
  Memory& memory_;
  Allocation allocation_;
};

}  // namespace

placer::ProbeResult run_probe(ProbeRequest request, const Launch& launch, const spec::Gpu& gpu,
                              Memory& memory) {
  const ProbeLog log(request.log_bytes, memory);
  request.binding.words.at(0) = log.address();
  const exec::Launch grid =
      request.code.in_place_of(launch, {request.blocks, 1, 1}, request.binding.words).grid;

  NoServices services;
  const exec::Environment environment{memory.global(), services};
  const exec::LaunchResult result = request.timed ? timing::Engine(gpu, 1).run(grid, environment)
                                                  : exec::run_functional(gpu, grid, environment);
  if (result.outcome != exec::Outcome::kCompleted) {
    fail("its probe failed: {}", result.message.substr(0, result.message.find('\n')));
  }
  return {log.contents(), result.timing ? result.timing->cycles : 0};
}

}  // namespace warpwise::device
