#include "embedded/settings.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"

namespace warpwise::embedded {
namespace {

bool parse_switch(std::string_view value) {
  if (value == "1" || value == "on") return true;
  if (value == "0" || value == "off") return false;
  fail("it is on, off, 1 or 0, not '{}'", value);
}

/// Leaves the setting as it is if the variable is unset or empty.
template <typename T, typename Parse>
void read_variable(const char* name, T& setting, Parse parse) try {
  const char* const value = std::getenv(name);
  if (value != nullptr && *value != '\0') setting = parse(value);
} catch (const Error& error) {
  fail("{}: {}", name, error.what());
}

Settings read_settings() try {
  Settings read;
  read_variable("WARPWISE_PLACEMENT", read.enabled, parse_switch);
  if (!read.enabled) return read;
  read_variable("WARPWISE_PLACEMENT_LOG", read.logs, parse_switch);
  read_variable("WARPWISE_GPU", read.gpu, [](const char* name) { return name; });
  read_variable("WARPWISE_PLACER", read.options.policy, placer::parse_policy);
  read_variable("WARPWISE_PLACE", read.options.orders, placer::parse_orders);
  return read;
} catch (const Error& error) {
  give_up(error.what());
  return {.enabled = false};
}

}  // namespace

const Settings& settings() {
  static const Settings instance = read_settings();
  return instance;
}

void say(std::string_view message) {
  std::string line = text("warpwise: placement: {}", message);
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, '?');
  static_cast<void>(std::fprintf(stderr, "%s\n", line.c_str()));
}

void give_up(std::string_view reason) {
  say(text("{}. Kernels run as they were compiled", reason));
}

}  // namespace warpwise::embedded
