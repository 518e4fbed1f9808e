// What the placer can do with a launch whose turn has come.

#include <cmath>
#include <utility>

#include "device/cpu_timer.h"
#include "device/probe_run.h"
#include "device/state.h"

namespace warpwise::device {
namespace {

std::optional<placer::Storage> storage_of(const Memory::Held* held) {
  if (held == nullptr) return std::nullopt;
  return placer::Storage{{held->allocation.address, held->allocation.bytes}, held->version};
}

std::vector<const void*> arguments_of(const exec::Launch& grid) {
  std::vector<const void*> arguments;
  arguments.reserve(grid.program->parameters.size());
  for (const lower::Parameter& parameter : grid.program->parameters) {
    arguments.push_back(grid.parameters.data() + parameter.offset);
  }
  return arguments;
}

std::vector<Copy> copies_for(const passes::Binding& binding, const Module& module) {
  std::vector<Copy> copies;
  for (const auto& [variable, from] : binding.copies) {
    const Allocation& to = module.variable(variable);
    if (from.bytes > to.bytes) {
      fail("internal error: {} bytes do not fit in the copy {}", from.bytes, variable);
    }
    copies.push_back({{to.address}, {from.base}, {from.bytes}, Direction::kDeviceToDevice});
  }
  return copies;
}

void leave_alone(placer::Record& record, std::string reason) {
  for (placer::ArrayRecord& array : record.arrays) array.to = array.from;
  record.after = record.before;
  record.left_alone = std::move(reason);
}

}  // namespace

class Device::State::PlacerBackend final : public placer::Backend {
 public:
  PlacerBackend(State& state, const Launch& launch) : state_(state), launch_(launch) {}

  std::optional<placer::Storage> storage_at(uint64_t address) override {
    const Lock lock = state_.queue.lock();
    return storage_of(state_.memory.find_held(address));
  }

  std::optional<placer::Storage> variable(std::string_view name) override {
    const Lock lock = state_.queue.lock();
    const Allocation* found = state_.module(launch_.module).find_variable(name);
    return storage_of(found != nullptr ? state_.memory.find_held(found->address) : nullptr);
  }

  bool takes_texture(const passes::Extent& extent, uint32_t texel_bytes) override {
    return device::takes_texture(state_.options.gpu, extent.base, extent.bytes, texel_bytes);
  }

  std::shared_ptr<placer::Code> build(const ptx::Module& module, bool wants_registers) override {
    return PlacedCode::load(module, launch_, wants_registers ? &state_.host.ptxas : nullptr,
                            state_.options.gpu, state_.memory);
  }

  placer::ProbeResult probe(placer::Code& code, passes::Binding binding, uint32_t blocks,
                            size_t log_bytes) override {
    // Whoever gives the orders is not asking what deciding costs.
    const std::optional<placer::Options>& applied = state_.options.placement;
    const bool timed = launch_.timed && (!applied || applied->orders.empty());
    return run_probe({static_cast<PlacedCode&>(code), std::move(binding), blocks, log_bytes, timed},
                     launch_, state_.options.gpu, state_.memory);
  }

 private:
  State& state_;
  const Launch& launch_;
};

placer::Placer& Device::State::placer_for(const Launch& launch, const PlacerSetup& setup) {
  const Lock lock = queue.lock();
  const std::string& kernel = launch.grid.program->name;
  return modules.at(launch.module)
      .placers
      .try_emplace(text("{} {}", kernel, setup.name), options.gpu, setup.options,
                   setup.code != nullptr ? *setup.code : module(launch.module).code(), kernel)
      .first->second;
}

void Device::State::place(KernelRunner::Job& job) {
  const CpuTimer timer;
  for (const Copy& copy : place(job, {.options = *options.placement}))
    runner.passed_through_l2(copy);
  const Lock lock = queue.lock();
  loading_seconds += timer.seconds();
}

std::vector<Copy> Device::State::place(KernelRunner::Job& job, const PlacerSetup& setup) {
  const exec::Launch& grid = job.launch.grid;
  if (grid.cooperative || grid.cluster) {
    job.placement = {.left_alone =
                         grid.cluster ? "the launch has clusters" : "the launch is cooperative"};
    return {};
  }
  const std::vector<const void*> arguments = arguments_of(grid);
  PlacerBackend backend(*this, job.launch);
  placer::Decision decision =
      placer_for(job.launch, setup)
          .place({grid.grid, grid.block, grid.dynamic_shared_bytes, grid.registers,
                  grid.carveout_percent, arguments, job.launch.stream},
                 backend);
  std::vector<Copy> copies;
  try {
    if (decision.code) copies = follow(decision, job);
  } catch (const Error& error) {
    leave_alone(decision.record, error.what());
  }
  job.placement = std::move(decision.record);
  return copies;
}

std::vector<Copy> Device::State::follow(placer::Decision& decision, KernelRunner::Job& job) {
  const auto& code = static_cast<const PlacedCode&>(*decision.code);
  passes::Binding& binding = decision.binding;
  {
    const Lock lock = queue.lock();
    for (const auto& [word, extent, texel_bytes] : binding.textures) {
      binding.words.at(word) = placed_textures.handle_for(extent, texel_bytes);
    }
  }
  std::vector<Copy> copies = copies_for(binding, code.module());
  job.launch = code.in_place_of(job.launch, job.launch.grid.grid, binding.words);
  job.launch.placed = {decision.code, &code.module()};

  double ns = 0;
  for (const Copy& copy : copies) {
    perform(CheckedCopy{copy});
    ns += duration_ns(copy, options.gpu);
  }
  job.start_ns += ns;
  decision.record.copy_cycles = std::llround(ns * options.gpu.compute.clock_mhz / 1e3);
  return copies;
}

}  // namespace warpwise::device
