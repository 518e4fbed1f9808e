#include <sys/mman.h>

#include <utility>

#include "device/rig.h"
#include "device/tuner.h"

namespace warpwise::device {
namespace {

class Experiment final : public Tuner {
 public:
  using Body = std::function<Tuning(Trials&)>;

  explicit Experiment(Body body) : body_(std::move(body)) {}
  Tuning tune(Trials& trials) override { return body_(trials); }

 private:
  Body body_;
};

Host host_with(Experiment::Body body) {
  Host host = patient_host();
  host.tuner = std::make_shared<Experiment>(std::move(body));
  return host;
}

/// Tries each launch as it is, with a clock and without.
Host trying_host(std::vector<Trial>& ended, TrialOptions options = {}) {
  return host_with([&ended, options](Trials& trials) mutable {
    for (const bool timed : {true, false}) {
      options.timed = timed;
      ended.push_back(trials.run(*trials.launch().kernel, options));
    }
    return Tuning();
  });
}

/// `increment`, adding so much.
std::shared_ptr<const Kernel> adding(Trials& trials, uint64_t amount) {
  ptx::Module code = trials.code();
  for (ptx::Statement& statement : code.functions.at(0).body) {
    auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction != nullptr && instruction->opcode() == "red") {
      instruction->operands.at(1).value = amount;
    }
  }
  return trials.build(std::move(code));
}

TEST_CASE("trials leave no trace in any kind of memory") {
  constexpr size_t kHostPage = 4096;
  void* shared =
      mmap(nullptr, kHostPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  uint32_t on_stack = 0;
  std::vector<Trial> ended;
  Rig rig(increment_text(), small_gpu(), trying_host(ended, {.digest = true}));
  rig.device.register_host(address_of(shared), kHostPage);
  rig.device.register_host(address_of(&on_stack), sizeof(on_stack));
  for (const uint64_t address :
       {rig.device.allocate(4), rig.device.allocate(4, MemoryKind::kManaged),
        rig.device.allocate(4, MemoryKind::kPinned), address_of(shared), address_of(&on_stack)}) {
    rig.run("increment", address);
    CHECK(at(address) == 1);
    CHECK(ended.back().result.outcome == exec::Outcome::kCompleted);
    CHECK(ended.back().effects.memory != 0);
  }
  CHECK(rig.seen.launches.size() == 5);
  munmap(shared, kHostPage);
}

TEST_CASE("trials leave no trace in L2 or on the clock, even beside another launch") {
  const auto records = [](const Host& host) {
    const std::string slow = kernel_text("slow",
                                         "nanosleep.u32 9000; ld.global.u32 %r0, [%p];"
                                         "add.u32 %r0, %r0, 1; st.global.u32 [%p], %r0;");
    Rig rig(slow, small_gpu(Mode::kTiming), host);
    const uint64_t data = rig.device.allocate(1024);
    rig.submit("slow", data, rig.device.create_stream());
    rig.submit("slow", data + 512, rig.device.create_stream());
    rig.run("slow", data);
    CHECK(at(data) == 2);
    return rig.seen.launches;
  };
  std::vector<Trial> ended;
  const auto plain = records(patient_host());
  const auto tried = records(trying_host(ended));
  CHECK(plain[1].start_ns < plain[0].end_ns);
  for (size_t index = 0; index < plain.size(); ++index) {
    CHECK(tried.at(index).result == plain[index].result);
    CHECK(tried.at(index).end_ns == plain[index].end_ns);
    CHECK(tried.at(index).tuning.value().trials == 2);
  }
}

TEST_CASE("a variant runs in place of the launch, and digests tell variants apart") {
  std::vector<Effects> effects;
  Rig rig(increment_text(), small_gpu(), host_with([&](Trials& trials) {
            for (const uint64_t amount : {1, 1, 7, 0}) {
              effects.push_back(trials.run(*adding(trials, amount), {.digest = true}).effects);
            }
            return Tuning{adding(trials, 7)};
          }));
  const uint64_t data = rig.device.allocate(4);
  const auto program = rig.device.kernel({rig.module, "increment"}).program;
  rig.run("increment", data);
  CHECK(at(data) == 7);
  CHECK(effects[0] == effects[1]);
  CHECK(effects[0] != effects[2]);
  CHECK(effects[3] == Effects());
  CHECK(rig.device.kernel({rig.module, "increment"}).program == program);
}

TEST_CASE("a digest sees a write to a page that was never touched, and not a read of one") {
  std::vector<Trial> ended;
  Rig rig(increment_text() + kernel_text("read", "ld.volatile.global.u32 %r0, [%p];"), small_gpu(),
          trying_host(ended, {.digest = true}));
  const uint64_t data = rig.device.allocate(uint64_t{512} << 20);
  rig.run("read", data + (uint64_t{100} << 20));
  CHECK(ended.back().effects.memory == 0);
  rig.run("increment", data + (uint64_t{300} << 20) + 12'340);
  CHECK(ended.back().effects.memory != 0);
}

TEST_CASE("a trial that waits for another stream ends by itself, and the launch completes") {
  const std::string wait = kernel_text("wait",
                                       "AGAIN: ld.volatile.global.u32 %r0, [%p];"
                                       "setp.eq.u32 %q, %r0, 0; @%q bra AGAIN;");
  std::vector<Trial> ended;
  Rig rig(wait + increment_text(), small_gpu(Mode::kTiming), trying_host(ended));
  const uint64_t flag = rig.device.allocate(4);
  rig.submit("wait", flag, rig.device.create_stream());
  rig.submit("increment", flag, rig.device.create_stream());
  rig.device.synchronize();
  CHECK(ended.at(0).result.outcome == exec::Outcome::kDeadlock);
  CHECK(ended.at(1).result.outcome == exec::Outcome::kDeadlock);
  CHECK(rig.seen.launches.at(0).result.outcome == exec::Outcome::kCompleted);
  CHECK(rig.seen.warnings.empty());
}

TEST_CASE("a long trial is stopped at its limit") {
  const std::string count = kernel_text("count",
                                        "mov.u32 %r0, 0; AGAIN: add.u32 %r0, %r0, 1;"
                                        "st.global.u32 [%p], %r0; setp.lt.u32 %q, %r0, 300000;"
                                        "@%q bra AGAIN;");
  for (const TrialOptions& limit : {TrialOptions{.max_cycles = 1000}, {.max_instructions = 1000}}) {
    std::vector<Trial> ended;
    Rig rig(count, small_gpu(), trying_host(ended, limit));
    rig.run("count", rig.device.allocate(4));
    CHECK(ended.at(0).result.outcome == exec::Outcome::kCycleLimit);
    CHECK(ended.at(1).result.outcome == exec::Outcome::kCycleLimit);
  }
}

}  // namespace
}  // namespace warpwise::device
