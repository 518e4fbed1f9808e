#include "passes/flow/flatten.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "passes/register_names.h"
#include "ptx/marker.h"
#include "ptx/rename.h"

namespace warpwise::passes {
namespace {

/// What a statement defines for the whole of its scope, and not only from there on.
const std::string* label_of(const ptx::Statement& statement) {
  if (const auto* label = std::get_if<ptx::Label>(&statement)) return &label->name;
  if (const auto* list = std::get_if<ptx::TargetList>(&statement)) return &list->name;
  if (const auto* prototype = std::get_if<ptx::CallPrototype>(&statement)) return &prototype->name;
  return nullptr;
}

class Flattener {
 public:
  Flattener(std::string_view prefix, bool rename_all) : prefix_(prefix), rename_all_(rename_all) {}

  FlatFunction run(const ptx::Function& function) && {
    for (const ptx::Variable& formal : function.parameters) {
      flat_.parameters.push_back(declare(formal));
    }
    for (const ptx::Variable& formal : function.results) flat_.results.push_back(declare(formal));
    declare_labels(function.body);
    for (size_t index = 0; index < function.body.size(); ++index) {
      add(function.body[index], std::span(function.body).subspan(index + 1));
    }
    return std::move(flat_);
  }

 private:
  struct Scope {
    uint32_t number = 0;
    bool steering = false;
  };

  void add(const ptx::Statement& statement, std::span<const ptx::Statement> rest) {
    const bool steering = scopes_.back().steering;
    const std::optional<ptx::Marker> marker = ptx::marker_in(statement);
    if (std::holds_alternative<ptx::OpenScope>(statement)) {
      scopes_.push_back({++scopes_opened_, steering});
      names_.open_scope();
      declare_labels(rest);
    } else if (std::holds_alternative<ptx::CloseScope>(statement)) {
      scopes_.pop_back();
      names_.close_scope();
    } else if (marker && marker->kind == ptx::Marker::Kind::kSteering) {
      scopes_.back().steering = true;
    } else if (const auto* variable = std::get_if<ptx::Variable>(&statement)) {
      flat_.steps.push_back({marker ? *variable : declare(*variable), steering});
    } else {
      flat_.steps.push_back({statement, steering});
      ptx::for_each_name(flat_.steps.back().statement,
                         [&](std::string& name) { rename(name, names_.depth_of(name)); });
    }
  }

  void declare_labels(std::span<const ptx::Statement> scope) {
    int depth = 0;
    for (const ptx::Statement& statement : scope) {
      if (std::holds_alternative<ptx::OpenScope>(statement)) ++depth;
      if (std::holds_alternative<ptx::CloseScope>(statement) && --depth < 0) return;
      if (const std::string* label = label_of(statement); label != nullptr && depth == 0) {
        names_.declare(*label);
      }
    }
  }

  ptx::Variable declare(const ptx::Variable& variable) {
    names_.declare(variable);
    ptx::Variable renamed = variable;
    rename(renamed.name, scopes_.size());
    return renamed;
  }

  void rename(std::string& name, size_t depth) const {
    // nvcc's own labels differ already, and its debug sections name them.
    if (depth == 0 || (!rename_all_ && (depth == 1 || name.starts_with("$L__tmp")))) return;
    std::ranges::replace(name, '%', '$');
    name.insert(0, text("{}s{}_", prefix_, scopes_[depth - 1].number));
  }

  std::string_view prefix_;
  bool rename_all_;
  RegisterNames names_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  uint32_t scopes_opened_ = 0;
  FlatFunction flat_;
};

}  // namespace

std::string unused_name_prefix(const ptx::Function& function) {
  std::vector<std::string_view> ours;
  for (const ptx::Statement& statement : function.body) {
    const auto* variable = std::get_if<ptx::Variable>(&statement);
    const std::string* name = variable != nullptr ? &variable->name : label_of(statement);
    if (name != nullptr && name->starts_with("$ww")) ours.emplace_back(*name);
  }
  for (uint32_t number = 0;; ++number) {
    std::string prefix = text("$ww{}_", number);
    const auto clashes = [&](std::string_view name) { return name.starts_with(prefix); };
    if (std::ranges::none_of(ours, clashes)) return prefix;
  }
}

FlatFunction flatten(const ptx::Function& function, std::string_view prefix, bool rename_all) {
  return Flattener(prefix, rename_all).run(function);
}

}  // namespace warpwise::passes
