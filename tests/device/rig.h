#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "device/device.h"
#include "device/launch.h"
#include "spec/load.h"
#include "spec/scratch.h"

namespace warpwise::device {

class Transcript : public Observer {
 public:
  void launch_ended(const LaunchRecord& record) override { launches.push_back(record); }
  void progress(const Progress& /*progress*/) override {}
  void warning(std::string_view message) override { warnings.emplace_back(message); }
  void lost_determinism(std::string_view /*reason*/) override { deterministic = false; }

  std::vector<LaunchRecord> launches;
  std::vector<std::string> warnings;
  std::atomic<bool> deterministic = true;
};

/// Its overheads are fixed, so that times can be worked out by eye.
inline Options small_gpu(Mode mode = Mode::kFunctional) {
  static const spec::Gpu gpu =
      spec::load_gpu("h100", {"sm.count=4", "dram.bytes=1073741824", "launch.overhead_ns=1060",
                              "launch.event_ns=0", "host.launch_ns=0", "host.copy_overhead_ns=2000",
                              "host.link_gb_per_s=55"});
  return {gpu, mode};
}

/// A host whose watchdog stays out of a test, however slow the machine.
inline Host patient_host() {
  Host host;
  host.watchdog_delay = std::chrono::hours(1);
  return host;
}

inline std::string module_text(std::string_view body, std::string_view target = "sm_90") {
  return text(".version 8.0\n.target {}\n.address_size 64\n{}", target, body);
}

/// A kernel of one pointer, which is in %p, with some registers to use.
inline std::string kernel_text(std::string_view name, std::string_view body,
                               std::string_view directives = "") {
  return text(
      ".visible .entry {}(.param .u64 pointer) {} {{\n"
      ".reg .b64 %p, %d<4>; .reg .b32 %r<4>; .reg .pred %q;\n"
      "ld.param.u64 %p, [pointer];\n{}\nret;\n}}\n",
      name, directives, body);
}

inline std::string increment_text() {
  return kernel_text("increment", "red.global.add.u32 [%p], 1;");
}

template <typename T = uint32_t>
T& at(uint64_t address) {
  return *reinterpret_cast<T*>(exec::host_pointer(address));
}

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

/// A device with one module.
struct Rig {
  explicit Rig(std::string_view ptx = increment_text(), Options options = small_gpu(),
               Host host = patient_host())
      : device(std::move(options), seen, std::move(host)),
        module(device.add_ptx(module_text(ptx), "test.ptx")) {}

  Launch prepare(const char* name, uint64_t pointer, const LaunchShape& shape = {}) {
    const void* argument = &pointer;
    return device.prepare({module, name}, shape, &argument);
  }

  void submit(const char* name, uint64_t pointer, StreamId stream = StreamId::kLegacy) {
    device.submit(prepare(name, pointer), stream);
  }

  void run(const char* name, uint64_t pointer) {
    submit(name, pointer);
    device.synchronize();
  }

  EventId mark(StreamId stream = StreamId::kLegacy) {
    const EventId event = device.create_event();
    device.record(event, stream);
    return event;
  }

  Transcript seen;
  Device device;
  ModuleId module;
};

/// Checks that `action` is refused with `status`, by a message that holds `words`.
inline void check_refused(Status status, std::string_view words,
                          const std::function<void()>& action) {
  try {
    action();
    FAIL_CHECK(text("not refused: {}", words));
  } catch (const Refusal& refusal) {
    CHECK_MESSAGE(refusal.status() == status, std::string(refusal.what()));
    testing::check_contains(refusal.what(), words);
  }
}

}  // namespace warpwise::device
