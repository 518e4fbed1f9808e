// The page in report/page, followed by its data: one JSON object a line, whose one key says what it
// is. page/data.js reads them.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <utility>

#include "report/exporter.h"
#include "report/source_text.h"
#include "report/stored_report.h"

namespace warpwise::report {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;

/// A browser holds the data as one string, and Chrome's end at 512 Mi characters.
constexpr size_t kMaxPageDataBytes = size_t{256} << 20;
constexpr size_t kMaxPageSourceBytes = size_t{32} << 20;

/// The members of a launch that are parsed only once it is chosen.
bool is_detail(std::string_view key) {
  constexpr std::string_view kKeys[] = {"lines",    "progress",      "units",
                                        "counters", "reconvergence", "quco"};
  return std::ranges::find(kKeys, key) != std::end(kKeys);
}

/// Those that differ even between launches that did the same.
bool is_position(std::string_view key) {
  return key == "device" || key == "stream" || key == "start_ns" || key == "end_ns";
}

Exporter::Json headline_of(const Exporter::Json& entry) {
  auto headline = Exporter::Json::object();
  for (const auto& member : entry.items()) {
    if (is_detail(member.key()) || is_position(member.key())) continue;
    headline[member.key()] = member.value();
  }
  return headline;
}

Exporter::Json ptx_figures(const exec::LaunchResult& result) {
  auto figures = Exporter::Json::array();
  for (const auto& [line, issued] : result.ptx_lines) {
    figures.push_back(
        {line, issued.warp_instructions, issued.thread_instructions, issued.stall_cycles});
  }
  return figures;
}

class HtmlExporter final : public Exporter {
 public:
  HtmlExporter(std::vector<std::string> program, const std::optional<Baseline>& baseline)
      : program_(std::move(program)) {
    if (!baseline) return;
    before_ = parse_report(baseline->json, baseline->path);
    add_baseline_launches(baseline->json);
  }

  std::string opening() override { return std::string(kPage) + take(); }

  std::string launch(const device::LaunchRecord& record, const Json& entry) override {
    if (before_) {
      const std::string name = entry.at("name");
      after_.launches.push_back({.name = name, .occurrence = ++occurrences_[name]});
    }
    if (is_full()) {
      ++left_out_;
      return {};
    }
    Json row = position_of(record);
    row["headline"] = part(headline_of(entry));
    row["listing"] = std::to_string(record.listing);
    Json& details = row["details"];
    details["ptx"] = part(ptx_figures(record.result));
    for (const auto& member : entry.items()) {
      if (is_detail(member.key())) details[member.key()] = part(member.value());
    }
    add("launch", row);
    return take();
  }

  std::string listing(const device::PtxListing& code) override {
    if (is_full() || !listings_.insert(code.id).second) return {};
    Json rows = Json::array();
    for (const device::PtxListing::Row& row : code.rows) {
      rows.push_back({row.text, row.ptx_line, row.file, row.line});
      if (row.line != 0) add_source(code.files.at(row.file));
    }
    add("listing", {{"id", std::to_string(code.id)}, {"files", code.files}, {"rows", part(rows)}});
    return take();
  }

  std::string transfer(const device::TransferRecord& record) override {
    if (is_full()) return {};
    Json row = position_of(record);
    row["name"] = name_of(record.kind);
    row["bytes"] = record.bytes;
    add("transfer", row);
    return take();
  }

  std::string closing(const Json& run) override {
    if (before_) add_comparison(*before_);
    Json about = run;
    about.erase("host");  // The page is then the same on every run.
    about["program"] = program_;
    about["left_out"] = left_out_;
    about["nondeterminism"] = run.at("host").at("nondeterminism");
    add("run", about);
    return take() + "</script>\n</body>\n</html>\n";
  }

 private:
  static Json position_of(const auto& record) {
    return {{"device", record.device},
            {"stream", record.stream},
            {"start", record.start_ns},
            {"end", record.end_ns}};
  }

  bool is_full() const { return bytes_ > kMaxPageDataBytes; }

  std::string take() {
    bytes_ += pending_.size();
    return std::exchange(pending_, {});
  }

  /// Only "<" can end a script element, and JSON has it nowhere but in strings.
  void add_line(std::string_view kind, std::string_view json) {
    pending_.append("{\"").append(kind).append("\":");
    for (const char character : json) {
      if (character == '<') {
        pending_ += "\\u003c";
      } else {
        pending_ += character;
      }
    }
    pending_ += "}\n";
  }

  void add(std::string_view kind, const Json& value) { add_line(kind, compact(value)); }

  /// Writes a value unless it has been written, and gives its number. Launches often repeat.
  size_t part(const Json& value) {
    const auto [found, is_new] = parts_.try_emplace(compact(value), parts_.size());
    if (is_new) add_line("part", found->first);
    return found->second;
  }

  void add_source(const std::string& path) {
    if (!sources_.insert(path).second) return;
    const std::string contents = source_file(path);
    if (contents.empty() || source_bytes_ + contents.size() > kMaxPageSourceBytes) return;
    source_bytes_ += contents.size();
    add("source", {{"path", path}, {"text", part(contents)}});
  }

  /// Each launch is dropped once it is read, since a whole report would take much memory.
  void add_baseline_launches(const std::string& json) {
    bool in_kernels = false;
    const auto visit = [&](int depth, Json::parse_event_t event, Json& parsed) {
      if (depth == 1 && event == Json::parse_event_t::key) {
        in_kernels = parsed == "kernels";
        if (in_kernels) baseline_parts_.clear();  // Of a key that comes twice, the last counts.
      }
      if (!in_kernels || depth != 2 || event != Json::parse_event_t::object_end) return true;
      baseline_parts_.push_back(part(headline_of(parsed)));
      return false;
    };
    [[maybe_unused]] const Json rest = Json::parse(json, visit, false, true);
  }

  void add_comparison(const StoredReport& before) {
    Json pairs = Json::array();
    for (const auto& [old, now] : match_launches(before, after_)) {
      if (old == nullptr) continue;
      pairs.push_back({baseline_parts_.at(old - before.launches.data()),
                       now != nullptr ? Json(now - after_.launches.data()) : Json()});
    }
    add("baseline", {{"path", before.origin},
                     {"gpu", before.gpu},
                     {"scheduler", before.scheduler},
                     {"clock_mhz", before.clock_mhz},
                     {"pairs", pairs}});
  }

  std::vector<std::string> program_;
  std::string pending_;
  size_t bytes_ = 0;
  uint64_t left_out_ = 0;
  std::unordered_map<std::string, size_t> parts_;
  std::set<uint64_t> listings_;
  std::set<std::string> sources_;
  size_t source_bytes_ = 0;

  std::optional<StoredReport> before_;
  std::vector<size_t> baseline_parts_;  // One for each of its launches.
  StoredReport after_;                  // As far as matching needs.
  std::map<std::string, uint64_t> occurrences_;
};

}  // namespace

std::unique_ptr<Exporter> make_html_exporter(std::vector<std::string> program,
                                             const std::optional<Baseline>& baseline) {
  return std::make_unique<HtmlExporter>(std::move(program), baseline);
}

}  // namespace warpwise::report
