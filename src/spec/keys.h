#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "spec/gpu.h"

namespace warpwise::spec {

/// The value of `version` in the descriptions that this build writes, and the newest it reads.
constexpr int64_t kFormatVersion = 6;

/// What a text key may hold.
struct TextRule {
  std::string_view allowed;  // Completes "must be ...".
  bool (*accepts)(std::string_view) = nullptr;
};

/// A key of a description, and the member of one Gpu that holds it.
struct Key {
  std::string name;
  std::variant<uint32_t*, uint64_t*, double*, bool*, std::string*, std::vector<uint32_t>*> member;
  double least = 0;
  double most = 0;
  TextRule rule;
};

/// Every key, in the order in which they are written.
std::vector<Key> keys_of(Gpu& gpu);

/// A rule between keys that a description breaks.
struct Conflict {
  std::vector<std::string_view> keys;
  std::string message;
};

/// Every key of `gpu` must be in its range.
std::vector<Conflict> conflicts_in(const Gpu& gpu);

}  // namespace warpwise::spec
