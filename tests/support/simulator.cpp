#include "support/simulator.h"

#include <cstring>
#include <map>
#include <set>

#include "base/error.h"
#include "exec/functional.h"
#include "lower/lower.h"
#include "ptx/parser.h"
#include "spec/load.h"
#include "timing/engine.h"

namespace warpwise::test {
namespace {

using exec::GlobalMemory;
using Addresses = std::map<std::string, uint64_t, std::less<>>;

constexpr uint64_t kMemoryBytes = uint64_t{16} << 30;
constexpr uint64_t kHeapBytes = uint64_t{1} << 20;
constexpr uint64_t kAlignment = 256;
constexpr uint64_t kCodeBase = 0x1000;

constexpr std::string_view kHeader = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// Hands out the addresses of one part of device memory in order, and maps their pages.
class Region {
 public:
  Region(GlobalMemory& memory, uint64_t begin, uint64_t end)
      : memory_(memory), next_(memory.base() + begin), end_(memory.base() + end) {}

  uint64_t take(uint64_t bytes, uint64_t alignment = 1) {
    const uint64_t address = round_up(next_, std::max<uint64_t>(alignment, kAlignment));
    if (bytes > end_ - address) fail("the test's GPU has no room for {} bytes", bytes);
    next_ = address + std::max<uint64_t>(bytes, 1);
    const uint64_t first_page = address / GlobalMemory::kPageBytes * GlobalMemory::kPageBytes;
    memory_.map(first_page, round_up(next_, GlobalMemory::kPageBytes) - first_page);
    return address;
  }

  void skip(uint64_t bytes) { next_ += bytes; }

 private:
  GlobalMemory& memory_;
  uint64_t next_;
  uint64_t end_;
};

/// Keeps what a launch prints, and gives it a small heap.
class Recorder : public exec::Services {
 public:
  Recorder(Run& run, Region& region, bool host_writes)
      : run_(run), region_(region), host_writes_(host_writes) {}

  void print(std::string_view output) override { run_.output += output; }
  void print_assertion(std::string_view message) override { run_.output += message; }
  void warn(std::string_view message) override { run_.warnings.emplace_back(message); }
  void progress(uint64_t /*blocks_done*/, uint64_t /*warp_instructions*/) override {}
  bool host_can_write() override { return host_writes_; }
  bool release(uint64_t address) override { return allocations_.erase(address) != 0; }

  uint64_t allocate(uint64_t bytes, uint64_t alignment) override {
    return bytes > kHeapBytes ? 0 : *allocations_.insert(region_.take(bytes, alignment)).first;
  }

 private:
  Run& run_;
  Region& region_;
  bool host_writes_;
  std::set<uint64_t> allocations_;
};

void initialise(const ptx::Variable& variable, const Addresses& addresses) {
  if (!variable.initializer || !addresses.contains(variable.name)) return;
  std::byte* const start = exec::host_pointer(addresses.at(variable.name));
  const std::vector<uint8_t>& bytes = variable.initializer->bytes;
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(start));
  for (const ptx::Relocation& relocation : variable.initializer->relocations) {
    const auto symbol = addresses.find(relocation.symbol);
    if (symbol == addresses.end()) fail("test.ptx: {} is not defined", relocation.symbol);
    const uint64_t value = (symbol->second + relocation.addend) >> relocation.shift;
    std::memcpy(start + relocation.offset, &value, relocation.size);
  }
}

}  // namespace

std::string Setup::name() const {
  return text("{} on {}", mode == Mode::kTiming ? "timing" : "functional", alu::name_of(target));
}

std::vector<Setup> both_modes(const std::vector<std::string>& overrides) {
  return {{.overrides = overrides}, {.mode = Mode::kTiming, .overrides = overrides}};
}

std::vector<Setup> all_setups(const std::vector<std::string>& overrides) {
  std::vector<Setup> setups;
  for (const alu::SimdTarget target : alu::supported_targets()) {
    for (Setup setup : both_modes(overrides)) {
      setup.target = target;
      setups.push_back(setup);
    }
  }
  return setups;
}

std::string kernel_module(std::string_view body, std::string_view declarations) {
  std::string parameters;
  std::string loads;
  for (unsigned index = 0; index < 8; ++index) {
    parameters += text("{}.param .u64 argument{}", index == 0 ? "" : ", ", index);
    loads += text("ld.param.u64 %a{0}, [argument{0}]; ", index);
  }
  return text(R"({}{}
.visible .entry kernel({}) {{
  .reg .pred %p<256>; .reg .b16 %h<256>; .reg .b32 %r<256>; .reg .b64 %rd<256>;
  .reg .f32 %f<256>; .reg .f64 %fd<256>; .reg .b64 %a<8>; .reg .b32 %t, %g, %block, %threads;
  {}
  mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %threads, %ntid.x;
  mad.lo.u32 %g, %block, %threads, %t;
{}
  ret;
}}
)",
              kHeader, declarations, parameters, loads, body);
}

