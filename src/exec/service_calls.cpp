#include "exec/service_calls.h"

#include <bit>

#include "base/error.h"
#include "exec/memory/access.h"
#include "exec/printf_format.h"
#include "exec/stop.h"

namespace warpwise::exec {
namespace {

using lower::Service;

/// One thread's view of a call.
class Caller {
 public:
  Caller(const lower::Op& op, Warp& warp, unsigned lane, const Grid& grid)
      : op_(op), warp_(warp), lane_(lane), grid_(grid), services_(grid.environment.services) {}

  void print() const {
    if (wide_argument(0) == 0) return set_result(~uint64_t{0});
    const Formatted formatted = format_printf(wide_argument(0), wide_argument(2), reader());
    services_.print(formatted.output);
    set_result(formatted.arguments);
  }

  /// Returns the condition that failed.
  std::string report_assertion() const {
    const Dim3 block = warp_.block->index;
    const Dim3 thread = grid_.launch.block.at(uint64_t{warp_.index} * kWarpSize + lane_);
    std::string condition = string_argument(0);
    services_.print_assertion(
        text("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
             string_argument(2), argument(4), string_argument(5), block.x, block.y, block.z,
             thread.x, thread.y, thread.z, condition));
    return condition;
  }

  /// The aligned form has a second argument.
  void allocate() const {
    const uint64_t alignment = op_.sources > 2 ? wide_argument(2) : 1;
    set_result(std::has_single_bit(alignment) ? services_.allocate(wide_argument(0), alignment)
                                              : 0);
  }

  void release() const {
    const uint64_t address = wide_argument(0);
    if (address == 0 || services_.release(address)) return;
    stop_thread(Outcome::kIllegalAddress, grid_, warp_, lane_,
                text("frees {:#x}, which malloc did not return or which is free already", address));
  }

  void call_runtime() const {
    const Dim3 block = warp_.block->index;
    const Dim3 blocks = grid_.launch.grid;
    RuntimeCall call{.function = argument(0),
                     .block = (uint64_t{block.z} * blocks.y + block.y) * blocks.x + block.x,
                     .thread = warp_.index * kWarpSize + lane_};
    uint64_t address = wide_argument(1);
    for (std::byte& byte : std::as_writable_bytes(std::span(call.arguments))) {
      byte = read_generic_byte(address++, warp_, lane_, grid_);
    }
    const std::optional<RuntimeAnswer> answer = services_.call_runtime(call);
    if (!answer) {
      stop_thread(Outcome::kUnsupported, grid_, warp_, lane_,
                  "calls the device runtime, which a trial run cannot");
    }
    set_result(answer->value);
    warp_.registers.lanes<uint32_t>(op_.operands[2])[lane_] = answer->error;
  }

 private:
  uint32_t argument(unsigned word) const {
    return warp_.registers.lanes<uint32_t>(op_.source(word))[lane_];
  }
  uint64_t wide_argument(unsigned word) const {
    return argument(word) | uint64_t{argument(word + 1)} << 32;
  }
  std::string string_argument(unsigned word) const {
    return read_string(wide_argument(word), reader());
  }

  void set_result(uint64_t value) const {
    for (unsigned word = 0; word < op_.results; ++word, value >>= 32) {
      warp_.registers.lanes<uint32_t>(op_.operands[word])[lane_] = static_cast<uint32_t>(value);
    }
  }

  ByteReader reader() const {
    return [this](uint64_t address) { return read_generic_byte(address, warp_, lane_, grid_); };
  }

  const lower::Op& op_;
  Warp& warp_;
  unsigned lane_;
  const Grid& grid_;
  Services& services_;
};

}  // namespace

void call_service(const lower::Op& op, LaneMask lanes, Warp& warp, const Grid& grid) {
  std::vector<std::string> conditions;
  for (const unsigned lane : SetBits(lanes)) {
    const Caller caller(op, warp, lane, grid);
    switch (op.mode_as<Service>()) {
      case Service::kPrintf: caller.print(); break;
      case Service::kAssertFail: conditions.push_back(caller.report_assertion()); break;
      case Service::kMalloc: caller.allocate(); break;
      case Service::kFree: caller.release(); break;
      case Service::kRuntime: caller.call_runtime(); break;
    }
  }
  if (op.mode_as<Service>() == Service::kAssertFail) {
    stop_thread(Outcome::kAssertion, grid, warp, lowest_bit(lanes),
                text("fails the assertion `{}`", conditions[0]));
  }
}

}  // namespace warpwise::exec
