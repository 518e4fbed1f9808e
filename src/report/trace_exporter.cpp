// Chrome's trace format, which Perfetto reads: a process for each device, a thread for each stream.

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "report/exporter.h"

namespace warpwise::report {
namespace {

/// In whole nanoseconds, as readers keep it, so that rounding cannot make neighbours overlap.
struct TimeSpan {
  int64_t start = 0;
  int64_t end = 0;
};

/// Slices that overlap without nesting cannot share a track. A stream's do overlap if they are
/// branches of a graph, or come from several processes.
class Track {
 public:
  explicit Track(uint64_t number) : id(number) {}

  /// False if something is in the way.
  bool take(TimeSpan span) {
    const auto next = ends_.lower_bound(span.start);
    if (next != ends_.end() && (next->first < span.end || next->first == span.start)) return false;
    if (next != ends_.begin() && std::prev(next)->second > span.start) return false;
    ends_.emplace_hint(next, span.start, span.end);
    return true;
  }

  uint64_t id;

 private:
  std::map<int64_t, int64_t> ends_;  // By start.
};

class TraceExporter final : public Exporter {
 public:
  std::string opening() override { return R"({"displayTimeUnit":"ns","traceEvents":[)"; }

  std::string launch(const device::LaunchRecord& record, const Json& entry) override {
    Json arguments;
    arguments["launch"] = launches_++;
    for (const char* key : {"status", "grid", "block", "cluster", "registers", "shared_bytes",
                            "cycles", "warp_instructions", "ipc", "simt_efficiency",
                            "achieved_occupancy", "extrapolated", "sampling"}) {
      if (entry.contains(key)) arguments[key] = entry[key];
    }
    if (entry.contains("bound")) arguments["bound"] = entry["bound"].value("text", "");
    arguments["timed"] = record.result.timing.has_value();
    return slice(record, record.name, "kernel", std::move(arguments));
  }

  std::string transfer(const device::TransferRecord& record) override {
    const bool fill = record.kind == device::TransferRecord::Kind::kFill;
    return slice(record, name_of(record.kind), fill ? "memset" : "memcpy",
                 {{"bytes", record.bytes}});
  }

  std::string closing(const Json& run) override {
    Json about;
    for (const char* key : {"gpu", "mode", "scheduler", "clock_mhz", "status"}) {
      about[key] = run.at(key);
    }
    return text("\n],\"otherData\":{}}}\n", compact(about));
  }

 private:
  static uint32_t process_of(uint32_t device) { return device + 1; }  // 0 is the idle task's.

  std::string event(const Json& fields) {
    return (std::exchange(has_events_, true) ? ",\n" : "\n") + compact(fields);
  }

  std::string metadata(std::string_view name, uint32_t device, uint64_t track, Json arguments) {
    return event({{"ph", "M"},
                  {"name", name},
                  {"pid", process_of(device)},
                  {"tid", track},
                  {"args", std::move(arguments)}});
  }

  /// Adds the events that name a new track to `events`.
  uint64_t track_for(uint32_t device, uint64_t stream, TimeSpan span, std::string& events) {
    std::vector<Track>& tracks = streams_[{device, stream}];
    for (Track& track : tracks) {
      if (track.take(span)) return track.id;
    }
    if (devices_.insert(device).second) {
      // Perfetto puts the process's number after its name.
      events += metadata("process_name", device, 0, {{"name", text("GPU {} (simulated)", device)}});
    }
    Track& track = tracks.emplace_back(next_track_++);
    track.take(span);
    const std::string suffix = tracks.size() == 1 ? "" : text(" ({})", tracks.size());
    events +=
        metadata("thread_name", device, track.id, {{"name", text("Stream {}{}", stream, suffix)}});
    events += metadata("thread_sort_index", device, track.id, {{"sort_index", stream}});
    return track.id;
  }

  std::string slice(const auto& record, std::string_view name, std::string_view category,
                    Json arguments) {
    const TimeSpan span{std::llround(record.start_ns), std::llround(record.end_ns)};
    std::string events;
    const uint64_t track = track_for(record.device, record.stream, span, events);
    return events + event({{"ph", "X"},
                           {"name", name},
                           {"cat", category},
                           {"pid", process_of(record.device)},
                           {"tid", track},
                           {"ts", static_cast<double>(span.start) / 1e3},
                           {"dur", static_cast<double>(span.end - span.start) / 1e3},
                           {"args", std::move(arguments)}});
  }

  std::map<std::pair<uint32_t, uint64_t>, std::vector<Track>> streams_;
  std::set<uint32_t> devices_;
  uint64_t next_track_ = 100;  // A thread with the number of a process would be its main thread.
  uint64_t launches_ = 0;
  bool has_events_ = false;
};

}  // namespace

std::unique_ptr<Exporter> make_trace_exporter() { return std::make_unique<TraceExporter>(); }

}  // namespace warpwise::report
