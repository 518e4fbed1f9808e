// The command line of these programs: `NAME VARIANT INPUT [KEY=VALUE...]`.
#pragma once

#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "../inputs.cuh"
#include "../word_reader.cuh"

struct Setting {
  std::string key;
  int value;  // The default.
  int least;
  int most;
  const char* meaning;
};

struct Usage {
  std::vector<std::string> more_variants;  // Besides locks, delegated and cluster.
  std::vector<std::string> generators;     // Any other INPUT is a path.
  const char* file;                        // Such as "FILE.gr".
  std::vector<Setting> settings;           // Besides those that every program has.
};

class Command {
 public:
  Command(int argc, char** argv, Usage usage) : program_(argv[0]), usage_(std::move(usage)) {
    variants_.insert(variants_.end(), usage_.more_variants.begin(), usage_.more_variants.end());
    usage_.settings.insert(
        usage_.settings.end(),
        {{"seed", 1, 0, 1 << 30, "of a generated input"},
         {"threads", 0, 0, 1 << 20, "not delegated: threads in all; 0 fills the GPU"},
         {"backoff", 0, 0, 1 << 20, "locks: the longest pause between tries, in cycles"},
         {"test", 1, 0, 1, "locks: read a lock that was busy before trying it again"},
         {"combine", 1, 0, 1, "locks, one key: lanes that share it take its lock once"},
         {"hold", 0, 0, 1, "locks, several keys: try all at once, and wait holding the lowest"},
         {"spacing", 1, 1, 32, "locks: words from one lock to the next"},
         {"servers", 0, 0, 1 << 16, "delegated: server blocks; 0 is automatic"},
         {"clients", 0, 0, 1 << 16, "delegated: client blocks; 0 is automatic"},
         {"capacity", 0, 0, 1 << 20, "delegated: requests in a channel; 0 is automatic"}});
    settings_ = usage_.settings;
    if (argc < 3) refuse("give a variant and an input");
    variant_ = argv[1];
    input_ = argv[2];
    if (!has(variants_, variant_)) refuse("there is no variant " + WordReader::quoted(variant_));
    for (int index = 3; index < argc; ++index) read_setting(argv[index]);
  }

  const std::string& variant() const { return variant_; }
  const std::string& input() const { return input_; }
  bool is_generated() const { return has(usage_.generators, input_); }

  int operator[](const std::string& key) const {
    for (const Setting& setting : settings_) {
      if (setting.key == key) return setting.value;
    }
    throw std::logic_error("the program declares no setting " + key);
  }

 private:
  static bool has(const std::vector<std::string>& words, const std::string& word) {
    return std::find(words.begin(), words.end(), word) != words.end();
  }

  static std::string either(const std::vector<std::string>& words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : "|") + word;
    return text;
  }

  void read_setting(const std::string& word) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals + 1 == word.size())
      refuse("expected KEY=VALUE, not " + WordReader::quoted(word));
    const std::string key = word.substr(0, equals);
    const auto setting = std::find_if(settings_.begin(), settings_.end(),
                                      [&](const Setting& each) { return each.key == key; });
    if (setting == settings_.end()) refuse("there is no setting " + WordReader::quoted(key));
    const double number = WordReader::parse(word.substr(equals + 1));
    if (number != std::floor(number) || number < setting->least || number > setting->most) {
      refuse(key + " must be a whole number from " + std::to_string(setting->least) + " to " +
             std::to_string(setting->most));
    }
    setting->value = static_cast<int>(number);
  }

  [[noreturn]] void refuse(const std::string& what) const {
    std::string text = what + "\nusage: " + program_ + " " + either(variants_) + " " +
                       either(usage_.generators) + "|" + usage_.file + " [KEY=VALUE...]";
    for (const Setting& setting : usage_.settings) {
      std::string start = "\n  " + setting.key + "=" + std::to_string(setting.value);
      start.resize(std::max<size_t>(start.size() + 1, 22), ' ');
      text += start + setting.meaning;
    }
    throw std::runtime_error(text);
  }

  std::string program_, variant_, input_;
  Usage usage_;
  std::vector<std::string> variants_ = {"locks", "delegated", "cluster"};
  std::vector<Setting> settings_;
};

// The whole of `main`. `body` takes the Command and returns the exit status, and throws on bad
// input.
template <typename Body>
int run_program(int argc, char** argv, Usage usage, Body body) {
  try {
    return body(Command(argc, argv, std::move(usage)));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}

// Counts what a check on the CPU finds wrong, and prints the first few.
class Faults {
 public:
  bool require(bool holds, const char* otherwise) {
    if (!holds && count_++ < kMostShown) std::printf("wrong: %s\n", otherwise);
    return holds;
  }
  int count() const { return count_; }

 private:
  static constexpr int kMostShown = 5;
  int count_ = 0;
};
