#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spec/keys.h"
#include "spec/memory_tables.h"

namespace warpwise::spec {

/// Works out the keys of the memory tables as they are asked for, each once. Every method throws an
/// Error that gives the place of what is wrong.
class TableValues {
 public:
  /// `keys` are the description's other keys, with their final values.
  TableValues(const MemoryTables& tables, std::span<const Key> keys)
      : tables_(tables), keys_(keys) {}

  /// One that is set, or has a default.
  const TableEntry& entry(const Table& table, std::string_view key) const;

  /// It is in the key's range. A flag is 0 or 1.
  double number(const Table& table, std::string_view key);

  /// The meaning of names in `formula`, which belongs to `table`. A message may also suggest one of
  /// `variables`.
  Formula::Lookup lookup(const Table& table, const Formula& formula,
                         std::span<const std::string_view> variables = {});

 private:
  double value_of(const Table& table, const Formula& formula, const Term& name,
                  std::span<const std::string_view> variables);
  std::vector<std::string> names_in(const Table& table) const;

  const MemoryTables& tables_;
  std::span<const Key> keys_;
  std::map<const TableEntry*, double> known_;
  std::vector<const TableEntry*> pending_;  // Being worked out, each waiting for the next.
};

}  // namespace warpwise::spec
