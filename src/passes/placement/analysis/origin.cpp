#include "passes/placement/analysis/origin.h"

#include <algorithm>
#include <utility>

namespace warpwise::passes::analysis {
namespace {

constexpr size_t kMaxSums = 32;

}  // namespace

Origin Origin::of(const Sum& sum) {
  Origin origin;
  origin.sums_ = {sum};
  return origin;
}

Origin Origin::of_root(uint32_t root, std::optional<uint64_t> number) {
  return of({.added = Roots().set(root), .number = number});
}

Origin Origin::of_number(std::optional<uint64_t> number) { return of({.number = number}); }

bool Origin::include(const Sum& sum) {
  const auto same = std::ranges::find_if(sums_, [&](const Sum& known) {
    return known.part == sum.part && known.added == sum.added && known.taken == sum.taken;
  });
  if (same != sums_.end()) {
    if (!same->number || same->number == sum.number) return false;
    same->number.reset();
    return true;
  }
  if (overflowed_) {
    const Roots before = mixed_;
    mixed_ |= sum.added | sum.taken;
    return mixed_ != before;
  }
  sums_.push_back(sum);
  if (sums_.size() > kMaxSums) {
    mixed_ = scrambled().mixed_;
    sums_ = of_root(kLoadedRoot).sums_;
    overflowed_ = true;
  }
  return true;
}

bool Origin::include(const Origin& other) {
  bool grew = (other.mixed_ & ~mixed_).any();
  mixed_ |= other.mixed_;
  for (const Sum& sum : other.sums_) grew |= include(sum);
  return grew;
}

Origin Origin::whole() const {
  return mapped(
      [](const Sum& sum) { return sum.part == Sum::Part::kWhole ? of(sum) : of(sum).scrambled(); });
}

Origin Origin::plus(const Origin& other) const {
  const Origin right = other.whole();
  return whole().mapped([&](const Sum& first) {
    return right.mapped([&](const Sum& second) {
      const Roots added = first.added | second.added;
      const Roots taken = first.taken | second.taken;
      const Roots doubled = (first.added & second.added) | (first.taken & second.taken);
      Sum sum{.added = added & ~taken & ~doubled, .taken = taken & ~added & ~doubled};
      // Two loaded values need not be the same, so they neither cancel nor double.
      sum.added[kLoadedRoot] = added[kLoadedRoot];
      if (first.number && second.number) sum.number = *first.number + *second.number;
      Origin result = of(sum);
      result.mixed_ = doubled;
      return result;
    });
  });
}

Origin Origin::negated() const {
  return whole().mapped([](Sum sum) {
    std::swap(sum.added, sum.taken);
    sum.added[kLoadedRoot] = sum.taken[kLoadedRoot];
    sum.taken.reset(kLoadedRoot);
    if (sum.number) sum.number = 0 - *sum.number;
    return of(sum);
  });
}

Origin Origin::half(Sum::Part part) const {
  return whole().mapped([&](Sum sum) {
    sum.part = part;
    return of(sum);
  });
}

Origin Origin::joined(const Origin& low, const Origin& high) {
  const auto restore = [](const Origin& origin, Sum::Part part) {
    return origin.mapped([&](Sum sum) {
      if (sum.part != part) return of(sum).scrambled().plus(of_root(kLoadedRoot));
      sum.part = Sum::Part::kWhole;
      return of(sum);
    });
  };
  Origin result = restore(low, Sum::Part::kLow);
  result.include(restore(high, Sum::Part::kHigh));
  return result;
}

Origin Origin::scrambled() const {
  Origin result = of_number();
  result.mixed_ = mixed_;
  for (const Sum& sum : sums_) result.mixed_ |= sum.added | sum.taken;
  return result;
}

Origin Origin::narrowed() const {
  return mapped(
      [](const Sum& sum) { return sum.part == Sum::Part::kWhole ? of(sum).scrambled() : of(sum); });
}

}  // namespace warpwise::passes::analysis
