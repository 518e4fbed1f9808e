#include "tune/reconverger.h"

#include <algorithm>

#include "base/error.h"

namespace warpwise::tune {
namespace {

/// It looks at launches 1, 2, 4, 16 and so on: eight times in 10,000. The first is often a warm-up.
constexpr uint64_t kLookFactor = 4;

// How far two launches may differ, and still share a decision.
constexpr uint64_t kBlocksFactor = 4;
constexpr uint64_t kThreadsFactor = 2;
constexpr uint64_t kInstructionsFactor = 4;
constexpr double kEfficiencyFactor = 1.15;

template <typename T>
bool within(T factor, T one, T other) {
  return std::max(one, other) / factor < std::min(one, other);
}

bool same_character(const exec::Counts& one, const exec::Counts& other) {
  return within(kInstructionsFactor, one.warp_instructions, other.warp_instructions) &&
         within(kEfficiencyFactor, one.simt_efficiency(), other.simt_efficiency());
}

/// Blocks may wait for each other if the program has made sure that all are resident. More
/// registers must not break that, in a grid that no trial has run.
bool suits(const device::Kernel& variant, uint64_t tried_blocks, const device::Trials& trials) {
  const uint64_t blocks = trials.launch().grid.grid.count();
  const uint64_t wave = trials.wave_blocks(variant);
  return wave != 0 && (blocks <= wave || blocks == tried_blocks ||
                       blocks > trials.wave_blocks(*trials.launch().kernel));
}

}  // namespace

device::Tuning Reconverger::tune(device::Trials& trials) {
  Decision& decision = decision_for(trials);
  bool is_new = false;
  if (++decision.launches == decision.next_look) {
    decision.next_look *= decision.next_look < kLookFactor ? 2 : kLookFactor;
    is_new = look(decision, trials);
  }
  const Choice& choice = decision.choice;
  if (choice.variant && !suits(*choice.variant, decision.blocks, trials)) {
    return {nullptr, {{.left_alone = "once changed, its blocks would not all fit at once"}, true}};
  }
  return {choice.variant, {choice.account, !is_new}};
}

Reconverger::Decision& Reconverger::decision_for(const device::Trials& trials) {
  const exec::Launch& grid = trials.launch().grid;
  std::vector<Decision>& known = decisions_[grid.program];
  const auto similar = std::ranges::find_if(known, [&](const Decision& decision) {
    return within(kBlocksFactor, decision.blocks, grid.grid.count()) &&
           within(kThreadsFactor, decision.threads, grid.block.count());
  });
  return similar != known.end() ? *similar : known.emplace_back();
}

bool Reconverger::look(Decision& decision, device::Trials& trials) {
  std::optional<exec::Counts> counts;
  try {
    Contest contest(trials);
    counts = contest.profile().counts;
    if (decision.counts && same_character(*decision.counts, *counts)) return false;
    decision.choice = choose_predictions(trials, contest);
  } catch (const LeaveAlone& verdict) {
    decision.choice = {.account = {.left_alone = verdict.reason}};
  } catch (const Error& error) {
    decision.choice = {.account = {.left_alone = error.what()}};
  }
  decision.blocks = trials.launch().grid.grid.count();
  decision.threads = trials.launch().grid.block.count();
  decision.counts = counts;
  return true;
}

}  // namespace warpwise::tune
