#include "device/module.h"

#include <algorithm>
#include <cstring>

#include "check/ledger.h"
#include "device/lacking.h"
#include "device/ptx_listing.h"
#include "device/ptx_verdict.h"
#include "device/status.h"
#include "lower/lower.h"
#include "passes/fuse.h"
#include "passes/plan.h"
#include "ptx/printer.h"

namespace warpwise::device {
namespace {

// Functions get addresses that are never mapped, so reading through one is a fault.
constexpr uint64_t kCodeBase = uint64_t{0xc0de} << 48;
constexpr uint64_t kCodeBytesPerModule = uint64_t{1} << 28;
constexpr uint64_t kCodeBytesPerFunction = 16;

bool needs_memory(const ptx::Variable& variable) {
  return variable.linkage != ptx::Linkage::kExtern &&
         (variable.space == ptx::Space::kGlobal || variable.space == ptx::Space::kConst);
}

MemoryKind kind_of(const ptx::Variable& variable) {
  if (variable.space == ptx::Space::kConst) return MemoryKind::kConstant;
  return variable.managed ? MemoryKind::kManaged : MemoryKind::kDevice;
}

std::optional<Dim3> dimensions(const ptx::Function& function, std::string_view directive_name) {
  const ptx::FunctionDirective* directive = function.directive(directive_name);
  if (directive == nullptr) return std::nullopt;
  const auto at = [&](size_t index) {
    return index < directive->values.size() ? static_cast<uint32_t>(directive->values[index]) : 1;
  };
  return Dim3{at(0), at(1), at(2)};
}

bool has_many_labels(const ptx::Function& function) {
  constexpr int kMany = 1000;
  return std::ranges::count_if(function.body, [](const ptx::Statement& statement) {
           return std::holds_alternative<ptx::Label>(statement);
         }) > kMany;
}

/// So that ptxas spends no time on them. Debug data refers to their labels, and keeps them.
void empty_other_kernels(ptx::Module& module, std::string_view kept) {
  if (module.is_debug()) return;
  for (ptx::Function& function : module.functions) {
    if (function.is_kernel && function.name != kept) function.body.clear();
  }
}

}  // namespace

Module::Module(ModuleCode code, uint64_t number, const spec::Gpu& gpu, Memory& memory, Owner owner,
               const Module* twin)
    : code_(std::move(code)), number_(number), gpu_(gpu), memory_(memory), owner_(owner) {
  place_variables(twin);
  reset();
}

Kernel& Module::kernel(std::string_view name, const Ptxas& ptxas) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const ptx::Function* function = code_.ptx.find_function(name);
  if (function == nullptr || !function->is_kernel || !function->has_body) {
    refuse_missing(name, true);
  }
  return kernels_.emplace(name, build_kernel(*function, ptxas)).first->second;
}

const Allocation& Module::variable(std::string_view name) const {
  const Allocation* found = find_variable(name);
  if (found == nullptr) refuse_missing(name, false);
  return *found;
}

const Allocation* Module::find_variable(std::string_view name) const {
  const auto known = variables_.find(name);
  return known != variables_.end() ? &known->second : nullptr;
}

void Module::reset() {
  for (const ptx::Variable& declared : code_.ptx.variables) {
    if (!needs_memory(declared)) continue;
    const Allocation& allocation = variable(declared.name);
    if (allocation.device == memory_.device()) initialise(declared, allocation);
  }
  for (auto& [name, kernel] : kernels_) {
    kernel.max_dynamic_shared_bytes.reset();
    kernel.preferred_carveout_percent.reset();
    kernel.fallback_carveout_percent.reset();
    kernel.cluster = {};
  }
}

void Module::free_variables() {
  for (const auto& [name, allocation] : variables_) {
    if (allocation.kind != MemoryKind::kManaged || owner_ == Owner::kInternal)
      memory_.free(allocation);
  }
  variables_.clear();
}

