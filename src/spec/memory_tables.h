#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spec/formula.h"
#include "spec/setting.h"

namespace warpwise::spec {

/// What stands for no cache in a memory's `caches`.
constexpr std::string_view kNoCache = "none";

/// A key of every [cache.NAME], or of every [memory.NAME].
struct TableKey {
  /// A word is one of a fixed few, and a name may be chosen by an expression.
  enum class Kind : uint8_t { kFlag, kWhole, kPowerOfTwo, kReal, kWord, kName, kNames, kCondition };

  std::string_view name;
  Kind kind = Kind::kFlag;
  const char* fallback = nullptr;  // As --set would give it. Null if the key is required.
  double least = 0;
  double most = 0;
  std::span<const std::string_view> words;

  bool is_number() const { return kind <= Kind::kReal; }
  /// Completes "must be ...".
  std::string allowed() const;
};

struct TableEntry {
  const TableKey* key = nullptr;
  std::optional<Setting> setting;  // Nothing unless a description has set it.
  /// One, or one for each of `caches`. None for a word, or a key that is missing.
  std::vector<Formula> formulas;
  size_t word = 0;  // Of the key's `words`.
};

struct Table {
  std::string name;   // "cache.l1"
  std::string place;  // Of its first key.
  std::vector<TableEntry> entries;
  bool is_standard = false;  // Every description starts with it.

  bool is_cache() const { return name.starts_with("cache."); }
  const TableEntry* find(std::string_view key) const;
};

/// The [cache.NAME] and [memory.NAME] tables of a description, parsed but not worked out.
class MemoryTables {
 public:
  static bool holds(std::string_view key) {
    return key.starts_with("cache.") || key.starts_with("memory.");
  }

  /// Starts a table if its name is new. Throws an Error for an unknown key or a malformed value.
  void apply(const Setting& setting);

  /// Of the tables so far.
  void mark_standard() {
    for (Table& table : tables_) table.is_standard = true;
  }

  /// In the order in which they were started.
  std::span<const Table> all() const { return tables_; }
  const Table* find(std::string_view name) const;

 private:
  Table& table_for(const Setting& setting);

  std::vector<Table> tables_;
};

}  // namespace warpwise::spec
