// A plan as JSON. This is the one file of the passes that includes the library.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/bits.h"
#include "base/error.h"
#include "passes/plan.h"

namespace warpwise::passes {
namespace {

using Json = nlohmann::ordered_json;

// The second adds `placement` and `never_poll`. A plan of the first is read as having none of
// either.
constexpr uint32_t kFirstPlanSchema = 1;
constexpr uint32_t kPlanSchema = 2;
constexpr size_t kMaxMoveBytes = 500;  // Of its two names. PTX's names are limited.
constexpr int kMaxPlanDepth = 16;
constexpr size_t kMaxPlanKeys = 64;  // In one object. The library searches them one by one.

Json json_of(const BlockName& name) { return {{"function", name.function}, {"block", name.block}}; }

Json json_of(const Prediction& prediction) {
  Json json = {{"start", json_of(prediction.start)}};
  if (prediction.point != BlockName{}) json["point"] = json_of(prediction.point);
  if (!prediction.hint.empty()) json["hint"] = prediction.hint;
  if (prediction.threshold != 0) json["threshold"] = prediction.threshold;
  if (prediction.max_registers != 0) json["max_registers"] = prediction.max_registers;
  return json;
}

Json json_of(const PlanEntry& entry) {
  Json json = {{"name", entry.kernel}, {"target", entry.target}};
  if (!entry.file.empty()) json["file"] = entry.file;
  if (entry.speedup > 0 && std::isfinite(entry.speedup)) {
    json["simulated_speedup"] = std::round(entry.speedup * 1000) / 1000;
  }
  json["changes"] = entry.changes;
  json["reconverge"] = Json::array();
  for (const Prediction& prediction : entry.reconverge) {
    json["reconverge"].push_back(json_of(prediction));
  }
  for (const auto& [array, memory] : entry.placement) {
    json["placement"].push_back({{"array", array}, {"memory", memory}});
  }
  for (const FunctionPrint& print : entry.code) {
    json["code"].push_back({{"function", print.function}, {"fingerprint", print.fingerprint}});
  }
  if (!entry.never_poll.empty()) json["never_poll"] = entry.never_poll;
  return json;
}

/// A value that knows its place, such as "kernels[0].target", for errors.
class PlanValue {
 public:
  PlanValue(const Json& json, std::string place) : json_(json), place_(std::move(place)) {}

  /// An unknown key may be a technique of a later version, which must not be dropped silently.
  void allow_only(std::initializer_list<std::string_view> keys) const {
    if (!json_.is_object()) must_be("an object");
    for (const auto& [key, value] : json_.get_ref<const Json::object_t&>()) {
      if (std::ranges::find(keys, key) != keys.end()) continue;
      fail("this version of warpwise does not know the key {}", place_of(key));
    }
  }

  bool has(const std::string& key) const { return json_.contains(key); }

  PlanValue operator[](const std::string& key) const {
    if (!has(key)) fail("{} is missing", place_of(key));
    return {json_.at(key), place_of(key)};
  }

  std::vector<PlanValue> items() const {
    if (!json_.is_array()) must_be("an array");
    std::vector<PlanValue> all;
    for (const Json& item : json_) all.emplace_back(item, text("{}[{}]", place_, all.size()));
    return all;
  }

  std::string string() const {
    if (!json_.is_string()) must_be("a string");
    return json_.get<std::string>();
  }

  double number() const {
    if (!json_.is_number()) must_be("a number");
    return json_.get<double>();
  }

  uint32_t whole_number(uint32_t least, uint32_t most) const {
    const double value = json_.is_number() ? json_.get<double>() : -1;
    if (value < least || value > most || value != std::floor(value)) {
      must_be(text("a whole number from {} to {}", least, most));
    }
    return static_cast<uint32_t>(value);
  }

  [[noreturn]] void must_be(std::string_view what) const { fail("{} must be {}", place_, what); }

 private:
  std::string place_of(const std::string& key) const {
    return place_.empty() ? key : text("{}.{}", place_, key);
  }

