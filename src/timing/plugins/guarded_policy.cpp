#include "timing/plugins/guarded_policy.h"

namespace warpwise::timing {

std::string GuardedPolicy::where(const plugin::Access& access) const {
  return text("for set {} of {}, in cycle {} of the whole run", access.set, cache_, access.now);
}

void GuardedPolicy::reset(uint32_t sets) {
  lines_.resize(size_t{sets} * ways_);
  chosen_.guarded([&] { inner_->reset(sets); }, [&] { return "reset(), for " + cache_; });
}

void GuardedPolicy::hit(const plugin::Access& access, unsigned way) {
  guarded("accessed", access, [&] { inner_->accessed(access); });
  guarded("hit", access, [&] { inner_->hit(access, way); });
}

std::optional<unsigned> GuardedPolicy::miss(const plugin::Access& access, unsigned used) {
  guarded("accessed", access, [&] { inner_->accessed(access); });
  if (access.kind == plugin::Access::Kind::kRead &&
      guarded("bypass", access, [&] { return inner_->bypass(access); })) {
    return std::nullopt;
  }
  if (used < ways_) return used;
  const unsigned way = guarded("victim", access, [&] { return inner_->victim(access); });
  if (way >= ways_) {
    fail("{} chose way {} {}. victim() must return a way from 0 to {}", chosen_.title, way,
         where(access), ways_ - 1);
  }
  return way;
}

void GuardedPolicy::fill(const plugin::Access& access, unsigned way, std::optional<bool> dirty) {
  uint32_t& line = lines_[size_t{access.set} * ways_ + way];
  if (dirty) guarded("evicted", access, [&] { inner_->evicted({line, access.set, way, *dirty}); });
  line = access.line;
  guarded("filled", access, [&] { inner_->filled(access, way); });
}

}  // namespace warpwise::timing
