#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "lower/instr_factory.h"
#include "lower/lower.h"
#include "lower/symbols.h"
#include "ptx/call_graph.h"

namespace warpwise::lower {

/// What all the routines of one kernel share while they are decoded.
class KernelContext {
 public:
  /// Lays out the kernel's parameters and shared memory.
  KernelContext(const ptx::Module& source, const ptx::Function& kernel, const Options& settings);

  /// Where a module-scope variable or function is, or a variable declared in a body but kept
  /// outside the thread. Throws Unsupported for one that no module defines.
  Symbol locate(const ptx::Variable& variable) const;
  std::optional<Symbol> find_global(std::string_view name);

  /// Each indirect call asks for that of every function that it could reach.
  std::optional<uint64_t> address_of(const ptx::Function& function);

  /// Counts operations and words of parameters, of which one line of PTX can make thousands. Throws
  /// an Error when there are too many.
  void grow(uint64_t count, const ptx::Function& function);

  /// The user's line for a .loc: code inlined from a library's header counts where it was called.
  Origin origin_of(const ptx::Loc& loc);

  const ptx::Module& module;
  const Options& options;
  ptx::CallGraph calls;
  InstrFactory factory;
  Program program;
  uint32_t argument_words = 0;  // The most that any call passes or returns.
  uint32_t most_registers = 0;  // That setmaxnreg gives a thread.
  std::vector<std::pair<const ptx::Function*, std::string>> convergence_barriers;

 private:
  void lay_out_parameters(const ptx::Function& kernel);
  void lay_out_shared_memory();

  std::map<const ptx::Variable*, uint32_t> shared_offsets_;
  std::map<std::string_view, std::optional<Symbol>> globals_;
  std::map<const ptx::Function*, std::optional<uint64_t>> function_addresses_;
  uint64_t size_ = 0;
  std::map<uint32_t, Origin> file_origins_;
  std::map<ptx::SourceLocation, Origin> line_origins_;
};

}  // namespace warpwise::lower
