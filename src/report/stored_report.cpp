#include "report/stored_report.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace warpwise::report {
namespace {

constexpr uint64_t kNewestStoredSchema = 1;

/// An object that knows its place, such as "kernels[3].", for errors.
class StoredObject {
 public:
  StoredObject(const nlohmann::json& json, std::string place)
      : json_(json), place_(std::move(place)) {
    if (!json.is_object()) {
      fail("{} must be an object", place_.empty() ? "it" : place_.substr(0, place_.size() - 1));
    }
  }

  bool has(const char* key) const { return json_.contains(key); }
  StoredObject object(const char* key) const { return {at(key), text("{}{}.", place_, key)}; }

  const nlohmann::json& array(const char* key) const {
    if (!at(key).is_array()) must_be(key, "an array");
    return at(key);
  }

  std::string string(const char* key) const {
    if (!at(key).is_string()) must_be(key, "a string");
    return at(key).get<std::string>();
  }

  double number(const char* key) const {
    constexpr double kMost = 1e18;
    const double value = at(key).is_number() ? at(key).get<double>() : -1;
    if (value < 0 || value > kMost) must_be(key, "a number from 0 to 1e18");
    return value;
  }

  uint64_t count(const char* key) const { return static_cast<uint64_t>(number(key)); }
  bool is(const char* key, bool value) const { return has(key) && at(key) == value; }

  std::string extent(const char* key) const {
    std::string joined;
    if (!has(key)) return joined;
    for (const nlohmann::json& size : array(key)) {
      joined += text("{}{}", joined.empty() ? "" : "x", size.dump());
    }
    return joined;
  }

 private:
  const nlohmann::json& at(const char* key) const {
    if (!has(key)) fail("{}{} is missing", place_, key);
    return json_.at(key);
  }

  [[noreturn]] void must_be(const char* key, std::string_view what) const {
    fail("{}{} must be {}", place_, key, what);
  }

  const nlohmann::json& json_;
  std::string place_;
};

nlohmann::json parse_without_details(std::string_view source) {
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) {
    fail("it is in UTF-16. Save it as UTF-8");
  }
  if (source.find_first_not_of(" \t\r\n") == std::string_view::npos) fail("it is empty");
  using Event = nlohmann::json::parse_event_t;
  // Source lines and series are most of a report.
  const auto keep = [](int depth, Event event, const nlohmann::json& value) {
    if (depth > kMaxReportDepth) fail("it nests deeper than {} levels", kMaxReportDepth);
    return event != Event::key || (value != "lines" && value != "progress" && value != "units");
  };
  try {
    return nlohmann::json::parse(source, keep);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    constexpr size_t kMostShown = 200;
    fail("it is not JSON: {}", reason.substr(reason.find("] ") + 2, kMostShown));
  }
}

StoredLaunch stored_launch(const StoredObject& json) {
  StoredLaunch launch{.name = json.string("name"),
                      .shape = text("{}, {}", json.extent("grid"), json.extent("block")),
                      .status = json.has("status") ? json.string("status") : "completed"};
  if (!json.has("cycles")) {
    launch.warp_instructions = json.count("warp_instructions");
    return launch;
  }
  if (json.has("sampling")) launch.error = json.object("sampling").number("error");
  const uint64_t own = json.count("cycles");
  launch.cycles = own + (json.has("placement") ? json.object("placement").count("copy_cycles") : 0);
  if (json.has("duration_ns") && own != 0) {
    launch.duration_ns =
        json.number("duration_ns") * static_cast<double>(*launch.cycles) / static_cast<double>(own);
  }
  return launch;
}

StoredReport stored_report(const StoredObject& json) {
  if (json.has("kind")) fail("it is a {}", json.string("kind"));
  if (const uint64_t schema = json.count("schema"); schema == 0 || schema > kNewestStoredSchema) {
    fail("it has schema {}, and this version of warpwise reads {}", schema, kNewestStoredSchema);
  }
  StoredReport report;
  if (json.has("gpu")) report.gpu = json.string("gpu");
  if (json.has("scheduler")) report.scheduler = json.string("scheduler");
  if (json.has("clock_mhz")) report.clock_mhz = json.number("clock_mhz");
  if (json.has("sm_count")) report.sm_count = json.count("sm_count");
  if (json.has("exit_status")) report.exit_status = json.count("exit_status");
  report.deterministic = !json.has("host") || !json.object("host").is("deterministic", false);
  report.extrapolated = json.is("output_valid", false);

  std::map<std::string, uint64_t> seen;
  for (const nlohmann::json& kernel : json.array("kernels")) {
    StoredLaunch launch = stored_launch({kernel, text("kernels[{}].", report.launches.size())});
    launch.occurrence = ++seen[launch.name];
    report.launches.push_back(std::move(launch));
  }
  return report;
}

}  // namespace

StoredReport parse_report(std::string_view json, const std::string& origin) {
  try {
    const nlohmann::json parsed = parse_without_details(json);
    StoredReport report = stored_report({parsed, ""});
    report.origin = origin;
    return report;
  } catch (const Error& error) {
    fail("cannot read the report {}: {}. `warpwise run --json` writes one", origin, error.what());
  }
}

std::vector<LaunchPair> match_launches(const StoredReport& before, const StoredReport& after) {
  std::map<std::pair<std::string_view, uint64_t>, size_t> places;
  std::vector<LaunchPair> pairs;
  for (const StoredLaunch& launch : before.launches) {
    places[{launch.name, launch.occurrence}] = pairs.size();
    pairs.push_back({.before = &launch});
  }
  for (const StoredLaunch& launch : after.launches) {
    const auto found = places.find({launch.name, launch.occurrence});
    if (found != places.end()) {
      pairs[found->second].after = &launch;
    } else {
      pairs.push_back({.after = &launch});
    }
  }
  return pairs;
}

}  // namespace warpwise::report
