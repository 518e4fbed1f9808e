// Writes a column of values as short text, with no loss. ../instructions.py reads it.
//
//   :HEX       this value
//   . + -      the value in the base column, one more, or one less
//   a letter   one of the last values written by :HEX or a letter; `g` is the latest
//   *N         after one of those: N of them
#pragma once

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "inputs.h"

namespace capture {

constexpr std::string_view kRecentLetters = "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ";

/// `recent` holds the values that letters stand for.
inline std::string token_for(uint64_t value, const uint64_t* base, Column& recent) {
  if (base != nullptr && value - *base + 1 <= 2) return {"-.+"[value - *base + 1]};
  char text[20] = {};
  if (const auto found = std::ranges::find(recent, value); found != recent.end()) {
    text[0] = kRecentLetters[found - recent.begin()];
    recent.erase(found);
  } else {
    std::snprintf(text, sizeof text, ":%" PRIx64, value);
  }
  recent.insert(recent.begin(), value);
  if (recent.size() > kRecentLetters.size()) recent.pop_back();
  return text;
}

/// `base` is null, or as long as `values`.
inline std::string encode(const Column& values, const Column* base = nullptr) {
  Column recent;
  std::vector<std::string> tokens;
  for (size_t i = 0; i < values.size(); ++i) {
    tokens.push_back(token_for(values[i], base != nullptr ? &(*base)[i] : nullptr, recent));
  }
  std::string text;
  for (size_t i = 0, run = 0; i < tokens.size(); i += run) {
    for (run = 1; i + run < tokens.size() && tokens[i + run] == tokens[i];) ++run;
    if (run < 4) run = 1;
    text += run == 1 ? tokens[i] : tokens[i] + "*" + std::to_string(run);
  }
  return text;
}

/// The number, from 1, of the earlier column against which `values` is shortest, or 0 for none.
inline size_t best_base(const Column& values, const std::vector<Column>& earlier) {
  size_t best = 0;
  size_t least = encode(values).size();
  for (size_t index = 0; index < earlier.size(); ++index) {
    const Column& base = earlier[index];
    if (base.size() != values.size()) continue;
    // A rough length, since encoding against every column would take seconds.
    size_t length = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      length += values[i] == base[i] ? 0 : values[i] - base[i] + 1 <= 2 ? 1 : 4;
    }
    if (length < least) {
      best = index + 1;
      least = length;
    }
  }
  return best;
}

}  // namespace capture
