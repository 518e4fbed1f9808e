#include "spec/memory_tables.h"

#include <algorithm>

#include "base/error.h"
#include "spec/nearest.h"
#include "spec/route.h"

namespace warpwise::spec {
namespace {

using Kind = TableKey::Kind;

constexpr size_t kMaxTables = 32;
constexpr size_t kMaxTableName = 32;
constexpr size_t kMaxCachesOfMemory = 4;

// Wide enough for whatever the standard tables work out from keys that are in their own ranges.
constexpr double kMostBytes = 0x1p40;
constexpr double kMostBlockBytes = 4096;
constexpr double kMostCycles = 1e6;
constexpr double kMostBytesPerCycle = 1e10;

constexpr std::array<std::string_view, 2> kScopes = {"sm", "device"};  // As in Cache::Scope.
constexpr std::array<std::string_view, 2> kRights = {"read", "read-write"};

constexpr auto kCacheKeys = std::to_array<TableKey>({
    {"enabled", Kind::kFlag, "true"},
    {"scope", Kind::kWord, "sm", 0, 0, kScopes},
    {"bytes", Kind::kWhole, nullptr, 1, kMostBytes},
    {"minus_shared", Kind::kFlag, "false"},
    {"block_bytes", Kind::kPowerOfTwo, nullptr, 1, kMostBlockBytes},
    {"fetch_bytes", Kind::kPowerOfTwo, "block_bytes", 1, kMostBlockBytes},
    {"latency", Kind::kReal, nullptr, 0, kMostCycles},
    {"interval", Kind::kReal, "0", 0, kMostCycles},
    {"bytes_per_cycle", Kind::kReal, "0", 0, kMostBytesPerCycle},
    {"bank_bytes_per_cycle", Kind::kReal, "0", 0, kMostBytesPerCycle},
});

constexpr auto kMemoryKeys = std::to_array<TableKey>({
    {"enabled", Kind::kFlag, "true"},
    {"route", Kind::kWord, nullptr, 0, 0, kRouteNames},
    {"rights", Kind::kWord, "read", 0, 0, kRights},
    {"bytes", Kind::kWhole, nullptr, 1, kMostBytes},
    {"block_bytes", Kind::kPowerOfTwo, nullptr, 1, kMostBlockBytes},
    {"banks", Kind::kWhole, "1", 1, 1024},
    {"caches", Kind::kNames, "[]"},
    {"latency", Kind::kReal, nullptr, 0, kMostCycles},
    {"detour", Kind::kReal, "0", 0, kMostCycles},
    {"bytes_per_cycle", Kind::kReal, "0", 0, kMostBytesPerCycle},
    {"path", Kind::kName},
    {"interval", Kind::kReal, nullptr, 0, kMostCycles},
    {"word_interval", Kind::kReal, "0", 0, kMostCycles},
    {"serialise", Kind::kCondition, "block1 != block2"},
});

/// The shell takes the quotes out of --set caches=["l1","l2"].
std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> names;
  list = list.substr(1, list.size() - 2);
  while (!list.empty()) {
    names.emplace_back(list.substr(0, list.find(',')));
    list.remove_prefix(std::min(names.back().size() + 1, list.size()));
  }
  return names;
}

std::vector<std::string> list_in(const TableKey& key, const Setting& setting) {
  if (const auto* names = std::get_if<std::vector<std::string>>(&setting.value)) return *names;
  const auto* numbers = std::get_if<std::vector<int64_t>>(&setting.value);
  if (numbers != nullptr && numbers->empty()) return {};
  const auto* list = std::get_if<std::string>(&setting.value);
  if (list == nullptr || !list->starts_with('[') || !list->ends_with(']')) {
    refuse(setting, key.allowed());
  }
  return split_list(*list);
}

/// A plain number or boolean is the simplest formula.
std::string source_in(const TableKey& key, const Setting& setting) {
  const Setting::Value& value = setting.value;
  if (const auto* source = std::get_if<std::string>(&value)) return *source;
  const auto* real = std::get_if<double>(&value);
  const bool number =
      real != nullptr ? std::isfinite(*real) : std::holds_alternative<int64_t>(value);
  const bool wants_truth = key.kind == Kind::kFlag || key.kind == Kind::kCondition;
  if (wants_truth ? !std::holds_alternative<bool>(value) : !(number && key.is_number())) {
    refuse(setting,
           key.allowed() + (key.kind == Kind::kName ? "" : ", or an expression in quotes"));
  }
  return spelling(value);
}

size_t word_in(const TableKey& key, const Setting& setting) {
  const auto* word = std::get_if<std::string>(&setting.value);
  const auto found = word != nullptr ? std::ranges::find(key.words, *word) : key.words.end();
  if (found == key.words.end()) refuse(setting, key.allowed());
  return static_cast<size_t>(found - key.words.begin());
}

void read_into(TableEntry& entry, const Setting& setting) {
  const TableKey& key = *entry.key;
  const std::string context = text("{}: {}", setting.place, setting.key);
  entry.formulas.clear();
  if (key.kind == Kind::kWord) {
    entry.word = word_in(key, setting);
  } else if (key.kind == Kind::kNames) {
    const std::vector<std::string> names = list_in(key, setting);
    if (names.size() > kMaxCachesOfMemory) {
      fail("{} has {} caches, and the limit is {}", context, names.size(), kMaxCachesOfMemory);
    }
    for (const std::string& name : names) entry.formulas.emplace_back(name, context);
  } else {
    entry.formulas.emplace_back(source_in(key, setting), context);
  }
}

std::string alternatives(std::span<const std::string_view> words) {
  std::string list = text("{:?}", words[0]);
  for (size_t i = 1; i < words.size(); ++i) {
    list += text("{} {:?}", i + 1 == words.size() ? " or" : ",", words[i]);
  }
  return list;
}

}  // namespace

