#include "cuda/runtime/managed_hints.h"

#include <iterator>

namespace warpwise::cuda {
namespace {

void keep_if_same(cudaMemLocation& common, cudaMemLocation other) {
  if (common.type != other.type || common.id != other.id) common = ManagedHints::Hints{}.preferred;
}

}  // namespace

ManagedHints::Runs::iterator ManagedHints::split_at(uint64_t address) {
  return runs_.try_emplace(address, std::prev(runs_.upper_bound(address))->second).first;
}

void ManagedHints::change(Range range, const std::function<void(Hints&)>& edit) {
  const std::scoped_lock lock(mutex_);
  const auto end = split_at(range.end);
  for (auto run = split_at(range.begin); run != end; ++run) edit(run->second);
}

ManagedHints::Hints ManagedHints::common_to(Range range) {
  const std::scoped_lock lock(mutex_);
  auto run = std::prev(runs_.upper_bound(range.begin));
  Hints common = run->second;
  for (++run; run != runs_.end() && run->first < range.end; ++run) {
    const Hints& other = run->second;
    common.read_mostly &= other.read_mostly;
    keep_if_same(common.preferred, other.preferred);
    keep_if_same(common.prefetched, other.prefetched);
    std::erase_if(common.accessed_by, [&](int id) { return !other.accessed_by.contains(id); });
  }
  return common;
}

void ManagedHints::forget(Range range) {
  const std::scoped_lock lock(mutex_);
  const auto end = split_at(range.end);
  runs_.erase(split_at(range.begin), end);
  runs_[range.begin] = {};
}

}  // namespace warpwise::cuda
