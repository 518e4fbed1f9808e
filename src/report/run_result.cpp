#include "report/run_result.h"

namespace warpwise::report {

std::string_view name_of(RunStatus status) {
  switch (status) {
    case RunStatus::kExited: return "exited";
    case RunStatus::kKilled: return "killed";
    case RunStatus::kInterrupted: return "interrupted";
    case RunStatus::kStopped: return "stopped";
  }
  return "unknown";
}

std::string_view name_of(device::Mode mode) {
  if (mode == device::Mode::kSampled) return "sampled";
  return mode == device::Mode::kTiming ? "timing" : "functional";
}

std::string_view name_of(device::CacheControl control) {
  return control == device::CacheControl::kAll ? "all" : "none";
}

std::string_view name_of(exec::Outcome outcome) {
  using enum exec::Outcome;
  switch (outcome) {
    case kCompleted: return "completed";
    case kIllegalAddress: return "out-of-bounds";
    case kMisalignedAddress: return "misaligned-address";
    case kIllegalInstruction: return "illegal-instruction";
    case kInvalidPc: return "invalid-pc";
    case kStackOverflow: return "stack-overflow";
    case kTrap: return "trap";
    case kAssertion: return "assertion";
    case kAborted: return "aborted";
    case kUnsupported: return "unsupported";
    case kDeadlock: return "deadlock";
    case kCycleLimit: return "cycle-limit";
    case kPluginFailure: return "plug-in";
  }
  return "unknown";
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace warpwise::report
