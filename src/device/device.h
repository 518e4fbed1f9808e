#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/allocation.h"
#include "device/host.h"
#include "device/kernel.h"
#include "device/observer.h"
#include "device/options.h"
#include "device/pool_attributes.h"
#include "device/shared_allocation.h"
#include "device/status.h"
#include "device/texture_source.h"
#include "device/transfer.h"

namespace warpwise::ptx {
struct Module;
}

namespace warpwise::device {

class CaptureHook;
struct Condition;
struct GraphBuffer;
struct GraphLaunch;
struct HostCall;
struct Launch;
class Snapshot;

// No handle is given out twice, so a stale one is always refused. That goes for ModuleId too.
enum class EventId : uint64_t {};
enum class StreamId : uint64_t { kLegacy = 1, kPerThread = 2 };

/// A kernel or a variable, by its name in the PTX.
struct Symbol {
  ModuleId module{};
  std::string name;
};

struct StreamOptions {
  bool non_blocking = false;         // Independent of the legacy stream.
  int priority = 0;                  // Blocks of a lower number get room on the SMs first.
  std::map<int, std::string> hints;  // The caller's own; they change nothing here.
};

/// The values are cudaLimit's. Only the stack and the heap have an effect.
enum class Limit : uint8_t {
  kStackBytes,
  kPrintfBytes,
  kHeapBytes,
  kSyncDepth,
  kPendingLaunches,
  kL2FetchBytes,
  kPersistingL2Bytes,
};

/// One simulated GPU, with CUDA's rules. Any thread may call it.
///
/// With Options::devices, the one that is constructed is the first of several. They have one clock
/// and one address space. A module is on all of them, and any of them takes the others'
/// allocations, arrays, streams and events wherever CUDA allows that.
///
/// A call that CUDA would fail throws a Refusal. After a kernel faults, every call that uses the
/// GPU does, until `reset`. Any other Error means that the simulation cannot go on, as after a
/// deadlock or with code that cannot be read.
///
/// Work that is given to a stream runs later, in a call that waits, in the order of simulated time.
class __attribute__((visibility("default"))) Device {
 public:
  /// The observer must outlive the device, and must not call it.
  Device(Options options, Observer& observer, Host host = {});
  /// Drops work that has not run.
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  uint32_t ordinal() const;
  /// The ordinal that it would have if all devices were visible.
  uint32_t number() const;
  uint32_t device_count() const;
  /// Any of the devices, even this one.
  Device& peer(int ordinal) const;
  /// Whether this device's kernels may use the memory of another.
  void set_peer_access(int ordinal, bool enabled);
  bool reaches(const Allocation& allocation);

  const spec::Gpu& gpu() const;
  /// The fault that a kernel has met so far, or kSuccess.
  Status fault() const;
  /// Finishes all work, then destroys allocations, streams and events, and clears the fault.
  /// Modules stay, and their variables start afresh at the same addresses.
  void reset();
  /// How many there have been.
  uint64_t resets() const;
  uint64_t limit(Limit which);
  void set_limit(Limit which, uint64_t value);
  /// Passes a message to the observer, in turn with the device's own.
  void warn(std::string_view message);

  // Memory. Addresses are also valid in the host's address space.

  /// Gives 0 for 0 bytes. `kind` is kDevice, kManaged or kPinned.
  uint64_t allocate(uint64_t bytes, MemoryKind kind = MemoryKind::kDevice, uint32_t flags = 0);
  /// Device or managed memory: after all work so far, or in a stream's order.
  void free(uint64_t address);
  void free_async(uint64_t address, StreamId stream);
  void free_pinned(uint64_t address);
  void register_host(uint64_t address, uint64_t bytes, uint32_t flags = 0);
  void unregister_host(uint64_t address);
  std::optional<Allocation> allocation_at(uint64_t address);
  uint64_t free_bytes();
  /// For a caller that lays out memory itself. No work runs meanwhile. `use` must not call the
  /// device.
  void with_memory(const std::function<void(Memory&)>& use);
  /// That of all the devices. Unlike `synchronize`, it says nothing of a fault.
  void finish_work();

  /// Makes the host wait only if it must, for pageable memory.
  void copy(const Copy& copy, StreamId stream = StreamId::kLegacy);
  void fill(const Fill& fill, StreamId stream = StreamId::kLegacy);

  /// Both finish all work first. Restoring also clears a fault, so that a launch can run again.
  std::shared_ptr<const Snapshot> save();
  void restore(const Snapshot& snapshot);

  // CUDA arrays, and texture and surface objects. Freeing or destroying finishes all work first.

  ArrayId create_array(const ArrayShape& shape);
  void free_array(ArrayId array, bool mipmapped = false);
  /// Its image says where to copy to and from.
  Array array(ArrayId array, bool mipmapped = false);
  /// Gives the handle that kernels take.
  uint64_t create_texture(const TextureSource& source, ObjectKind kind = ObjectKind::kTexture);
  void destroy_texture(uint64_t handle, ObjectKind kind = ObjectKind::kTexture);
  TextureSource texture_source(uint64_t handle, ObjectKind kind = ObjectKind::kTexture);

  // Modules. Each is read when one of its symbols is first used.

