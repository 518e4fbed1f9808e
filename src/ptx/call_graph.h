#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/graph.h"
#include "ptx/ast.h"

namespace warpwise::ptx {

/// A view of the operands of a call instruction.
struct CallSite {
  std::span<const Operand> results;
  std::string_view callee;  // A function, or the register that holds its address.
  std::span<const Operand> arguments;
  std::string_view prototype;  // Only when the callee is a register.

  /// Nothing if the operands do not have the form of a call.
  static std::optional<CallSite> of(const Instruction& call);
};

/// The functions that a kernel can reach, numbered from 0 for the kernel.
class CallGraph {
 public:
  CallGraph(const Module& module, const Function& kernel);

  const std::vector<const Function*>& functions() const { return functions_; }
  uint32_t index_of(const Function& function) const { return indices_.at(&function); }
  const Graph& callees() const { return callees_; }

  /// The functions whose address is taken and that have as many arguments and results as `site`.
  std::vector<const Function*> candidates(const CallSite& site);

 private:
  uint32_t add(const Function& function);
  void find_address_taken();

  const Module& module_;
  std::vector<const Function*> functions_;
  std::map<const Function*, uint32_t> indices_;
  Graph callees_;
  bool searched_for_addresses_ = false;
  std::vector<const Function*> address_taken_;
};

}  // namespace warpwise::ptx
