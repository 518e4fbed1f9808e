#include "device/device.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bits.h"
#include "device/architecture.h"
#include "device/node.h"
#include "sampling/obstacle.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kMaxStackBytes = uint64_t{512} << 10;
constexpr uint64_t kStackAlignment = 16;
constexpr uint64_t kMaxL2FetchBytes = 128;
constexpr uint64_t kMaxSyncDepth = 24;

void check_supported(Limit which, const spec::Gpu& gpu) {
  if (which == Limit::kSyncDepth && gpu.compute.major >= 9) {
    refuse(Status::kUnsupportedLimit, "the {} has no limit on the depth of synchronisation",
           gpu.name);
  }
  if (which == Limit::kPendingLaunches && own_architecture(gpu) < 35) {
    refuse(Status::kUnsupportedLimit, "kernels on the {} cannot launch kernels", gpu.name);
  }
}

std::optional<uint32_t> carveout_of(const Kernel& kernel, std::optional<uint32_t> of_device) {
  if (kernel.preferred_carveout_percent) return kernel.preferred_carveout_percent;
  return kernel.fallback_carveout_percent ? kernel.fallback_carveout_percent : of_device;
}

void add_carveout(LaunchShape& shape, const Kernel& kernel, std::optional<uint32_t> of_device) {
  if (!shape.carveout_percent) shape.carveout_percent = carveout_of(kernel, of_device);
}

std::optional<uint32_t> checked_carveout(std::optional<uint32_t> percent) {
  if (percent > 100U) refuse(Status::kInvalidValue, "a carve-out is from 0 to 100 percent");
  return percent;
}

bool exceeds_waves(const Launch& launch, const Options& options) {
  if (options.max_waves == 0) return false;
  const uint64_t wave = wave_blocks(*launch.kernel, launch.grid, options.gpu);
  return wave != 0 && divide_up(launch.grid.grid.count(), wave) > options.max_waves;
}

/// A grid that can be sampled and fills the GPU takes its turn alone, as if it had no clock.
bool is_likely_timed(const Launch& launch, const Options& options) {
  if (options.mode != Mode::kSampled) return options.mode == Mode::kTiming;
  return launch.grid.grid.count() < wave_blocks(*launch.kernel, launch.grid, options.gpu) ||
         !sampling::obstacle_to_sampling(options.gpu, launch.grid).empty();
}

std::vector<std::byte> pack(const Kernel& kernel, const void* const* arguments) {
  const lower::Program& program = *kernel.program;
  std::vector<std::byte> bytes(program.parameter_bytes);
  for (size_t index = 0; index < program.parameters.size(); ++index) {
    if (arguments == nullptr || arguments[index] == nullptr) {
      refuse(Status::kInvalidValue, "{} takes {} arguments, and the pointer to number {} is null",
             kernel.name, program.parameters.size(), index + 1);
    }
    const lower::Parameter& parameter = program.parameters[index];
    std::memcpy(bytes.data() + parameter.offset, arguments[index], parameter.size);
  }
  return bytes;
}

}  // namespace

Device::Device(Options options, Observer& observer, Host host)
    : node_(std::make_unique<Node>(std::move(options), observer, std::move(host))),
      state_(node_->states.front().get()) {
  node_->devices.push_back(this);
  for (size_t ordinal = 1; ordinal < node_->states.size(); ++ordinal) {
    node_->peers.push_back(std::unique_ptr<Device>(new Device(*node_->states[ordinal])));
    node_->devices.push_back(node_->peers.back().get());
  }
}

Device::Device(State& state) : state_(&state) {}

Device::~Device() = default;

uint32_t Device::ordinal() const { return state_->ordinal; }

uint32_t Device::number() const {
  const std::vector<uint32_t>& visible = state_->host.visible_devices;
  return visible.empty() ? ordinal() : visible[ordinal()];
}

uint32_t Device::device_count() const { return static_cast<uint32_t>(state_->node.devices.size()); }

Device& Device::peer(int ordinal) const {
  if (static_cast<uint32_t>(ordinal) < device_count()) return *state_->node.devices[ordinal];
  refuse(Status::kInvalidDevice, "there is no device {}, only {}. --devices simulates more",
         ordinal, device_count() == 1 ? "device 0" : text("devices 0 to {}", device_count() - 1));
}

void Device::set_peer_access(int ordinal, bool enabled) {
  const exec::GlobalMemory& theirs = peer(ordinal).state_->memory.global();
  const exec::GlobalMemory& ours = state_->memory.global();
  if (&theirs == &ours) refuse(Status::kInvalidDevice, "device {} is not its own peer", ordinal);
  auto lock = state_->enter();
  // Kernels that were launched with access keep it.
  if (!enabled) state_->queue.finish(lock, state_->queue.timeline().end_of_device(state_->ordinal));
  state_->queue.pause(lock);
  const State& other = *peer(ordinal).state_;
  if (state_->enabled_peers.contains(other.ordinal) == enabled) {
    // With no warning: programs count on these codes in place of keeping track.
    refuse(enabled ? Status::kPeerAccessAlreadyEnabled : Status::kPeerAccessNotEnabled, "");
  }
  if (enabled) {
    state_->enabled_peers.insert(other.ordinal);
  } else {
    state_->enabled_peers.erase(other.ordinal);
  }
  state_->link_to(other);
}

