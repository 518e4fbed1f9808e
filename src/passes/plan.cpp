#include "passes/plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "passes/fingerprint.h"
#include "passes/plan_files.h"

namespace warpwise::passes {
namespace {

using FunctionList = std::vector<const ptx::Function*>;

/// Whether another file's function of the same stable name is another function.
bool belongs_to_its_file(const ptx::Function& function) {
  return function.linkage == ptx::Linkage::kInternal || stable_name(function.name) != function.name;
}

class PlanMatcher {
 public:
  PlanMatcher(const Plan& plan, const ptx::Module& module)
      : plan_(plan), module_(module), target_(target_of(module)) {
    for (const ptx::Function& function : module.functions) {
      if (function.has_body) definitions_.emplace(stable_name(function.name), &function);
    }
  }

  PlanMatch match() && {
    // A kernel may have an entry for each target, and static kernels may share a name.
    std::map<std::string_view, std::vector<size_t>> by_kernel;
    for (size_t i = 0; i < plan_.entries.size(); ++i) {
      by_kernel[plan_.entries[i].code.at(0).function].push_back(i);
    }
    for (const auto& [kernel, entries] : by_kernel) match_kernel(entries);
    std::ranges::sort(match_.entries);
    return std::move(match_);
  }

 private:
  void match_kernel(std::vector<size_t> entries) {
    std::erase_if(entries, [&](size_t i) { return checked_roots_of(plan_.entries[i]).empty(); });
    if (entries.empty()) return;
    match_.entries.insert(match_.entries.end(), entries.begin(), entries.end());
    std::ranges::stable_partition(entries,
                                  [&](size_t i) { return plan_.entries[i].target == target_; });
    for (const size_t i : entries) {
      if (fits(plan_.entries[i])) return take(plan_.entries[i]);
    }
    const PlanEntry& nearest = plan_.entries[entries.front()];
    if (nearest.target == target_) {
      fail(
          "the code of {} has changed since the plan was made, or is compiled with other options. "
          "Save the plan again with `warpwise optimize --save FILE`, or `warpwise run --apply "
          "reconverge --save-plan FILE`",
          nearest.kernel);
    }
    match_.warnings.push_back(
        text("{} is left alone: its code for {} is not what the plan was made from, for {}",
             nearest.kernel, target_, nearest.target));
  }

  const ptx::Function* definition_of(const std::string& name) const {
    const auto found = definitions_.find(name);
    return found != definitions_.end() ? found->second : nullptr;
  }

  /// The kernel and the functions in which predictions start, as far as this module has them.
  FunctionList roots_of(const PlanEntry& entry) const {
    FunctionList roots;
    if (const ptx::Function* kernel = definition_of(entry.code.at(0).function)) {
      const std::string file = source_file_of(module_, *kernel);
      const bool other_file = !file.empty() && !entry.file.empty() && file != entry.file;
      if (!other_file || !belongs_to_its_file(*kernel) || has_print(entry, *kernel)) {
        roots.push_back(kernel);
      }
    }
    const bool has_kernel = !roots.empty();
    for (const Prediction& prediction : entry.reconverge) {
      const ptx::Function* function = definition_of(prediction.start.function);
      if (function == nullptr || function->is_kernel) continue;
      if (has_kernel || !belongs_to_its_file(*function)) roots.push_back(function);
    }
    return roots;
  }

  /// Under separate compilation, the kernel may also call functions of a file that has no roots.
  FunctionList checked_roots_of(const PlanEntry& entry) const {
    FunctionList roots = roots_of(entry);
    // This file has a kernel of its own by that name, and the functions are that one's.
    if (roots.empty() && definition_of(entry.code.at(0).function) != nullptr) return roots;
    for (const FunctionPrint& print : entry.code) {
      const ptx::Function* function = definition_of(print.function);
      if (function != nullptr && !function->is_kernel &&
          function->linkage == ptx::Linkage::kVisible && !belongs_to_its_file(*function)) {
        roots.push_back(function);
      }
    }
    return roots;
  }

  bool has_print(const PlanEntry& entry, const ptx::Function& function) const {
    const FunctionPrint print{stable_name(function.name), fingerprint(module_, function)};
    return std::ranges::find(entry.code, print) != entry.code.end();
  }