void Module::place_variables(const Module* twin) {
  for (const ptx::Variable& variable : code_.ptx.variables) {
    if (!needs_memory(variable) || variables_.contains(variable.name)) continue;
    if (twin != nullptr && variable.managed) {
      variables_.emplace(variable.name, twin->variable(variable.name));
      continue;
    }
    const std::optional<Allocation> allocation =
        memory_.allocate(std::max<uint64_t>(variable.size(), 1), kind_of(variable), owner_, 0,
                         std::max<uint64_t>(variable.alignment(), kAllocationAlignment));
    if (!allocation) {
      fail("{}: the {} has no room for the {} bytes of the variable {}", code_.ptx.origin,
           gpu_.name, variable.size(), demangle(variable.name));
    }
    variables_.emplace(variable.name, *allocation);
    if (check::Ledger* const ledger = memory_.ledger()) {
      ledger->add_variable(allocation->address, allocation->bytes, demangle(variable.name));
    }
    if (allocation->kind == MemoryKind::kConstant) constant_bytes_ += variable.size();
  }
}

void Module::initialise(const ptx::Variable& variable, const Allocation& allocation) const {
  memory_.clear(allocation);
  if (!variable.initializer) return;
  const auto write = [&](uint64_t offset, const void* bytes, uint64_t count) {
    if (offset + count > allocation.bytes) {
      fail("{}:{}: the initialiser of {} is larger than the variable", code_.ptx.origin,
           variable.position.line, variable.name);
    }
    if (count != 0) std::memcpy(exec::host_pointer(allocation.address + offset), bytes, count);
  };
  write(0, variable.initializer->bytes.data(), variable.initializer->bytes.size());
  for (const ptx::Relocation& relocation : variable.initializer->relocations) {
    const std::optional<uint64_t> address = address_of(relocation.symbol);
    if (!address) {
      fail("{}:{}: {} is initialised with the address of {}, which is not defined",
           code_.ptx.origin, variable.position.line, variable.name, relocation.symbol);
    }
    const uint64_t into_arena = *address - memory_.global().base();
    const bool in_constant_space =
        !relocation.generic && into_arena < exec::GlobalMemory::kConstantBytes;
    const uint64_t value =
        ((in_constant_space ? into_arena : *address) + relocation.addend) >> relocation.shift;
    write(relocation.offset, &value, std::min<uint64_t>(relocation.size, sizeof value));
  }
}

std::optional<uint64_t> Module::address_of(std::string_view name) const {
  if (const Allocation* allocation = find_variable(name)) return allocation->address;
  const ptx::Function* function = code_.ptx.find_function(name);
  if (function == nullptr) return std::nullopt;
  const auto index = static_cast<uint64_t>(function - code_.ptx.functions.data());
  return kCodeBase + number_ * kCodeBytesPerModule + index * kCodeBytesPerFunction;
}

const ptx::Function* Module::function_at(uint64_t address) const {
  const uint64_t offset = address - kCodeBase - number_ * kCodeBytesPerModule;
  const uint64_t index = offset / kCodeBytesPerFunction;
  const bool exists = offset % kCodeBytesPerFunction == 0 && index < code_.ptx.functions.size();
  return exists ? &code_.ptx.functions[index] : nullptr;
}

Kernel Module::build_kernel(const ptx::Function& function, const Ptxas& ptxas) {
  fuse(function);
  Kernel kernel;
  kernel.name = demangle(function.name);
  kernel.architecture = architecture_of(passes::target_of(code_.ptx));
  kernel.constant_bytes = constant_bytes_;
  if (const auto bounds = dimensions(function, "maxntid")) kernel.max_threads = bounds->count();
  kernel.required_block = dimensions(function, "reqntid");
  kernel.needs_cluster = function.directive("explicitcluster") != nullptr;
  kernel.grid_counts_clusters = function.directive("blocksareclusters") != nullptr;
  kernel.compiled_cluster = dimensions(function, "reqnctapercluster");
  if (const auto most = dimensions(function, "maxclusterrank")) kernel.max_cluster_blocks = most->x;
  lower_into(kernel, code_.ptx, function, find_resources(kernel, function, ptxas));
  kernel.lacking = lacking_warning(code_.ptx, function, gpu_);
  return kernel;
}