bool Device::reaches(const Allocation& allocation) {
  const auto lock = state_->enter();
  return allocation.device == ordinal() || state_->memory.global().is_mapped(allocation.address);
}

const spec::Gpu& Device::gpu() const { return state_->options.gpu; }

Status Device::fault() const { return state_->fault; }

void Device::warn(std::string_view message) { state_->observer.warning(message); }

void Device::reset() {
  state_->end_capture(*this, CaptureHook::AllWork{});
  auto lock = state_->queue.enter();
  state_->queue.drain(lock);
  state_->memory.free_all(Owner::kProgram);
  state_->memory.free_all(Owner::kHeap);
  for (const auto& other : state_->node.states) {
    if (other.get() == state_) continue;
    other->enabled_peers.erase(state_->ordinal);
    state_->enabled_peers.erase(other->ordinal);
    other->link_to(*state_);
    state_->link_to(*other);
  }
  state_->heap = {};
  state_->textures.reset();
  state_->placed_textures.forget_all();
  state_->streams.clear();
  state_->thread_streams.clear();
  state_->events.clear();
  state_->quco_port.reset();
  for (auto& [id, module] : state_->modules) {
    if (module.loaded) module.loaded->reset();
    module.placers.clear();
  }
  state_->set_defaults();
  state_->fault = Status::kSuccess;
  ++state_->resets;
}

uint64_t Device::resets() const { return state_->resets; }

uint64_t Device::limit(Limit which) {
  const auto lock = state_->enter();
  check_supported(which, gpu());
  return state_->limit(which);
}

void Device::set_limit(Limit which, uint64_t value) {
  auto lock = state_->enter();
  check_supported(which, gpu());
  if (which == Limit::kStackBytes) {
    if (value > kMaxStackBytes) {
      refuse(Status::kInvalidValue, "a thread's stack can have {} bytes at most, not {}",
             kMaxStackBytes, value);
    }
    value = round_up(value, kStackAlignment);
  } else if (which == Limit::kHeapBytes) {
    state_->queue.drain(lock);
    if (state_->heap.exists()) {
      refuse(Status::kInvalidValue, "the heap's size is fixed once a kernel has called malloc");
    }
    if (value > state_->memory.free_bytes()) {
      refuse(Status::kOutOfMemory, "a heap of {} bytes does not fit in the {} that are free", value,
             state_->memory.free_bytes());
    }
  } else if (which == Limit::kPrintfBytes) {
    state_->queue.drain(lock);
    if (state_->has_printed) {
      refuse(Status::kInvalidValue, "printf's buffer is fixed once a kernel has called printf");
    }
  } else if (which == Limit::kSyncDepth && value > kMaxSyncDepth) {
    refuse(Status::kInvalidValue, "grids nest {} deep at most, not {}", kMaxSyncDepth, value);
  } else if (which == Limit::kL2FetchBytes && value > kMaxL2FetchBytes) {
    refuse(Status::kInvalidValue, "L2 fetches {} bytes at most, not {}", kMaxL2FetchBytes, value);
  }
  state_->limit(which) = value;
}

ModuleId Device::add_ptx(std::string ptx, std::string origin, std::string cubin) {
  return state_->add_module({std::move(origin), std::move(ptx), nullptr, {}, std::move(cubin)});
}

ModuleId Device::add_fat_binary(const void* fat_binary, std::vector<const void*> objects,
                                std::string origin) {
  return state_->add_module({std::move(origin), "", fat_binary, std::move(objects)});
}

void Device::remove_module(ModuleId module) {
  auto lock = state_->queue.lock();
  state_->queue.drain(lock);
  for (const auto& device : state_->node.states) {
    const auto entry = device->modules.extract(module);
    if (entry && entry.mapped().loaded) entry.mapped().loaded->free_variables();
  }
}

Allocation Device::variable(const Symbol& symbol) {
  // A fault does not stop the host from reading a managed variable.
  const auto lock = state_->queue.lock();
  return state_->module(symbol.module).variable(symbol.name);
}

const ptx::Module& Device::code(ModuleId module) {
  const auto lock = state_->enter();
  return state_->module(module).code();
}

Kernel Device::kernel(const Symbol& symbol) {
  const auto lock = state_->enter();
  return state_->kernel(symbol);
}

void Device::set_max_dynamic_shared_bytes(const Symbol& symbol, uint32_t bytes) {
  const auto lock = state_->enter();
  Kernel& found = state_->kernel(symbol);
  const uint64_t static_bytes = found.program->static_shared_bytes;
  if (static_bytes + bytes > gpu().shared.max_bytes_per_block) {
    refuse(Status::kInvalidValue,
           "{} cannot have {} bytes of dynamic shared memory beside {} of static: the limit for a "
           "block is {}",
           found.name, bytes, static_bytes, gpu().shared.max_bytes_per_block);
  }
  found.max_dynamic_shared_bytes = bytes;
}

