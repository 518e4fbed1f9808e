#include "device/state.h"

#include <utility>

#include "alu/float_mode.h"
#include "device/cpu_timer.h"
#include "device/device_library.h"

namespace warpwise::device {

Device::State::State(Options device_options, Observer& device_observer, Host device_host)
    : options(std::move(device_options)),
      host(std::move(device_host)),
      observer(device_observer),
      memory(options.gpu.dram.bytes, options.placement.has_value()),
      quco_port(options),
      selector(options),
      runner(options, memory.global()),
      records(observer),
      queue(*this, options.gpu, host.watchdog_delay) {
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
  carveout_percent.reset();
  streams[StreamId::kLegacy] = {0, {}, std::make_shared<Stream>(Stream{Stream::Kind::kLegacy})};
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
  queue.finish(lock, queue.timeline().end_of(*stream(id).stream));
  trim_pools();
  throw_if_faulted();
}

void Device::State::finish_all(Lock& lock) {
  queue.finish(lock, queue.timeline().end_of_all());
  trim_pools();
  throw_if_faulted();
}

ModuleId Device::State::add_module(ModuleSource source) {
  const Lock lock = queue.lock();
  const ModuleId id{next_handle++};
  modules[id].source = std::move(source);
  return id;
}

const Device::State::StreamEntry& Device::State::stream(StreamId id) {
  if (id == StreamId::kPerThread) {
    StreamEntry& entry = thread_streams[std::this_thread::get_id()];
    if (!entry.stream) entry = {next_stream_serial++, {}, std::make_shared<Stream>()};
    return entry;
  }
  const auto entry = streams.find(id);
  if (entry == streams.end()) {
    refuse(Status::kInvalidHandle, "the stream {:#x} was destroyed or never created",
           static_cast<uint64_t>(id));
  }
  return entry->second;
}

Device::State::Event& Device::State::event(EventId id) {
  const auto entry = events.find(id);
  if (entry == events.end()) {
    refuse(Status::kInvalidHandle, "the event {:#x} was destroyed or never created",
           static_cast<uint64_t>(id));
  }
  return entry->second;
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
    entry.loaded =
        std::make_unique<Module>(std::move(code), static_cast<uint64_t>(id), options.gpu, memory);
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