Kernel Module::build_variant(const Kernel& original, ptx::Module changed,
                             const Ptxas& ptxas) const {
  const std::string& name = original.program->name;
  empty_other_kernels(changed, name);
  const ptx::Function* function = changed.find_function(name);
  if (function == nullptr) fail("the changed code has no kernel named {}", original.name);

  Kernel kernel = original;
  std::optional<lower::Resources> resources;
  if (original.registers_from != kOwnAllocator) {
    const RegisterCounts counts = ptxas.count_registers(ptx::print(changed), ptxas_target());
    const auto count = counts.find(name);
    if (count == counts.end()) fail("ptxas is missing, or cannot assemble the changed code");
    resources = count->second;
    kernel.registers_from = "ptxas";
  }
  lower_into(kernel, changed, *function, resources);
  return kernel;
}

void Module::lower_into(Kernel& kernel, const ptx::Module& code, const ptx::Function& function,
                        std::optional<lower::Resources> from_ptxas) const {
  lower::Options options;
  options.address_of = [this](std::string_view name) { return address_of(name); };
  options.reserved_shared_bytes = gpu_.shared.reserved_bytes_per_block;
  options.architecture = architecture_of(gpu_.compute.target);
  options.max_registers = gpu_.sm.max_registers_per_thread;
  options.from_ptxas = from_ptxas;
  options.for_checking = memory_.ledger() != nullptr;
  options.rearrange = !options.for_checking;
  kernel.program =
      std::make_shared<const lower::Program>(lower::lower_kernel(code, function, options));
  for (const ptx::Statement& statement : function.body) {
    const auto* first = std::get_if<ptx::Loc>(&statement);
    if (first == nullptr || !code.files.contains(first->location.file)) continue;
    kernel.file = code.files.at(first->location.file);
    kernel.line = first->location.line;
    break;
  }
  if (code_.listed) {
    kernel.listing = std::make_shared<const PtxListing>(list_ptx(code, function, *kernel.program));
  }
  if (from_ptxas) {
    kernel.registers = std::min(from_ptxas->registers, options.max_registers);
  } else {
    estimate_registers(kernel, function);
  }
}

std::string Module::ptxas_target() const { return device::ptxas_target(code_.ptx, gpu_); }

void Module::fuse(const ptx::Function& kernel) {
  for (ptx::Function& function : code_.ptx.functions) {
    const bool wanted = function.is_kernel ? &function == &kernel : !device_functions_fused_;
    if (wanted && function.has_body) passes::pin_function(function, code_.ptx);
  }
  device_functions_fused_ = true;
}

std::optional<lower::Resources> Module::find_resources(Kernel& kernel,
                                                       const ptx::Function& function,
                                                       const Ptxas& ptxas) {
  std::optional<lower::Resources> found;
  const auto take_from = [&](const RegisterCounts& counts, std::string_view source) {
    const auto count = counts.find(function.name);
    if (count == counts.end()) return false;
    found = count->second;
    kernel.registers_from = source;
    return true;
  };
  if (take_from(code_.cubin_registers, "cubin")) return found;
  if (!ptxas_registers_ && !code_.text_for_ptxas.empty()) {
    // ptxas can take minutes over a kernel that is past our limits, so they come first.
    if (!ptxas.program.empty() && has_many_labels(function)) {
      Kernel trial = kernel;
      lower_into(trial, code_.ptx, function, std::nullopt);
    }
    ptxas_registers_ = ptxas.count_registers(code_.text_for_ptxas, ptxas_target());
  }
  if (ptxas_registers_) take_from(*ptxas_registers_, "ptxas");
  return found;
}

void Module::estimate_registers(Kernel& kernel, const ptx::Function& function) const {
  kernel.registers = std::min(kernel.program->registers, gpu_.sm.max_registers_per_thread);
  kernel.registers_from = kOwnAllocator;
  if (const auto limit = dimensions(function, "maxnreg")) {
    kernel.registers = std::min(kernel.registers, limit->x);
  }
  if (kernel.max_threads && *kernel.max_threads <= gpu_.sm.max_threads_per_block) {
    kernel.registers = registers_for(kernel, static_cast<uint32_t>(*kernel.max_threads), gpu_);
  }
}

void Module::refuse_missing(std::string_view name, bool is_kernel) const {
  if (!code_.omission.empty()) fail("cannot find {}: part of {}", demangle(name), code_.omission);
  refuse(is_kernel ? Status::kInvalidKernel : Status::kInvalidSymbol, "{} has no {} named {}",
         code_.ptx.origin, is_kernel ? "kernel" : "variable", demangle(name));
}

}  // namespace warpwise::device
