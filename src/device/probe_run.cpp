#include "device/probe_run.h"

#include "base/error.h"
#include "device/internal_buffer.h"
#include "exec/functional.h"
#include "timing/engine.h"

namespace warpwise::device {
namespace {

/// A probe calls nothing, and waits for nothing.
class NoServices final : public exec::Services {
 public:
  void print(std::string_view /*output*/) override {}
  void print_assertion(std::string_view /*message*/) override {}
  uint64_t allocate(uint64_t /*bytes*/, uint64_t /*alignment*/) override { return 0; }
  bool release(uint64_t /*address*/) override { return false; }
  void warn(std::string_view /*message*/) override {}
  void progress(uint64_t /*blocks_done*/, uint64_t /*warp_instructions*/) override {}
  bool host_can_write() override { return false; }
};

}  // namespace

placer::ProbeResult run_probe(ProbeRequest request, const Launch& launch, const spec::Gpu& gpu,
                              Memory& memory) {
  const InternalBuffer log(request.log_bytes, memory,
                           text("the {} bytes of a probe's log", request.log_bytes));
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
