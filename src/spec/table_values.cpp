#include "spec/table_values.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "spec/nearest.h"

namespace warpwise::spec {
namespace {

constexpr size_t kMaxReferences = 32;

std::optional<double> number_held_by(const Key& key) {
  return std::visit(
      []<typename Member>(const Member* member) -> std::optional<double> {
        if constexpr (std::is_arithmetic_v<Member>) return static_cast<double>(*member);
        return std::nullopt;
      },
      key.member);
}

bool is_allowed(const TableKey& key, double value) {
  if (key.kind == TableKey::Kind::kFlag) return std::isfinite(value);
  const bool in_range = value >= key.least && value <= key.most;  // Never, for a NaN.
  if (!in_range || key.kind == TableKey::Kind::kReal) return in_range;
  return value == std::floor(value) &&
         (key.kind == TableKey::Kind::kWhole || std::has_single_bit(static_cast<uint64_t>(value)));
}

[[noreturn]] void refuse_cycle(std::span<const TableEntry* const> cycle) {
  const Setting* first = nullptr;
  std::string involved;
  for (const TableEntry* entry : cycle) {
    if (!entry->setting) continue;  // A default. Those alone make no cycle.
    const Setting& setting = *entry->setting;
    if (first == nullptr) first = &setting;
    involved += text("\n  {} = {} ({})", setting.key, spelling(setting.value), setting.place);
  }
  fail("{}: {} depends on itself, in a cycle{}", first->place, first->key, involved);
}

}  // namespace

const TableEntry& TableValues::entry(const Table& table, std::string_view key) const {
  const TableEntry& found = *table.find(key);
  if (found.setting || found.key->fallback != nullptr) return found;
  // A slip in a table's name starts a new table, which is then incomplete.
  std::vector<std::string> others;
  for (const Table& other : tables_.all()) {
    if (&other != &table) others.push_back(other.name);
  }
  fail("{}: [{}] is a new table, and lacks the key '{}'; set that, or did you mean [{}]?",
       table.place, table.name, key, nearest(table.name, others));
}

double TableValues::number(const Table& table, std::string_view key) {
  const TableEntry& wanted = entry(table, key);
  if (const auto found = known_.find(&wanted); found != known_.end()) return found->second;

  const Formula& formula = wanted.formulas[0];
  pending_.push_back(&wanted);
  double value = formula.value(lookup(table, formula));
  pending_.pop_back();
  if (!is_allowed(*wanted.key, value)) {
    // A default is valid whenever the keys that it uses are.
    const Setting& setting = wanted.setting.value();
    if (!std::holds_alternative<std::string>(setting.value)) refuse(setting, wanted.key->allowed());
    fail("{}: {} must be {}, but {} {}", setting.place, setting.key, wanted.key->allowed(),
         spelling(setting.value),
         std::isfinite(value) ? text("is {}", value) : "divides by zero or overflows");
  }
  if (wanted.key->kind == TableKey::Kind::kFlag) value = value != 0 ? 1 : 0;
  return known_[&wanted] = value;
}

Formula::Lookup TableValues::lookup(const Table& table, const Formula& formula,
                                    std::span<const std::string_view> variables) {
  return [this, &table, &formula, variables](const Term& name) {
    return value_of(table, formula, name, variables);
  };
}

double TableValues::value_of(const Table& table, const Formula& formula, const Term& name,
                             std::span<const std::string_view> variables) {
  const size_t dot = name.name.rfind('.');
  const Table* owner = dot == std::string::npos ? &table : tables_.find(name.name.substr(0, dot));
  const TableEntry* target = owner != nullptr ? owner->find(last_part(name.name)) : nullptr;
  if (target != nullptr && target->key->is_number()) {
    const auto again = std::ranges::find(pending_, target);
    if (again != pending_.end()) refuse_cycle({again, pending_.end()});
    if (pending_.size() > kMaxReferences) {
      formula.refuse(name.offset, text("keys refer to keys more than {} deep", kMaxReferences));
    }
    return number(*owner, target->key->name);
  }

  const auto key = std::ranges::find(keys_, name.name, &Key::name);
  if (key != keys_.end()) {
    if (const std::optional<double> value = number_held_by(*key)) return *value;
  }
  if (key != keys_.end() || target != nullptr) {
    formula.refuse(name.offset, text("'{}' is not a number or a boolean", name.name));
  }
  std::vector<std::string> names = names_in(table);
  names.insert(names.begin(), variables.begin(), variables.end());
  formula.refuse(name.offset, text("unknown name '{}'; the nearest is '{}'", name.name,
                                   nearest(name.name, names)));
}

std::vector<std::string> TableValues::names_in(const Table& table) const {
  std::vector<std::string> names;
  for (const Key& key : keys_) {
    if (number_held_by(key)) names.push_back(key.name);
  }
  for (const Table& other : tables_.all()) {
    const std::string prefix = &other == &table ? "" : other.name + '.';
    for (const TableEntry& one : other.entries) {
      if (one.key->is_number()) names.push_back(text("{}{}", prefix, one.key->name));
    }
  }
  return names;
}

}  // namespace warpwise::spec
