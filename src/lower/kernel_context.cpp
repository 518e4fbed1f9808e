#include "lower/kernel_context.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "lower/modifiers.h"
#include "ptx/line_information.h"

namespace warpwise::lower {
namespace {

constexpr uint64_t kMaxParameterBytes = 32764;
constexpr uint64_t kMaxSize = 4'000'000;
constexpr uint64_t kMaxSharedBytes = uint64_t{16} << 20;

/// The shared variables that these functions declare or name, in order of declaration.
std::vector<const ptx::Variable*> shared_variables(
    const ptx::Module& module, const std::vector<const ptx::Function*>& functions) {
  std::vector<const ptx::Variable*> variables;
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space == ptx::Space::kShared) variables.push_back(&variable);
  }

  std::vector<const ptx::Variable*> declared;
  std::unordered_set<std::string_view> named;
  for (const ptx::Function* function : functions) {
    for (const ptx::Statement& statement : function->body) {
      if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
        if (variable->space == ptx::Space::kShared) declared.push_back(variable);
      }
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr || variables.empty()) continue;
      for (const ptx::Operand& operand : instruction->operands) named.insert(operand.name);
    }
  }
  std::erase_if(variables, [&](const ptx::Variable* each) { return !named.contains(each->name); });
  variables.insert(variables.end(), declared.begin(), declared.end());
  return variables;
}

bool maps_ranks(const ptx::Function* function) {
  return std::ranges::any_of(function->body, [](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && instruction->is_any_of({"mapa", "getctarank"});
  });
}

}  // namespace

KernelContext::KernelContext(const ptx::Module& source, const ptx::Function& kernel,
                             const Options& settings)
    : module(source),
      options(settings),
      calls(source, kernel),
      factory(settings.target,
              {settings.architecture,
               settings.optimise && std::ranges::count(source.targets, "debug") == 0}) {
  program.name = kernel.name;
  program.target = settings.target;
  program.maps_ranks = std::ranges::any_of(calls.functions(), maps_ranks);
  for (const auto& [number, path] : module.files) {
    file_origins_[number] = {.file = static_cast<uint32_t>(program.files.size()),
                             .in_library = ptx::is_library_header(path)};
    program.files.push_back(path);
  }
  lay_out_parameters(kernel);
  lay_out_shared_memory();
}

void KernelContext::lay_out_parameters(const ptx::Function& kernel) {
  uint64_t end = 0;
  for (const ptx::Variable& parameter : kernel.parameters) {
    const uint64_t offset = round_up(end, parameter.alignment());
    end = offset + parameter.size();
    if (end > kMaxParameterBytes) {
      fail("{}:{}: the parameters of {} take more than {} bytes", module.origin,
           parameter.position.line, kernel.name, kMaxParameterBytes);
    }
    program.parameters.push_back(
        {static_cast<uint32_t>(offset), static_cast<uint32_t>(parameter.size())});
  }
  program.parameter_bytes = static_cast<uint32_t>(end);
}

void KernelContext::lay_out_shared_memory() {
  uint64_t end = options.reserved_shared_bytes;
  uint64_t dynamic_alignment = 16;
  std::vector<const ptx::Variable*> dynamic;
  // A gap keeps every alignment that a swizzle needs, and all of them leave the end within reach of
  // a wgmma descriptor.
  uint64_t gaps = 0;
  const auto leave_gap = [&] {
    constexpr uint64_t kGapBytes = 1024;
    if (!options.for_checking || gaps == 24 * kGapBytes) return;
    gaps += kGapBytes;
    end += kGapBytes;
  };
  leave_gap();
  for (const ptx::Variable* variable : shared_variables(module, calls.functions())) {
    if (variable->size() == 0) {
      dynamic.push_back(variable);
      dynamic_alignment = std::max<uint64_t>(dynamic_alignment, variable->alignment());
      continue;
    }
    const uint64_t offset = round_up(end, variable->alignment());
    end = offset + variable->size();
    if (end > kMaxSharedBytes) {
      fail("{}:{}: shared variables take more than {} bytes", module.origin,
           variable->position.line, kMaxSharedBytes);
    }
    shared_offsets_[variable] = static_cast<uint32_t>(offset);
    if (!options.for_checking) continue;
    program.shared_variables.push_back(
        {variable->name, static_cast<uint32_t>(offset), static_cast<uint32_t>(variable->size())});
    leave_gap();
  }
  if (!dynamic.empty()) end = round_up(end, dynamic_alignment);
  program.static_shared_bytes = static_cast<uint32_t>(end - gaps - options.reserved_shared_bytes);
  program.has_dynamic_shared = !dynamic.empty();
  program.dynamic_shared_offset = static_cast<uint32_t>(end);
  for (const ptx::Variable* variable : dynamic) {
    shared_offsets_[variable] = program.dynamic_shared_offset;
  }
}

Symbol KernelContext::locate(const ptx::Variable& variable) const {
  Symbol symbol{.kind = Symbol::Kind::kMemory, .space = variable.space};
  if (const auto shared = shared_offsets_.find(&variable); shared != shared_offsets_.end()) {
    symbol.address = shared->second;
  } else if (const std::optional<uint64_t> address = options.address_of(variable.name)) {
    symbol.address = *address;
  } else {
    throw Unsupported{text("variable '{}', which no module defines", variable.name)};
  }
  return symbol;
}

std::optional<Symbol> KernelContext::find_global(std::string_view name) {
  if (const auto known = globals_.find(name); known != globals_.end()) return known->second;
  std::optional<Symbol> symbol;
  if (const ptx::Variable* variable = module.find_variable(name)) {
    symbol = locate(*variable);
    if (variable->space == ptx::Space::kConst) {
      factory.add_constant_variable(static_cast<uint32_t>(symbol->address), variable->size());
    }
  } else if (const ptx::Function* function = module.find_function(name)) {
    const std::optional<uint64_t> address = address_of(*function);
    if (!address) throw Unsupported{text("the address of '{}', which no module defines", name)};
    symbol = {.kind = Symbol::Kind::kMemory, .space = ptx::Space::kGlobal, .address = *address};
  }
  return globals_[name] = symbol;
}

std::optional<uint64_t> KernelContext::address_of(const ptx::Function& function) {
  const auto [entry, is_new] = function_addresses_.try_emplace(&function);
  if (is_new) entry->second = options.address_of(function.name);
  return entry->second;
}

void KernelContext::grow(uint64_t count, const ptx::Function& function) {
  size_ += count;
  if (size_ <= kMaxSize) return;
  fail("{}:{}: {} and what it calls have more than {} operations and words of parameters; split it",
       module.origin, function.position.line, program.name, kMaxSize);
}

Origin KernelContext::origin_of(const ptx::Loc& loc) {
  const auto plain = [&](const ptx::SourceLocation& location) {
    const auto file = file_origins_.find(location.file);
    if (file == file_origins_.end()) return Origin{};
    Origin origin = file->second;
    origin.line = location.line;
    return origin;
  };
  Origin origin = plain(loc.location);
  if (origin.in_library && loc.inlined_at) {
    const auto caller = line_origins_.find(*loc.inlined_at);
    const Origin outer = caller != line_origins_.end() ? caller->second : plain(*loc.inlined_at);
    // In a library's own kernel, the innermost line says most.
    if (!outer.in_library) origin = outer;
  }
  return line_origins_[loc.location] = origin;
}

}  // namespace warpwise::lower
