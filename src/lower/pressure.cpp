#include "lower/pressure.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_map>

namespace warpwise::lower {

RangeMaximum::RangeMaximum(uint32_t size)
    : leaves_(std::bit_ceil(size)), added_(size_t{2} * leaves_), most_(size_t{2} * leaves_) {}

void RangeMaximum::add(size_t node, uint32_t low, uint32_t high, uint32_t first, uint32_t last,
                       int amount) {
  if (first > high || last < low || first > last) return;
  if (first <= low && high <= last) {
    added_[node] += amount;
    most_[node] += amount;
    return;
  }
  const uint32_t middle = (low + high) / 2;
  add(2 * node, low, middle, first, last, amount);
  add(2 * node + 1, middle + 1, high, first, last, amount);
  most_[node] = added_[node] + std::max(most_[2 * node], most_[2 * node + 1]);
}

int RangeMaximum::maximum(size_t node, uint32_t low, uint32_t high, uint32_t first,
                          uint32_t last) const {
  if (first > high || last < low) return std::numeric_limits<int>::min() / 2;
  if (first <= low && high <= last) return most_[node];
  const uint32_t middle = (low + high) / 2;
  return added_[node] + std::max(maximum(2 * node, low, middle, first, last),
                                 maximum(2 * node + 1, middle + 1, high, first, last));
}

Pressure::Pressure(const Routine& routine, const Liveness& liveness, uint32_t block)
    : reads_(routine.blocks[block].code.size() + 1),
      starts_(reads_.size()),
      taken_(reads_.size() - 1),
      live_(static_cast<uint32_t>(reads_.size())) {
  std::unordered_map<uint32_t, uint32_t> current;
  const auto begin = [&](uint32_t reg, uint32_t first) {
    current[reg] = static_cast<uint32_t>(lifetimes_.size());
    lifetimes_.push_back({machine_registers(routine.registers[reg]), first});
  };
  const auto read = [&](uint32_t reg, uint32_t at) {
    const auto lifetime = current.find(reg);
    if (lifetime == current.end() || std::ranges::count(reads_[at], lifetime->second) > 0) return;
    lifetimes_[lifetime->second].readers.push_back(at);
    if (at < taken_.size()) reads_[at].push_back(lifetime->second);
  };

  for (const uint32_t reg : liveness.in[block]) begin(reg, 0);
  uint32_t at = 0;
  for (const Instr& instr : routine.blocks[block].code) {
    for (const Value source : instr.sources()) {
      if (source.is_register()) read(source.index, at);
    }
    for (const Value result : instr.results()) {
      if (!result.is_register()) continue;
      if (!liveness.replaces(instr, result)) read(result.index, at);
      begin(result.index, at + 1);
    }
    ++at;
  }
  for (const uint32_t reg : liveness.out[block]) read(reg, at);

  for (Lifetime& lifetime : lifetimes_) {
    if (lifetime.readers.empty()) continue;
    lifetime.readers_left = static_cast<uint32_t>(lifetime.readers.size());
    live_.add(lifetime.first, lifetime.readers.back(), lifetime.registers);
    if (lifetime.first > 0) starts_[lifetime.first - 1] += lifetime.registers;
  }
}

int Pressure::growth(uint32_t at) const {
  int growth = starts_[at];
  for (const uint32_t read : reads_[at]) {
    if (lifetimes_[read].readers_left == 1) growth -= lifetimes_[read].registers;
  }
  return growth;
}

std::vector<uint32_t> Pressure::take(uint32_t at) {
  const auto end = static_cast<uint32_t>(taken_.size());
  taken_[at] = true;
  live_.add(head_, at, starts_[at]);
  std::vector<uint32_t> last_readers;
  for (const uint32_t read : reads_[at]) {
    Lifetime& lifetime = lifetimes_[read];
    std::vector<uint32_t>& readers = lifetime.readers;
    const uint32_t old_last = readers.back();
    while (!readers.empty() && readers.back() != end && taken_[readers.back()]) readers.pop_back();
    live_.add(readers.empty() ? head_ : readers.back() + 1, old_last, -lifetime.registers);
    if (--lifetime.readers_left == 1 && readers.back() != end)
      last_readers.push_back(readers.back());
  }
  while (head_ < end && taken_[head_]) ++head_;
  return last_readers;
}

}  // namespace warpwise::lower