  bool fits(const PlanEntry& entry) const {
    return std::ranges::all_of(
        reached_from(module_, checked_roots_of(entry)),
        [&](const ptx::Function* function) { return has_print(entry, *function); });
  }

  void take(const PlanEntry& entry) {
    const FunctionList roots = roots_of(entry);
    if (!entry.placement.empty() && !roots.empty() && roots.front()->is_kernel) {
      match_.placements[roots.front()->name] = entry.placement;
    }
    for (const FunctionPrint& print : entry.code) {
      if (definition_of(print.function) != nullptr) continue;
      match_.polls_elsewhere[print.function] |=
          std::ranges::count(entry.never_poll, print.function) == 0;
    }
    for (Prediction prediction : entry.reconverge) {
      const ptx::Function* start = definition_of(prediction.start.function);
      if (std::ranges::find(roots, start) == roots.end()) continue;
      prediction.start.function = start->name;
      if (const ptx::Function* point = definition_of(prediction.point.function)) {
        prediction.point.function = point->name;
      } else if (!prediction.point.function.empty()) {
        match_.warnings.push_back(
            text("a prediction for {} is left out: its point is in {}, which another file defines",
                 entry.kernel, prediction.point.function));
        continue;
      }
      // Kernels that share a function may have chosen different thresholds. The first one counts.
      const auto is_same = [&](const Prediction& other) {
        return other.start == prediction.start && other.point == prediction.point &&
               other.hint == prediction.hint;
      };
      if (std::ranges::none_of(match_.predictions, is_same)) {
        match_.predictions.push_back(std::move(prediction));
      }
    }
  }

  const Plan& plan_;
  const ptx::Module& module_;
  std::string target_;
  std::map<std::string, const ptx::Function*> definitions_;  // By stable name.
  PlanMatch match_;
};

}  // namespace

bool same_kernel(const PlanEntry& one, const PlanEntry& other) {
  return one.target == other.target && one.file == other.file &&
         std::ranges::is_permutation(one.code, other.code);
}

bool same_changes(const PlanEntry& one, const PlanEntry& other) {
  return one.reconverge == other.reconverge && one.placement == other.placement;
}

bool Plan::moves_arrays() const {
  return std::ranges::any_of(entries, [](const auto& entry) { return !entry.placement.empty(); });
}

PlanEntry make_plan_entry(const ptx::Module& module, const ptx::Function& kernel,
                          std::string readable_name, std::span<const Prediction> predictions) {
  PlanEntry entry{.kernel = std::move(readable_name),
                  .target = target_of(module),
                  .file = source_file_of(module, kernel)};
  FunctionList roots = {&kernel};
  for (Prediction prediction : predictions) {
    roots.push_back(module.find_function(prediction.start.function));
    prediction.start.function = stable_name(prediction.start.function);
    prediction.point.function = stable_name(prediction.point.function);
    entry.reconverge.push_back(std::move(prediction));
  }
  for (const ptx::Function* function : reached_from(module, roots)) {
    entry.code.push_back({stable_name(function->name), fingerprint(module, *function)});
    if (!predictions.empty() && !function->is_kernel &&
        function->linkage == ptx::Linkage::kVisible && !may_poll(module, *function)) {
      entry.never_poll.push_back(entry.code.back().function);
    }
  }
  return entry;
}

PlanMatch match_plan(const Plan& plan, const ptx::Module& module) {
  return PlanMatcher(plan, module).match();
}

bool may_concern(const Plan& plan, const ptx::Module& module) {
  std::set<std::string_view> names;
  for (const PlanEntry& entry : plan.entries) {
    for (const FunctionPrint& print : entry.code) names.insert(print.function);
  }
  return std::ranges::any_of(module.functions, [&names](const ptx::Function& function) {
    return function.has_body && names.contains(stable_name(function.name));
  });
}

std::string target_of(const ptx::Module& module) {
  for (const std::string& target : module.targets) {
    if (target.starts_with("sm_")) return target;
  }
  return "";
}

}  // namespace warpwise::passes
