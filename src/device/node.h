#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "check/ledger.h"
#include "device/launch_order.h"
#include "device/launch_selector.h"
#include "device/serial_observer.h"
#include "device/standstill_watch.h"
#include "device/state.h"
#include "device/work_queue.h"

namespace warpwise::device {

/// The GPUs of one host, and what they share: the clock, the lock, handles and the order of
/// records.
class Device::Node final : public WorkQueue::Client {
 public:
  Node(Options node_options, Observer& node_observer, Host node_host);

  /// The device that made it. Any device refuses one that none made.
  State& owner_of(ArrayId array);
  /// Reports launches of `device` that have ended. Throws an Error if one could not be simulated.
  std::vector<WorkQueue::Ending> conclude(State& device, std::vector<KernelRunner::Ended> ended);
  /// Asked by a kernel that spins.
  bool host_can_write() { return !taking_turns_ && queue.host_can_write(); }

  const Options options;
  const Host host;
  SerialObserver observer;
  check::Ledger ledger;  // Empty without Options::check.
  uint64_t next_handle = 0x100;
  uint64_t next_stream_serial = 1;
  uint64_t launches = 0;
  LaunchSelector selector;
  LaunchOrder records;
  std::vector<std::unique_ptr<State>> states;  // By ordinal, as are the next.
  std::vector<Device*> devices;
  std::vector<std::unique_ptr<Device>> peers;  // All but the first, which owns the node.

 private:
  std::optional<double> begin(const Timeline::Turn& turn) override;
  std::vector<WorkQueue::Ending> advance(const WorkQueue::Horizon& horizon) override;
  bool stalled() override { return standstill_.stuck(); }
  void failed_unattended(std::string_view message) override;
  bool shares_memory_with_host() const override;
  void lost_determinism(std::string_view reason) override { observer.lost_determinism(reason); }

  std::vector<WorkQueue::Ending> run_resident(const WorkQueue::Horizon& horizon);
  std::vector<WorkQueue::Ending> take_turns(const WorkQueue::Horizon& horizon);
  std::vector<WorkQueue::Ending> resume_untimed(bool give_way);
  std::vector<WorkQueue::Ending> report_deadlock();
  State* hindmost_timed() const;
  /// Returns how many sets of launches run apart from each other.
  size_t watch_for_standstill();

  StandstillWatch standstill_;
  bool taking_turns_ = false;  // A launch that is stuck may then wait for another, not the host.
  double now_ns_ = 0;          // The latest that any work has reached.

 public:
  WorkQueue queue;  // Last, so that its thread ends before the rest does.
};

}  // namespace warpwise::device