  const Json& json_;
  std::string place_;
};

BlockName read_block_name(const PlanValue& value) {
  value.allow_only({"function", "block"});
  return {value["function"].string(), value["block"].whole_number(0, UINT32_MAX)};
}

Prediction read_prediction(const PlanValue& value, const std::vector<FunctionPrint>& code) {
  value.allow_only({"start", "point", "hint", "threshold", "max_registers"});
  Prediction prediction{.start = read_block_name(value["start"])};
  if (std::ranges::find(code, prediction.start.function, &FunctionPrint::function) == code.end()) {
    value["start"]["function"].must_be("one of the functions in the kernel's `code`");
  }
  if (value.has("hint")) prediction.hint = value["hint"].string();
  if (value.has("point") || prediction.hint.empty()) {
    prediction.point = read_block_name(value["point"]);
  }
  if (value.has("threshold")) prediction.threshold = value["threshold"].whole_number(1, kWarpSize);
  if (value.has("max_registers")) {
    prediction.max_registers = value["max_registers"].whole_number(16, 255);
  }
  return prediction;
}

std::string read_target(const PlanValue& value) {
  std::string target = value.string();
  if (!target.starts_with("sm_") || target.find_first_not_of("0123456789af", 3) != target.npos) {
    value.must_be("a target such as \"sm_90\"");
  }
  return target;
}

std::vector<ArrayMove> read_placement(const PlanValue& value) {
  std::vector<ArrayMove> moves;
  for (const PlanValue& item : value.items()) {
    item.allow_only({"array", "memory"});
    ArrayMove move{item["array"].string(), item["memory"].string()};
    if (move.array.empty() || std::ranges::count(moves, move.array, &ArrayMove::array) != 0) {
      item["array"].must_be("the name of an array that is placed only once");
    }
    if (move.memory.empty()) item["memory"].must_be("the name of a memory");
    if (move.array.size() + move.memory.size() > kMaxMoveBytes) {
      item.must_be(text("at most {} bytes of names", kMaxMoveBytes));
    }
    moves.push_back(std::move(move));
  }
  return moves;
}

PlanEntry read_entry(const PlanValue& value, uint32_t schema) {
  value.allow_only({"name", "target", "file", "simulated_speedup", "changes", "reconverge",
                    "placement", "never_poll", "code"});
  PlanEntry entry{.kernel = value["name"].string(), .target = read_target(value["target"])};
  if (value.has("file")) entry.file = value["file"].string();
  if (value.has("simulated_speedup")) entry.speedup = value["simulated_speedup"].number();
  if (value.has("changes")) {
    for (const PlanValue& change : value["changes"].items()) {
      entry.changes.push_back(change.string());
    }
  }
  for (const PlanValue& print : value["code"].items()) {
    print.allow_only({"function", "fingerprint"});
    entry.code.push_back({print["function"].string(), print["fingerprint"].string()});
  }
  if (entry.code.empty()) value["code"].must_be("a list that begins with the kernel");
  if (value.has("reconverge")) {
    for (const PlanValue& prediction : value["reconverge"].items()) {
      entry.reconverge.push_back(read_prediction(prediction, entry.code));
    }
  }
  for (const char* key : {"placement", "never_poll"}) {
    if (value.has(key) && schema == kFirstPlanSchema) value[key].must_be("in a plan of schema 2");
  }
  if (value.has("placement")) entry.placement = read_placement(value["placement"]);
  if (value.has("never_poll")) {
    for (const PlanValue& name : value["never_poll"].items())
      entry.never_poll.push_back(name.string());
  }
  return entry;
}

Json parse_within_limits(std::string_view source) {
  if (source.size() > kMaxPlanBytes) fail("a plan may have at most {} MiB", kMaxPlanBytes >> 20);
  if (source.find('\0') != std::string_view::npos) {
    fail("it has zero bytes, as UTF-16 text does. Save it as UTF-8");
  }
  std::vector<std::vector<std::string>> keys(kMaxPlanDepth + 2);  // Of each open object.
  const auto check = [&keys](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxPlanDepth) fail("a plan may be nested at most {} deep", kMaxPlanDepth);
    const auto level = static_cast<size_t>(depth);
    if (event == Json::parse_event_t::object_start) keys[level + 1].clear();
    if (event != Json::parse_event_t::key) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    if (std::ranges::count(keys[level], key) != 0) fail("the key {} is given twice", key);
    if (keys[level].size() == kMaxPlanKeys)
      fail("an object may have at most {} keys", kMaxPlanKeys);
    keys[level].push_back(key);
    return true;
  };
  try {
    return Json::parse(source, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    constexpr size_t kMaxShown = 300;
    const std::string_view message = error.what();  // It begins with "[json.exception...] ".
    fail("it is not JSON: {}", message.substr(message.find(' ') + 1, kMaxShown));
  }
}

}  // namespace

std::string to_text(const Plan& plan) {
  const bool fits_first = std::ranges::all_of(plan.entries, [](const PlanEntry& entry) {
    return entry.placement.empty() && entry.never_poll.empty();
  });
  Json json = {{"schema", fits_first ? kFirstPlanSchema : kPlanSchema},
               {"kind", "plan"},
               {"kernels", Json::array()}};
  for (const PlanEntry& entry : plan.entries) json["kernels"].push_back(json_of(entry));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Plan parse_plan(std::string_view json, std::string_view origin) try {
  const Json parsed = parse_within_limits(json);
  const PlanValue root(parsed, "");
  if (!root.has("kind") || parsed.at("kind") != "plan") {
    fail("it is not a plan. `warpwise optimize --save FILE` writes one");
  }
  const uint32_t schema = root["schema"].whole_number(kFirstPlanSchema, UINT32_MAX);
  if (schema > kPlanSchema) {
    fail("it has schema {}, and this version of warpwise reads up to {}", schema, kPlanSchema);
  }
  root.allow_only({"schema", "kind", "kernels"});
  Plan plan;
  for (const PlanValue& entry : root["kernels"].items())
    plan.entries.push_back(read_entry(entry, schema));
  return plan;
} catch (const Error& error) {
  fail("{}: {}", origin, error.what());
}

}  // namespace warpwise::passes
