#include "passes/placement/analysis/whole_kernel.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "passes/flow/calls.h"
#include "passes/fuse.h"
#include "passes/register_names.h"
#include "ptx/names.h"
#include "ptx/rename.h"

namespace warpwise::passes::analysis {
namespace {

constexpr size_t kMaxCallDepth = 64;
constexpr uint64_t kMaxInlinedStatements = 200'000;
/// Inlining walks the caller once for each argument and result.
constexpr uint64_t kMaxStatementsWalked = 4'000'000;

using NameSet = std::unordered_set<std::string>;

/// The names that a function uses and does not declare: the module's, labels, special registers.
NameSet outer_names(ptx::Function& function) {
  RegisterNames own;
  for (const ptx::Variable& formal : function.parameters) own.declare(formal);
  for (const ptx::Variable& formal : function.results) own.declare(formal);
  NameSet names;
  for (ptx::Statement& statement : function.body) {
    if (std::holds_alternative<ptx::OpenScope>(statement)) own.open_scope();
    if (std::holds_alternative<ptx::CloseScope>(statement)) own.close_scope();
    if (const auto* variable = std::get_if<ptx::Variable>(&statement)) own.declare(*variable);
    if (!std::holds_alternative<ptx::Instruction>(statement)) continue;
    ptx::for_each_name(statement, [&](const std::string& name) {
      if (own.depth_of(name) == 0) names.insert(name);
    });
  }
  return names;
}

class Inliner {
 public:
  explicit Inliner(const ptx::Module& module) : module_(module) {}

  /// Callees come first, so that each function is prepared once.
  ptx::Function& without_calls(const ptx::Function& original) {
    if (const auto known = done_.find(&original); known != done_.end()) return known->second;
    if (!open_.insert(&original).second) {
      throw Refusal{text("{} is recursive", ptx::plain_name(original.name))};
    }
    if (open_.size() > kMaxCallDepth) {
      throw Refusal{text("its calls are nested more than {} deep", kMaxCallDepth)};
    }
    ptx::Function function = original;
    pin_function(function, module_);
    FlowGraph graph(function);
    if (!function.is_kernel) hoist_shared_variables(graph);
    inline_calls(graph, function.body.size());
    function.body = graph.to_body();
    open_.erase(&original);
    return done_[&original] = std::move(function);
  }

  std::vector<ptx::Variable> hoisted;

 private:
  /// All copies of a function share them.
  void hoist_shared_variables(FlowGraph& graph) {
    ptx::Renames renames;
    std::erase_if(graph.declarations, [&](const ptx::Statement& declaration) {
      const auto* variable = std::get_if<ptx::Variable>(&declaration);
      if (variable == nullptr || variable->space != ptx::Space::kShared) return false;
      hoisted.push_back(*variable);
      renames[variable->name] = hoisted.back().name = text("$ww_hoisted{}", hoisted.size());
      return true;
    });
    if (renames.empty()) return;
    for (FlowBlock& block : graph.blocks) {
      for (ptx::Statement& statement : block.code) {
        ptx::for_each_name(statement, [&](std::string& name) {
          if (const auto found = renames.find(name); found != renames.end()) name = found->second;
        });
      }
    }
  }

  void inline_calls(FlowGraph& graph, uint64_t statements) {
    // Inlining rewrites the code around a call, so each gets its own block first.
    std::vector<std::pair<uint32_t, const ptx::Function*>> calls;
    for (uint32_t block = 0, blocks = graph.size(); block < blocks; ++block) {
      for (size_t index = graph.blocks[block].code.size(); index-- > 0;) {
        const ptx::Function* callee = callee_of(graph.blocks[block].code[index], module_);
        if (callee == nullptr || !callee->has_body) continue;
        calls.emplace_back(graph.isolate(block, index), callee);
      }
    }
    for (const auto& [site, original] : calls) {
      ptx::Function& callee = without_calls(*original);
      statements += callee.body.size();
      walked_ += statements * (1 + callee.parameters.size() + callee.results.size());
      if (statements > kMaxInlinedStatements || walked_ > kMaxStatementsWalked) {
        throw Refusal{"it makes too many calls for them all to be inlined"};
      }
      try {
        check_nothing_hidden(graph, callee);
        inline_call(graph, site, callee);
      } catch (const Refusal& refusal) {
        throw Refusal{
            text("{} cannot be inlined: {}", ptx::plain_name(callee.name), refusal.reason)};
      }
    }
  }

  void check_nothing_hidden(const FlowGraph& caller, ptx::Function& callee) const {
    for (const std::string& name : outer_names(callee)) {
      if (module_.find_variable(name) != nullptr && caller.find_variable(name) != nullptr) {
        throw Refusal{text("its caller hides the variable {}", name)};
      }
    }
  }

  const ptx::Module& module_;
  std::map<const ptx::Function*, ptx::Function> done_;
  std::set<const ptx::Function*> open_;
  uint64_t walked_ = 0;
};

/// All but its variables, its functions, and the debug data that describes them.
ptx::Module shell_of(const ptx::Module& module) {
  ptx::Module shell{.origin = module.origin,
                    .version_major = module.version_major,
                    .version_minor = module.version_minor,
                    .targets = module.targets,
                    .address_size = module.address_size,
                    .files = module.files,
                    .file_stamps = module.file_stamps,
                    .pragmas = module.pragmas};
  for (const ptx::Section& section : module.sections) {
    // Lines name their functions by its labels.
    if (section.name == ".debug_str") shell.sections.push_back(section);
  }
  if (module.is_debug()) {  // ptxas wants these, but they may be empty.
    shell.sections.insert(shell.sections.end(), {{".debug_info"}, {".debug_abbrev"}});
  }
  return shell;
}

}  // namespace

ptx::Module whole_kernel(const ptx::Module& module, const ptx::Function& kernel) {
  Inliner inliner(module);
  ptx::Function& whole = inliner.without_calls(kernel);
  const NameSet names = outer_names(whole);

  ptx::Module alone = shell_of(module);
  for (const ptx::Variable& variable : module.variables) {
    if (names.contains(variable.name) && module.find_variable(variable.name) == &variable) {
      alone.variables.push_back(variable);
    }
  }
  alone.variables.insert(alone.variables.end(), inliner.hoisted.begin(), inliner.hoisted.end());
  for (ptx::Variable& variable : alone.variables) variable.functions_before = 0;
  for (const ptx::Function& function : module.functions) {
    if (!function.has_body && names.contains(function.name) &&
        module.find_function(function.name) == &function) {
      alone.functions.push_back(function);
    }
  }
  alone.functions.push_back(std::move(whole));
  return alone;
}

}  // namespace warpwise::passes::analysis
