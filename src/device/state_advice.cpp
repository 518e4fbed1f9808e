// Keeps what is needed to run a launch again, and asks the advisor about it once it has ended.

#include <utility>

#include "device/advisor.h"
#include "device/archive.h"
#include "device/node.h"
#include "device/trial.h"

namespace warpwise::device {
namespace {

/// Each is a process, and keeps a copy of every page that has been written since.
constexpr size_t kMaxStandbys = 8;

class StandbyReplays final : public Replays {
 public:
  StandbyReplays(const Standby& standby, const Launch& launch, Observer& observer)
      : standby_(standby), launch_(launch), observer_(observer) {}

  Trial run(const TrialOptions& options) override {
    ++count_;
    const std::optional<std::string> answer =
        standby_.ask(encode_all(options), [&](std::string_view note) {
          TrialProgress now;
          decode_all(note, now);
          observer_.progress({launch_.kernel->name, now.blocks_done, launch_.grid.grid.count(),
                              now.warp_instructions, count_});
        });
    Trial trial{.result = {.outcome = exec::Outcome::kAborted}};
    if (answer) decode_all(*answer, trial);
    return trial;
  }

 private:
  const Standby& standby_;
  const Launch& launch_;
  Observer& observer_;
  uint64_t count_ = 0;
};

}  // namespace

void Device::State::prepare_replays(KernelRunner::Job& job) {
  if (runner.standbys() >= kMaxStandbys || !host.advisor->wants_replays(job.launch)) return;
  TrialDevice device{options, memory, heap, limit(Limit::kHeapBytes)};
  const auto prepare = [&] {
    return std::ranges::all_of(node.states,
                               [](const auto& state) { return make_private(state->memory); });
  };
  const auto serve = [&](std::string_view question, const Standby::Hear& note) {
    if (device.engine == nullptr) device.engine = runner.engine_for_replays();
    if (device.engine != nullptr) device.start_cycle = runner.start_cycle(job);
    TrialOptions wanted;
    decode_all(question, wanted);
    std::mutex unshared;
    const auto pass_on = [&](const TrialProgress& now) { note(encode_all(now)); };
    return encode_all(
        run_trial(std::unique_lock(unshared), device, job.launch.grid, wanted, pass_on).trial);
  };
  job.standby = Standby::fork(queue.lock(), prepare, serve);
}

void Device::State::advise(KernelRunner::Ended& ended) {
  const std::unique_ptr<KernelRunner::Aftermath> after = std::move(ended.aftermath);
  if (!after || ended.record.result.outcome != exec::Outcome::kCompleted) return;
  std::optional<StandbyReplays> replays;
  if (after->standby) replays.emplace(*after->standby, after->launch, observer);
  ended.record.advice = host.advisor->advise(
      {after->launch, ended.record, after->profiles, after->alone, replays ? &*replays : nullptr});
}

}  // namespace warpwise::device
