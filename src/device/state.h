#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "device/capture_hook.h"
#include "device/device.h"
#include "device/graph_memory.h"
#include "device/heap.h"
#include "device/kernel_runner.h"
#include "device/memory.h"
#include "device/module.h"
#include "device/placed_textures.h"
#include "device/pool.h"
#include "device/quco_port.h"
#include "device/serial_observer.h"
#include "device/textures.h"
#include "device/tuner.h"
#include "device/work_queue.h"
#include "placer/placer.h"

namespace warpwise::device {

/// What a Device is made of. The queue's lock guards all of it but the runner, which only
/// running work uses. The references are to what all devices share.
class Device::State {
 public:
  using Lock = WorkQueue::Lock;

  struct ModuleEntry {
    ModuleSource source;
    std::unique_ptr<Module> loaded;
    std::map<std::string, placer::Placer> placers;  // Only running work calls them.
  };

  struct StreamEntry {
    uint64_t serial = 0;
    StreamOptions options;
    std::shared_ptr<Stream> stream;
  };

  struct Event {
    bool timed = true;
    std::shared_ptr<const Mark> mark;  // Of its latest record.
    bool shared = false;               // With other processes.
  };

  class Unroller;

  State(Node& shared, uint32_t device_ordinal);

  /// Begins a call that a fault makes fail.
  Lock enter();
  void throw_if_faulted() const;
  void finish(Lock& lock, StreamId id);
  /// On every device: before memory is freed, since any of them may use it.
  void finish_all(Lock& lock);
  /// To every device. Each reads it for itself.
  ModuleId add_module(const ModuleSource& source);
  /// In the legacy stream, it also takes its turn in those of the devices whose memory it uses.
  void submit_copy(Lock& lock, CheckedCopy checked, StreamId id);
  std::shared_ptr<Stream> make_stream(Stream::Kind kind) const;
  /// Does the work and gives its end; or nothing for a launch that is now resident.
  std::optional<double> begin(const Work& work, uint64_t ticket, double start_ns);

  /// Checks a launch, which has no arguments yet.
  Launch prepare(const Symbol& symbol, LaunchShape shape);
  /// For a running launch, and without the lock.
  exec::RuntimeAnswer call_runtime(const Launch& launch, uint64_t ticket,
                                   const exec::RuntimeCall& call);
  /// Queues the work that a launch's threads have asked for, if it completed.
  void start_children(const KernelRunner::Ended& ended);
  /// Adds the host's advisor's advice to the record. Without the lock.
  void advise(KernelRunner::Ended& ended);
  /// Numbers a launch that is about to be queued, and decides how it is simulated.
  void admit(Launch& launch, const StreamEntry& entry, std::optional<uint64_t> number = {});

  // Without the lock, and first in every call that gives work to a stream or waits for some.
  template <typename SomeAction>
  bool captured(Device& device, StreamId id, const SomeAction& action) {
    CaptureHook* hook = capture_hook;
    return hook != nullptr && hook->take(device, id, action);
  }
  void check_capture(Device& device, CaptureHook::Subject subject) const {
    if (CaptureHook* hook = capture_hook) hook->check(device, subject);
  }
  void end_capture(Device& device, CaptureHook::Subject subject) const {
    if (CaptureHook* hook = capture_hook) hook->forget(device, subject);
  }

  /// Any of the program's allocations, on any device: once all work has ended, or in a stream's
  /// order.
  void free_now(const Allocation& allocation);
  void free_in_order(Lock& lock, const Allocation& allocation, StreamId id);
  /// Gives its kernels the access that the two sets of peers call for.
  void link_to(const State& other);
  /// To their release thresholds, or as far as can be.
  void trim_pools(bool entirely = false);
  Copy check_for_graph(const Copy& copy);
  void check_for_graph(const Fill& fill);
  void check_for_graph(const Plan& plan);

  // These throw a Refusal for a handle or name that is unknown. The first two also find
  // those of other devices.
  StreamEntry& stream(StreamId id);
  Event& event(EventId id);
  State& owner_of(PoolId id);
  Pool& pool(PoolId id);
  State& owner_of(StreamId id);
  State& owner_of(EventId id);
  Module& module(ModuleId id);
  Kernel& kernel(const Symbol& symbol);

  uint64_t& limit(Limit which) { return limits.at(static_cast<size_t>(which)); }
  void set_defaults();

  Node& node;
  const uint32_t ordinal;
  const Options& options;
  const Host& host;
  SerialObserver& observer;
  WorkQueue& queue;
  std::atomic<Status> fault = Status::kSuccess;
  std::atomic<uint64_t> resets = 0;
  std::atomic<bool> has_printed = false;
  std::array<uint64_t, 7> limits{};
  Memory memory;
  Heap heap;
  std::map<PoolId, Pool> pools;
  // The devices whose memory its kernels reach, by ordinal: with peer access, or for a pool.
  std::set<uint32_t> enabled_peers;
  std::set<uint32_t> pool_peers;
  GraphMemory graph_memory{memory};
  std::atomic<CaptureHook*> capture_hook = nullptr;
  Textures textures{memory, options.gpu};
  PlacedTextures placed_textures{textures, memory};
  uint64_t& next_handle;
  uint64_t& next_stream_serial;
  std::map<ModuleId, ModuleEntry> modules;
  std::map<StreamId, StreamEntry> streams;
  std::map<uint64_t, StreamEntry> thread_streams;
  std::map<EventId, Event> events;
  double loading_seconds = 0;                // Of CPU time that no launch's record has yet.
  std::optional<uint32_t> carveout_percent;  // For kernels that have no preference.
  QucoPort quco_port;
  KernelRunner runner;

 private:
  class KernelServices;
  class LaunchTrials;
  class ParentGrid;
  class PlacerBackend;

  void note_free(const Allocation& allocation, const Pool::Pending& pending);
  /// Takes all but the record's device, and returns its end.
  double note_transfer(TransferRecord record);
  void note_write(const Place& place);
  std::optional<double> begin_launch(const Launch& launch, uint64_t ticket, double start_ns);
  /// Gives the launch the code that the placer chooses, and starts it after that code's copies.
  void place(KernelRunner::Job& job);
  /// The same with any placer. Returns the copies, of which L2 has not heard.
  std::vector<Copy> place(KernelRunner::Job& job, const PlacerSetup& setup);
  placer::Placer& placer_for(const Launch& launch, const PlacerSetup& setup);
  /// Returns the copies. After an Error, the job is as it was.
  std::vector<Copy> follow(placer::Decision& decision, KernelRunner::Job& job);
  /// Gives the launch the code that the host's tuner chooses.
  TuningRecord tune(Launch& launch);
  void choose_sampling(KernelRunner::Job& job);
  /// Gives the job a standby, if the advisor wants one.
  void prepare_replays(KernelRunner::Job& job);

  std::map<uint64_t, std::shared_ptr<ParentGrid>> parents_;  // By ticket.
  std::set<uint64_t> listed_;  // The listings that the observer has had.
};

}  // namespace warpwise::device