struct Simulator::State {
  explicit State(const Setup& wanted)
      : setup(wanted), gpu(spec::load_gpu("h100", wanted.overrides)) {
    if (setup.mode == Mode::kTiming) engine = std::make_unique<timing::Engine>(gpu, setup.threads);
  }

  Addresses place(const ptx::Module& module) {
    Addresses addresses;
    for (const ptx::Function& function : module.functions) {
      addresses.emplace(function.name, kCodeBase + 16 * addresses.size());
    }
    for (const ptx::Variable& variable : module.variables) {
      if (variable.linkage == ptx::Linkage::kExtern) continue;
      if (variable.space != ptx::Space::kGlobal && variable.space != ptx::Space::kConst) continue;
      Region& region = variable.space == ptx::Space::kConst ? constants : globals;
      addresses[variable.name] = region.take(variable.size());
    }
    for (const ptx::Variable& variable : module.variables) initialise(variable, addresses);
    return addresses;
  }

  const Setup setup;
  const spec::Gpu gpu;
  GlobalMemory memory{kMemoryBytes};
  Region constants{memory, 0, GlobalMemory::kConstantBytes};
  Region globals{memory, GlobalMemory::kConstantBytes, kMemoryBytes};
  std::unique_ptr<timing::Engine> engine;
  uint64_t cycle = 0;
};

Simulator::Simulator(const Setup& setup) : state_(std::make_unique<State>(setup)) {}
Simulator::~Simulator() = default;

const spec::Gpu& Simulator::gpu() const { return state_->gpu; }

void* Simulator::allocate(uint64_t bytes) {
  return exec::host_pointer(state_->globals.take(bytes));
}

void Simulator::skip(uint64_t bytes) { state_->globals.skip(bytes); }

void Simulator::register_host(const void* start, size_t bytes) {
  state_->memory.register_host(reinterpret_cast<uint64_t>(start), bytes);
}

std::shared_ptr<const lower::Program> Simulator::load(std::string_view code) {
  const auto has = [&](std::string_view part) { return code.find(part) != std::string_view::npos; };
  const std::string whole = has(".version") ? std::string(code)
                            : has(".entry") ? text("{}{}", kHeader, code)
                                            : kernel_module(code);
  const ptx::Module module = ptx::parse(whole, "test.ptx");
  const auto kernel = std::ranges::find_if(module.functions, [](const ptx::Function& function) {
    return function.is_kernel && function.has_body;
  });
  if (kernel == module.functions.end()) fail("test.ptx: there is no kernel");

  const Addresses addresses = state_->place(module);
  const lower::Options options{.address_of = [&](std::string_view name) -> std::optional<uint64_t> {
                                 const auto found = addresses.find(name);
                                 return found != addresses.end() ? std::optional(found->second)
                                                                 : std::nullopt;
                               },
                               .target = state_->setup.target,
                               .rearrange = state_->setup.rearrange,
                               .from_ptxas = state_->setup.from_ptxas,
                               .max_registers = state_->gpu.sm.max_registers_per_thread,
                               .reserved_shared_bytes = state_->gpu.shared.reserved_bytes_per_block,
                               .optimise = state_->setup.optimise};
  return std::make_shared<const lower::Program>(lower::lower_kernel(module, *kernel, options));
}

Run Simulator::run(const std::shared_ptr<const lower::Program>& program, const Shape& shape,
                   const std::vector<uint64_t>& arguments) {
  exec::Launch launch{.program = program,
                      .grid = shape.grid,
                      .block = shape.block,
                      .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                      .registers = shape.registers != 0 ? shape.registers : program->registers,
                      .parameters = std::vector<std::byte>(program->parameter_bytes),
                      .cluster = shape.cluster};
  for (size_t index = 0; index < std::min(arguments.size(), program->parameters.size()); ++index) {
    const auto [offset, size] = program->parameters[index];
    std::copy_n(reinterpret_cast<const std::byte*>(&arguments[index]), std::min(size, 8U),
                launch.parameters.begin() + offset);
  }

  Run run;
  Recorder recorder(run, state_->globals, shape.host_can_write);
  const exec::Environment environment{state_->memory,   recorder,        state_->cycle,
                                      shape.max_cycles, shape.max_waves, shape.profile_ptx_lines};
  exec::LaunchResult& result = run;
  result = state_->engine ? state_->engine->run(launch, environment)
                          : exec::run_functional(state_->gpu, launch, environment);
  if (run.timing) state_->cycle += run.timing->cycles;
  return run;
}

Run Simulator::run(std::string_view code, const Shape& shape,
                   const std::vector<uint64_t>& arguments) {
  return run(load(code), shape, arguments);
}

}  // namespace warpwise::test
