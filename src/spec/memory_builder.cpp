#include "spec/memory_builder.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "spec/expression.h"
#include "spec/nearest.h"
#include "spec/table_values.h"

namespace warpwise::spec {
namespace {

constexpr size_t kMaxCaches = 8;

const std::string& place_of(const Table& table, std::string_view key) {
  const std::optional<Setting>& setting = table.find(key)->setting;
  return setting ? setting->place : table.place;
}

class MemoryBuilder {
 public:
  MemoryBuilder(const MemoryTables& tables, std::span<const Key> keys)
      : tables_(tables), values_(tables, keys) {}

  MemorySystem build() && {
    for (const Table& table : tables_.all()) {
      if (table.is_cache() && flag(table, "enabled")) add_cache(table);
    }
    for (const Table& table : tables_.all()) {
      if (!table.is_cache() && flag(table, "enabled")) add_memory(table);
    }
    if (system_.memories.empty() || system_.memories[0].route != Route::kGlobal) {
      const Table& global = *tables_.find("memory.global");
      fail(R"({}: no memory has the route "global", which every GPU needs)",
           place_of(global, flag(global, "enabled") ? "route" : "enabled"));
    }
    for (const Table& table : tables_.all()) {
      if (!table.is_standard) require_effect(table);
    }
    system_.tables = std::make_shared<const MemoryTables>(tables_);
    return std::move(system_);
  }

 private:
  bool flag(const Table& table, std::string_view key) { return values_.number(table, key) != 0; }

  template <typename Number>
  void read(Number& member, const Table& table, std::string_view key) {
    member = static_cast<Number>(values_.number(table, key));
  }

  /// A new table that changes nothing is a slip.
  void require_effect(const Table& table) {
    if (!flag(table, "enabled")) {
      const auto is_set = [](const TableEntry& entry) { return entry.setting.has_value(); };
      if (std::ranges::count_if(table.entries, is_set) > 1) return;
      std::vector<std::string> others;
      for (const Table& other : tables_.all()) {
        if (&other != &table) others.push_back(other.name);
      }
      fail("{}: there is no [{}] to disable; did you mean [{}]?", table.place, table.name,
           nearest(table.name, others));
    }
    const std::string name(last_part(table.name));
    if (!table.is_cache() || listed_caches().contains(name)) return;
    fail(
        "{}: no memory has [{}] in its caches; add {:?} to a list such as memory.global.caches, "
        "or set enabled = false",
        table.place, table.name, name);
  }

  /// By any memory, enabled or not, and on either side of a condition.
  std::set<std::string> listed_caches() {
    std::set<std::string> names;
    for (const Table& table : tables_.all()) {
      if (table.is_cache()) continue;
      for (const Formula& formula : values_.entry(table, "caches").formulas) {
        formula.choice(values_.lookup(table, formula),
                       [&](const Term& term) { names.insert(term.name); });
      }
    }
    return names;
  }

  void add_cache(const Table& table) {
    if (system_.caches.size() == kMaxCaches) {
      fail("{}: more than {} caches are enabled", table.place, kMaxCaches);
    }
    Cache& cache = system_.caches.emplace_back();
    cache.name = last_part(table.name);
    cache.scope = static_cast<Cache::Scope>(values_.entry(table, "scope").word);
    cache.minus_shared = flag(table, "minus_shared");
    read(cache.bytes, table, "bytes");
    read(cache.block_bytes, table, "block_bytes");
    read(cache.fetch_bytes, table, "fetch_bytes");
    read(cache.latency, table, "latency");
    read(cache.interval, table, "interval");
    read(cache.bytes_per_cycle, table, "bytes_per_cycle");
    read(cache.bank_bytes_per_cycle, table, "bank_bytes_per_cycle");
    require_at_most(table, "fetch_bytes", "block_bytes");
    require_at_most(table, "block_bytes", "bytes");
  }