void Device::set_preferred_carveout(const Symbol& symbol, std::optional<uint32_t> percent) {
  const auto lock = state_->enter();
  state_->kernel(symbol).preferred_carveout_percent = checked_carveout(percent);
}

void Device::set_fallback_carveout(const Symbol& symbol, std::optional<uint32_t> percent) {
  const auto lock = state_->enter();
  state_->kernel(symbol).fallback_carveout_percent = checked_carveout(percent);
}

void Device::set_default_carveout(std::optional<uint32_t> percent) {
  const auto lock = state_->enter();
  state_->carveout_percent = checked_carveout(percent);
}

uint32_t Device::max_threads_per_block(const Symbol& symbol) {
  return device::max_threads_per_block(kernel(symbol), gpu());
}

uint32_t Device::max_dynamic_shared_bytes(const Symbol& symbol) {
  return device::max_dynamic_shared_bytes(kernel(symbol), gpu());
}

uint32_t Device::blocks_per_sm(const Symbol& symbol, uint32_t threads,
                               uint64_t dynamic_shared_bytes) {
  const auto lock = state_->enter();
  const Kernel& found = state_->kernel(symbol);
  return device::blocks_per_sm(found, threads, dynamic_shared_bytes,
                               carveout_of(found, state_->carveout_percent), gpu());
}

void Device::set_cluster_settings(const Symbol& symbol, const ClusterSettings& settings) {
  const auto lock = state_->enter();
  state_->kernel(symbol).cluster = settings;
}

uint64_t Device::max_active_clusters(const Symbol& symbol, LaunchShape shape) {
  const auto lock = state_->enter();
  const Kernel& found = state_->kernel(symbol);
  add_carveout(shape, found, state_->carveout_percent);
  return device::max_active_clusters(found, shape, gpu());
}

uint32_t Device::max_cluster_size(const Symbol& symbol, LaunchShape shape) {
  const auto lock = state_->enter();
  const Kernel& found = state_->kernel(symbol);
  add_carveout(shape, found, state_->carveout_percent);
  return device::max_cluster_size(found, shape, gpu());
}

void Device::configure_queues(const Symbol& symbol, quco::Request& request,
                              quco::Configuration& configuration) {
  const auto lock = state_->enter();
  const Kernel& found = state_->kernel(symbol);
  if (state_->options.firmware) state_->observer.firmware_used();
  state_->quco_port.configure(symbol, state_->module(symbol.module), found.name, request,
                              configuration);
}

Launch Device::State::prepare(const Symbol& symbol, LaunchShape shape) {
  Kernel& found = kernel(symbol);
  shape = counted_in_blocks(found, shape);
  add_carveout(shape, found, carveout_percent);
  shape.cluster = cluster_for(found, shape.cluster, options.gpu);
  check_launch(found, shape, options.gpu);
  if (!found.lacking.empty()) observer.warning(std::exchange(found.lacking, {}));
  Launch launch{std::make_shared<const Kernel>(found), symbol.module};
  exec::Launch& grid = launch.grid;
  grid.program = found.program;
  grid.grid = shape.grid;
  grid.block = shape.block;
  grid.dynamic_shared_bytes = static_cast<uint32_t>(shape.dynamic_shared_bytes);
  grid.registers = registers_for(found, static_cast<uint32_t>(shape.block.count()), options.gpu);
  grid.stack_bytes = static_cast<uint32_t>(limit(Limit::kStackBytes));
  grid.carveout_percent = shape.carveout_percent;
  grid.cluster = shape.cluster;
  grid.cooperative = shape.cooperative;
  launch.device = ordinal;
  return launch;
}

Launch Device::prepare(const Symbol& symbol, LaunchShape shape, const void* const* arguments) {
  const auto lock = state_->enter();
  Launch launch = state_->prepare(symbol, shape);
  launch.grid.parameters = pack(*launch.kernel, arguments);
  launch.quco = state_->quco_port.take(symbol);
  return launch;
}

void Device::State::admit(Launch& launch, const StreamEntry& entry,
                          std::optional<uint64_t> number) {
  launch.stream = entry.serial;
  launch.number = number ? *number : node.launches++;
  launch.grid.id = launch.number + 1;
  launch.selected = node.selector.selects_next(launch.kernel->name);
  launch.timed = launch.selected && is_likely_timed(launch, options);
  launch.sampled = launch.timed && exceeds_waves(launch, options);
  launch.grid.priority = launch.priority.value_or(entry.options.priority);
}

void Device::submit(Launch launch, StreamId stream) {
  if (state_->captured(*this, stream, launch)) return;
  auto lock = state_->enter();
  const State::StreamEntry& entry = state_->stream(stream);
  if (entry.stream->device != launch.device) {
    refuse(Status::kInvalidHandle, "the stream belongs to device {}, and the current one is {}",
           entry.stream->device, launch.device);
  }
  state_->admit(launch, entry);
  state_->queue.submit(lock, std::move(launch), entry.stream);
}

}  // namespace warpwise::device