std::string TableKey::allowed() const {
  switch (kind) {
    case Kind::kWhole: return text("a whole number from {} to {}", least, most);
    case Kind::kPowerOfTwo: return text("a power of two from {} to {}", least, most);
    case Kind::kReal: return text("a number from {} to {}", least, most);
    case Kind::kWord: return alternatives(words);
    case Kind::kName: return "a name in quotes";
    case Kind::kNames: return R"(an array of names, such as ["l1", "l2"])";
    default: return "true or false";
  }
}

const TableEntry* Table::find(std::string_view key) const {
  for (const TableEntry& entry : entries) {
    if (entry.key->name == key) return &entry;
  }
  return nullptr;
}

const Table* MemoryTables::find(std::string_view name) const {
  const auto found = std::ranges::find(tables_, name, &Table::name);
  return found == tables_.end() ? nullptr : &*found;
}

Table& MemoryTables::table_for(const Setting& setting) {
  const std::string name = setting.key.substr(0, setting.key.rfind('.'));
  const auto found = std::ranges::find(tables_, name, &Table::name);
  if (found != tables_.end()) return *found;

  const size_t dot = name.find('.');
  const std::string own_name = dot == std::string::npos ? "" : name.substr(dot + 1);
  if (!is_identifier(own_name) || own_name.size() > kMaxTableName || own_name == kNoCache) {
    fail(
        "{}: the key {:?} must be in a table [cache.NAME] or [memory.NAME], where NAME is not '{}' "
        "and has up to {} letters, digits and underscores, with no digit first",
        setting.place, setting.key.substr(0, 3 * kMaxTableName), kNoCache, kMaxTableName);
  }
  if (tables_.size() == kMaxTables) {
    fail("{}: more than {} tables of caches and memories", setting.place, kMaxTables);
  }
  Table& table = tables_.emplace_back(Table{name, setting.place});
  using Keys = std::span<const TableKey>;
  for (const TableKey& key : table.is_cache() ? Keys(kCacheKeys) : Keys(kMemoryKeys)) {
    TableEntry& entry = table.entries.emplace_back(TableEntry{&key});
    if (key.fallback == nullptr) continue;
    read_into(entry, {text("{}.{}", name, key.name), std::string(key.fallback), setting.place});
  }
  return table;
}

void MemoryTables::apply(const Setting& setting) {
  Table& table = table_for(setting);
  const std::string_view typed = last_part(setting.key);
  std::vector<std::string> names;
  for (TableEntry& entry : table.entries) {
    names.emplace_back(entry.key->name);
    if (entry.key->name != typed) continue;
    read_into(entry, setting);
    entry.setting = setting;
    return;
  }
  fail("{}: unknown key '{}.{:.80}'; the nearest is '{}.{}'", setting.place, table.name, typed,
       table.name, nearest(typed, names));
}

}  // namespace warpwise::spec
