// The command line of every program here: [SIZE [VARIANT...]].
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

struct Variant {
  std::string name;  // Empty for one that gives its tile and slots.
  int layer = -1;    // The only launch to make, or -1 for all.
  int tile = 0;
  int slots = 0;
  int stationary_slots = 0;
};

struct Arguments {
  std::vector<int> size;
  std::vector<Variant> variants;
};

constexpr int kMostSize = 1 << 26;

// Empty unless the text is numbers from `least` to kMostSize, with `separator` between them.
inline std::vector<int> split_numbers(const std::string& text, char separator, int least) {
  std::vector<int> numbers;
  for (const char* start = text.c_str();;) {
    char* end = nullptr;
    const long number = std::strtol(start, &end, 10);
    if (end == start || number < least || number > kMostSize) return {};
    numbers.push_back(static_cast<int>(number));
    if (*end == '\0') return numbers;
    if (*end != separator) return {};
    start = end + 1;
  }
}

inline bool parse_variant(std::string text, Variant& variant) {
  if (const size_t colon = text.find(':'); colon != std::string::npos) {
    const std::vector<int> layer = split_numbers(text.substr(0, colon), ':', 0);
    if (layer.empty()) return false;
    variant.layer = layer[0];
    text.erase(0, colon + 1);
  }
  for (const char* name : {"none", "fixed", "paper", "quco", "survey"}) {
    if (text == name) variant.name = name;
  }
  if (!variant.name.empty()) return true;

  const std::vector<int> numbers = split_numbers(text, '/', 0);
  if (numbers.size() != 2 && numbers.size() != 3) return false;
  variant.tile = numbers[0];
  variant.slots = numbers[1];
  variant.stationary_slots = numbers.size() == 3 ? numbers[2] : 0;
  return true;
}

// `shape` names the numbers of the size, such as ROWSxCOLUMNS.
inline Arguments parse_arguments(int argc, char** argv, const char* shape,
                                 const std::vector<int>& usual_size) {
  const auto refuse = [&](const char* argument) {
    std::fprintf(stderr,
                 "cannot use the argument '%s'\n"
                 "usage: %s [%s [VARIANT...]]\n"
                 "Each number of the size is from 1 to %d. A VARIANT is none, fixed, paper, quco,\n"
                 "survey or TILE/SLOTS[/STATIONARY_SLOTS], after an optional LAYER:\n",
                 argument, argv[0], shape, kMostSize);
    std::exit(2);
  };
  Arguments arguments{argc > 1 ? split_numbers(argv[1], 'x', 1) : usual_size, {}};
  if (arguments.size.size() != usual_size.size()) refuse(argv[1]);
  for (int index = 2; index < argc; ++index) {
    if (!parse_variant(argv[index], arguments.variants.emplace_back())) refuse(argv[index]);
  }
  if (arguments.variants.empty()) arguments.variants = {{"none"}, {"quco"}};
  return arguments;
}