  void require_at_most(const Table& table, std::string_view lesser, std::string_view greater) {
    const double small = values_.number(table, lesser);
    const double large = values_.number(table, greater);
    if (small <= large) return;
    fail("{}: {}.{} is {}, but must be at most its {}, which is {} ({})", place_of(table, lesser),
         table.name, lesser, small, greater, large, place_of(table, greater));
  }

  void add_memory(const Table& table) {
    Memory memory;
    memory.name = last_part(table.name);
    memory.route = static_cast<Route>(values_.entry(table, "route").word);
    memory.writable = values_.entry(table, "rights").word != 0;
    read(memory.bytes, table, "bytes");
    read(memory.block_bytes, table, "block_bytes");
    read(memory.banks, table, "banks");
    memory.caches = caches_of(table);
    read(memory.latency, table, "latency");
    read(memory.detour, table, "detour");
    read(memory.bytes_per_cycle, table, "bytes_per_cycle");
    const Formula& path = values_.entry(table, "path").formulas[0];
    memory.path = path.choice(values_.lookup(table, path), [](const Term&) {});
    read(memory.interval, table, "interval");
    read(memory.word_interval, table, "word_interval");
    const Formula& rule = values_.entry(table, "serialise").formulas[0];
    memory.serialise = std::make_shared<const Expression>(
        rule, values_.lookup(table, rule, Expression::kVariables));
    check_rights(memory, table);

    const auto at = std::ranges::lower_bound(system_.memories, memory.route, {}, &Memory::route);
    if (at != system_.memories.end() && at->route == memory.route) {
      fail("{}: memory.{} and {} both have the route {:?}; set enabled = false in one of them",
           place_of(table, "route"), at->name, table.name, name_of(memory.route));
    }
    system_.memories.insert(at, std::move(memory));
  }

  static void check_rights(const Memory& memory, const Table& table) {
    const bool has_stores = is_coherent(memory.route) || memory.route == Route::kShared;
    if (memory.writable ? has_stores : memory.route != Route::kGlobal) return;
    fail("{}: {}.rights must be {:?} with the route {:?}", place_of(table, "rights"), table.name,
         memory.writable ? "read" : "read-write", name_of(memory.route));
  }

  /// A cache that is not enabled is left out.
  std::vector<uint32_t> caches_of(const Table& table) {
    std::vector<std::string> known = {std::string(kNoCache)};
    for (const Table& other : tables_.all()) {
      if (other.is_cache()) known.emplace_back(last_part(other.name));
    }
    std::vector<uint32_t> caches;
    for (const Formula& formula : values_.entry(table, "caches").formulas) {
      const auto check = [&](const Term& term) {
        if (std::ranges::count(known, term.name) > 0) return;
        formula.refuse(term.offset, text("there is no [cache.{}]; the nearest name is '{}'",
                                         term.name, nearest(term.name, known)));
      };
      const std::string name = formula.choice(values_.lookup(table, formula), check);
      const auto found = std::ranges::find(system_.caches, name, &Cache::name);
      if (found == system_.caches.end()) continue;
      const auto index = static_cast<uint32_t>(found - system_.caches.begin());
      if (std::ranges::count(caches, index) > 0) formula.refuse(0, text("'{}' comes twice", name));
      if (found->scope == Cache::Scope::kSm && !caches.empty() &&
          system_.caches[caches.back()].scope == Cache::Scope::kDevice) {
        formula.refuse(0, text("'{}' is in each SM, so it must come before '{}', which all share; "
                               "list the nearest first, or change a scope",
                               name, system_.caches[caches.back()].name));
      }
      caches.push_back(index);
    }
    return caches;
  }

  const MemoryTables& tables_;
  TableValues values_;
  MemorySystem system_;
};

}  // namespace

MemorySystem build_memory_system(const MemoryTables& tables, std::span<const Key> keys) {
  return MemoryBuilder(tables, keys).build();
}

}  // namespace warpwise::spec
