#include "device/state.h"

#include <utility>

#include "alu/float_mode.h"
#include "device/cpu_timer.h"
#include "device/device_library.h"
#include "device/node.h"

namespace warpwise::device {
namespace {

/// Unlike a thread's id, it is not given to a later thread, which must get a stream of its own.
uint64_t thread_serial() {
  static std::atomic<uint64_t> last = 0;
  thread_local const uint64_t serial = ++last;
  return serial;
}

}  // namespace

Device::State::State(Node& shared, uint32_t device_ordinal)
    : node(shared),
      ordinal(device_ordinal),
      options(node.options),
      host(node.host),
      observer(node.observer),
      queue(node.queue),
      memory(options.gpu.dram.bytes, options.placement || options.optimize, ordinal,
             options.check ? &node.ledger : nullptr),
      next_handle(node.next_handle),
      next_stream_serial(node.next_stream_serial),
      quco_port(options),
      runner(options, memory.global(), memory.ledger()) {
  set_defaults();
}

void Device::State::set_defaults() {
  limit(Limit::kStackBytes) = 1024;
  limit(Limit::kPrintfBytes) = uint64_t{1} << 20;
  limit(Limit::kHeapBytes) = uint64_t{8} << 20;
  limit(Limit::kSyncDepth) = 2;
  limit(Limit::kPendingLaunches) = 2048;
  limit(Limit::kL2FetchBytes) = 64;
  limit(Limit::kPersistingL2Bytes) = 0;
  has_printed = false;
  carveout_percent.reset();
  streams[StreamId::kLegacy].stream = make_stream(Stream::Kind::kLegacy);
}

std::shared_ptr<Stream> Device::State::make_stream(Stream::Kind kind) const {
  return std::make_shared<Stream>(Stream{kind, ordinal});
}

Device::State::Lock Device::State::enter() {
  Lock lock = queue.enter();
  throw_if_faulted();
  return lock;
}

void Device::State::throw_if_faulted() const {
  if (const Status status = fault; status != Status::kSuccess) throw Refusal(status, "");
}

void Device::State::finish(Lock& lock, StreamId id) {
  State& owner = owner_of(id);
  queue.finish(lock, queue.timeline().end_of(*stream(id).stream));
  owner.trim_pools();
  owner.throw_if_faulted();
}

void Device::State::finish_all(Lock& lock) {
  queue.finish(lock, queue.timeline().end_of_all());
  trim_pools();
  throw_if_faulted();
}

ModuleId Device::State::add_module(const ModuleSource& source) {
  const Lock lock = queue.lock();
  const ModuleId id{next_handle++};
  for (const auto& device : node.states) device->modules[id].source = source;
  return id;
}

Device::State::StreamEntry& Device::State::stream(StreamId id) {
  if (id == StreamId::kPerThread) {
    StreamEntry& entry = thread_streams[thread_serial()];
    if (!entry.stream) {
      entry.serial = next_stream_serial++;
      entry.stream = make_stream(Stream::Kind::kBlocking);
    }
    return entry;
  }
  return owner_of(id).streams.at(id);
}

Device::State::Event& Device::State::event(EventId id) { return owner_of(id).events.at(id); }

Device::State& Device::State::owner_of(StreamId id) {
  if (id == StreamId::kLegacy || id == StreamId::kPerThread) return *this;
  for (const auto& device : node.states) {
    if (device->streams.contains(id)) return *device;
  }
  refuse(Status::kInvalidHandle, "the stream {:#x} was destroyed or never created",
         static_cast<uint64_t>(id));
}

Device::State& Device::State::owner_of(EventId id) {
  for (const auto& device : node.states) {
    if (device->events.contains(id)) return *device;
  }
  refuse(Status::kInvalidHandle, "the event {:#x} was destroyed or never created",
         static_cast<uint64_t>(id));
}

Module& Device::State::module(ModuleId id) {
  const auto found = modules.find(id);
  if (found == modules.end()) refuse(Status::kInvalidHandle, "the module is not loaded");
  ModuleEntry& entry = found->second;
  if (!entry.loaded) {
    const alu::FloatModeGuard float_mode;
    const CpuTimer timer;
    ModuleCode code = load_code(entry.source, options.gpu);
    define_driver_functions(code.ptx);
    code.listed = options.list_ptx;
    const Module* twin = nullptr;
    for (const auto& device : node.states) {
      if (twin == nullptr) twin = device->modules.at(id).loaded.get();
    }
    entry.loaded = std::make_unique<Module>(std::move(code), static_cast<uint64_t>(id), options.gpu,
                                            memory, Owner::kModule, twin);
    loading_seconds += timer.seconds();
  }
  return *entry.loaded;
}

Kernel& Device::State::kernel(const Symbol& symbol) {
  Module& owner = module(symbol.module);
  const alu::FloatModeGuard float_mode;
  const CpuTimer timer;
  Kernel& found = owner.kernel(symbol.name, host.ptxas);
  loading_seconds += timer.seconds();
  return found;
}

}  // namespace warpwise::device
