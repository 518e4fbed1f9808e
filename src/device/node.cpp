#include "device/node.h"

#include <algorithm>
#include <utility>

#include "alu/float_mode.h"

namespace warpwise::device {
namespace {

/// The clocks of GPUs that run at once differ by no more than this.
constexpr double kTurnNs = 500;

/// kSuccess also for the outcomes that no GPU has.
Status fault_of(exec::Outcome outcome) {
  switch (outcome) {
    case exec::Outcome::kIllegalAddress: return Status::kIllegalAddress;
    case exec::Outcome::kMisalignedAddress: return Status::kMisalignedAddress;
    case exec::Outcome::kIllegalInstruction: return Status::kIllegalInstruction;
    case exec::Outcome::kInvalidPc: return Status::kInvalidPc;
    case exec::Outcome::kStackOverflow: return Status::kStackError;
    case exec::Outcome::kTrap: return Status::kLaunchFailure;
    case exec::Outcome::kAssertion: return Status::kAssertion;
    default: return Status::kSuccess;
  }
}

uint32_t count_visible(const Options& options, const Host& host) {
  if (options.devices == 0 || options.devices > kMaxDevices) {
    fail("there can be from 1 to {} devices, not {}", kMaxDevices, options.devices);
  }
  return host.visible_devices.empty() ? options.devices
                                      : static_cast<uint32_t>(host.visible_devices.size());
}

}  // namespace

Device::Node::Node(Options node_options, Observer& node_observer, Host node_host)
    : options(std::move(node_options)),
      host(std::move(node_host)),
      observer(node_observer),
      selector(options),
      records(observer),
      queue(*this, options.gpu, count_visible(options, host), host.watchdog_delay) {
  for (uint32_t ordinal = 0; ordinal < count_visible(options, host); ++ordinal) {
    auto added = std::make_unique<State>(*this, ordinal);
    for (const auto& earlier : states) {
      earlier->memory.add_peer(added->memory);
      added->memory.add_peer(earlier->memory);
    }
    states.push_back(std::move(added));
  }
}

Device::State& Device::Node::owner_of(ArrayId array) {
  const uint64_t ordinal = Textures::device_of(array);
  return *states[ordinal < states.size() ? ordinal : 0];
}

bool Device::Node::shares_memory_with_host() const {
  return std::ranges::any_of(states,
                             [](const auto& state) { return state->memory.shared_with_host(); });
}

void Device::Node::failed_unattended(std::string_view message) {
  if (host.on_failure) host.on_failure(message);
}

std::optional<double> Device::Node::begin(const Timeline::Turn& turn) {
  standstill_.reset();
  taking_turns_ = hindmost_timed() != nullptr || std::ranges::any_of(states, [](const auto& state) {
                    return state->runner.has_untimed();
                  });
  const std::optional<double> end_ns =
      states[turn.device]->begin(turn.piece->work, turn.piece->mark->ticket, turn.start_ns);
  now_ns_ = std::max(now_ns_, end_ns.value_or(turn.start_ns));
  return end_ns;
}

std::vector<WorkQueue::Ending> Device::Node::advance(const WorkQueue::Horizon& horizon) {
  const alu::FloatModeGuard float_mode;
  try {
    return run_resident(horizon);
  } catch (...) {
    for (const auto& state : states) conclude(*state, state->runner.abort());
    throw;
  }
}

std::vector<WorkQueue::Ending> Device::Node::run_resident(const WorkQueue::Horizon& horizon) {
  for (const auto& state : states) {
    if (state->fault == Status::kSuccess) continue;
    if (auto endings = conclude(*state, state->runner.abort()); !endings.empty()) return endings;
  }
  State* const timed = hindmost_timed();
  taking_turns_ = watch_for_standstill() > 1 || timed == nullptr;
  if (taking_turns_) return take_turns(horizon);
  auto endings = conclude(*timed, timed->runner.advance(horizon.until_ns, horizon.pause_ns));
  watch_for_standstill();
  return endings;
}

std::vector<WorkQueue::Ending> Device::Node::take_turns(const WorkQueue::Horizon& horizon) {
  for (;;) {
    if (auto endings = resume_untimed(true); !endings.empty()) return endings;
    State* const timed = hindmost_timed();
    const bool behind = timed != nullptr && timed->runner.reached_ns() < horizon.nearest_ns();
    if (behind) {
      const double pause_ns = std::min(timed->runner.reached_ns() + kTurnNs, horizon.nearest_ns());
      auto endings = conclude(*timed, timed->runner.advance(horizon.until_ns, pause_ns));
      if (!endings.empty()) return endings;
      now_ns_ = std::max(now_ns_, pause_ns);
    }
    watch_for_standstill();
    if (horizon.until_ns == kForever && standstill_.stuck() && !queue.host_can_write() &&
        horizon.pause_ns == kForever) {
      return report_deadlock();
    }
    if (!behind && horizon.nearest_ns() < kForever) return {};
  }
}

std::vector<WorkQueue::Ending> Device::Node::resume_untimed(bool give_way) {
  for (const auto& state : states) {
    if (auto ended = state->runner.resume_untimed(now_ns_, [=] { return give_way; })) {
      std::vector<KernelRunner::Ended> all;
      all.push_back(std::move(*ended));
      return conclude(*state, std::move(all));
    }
  }
  return {};
}

/// A launch that runs on alone finds the deadlock again, and says where its warps are.
std::vector<WorkQueue::Ending> Device::Node::report_deadlock() {
  State* const timed = hindmost_timed();
  if (timed == nullptr) return resume_untimed(false);
  return conclude(*timed, timed->runner.advance(kForever, kForever));
}

Device::State* Device::Node::hindmost_timed() const {
  State* hindmost = nullptr;
  for (const auto& state : states) {
    if (!state->runner.has_timed()) continue;
    if (hindmost == nullptr || state->runner.reached_ns() < hindmost->runner.reached_ns()) {
      hindmost = state.get();
    }
  }
  return hindmost;
}

size_t Device::Node::watch_for_standstill() {
  std::vector<exec::Standstill> now;
  for (const auto& state : states) state->runner.add_standstills(now);
  standstill_.observe(now);
  return now.size();
}

std::vector<WorkQueue::Ending> Device::Node::conclude(State& device,
                                                      std::vector<KernelRunner::Ended> ended) {
  if (ended.empty()) return {};
  standstill_.reset();
  {
    const WorkQueue::Lock lock = queue.lock();
    ended.front().record.cpu_seconds += std::exchange(device.loading_seconds, 0);
    for (const KernelRunner::Ended& launch : ended) device.start_children(launch);
  }
  // If there are several, the first is the cause.
  const exec::Outcome outcome = ended.front().record.result.outcome;
  const std::string message = ended.front().record.result.message;

  std::vector<WorkQueue::Ending> endings;
  for (KernelRunner::Ended& launch : ended) {
    endings.push_back({launch.ticket, launch.record.end_ns});
    now_ns_ = std::max(now_ns_, launch.record.end_ns);
    launch.record.device = devices[device.ordinal]->number();
    if (host.advisor) device.advise(launch);
    records.add(launch.number, std::move(launch.record));
  }
  if (outcome == exec::Outcome::kCompleted) return endings;

  records.flush();
  if (outcome == exec::Outcome::kAborted) return endings;
  device.fault = fault_of(outcome);
  if (device.fault == Status::kSuccess) throw Error(message);
  return endings;
}

}  // namespace warpwise::device
