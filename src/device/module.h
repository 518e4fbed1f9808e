#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "device/kernel.h"
#include "device/memory.h"
#include "device/module_code.h"

namespace warpwise::device {

/// A module on a GPU. Its variables have addresses that never change, and each kernel is lowered
/// when it is first asked for.
class Module {
 public:
  /// No two of a program's modules have the same `number`. `owner` is that of the variables.
  /// `twin` is the same module on another GPU, with which it shares the managed ones.
  Module(ModuleCode code, uint64_t number, const spec::Gpu& gpu, Memory& memory,
         Owner owner = Owner::kModule, const Module* twin = nullptr);

  /// Both throw a Refusal if there is no such name.
  Kernel& kernel(std::string_view name, const Ptxas& ptxas);
  const Allocation& variable(std::string_view name) const;
  const Allocation* find_variable(std::string_view name) const;

  /// Null if no function of this module has that address.
  const ptx::Function* function_at(uint64_t address) const;

  const ptx::Module& code() const { return code_.ptx; }
  /// `original` as it is in `changed`, a copy of `code()` that uses this module's variables. Throws
  /// an Error if it is malformed, or if ptxas counted the original's registers and cannot count
  /// its.
  Kernel build_variant(const Kernel& original, ptx::Module changed, const Ptxas& ptxas) const;

  /// Gives variables their initial values, and forgets the attributes set on kernels.
  void reset();

  /// Managed variables stay: a program's destructors may read them after its module has gone.
  void free_variables();

 private:
  void place_variables(const Module* twin);
  void initialise(const ptx::Variable& variable, const Allocation& allocation) const;
  std::optional<uint64_t> address_of(std::string_view name) const;
  Kernel build_kernel(const ptx::Function& function, const Ptxas& ptxas);
  /// Sets the program and the count of registers.
  void lower_into(Kernel& kernel, const ptx::Module& code, const ptx::Function& function,
                  std::optional<lower::Resources> from_ptxas) const;
  std::string ptxas_target() const;
  void fuse(const ptx::Function& kernel);
  /// Also notes in `kernel` where they came from.
  std::optional<lower::Resources> find_resources(Kernel& kernel, const ptx::Function& function,
                                                 const Ptxas& ptxas);
  void estimate_registers(Kernel& kernel, const ptx::Function& function) const;
  [[noreturn]] void refuse_missing(std::string_view name, bool is_kernel) const;

  ModuleCode code_;
  uint64_t number_;
  const spec::Gpu& gpu_;
  Memory& memory_;
  Owner owner_;
  std::map<std::string, Allocation, std::less<>> variables_;
  std::map<std::string, Kernel, std::less<>> kernels_;
  std::optional<RegisterCounts> ptxas_registers_;
  uint64_t constant_bytes_ = 0;
  bool device_functions_fused_ = false;
};

}  // namespace warpwise::device
