#pragma once

#include <memory>

#include "timing/plugins/chosen_plugin.h"
#include "timing/scheduler.h"

namespace warpwise::timing {

/// Stands between a sub-core and a library's scheduler, whose mistakes it turns into Errors.
class GuardedScheduler final : public Scheduler {
 public:
  GuardedScheduler(std::unique_ptr<Scheduler> inner, const ChosenPlugin& chosen,
                   const plugin::Subcore& subcore, uint32_t sm, uint32_t index)
      : inner_(std::move(inner)), chosen_(chosen), subcore_(subcore), sm_(sm), index_(index) {}

  Scheduler& inner() { return *inner_; }

  unsigned pick(SlotMask eligible) override;
  void arrive(unsigned slot) override;
  void leave(unsigned slot) override;
  void yield(unsigned slot) override;
  Wants wants() const override;
  void issued(const plugin::Issue& issue) override;
  void missed(const plugin::Miss& miss) override;
  void stalled(unsigned slot, plugin::Stall stall) override;

 private:
  template <typename Call>
  auto guarded(std::string_view function, Call call) const {
    return chosen_.guarded(call, [&] { return text("{}(), {}", function, where()); });
  }
  std::string where() const;
  [[noreturn]] void refuse_pick(unsigned slot, SlotMask eligible) const;

  std::unique_ptr<Scheduler> inner_;
  const ChosenPlugin& chosen_;
  const plugin::Subcore& subcore_;
  uint32_t sm_;
  uint32_t index_;
  uint32_t idle_picks_ = 0;  // In a row.
};

}  // namespace warpwise::timing
