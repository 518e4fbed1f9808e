#include "device/state.h"

#include <utility>

#include "alu/float_mode.h"
#include "device/cpu_timer.h"

namespace warpwise::device {
namespace {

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

}  // namespace

class Device::State::KernelServices final : public exec::Services {
 public:
  KernelServices(State& state, const Launch& launch) : state_(state), launch_(launch) {}
  ~KernelServices() override {
    if (printed_) std::fflush(state_.host.output);
  }
  KernelServices(const KernelServices&) = delete;
  KernelServices& operator=(const KernelServices&) = delete;

  void print(std::string_view output) override {
    std::fwrite(output.data(), 1, output.size(), state_.host.output);
    printed_ = true;
  }

  void print_assertion(std::string_view message) override {
    std::fwrite(message.data(), 1, message.size(), state_.host.errors);
    if (!message.ends_with('\n')) std::fputc('\n', state_.host.errors);
  }

  uint64_t allocate(uint64_t bytes) override {
    const Lock lock = state_.queue.lock();
    return state_.heap.allocate(bytes, state_.memory, state_.limit(Limit::kHeapBytes));
  }

  bool release(uint64_t address) override {
    const Lock lock = state_.queue.lock();
    return state_.heap.release(address);
  }

  void warn(std::string_view message) override { state_.observer.warning(message); }

  void progress(uint64_t blocks_done, uint64_t warp_instructions) override {
    state_.observer.progress(
        {launch_.kernel->name, blocks_done, launch_.grid.grid.count(), warp_instructions});
  }

  bool host_can_write() override { return state_.queue.host_can_write(); }

 private:
  State& state_;
  const Launch& launch_;
  bool printed_ = false;
};

Device::State::State(Options device_options, Observer& device_observer, Host device_host)
    : options(std::move(device_options)),
      host(std::move(device_host)),
      observer(device_observer),
      memory(options.gpu.dram.bytes),
      runner(options),
      queue(*this, host.watchdog_delay) {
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

void Device::State::drain(Lock& lock) {
  const Mark& end = queue.timeline().end_of_all();
  // Other threads can submit more while this one waits.
  for (uint64_t finished = 0; finished != end.ticket;) {
    finished = end.ticket;
    queue.finish(lock, end);
  }
}

void Device::State::finish(Lock& lock, StreamId id) {
  const std::shared_ptr<const Stream> kept = stream(id).stream;
  queue.finish(lock, queue.timeline().end_of(*kept));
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
    entry.loaded = std::make_unique<Module>(load_code(entry.source, options.gpu),
                                            static_cast<uint64_t>(id), options.gpu, memory);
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

double Device::State::perform(const Work& work, double start_ns) {
  if (const auto* call = std::get_if<HostCall>(&work)) call->function(fault);
  if (const auto* release = std::get_if<Release>(&work)) {
    const Lock lock = queue.lock();
    memory.release(release->allocation);
  }
  if (fault != Status::kSuccess) return 0;

  const alu::FloatModeGuard float_mode;
  if (const auto* launch = std::get_if<Launch>(&work)) return run_kernel(*launch, start_ns);
  if (const auto* checked = std::get_if<CheckedCopy>(&work)) {
    device::perform(*checked);
    return duration_ns(checked->copy, options.gpu);
  }
  if (const auto* fill = std::get_if<Fill>(&work)) {
    device::perform(*fill);
    return duration_ns(*fill, options.gpu);
  }
  return 0;
}

double Device::State::run_kernel(const Launch& launch, double start_ns) {
  KernelRunner::Run run;
  {
    KernelServices services(*this, launch);
    run = runner.run(launch, start_ns, memory.global(), services);
  }
  {
    const Lock lock = queue.lock();
    run.record.cpu_seconds += std::exchange(loading_seconds, 0);
  }
  observer.launch_ended(run.record);

  const exec::LaunchResult& result = run.record.result;
  fault = fault_of(result.outcome);
  if (result.outcome != exec::Outcome::kCompleted && fault == Status::kSuccess) {
    throw Error(result.message);
  }
  return run.duration_ns;
}

void Device::State::failed_unattended(std::string_view message) {
  if (host.on_failure) host.on_failure(message);
}

}  // namespace warpwise::device
