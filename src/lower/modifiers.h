#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/ast.h"

namespace warpwise::lower {

/// Thrown while an instruction is decoded. It becomes an operation that stops the launch.
struct Unsupported {
  std::string what;  // Empty for the instruction as a whole.
};

/// An instruction's modifiers, taken one by one, so that none can be overlooked.
class Modifiers {
 public:
  explicit Modifiers(const ptx::Instruction& instruction) : left_(instruction.modifiers()) {}

  bool take(std::string_view name) { return std::erase(left_, name) > 0; }

  /// The place in `names` of the first one that is there.
  std::optional<unsigned> take_one_of(std::initializer_list<std::string_view> names) {
    unsigned index = 0;
    for (const std::string_view name : names) {
      if (take(name)) return index;
      ++index;
    }
    return std::nullopt;
  }

  unsigned require_one_of(std::initializer_list<std::string_view> names) {
    if (const std::optional<unsigned> index = take_one_of(names)) return *index;
    throw Unsupported{};
  }

  void drop_prefixed(std::string_view prefix) {
    std::erase_if(left_, [&](std::string_view name) { return name.starts_with(prefix); });
  }

  ptx::Type take_type() {
    for (const std::string_view name : left_) {
      if (const std::optional<ptx::Type> type = ptx::type_named(name)) {
        take(name);
        return *type;
      }
    }
    throw Unsupported{};
  }

  /// .shared::cluster is .shared with more addresses: see Access::in_cluster.
  ptx::Space take_space() {
    if (take("global")) return ptx::Space::kGlobal;
    if (take_one_of({"shared", "shared::cta", "shared::cluster"})) return ptx::Space::kShared;
    if (take("local")) return ptx::Space::kLocal;
    if (take("const")) return ptx::Space::kConst;
    if (take_one_of({"param", "param::entry", "param::func"})) return ptx::Space::kParam;
    return ptx::Space::kGeneric;
  }

  unsigned take_vector_width() {
    const std::optional<unsigned> index = take_one_of({"v2", "v4", "v8"});
    return index ? 2U << *index : 1;
  }

  void take_all() { left_.clear(); }

  /// Call before looking at operands: those of a form that is not supported may be anything.
  void require_none_left() const {
    if (!left_.empty()) throw Unsupported{};
  }

 private:
  std::vector<std::string_view> left_;
};

}  // namespace warpwise::lower