  /// `cubin` is what the text was assembled into, and gives the counts of registers.
  ModuleId add_ptx(std::string ptx, std::string origin, std::string cubin = "");
  /// With -rdc, `objects` are the fat binaries that were linked. All must outlive the module.
  ModuleId add_fat_binary(const void* fat_binary, std::vector<const void*> objects,
                          std::string origin);
  /// Finishes all work first.
  void remove_module(ModuleId module);
  Allocation variable(const Symbol& symbol);
  /// It lives as long as the module.
  const ptx::Module& code(ModuleId module);

  // Kernels.

  Kernel kernel(const Symbol& symbol);
  void set_max_dynamic_shared_bytes(const Symbol& symbol, uint32_t bytes);
  /// Shared memory's part of L1, in percent of the most. A launch takes the first that is set.
  void set_preferred_carveout(const Symbol& symbol, std::optional<uint32_t> percent);
  void set_fallback_carveout(const Symbol& symbol, std::optional<uint32_t> percent);
  void set_default_carveout(std::optional<uint32_t> percent);
  uint32_t max_threads_per_block(const Symbol& symbol);
  uint32_t max_dynamic_shared_bytes(const Symbol& symbol);
  uint32_t blocks_per_sm(const Symbol& symbol, uint32_t threads, uint64_t dynamic_shared_bytes);
  void set_cluster_settings(const Symbol& symbol, const ClusterSettings& settings);
  uint64_t max_active_clusters(const Symbol& symbol, LaunchShape shape);
  uint32_t max_cluster_size(const Symbol& symbol, LaunchShape shape);

  /// Has the QuCo unit configure this thread's next launch of the kernel, which pays for its time.
  /// Fills in the request's `work`. A Refusal still leaves the unit's answer in `configuration`.
  void configure_queues(const Symbol& symbol, quco::Request& request,
                        quco::Configuration& configuration);

  /// `arguments` points to each parameter's value, as for cudaLaunchKernel.
  Launch prepare(const Symbol& symbol, LaunchShape shape, const void* const* arguments);
  void submit(Launch launch, StreamId stream = StreamId::kLegacy);

  // Streams and events.

  StreamId create_stream(StreamOptions options = {});
  /// Its work still runs.
  void destroy_stream(StreamId stream);
  StreamOptions stream_options(StreamId stream);
  /// For later work. Whether the stream is blocking stays as it is.
  void set_stream_options(StreamId stream, StreamOptions options);
  /// Where its work runs.
  Device& device_of(StreamId stream);
  /// Unlike the handle, it tells one thread's default stream from another's.
  uint64_t stream_serial(StreamId stream);
  /// `function` hears of the fault, if there is one by then. It must not call the device.
  void call_on_host(std::function<void(Status fault)> function, StreamId stream);
  void call_on_host(HostCall call, StreamId stream);

  EventId create_event(bool timed = true);
  void destroy_event(EventId event);
  /// `external` matters only to a stream that is being captured.
  void record(EventId event, StreamId stream = StreamId::kLegacy, bool external = false);
  void wait_for(EventId event, StreamId stream, bool external = false);
  /// Simulated time. Waits for both events.
  double elapsed_ns(EventId start, EventId end);

  /// This device's work only.
  void synchronize();
  void synchronize(StreamId stream);
  void synchronize(EventId event);
  /// Whether it is done. Each call lets some simulated time pass, so a loop of them ends.
  bool query(StreamId stream);
  bool query(EventId event);

  // Memory pools. They and their allocations outlive a reset.

  /// `max_bytes` is 0 for no limit.
  PoolId create_pool(MemoryKind kind, uint64_t max_bytes = 0);
  /// Its allocations stay until they are freed.
  void destroy_pool(PoolId pool);
  void trim_pool(PoolId pool, uint64_t keep);
  /// `use` may change the settings and the high marks. It must not call the device.
  void with_pool(PoolId pool, const std::function<void(PoolAttributes&)>& use);
  /// Lets this device's kernels use the other's pools, and with them the rest of its memory.
  void reach_pools_of(const Device& other);
  /// The pool can be any device's.
  uint64_t allocate_async(uint64_t bytes, PoolId pool, StreamId stream);

  // Sharing with other processes.

  /// `owner` is what the allocation's must be.
  SharedAllocation export_memory(uint64_t address, Owner owner);
  /// Every device reaches it. It lasts until it is freed, or closed as often as it was imported.
  uint64_t import_memory(const SharedAllocation& shared);
  void close_import(uint64_t address);
  /// From now on, recording it waits until it is done.
  void share_event(EventId event);

  // Graphs: see plan.h.

  /// For all the devices, which the hook must outlive.
  void set_capture_hook(CaptureHook* hook);
  /// They take graphs' buffers as allocated. A copy comes back with its real direction.
  Copy check_for_graph(const Copy& copy);
  void check_for_graph(const Fill& fill);
  /// Says whether it has ever been recorded.
  bool check_for_graph(EventId event);
  std::shared_ptr<const GraphBuffer> create_graph_buffer(uint64_t bytes);
  /// Null unless one starts there.
  std::shared_ptr<const GraphBuffer> graph_buffer_at(uint64_t address);
  std::shared_ptr<const Condition> create_condition();
  void with_graph_memory(const std::function<void(PoolAttributes&)>& use);
  void trim_graph_memory();
  void upload_graph(const GraphLaunch& graph, StreamId stream);
  void launch_graph(const GraphLaunch& graph, StreamId stream);

 private:
  class Node;
  class State;

  explicit Device(State& state);

  std::unique_ptr<Node> node_;  // Only the first has it.
  State* state_;
};

}  // namespace warpwise::device
