#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace warpwise::passes::analysis {

/// A root is what an address can start from. These are the first; then come the kernel's variables,
/// and the 64-bit words of its parameters, whether pointers or integers.
enum FixedRoot : uint32_t {
  kLoadedRoot,  // Any 64 bits that come from memory.
  kSharedRoot,
  kLocalRoot,
  kParameterRoot,  // The memory that holds the parameters.
  kHeapRoot,
  kFixedRoots,
};

constexpr size_t kMaxRoots = 512;
using Roots = std::bitset<kMaxRoots>;

/// Some roots, less some others, plus a number.
struct Sum {
  /// Arguments, shuffles and local memory carry a pointer in halves.
  enum class Part : uint8_t { kWhole, kLow, kHigh };

  Roots added;
  Roots taken;
  std::optional<uint64_t> number;  // If it is always the same.
  Part part = Part::kWhole;

  /// Whether it is `root` plus a number.
  bool is_from(uint32_t root) const {
    return part == Part::kWhole && added.test(root) && added.count() == 1 && taken.none();
  }
};

/// All that a node may hold. It starts as nothing, and only grows.
class Origin {
 public:
  static Origin of(const Sum& sum);
  static Origin of_root(uint32_t root, std::optional<uint64_t> number = std::nullopt);
  static Origin of_number(std::optional<uint64_t> number = std::nullopt);
  /// Of the 64 bits that two 32-bit values make.
  static Origin joined(const Origin& low, const Origin& high);

  /// It is one of these.
  const std::vector<Sum>& sums() const { return sums_; }
  /// The roots that went into the sums' numbers, in any way but by adding them.
  const Roots& mixed() const { return mixed_; }

  /// Returns whether it grew.
  bool include(const Origin& other);

  Origin plus(const Origin& other) const;
  Origin negated() const;
  Origin half(Sum::Part part) const;
  /// After an operation that a pointer does not survive.
  Origin scrambled() const;
  /// After it is cut to 32 bits, which halves survive.
  Origin narrowed() const;

  /// With each sum replaced by `change(sum)`, an Origin.
  template <typename Change>
  Origin mapped(Change change) const {
    Origin result;
    result.mixed_ = mixed_;
    for (const Sum& sum : sums_) result.include(change(sum));
    return result;
  }

 private:
  bool include(const Sum& sum);
  Origin whole() const;

  std::vector<Sum> sums_;
  Roots mixed_;
  bool overflowed_ = false;  // It had too many sums, and counts as loaded.
};

}  // namespace warpwise::passes::analysis
