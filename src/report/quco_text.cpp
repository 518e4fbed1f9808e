#include "report/quco_text.h"

#include <cmath>

#include "base/error.h"
#include "report/format.h"
#include "report/run_result.h"
#include "warpwise/quco/intensity.h"

namespace warpwise::report {
namespace {

std::string with_reason(const std::string& value, quco::Reason reason) {
  return reason == quco::Reason::kUnstated ? value : text("{} ({})", value, words_for(reason));
}

std::string choice_text(const quco::Record& record) {
  const quco::Configuration& chosen = record.configuration;
  std::string row =
      text("tile {}, {}, {} of queues", with_reason(with_commas(chosen.tile), chosen.tile_reason),
           counted(chosen.blocks, "block", "blocks"), format_bytes(chosen.shared_bytes));
  if (chosen.bound != quco::Bound::kUnstated) row += text(", bound by {}", name_of(chosen.bound));
  return row;
}

/// Neighbours with the same reason share it.
std::string slots_text(const quco::Record& record) {
  const uint32_t count = record.request.queue_count;
  const quco::Descriptor* queues = record.configuration.queues;
  std::string row = "slots";
  for (uint32_t index = 0; index < count; ++index) {
    const std::string slots = text("{} {}", index == 0 ? "" : ",", queues[index].slots);
    const bool shares = index + 1 < count && queues[index + 1].reason == queues[index].reason;
    row += shares ? slots : with_reason(slots, queues[index].reason);
  }
  return row;
}

std::string cycles_text(uint64_t cycles, const spec::Gpu& gpu) {
  return text("{} cycles ({} of an SM)", with_commas(cycles),
              with_commas(as_sm_cycles(cycles, gpu)));
}

std::string firmware_text(const quco::Record& record, const spec::Gpu& gpu) {
  return text("{} policy at intensity {:.3g} ({}); {} firmware, {} bytes, {}",
              name_of(record.request.policy), quco::intensity_of(record.request).value(),
              intensity_source(record.request), shorten(printable(file_name(record.firmware)), 32),
              with_commas(record.firmware_bytes), cycles_text(record.cycles, gpu));
}

}  // namespace

std::string_view name_of(quco::Policy policy) {
  if (policy == quco::Policy::kQuco) return "quco";
  return policy == quco::Policy::kPaper ? "paper" : "fixed";
}

std::string_view name_of(quco::Transport transport) {
  if (transport == quco::Transport::kLoads) return "loads";
  return transport == quco::Transport::kAsyncCopy ? "cp.async" : "tma";
}

std::string_view name_of(quco::QueueKind kind) {
  return kind == quco::QueueKind::kStreaming ? "streaming" : "stationary";
}

// Firmware can write any number in the next two.

std::string_view name_of(quco::Bound bound) {
  using enum quco::Bound;
  switch (bound) {
    case kDram: return "DRAM";
    case kL2: return "L2";
    case kSmLink: return "each SM's link";
    case kCompute: return "compute";
    case kLatency: return "latency";
    case kProducer: return "the producer";
    case kUnstated: break;
  }
  return "not stated";
}

std::string_view words_for(quco::Reason reason) {
  using enum quco::Reason;
  switch (reason) {
    case kRequested: return "as the program asked";
    case kBestScore: return "the best score";
    case kLowIntensity: return "enlarged for a low intensity";
    case kHighIntensity: return "reduced for a high intensity";
    case kLittlesLaw: return "by Little's law";
    case kManySms: return "reduced since many SMs share the bandwidth";
    case kHidesLatency: return "hides the latency of memory";
    case kAmortisesHandover: return "spreads the cost of handing tiles over";
    case kBalancesSms: return "spreads the work evenly over the SMs";
    case kStartsSooner: return "lets the consumers start sooner";
    case kKeepsOccupancy: return "leaves room for more blocks";
    case kFitsSharedMemory: return "what shared memory allows";
    case kCoversLength: return "covers the whole length";
    case kHoldsAllTiles: return "holds every tile";
    case kAtLimit: return "at the limit of its range";
    case kUnstated: break;
  }
  return "not stated";
}

std::string_view intensity_source(const quco::Request& request) {
  if (request.intensity >= 0) return "user";
  return request.work.instructions > 0 ? "ptx" : "default";
}

uint64_t as_sm_cycles(uint64_t unit_cycles, const spec::Gpu& gpu) {
  return std::llround(static_cast<double>(unit_cycles) * gpu.compute.clock_mhz /
                      gpu.quco.clock_mhz);
}

std::vector<std::string> quco_rows(const quco::Record& record, uint64_t total_cycles,
                                   const spec::Gpu& gpu) {
  std::vector<std::string> rows = {choice_text(record), slots_text(record),
                                   firmware_text(record, gpu)};
  if (total_cycles != record.cycles) {
    rows.push_back("that is the longest launch; for all, the firmware took " +
                   cycles_text(total_cycles, gpu));
  }
  return rows;
}

}  // namespace warpwise::report
