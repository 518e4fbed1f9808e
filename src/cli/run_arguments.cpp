#include "cli/run_arguments.h"

#include <regex.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <limits>

#include "base/error.h"
#include "cli/console.h"
#include "cli/files.h"
#include "link/defaults.h"
#include "spec/load.h"
#include "timing/plugins/plugins.h"

namespace warpwise::cli {
namespace {

/// Only decimal digits: 010 is ten, and -1 does not wrap round.
std::optional<uint64_t> number(std::string_view option, const std::optional<std::string>& typed,
                               uint64_t least,
                               uint64_t most = std::numeric_limits<int64_t>::max()) {
  if (!typed) return std::nullopt;
  uint64_t value = 0;
  const char* end = typed->data() + typed->size();
  const auto [stop, error] = std::from_chars(typed->data(), end, value);
  if (error != std::errc() || stop != end || value < least || value > most) {
    fail("{} takes a whole number from {} to {}, not '{}'", option, least, most, *typed);
  }
  return value;
}

device::Mode mode(const std::optional<std::string>& typed) {
  if (!typed || typed == "timing") return device::Mode::kTiming;
  if (typed == "functional") return device::Mode::kFunctional;
  if (typed == "sampled") return device::Mode::kSampled;
  fail("--mode is timing, functional or sampled, not '{}'", *typed);
}

void choose_stress(const std::string& typed, const RunArguments& arguments, RunRequest& request) {
  if (arguments.mode.value_or("functional") != "functional" || arguments.max_waves) {
    fail("--stress runs in functional mode, which has no clock. Drop it or {}",
         arguments.max_waves ? "--max-waves" : "--mode " + arguments.mode.value_or(""));
  }
  // Every reader of JSON holds these exactly.
  constexpr uint64_t kMaxSeed = UINT32_MAX;
  device::Options& options = request.options;
  options.mode = device::Mode::kFunctional;
  const size_t dash = typed.find('-');
  try {
    options.stress_seed = number("--stress", typed.substr(0, dash), 0, kMaxSeed);
    if (dash == std::string::npos) return;
    request.last_seed =
        number("--stress", typed.substr(dash + 1), options.stress_seed.value_or(0), kMaxSeed);
  } catch (const Error&) {
    fail("--stress takes a seed from 0 to {}, or a rising range such as 1-200, not '{}'", kMaxSeed,
         typed);
  }
}

device::CacheControl cache_control(const std::optional<std::string>& typed) {
  if (!typed || typed == "none") return device::CacheControl::kNone;
  if (typed == "all") return device::CacheControl::kAll;
  fail("--cache-control is none or all, not '{}'", *typed);
}

/// Advice takes time, so by default it is found only if something will show it.
device::Advice advice_wanted(const RunArguments& arguments, device::Mode chosen) {
  const std::optional<std::string>& typed = arguments.advice;
  if (typed && !is_one_of(*typed, {"on", "off", "full"})) {
    fail("--advice is on, off or full, not '{}'", *typed);
  }
  const bool unseen = arguments.quiet && !arguments.html;
  if (typed == "off" || (!typed && (unseen || chosen != device::Mode::kTiming))) {
    return device::Advice::kOff;
  }
  if (chosen == device::Mode::kSampled) {
    fail("--advice replays whole launches, which --mode sampled avoids. Drop one of them");
  }
  if (chosen != device::Mode::kTiming) {
    fail("--advice applies to timed launches, and functional mode has none. Drop one of them");
  }
  return typed == "full" ? device::Advice::kFull : device::Advice::kOn;
}

void choose_scheduler(const std::string& typed, spec::Gpu& gpu) {
  gpu.sm.scheduler = spec::resolved_choice(typed, "");
  gpu.plugins.set_place("sm.scheduler", "--scheduler");
}

/// So that a mistake shows before the program starts.
void try_plugins(const spec::Gpu& gpu) {
  const timing::Plugins plugins(gpu);
  // A file may well hold the tables of several rivals.
  for (const spec::Setting& parameter : gpu.plugins.parameters()) {
    const std::string table(spec::table_of(parameter.key));
    if (!parameter.place.starts_with("--set ") || plugins.reads(table)) continue;
    say(text("warning: {} has no effect: no plug-in of this run reads [{}]", parameter.place,
             table));
  }
}

void choose_techniques(const Words& lists, device::Options& options) {
  for (const std::string& list : lists) {
    Words names = split(list, ',');
    if (names.empty()) names.push_back(list);
    for (const std::string& name : names) {
      if (name == "reconverge") {
        options.reconverge = true;
      } else if (name == "placement") {
        options.placement = placer::Options();
      } else {
        fail("--apply takes reconverge, placement or both, not '{}'", name);
      }
    }
  }
}

std::vector<placer::Order> place_orders(const Words& lists, const spec::Gpu& gpu) try {
  if (lists.empty()) return {};
  std::vector<placer::Order> orders = placer::parse_orders(join(lists, ","));
  Words memories;
  for (const spec::Memory& memory : gpu.memory.memories) memories.push_back(memory.name);
  for (const placer::Order& order : orders) {
    if (std::ranges::count(memories, order.memory) != 0) continue;
    fail("the {} has no memory named '{}'. It has {}", gpu.name, order.memory,
         join(memories, ", "));
  }
  return orders;
} catch (const Error& error) {
  fail("--place: {}", error.what());
}

placer::Policy placer_policy(const std::optional<std::string>& typed) try {
  return typed ? placer::parse_policy(*typed) : placer::Options().policy;
} catch (const Error& error) {
  fail("--placer: {}", error.what());
}

void check_plan_can_be_saved(const device::Options& options) {
  if (options.placement) {
    fail(
        "--save-plan does not go with placement. Use `warpwise optimize --save FILE`, or save the "
        "plan in a run with --apply reconverge alone");
  }
  if (!options.reconverge) fail("--save-plan saves what --apply chooses. Add --apply reconverge");
}

/// The same dialect as device::LaunchSelector, so that a mistake shows before the program starts.
std::string checked_pattern(const std::string& pattern) {
  // The C library compiles a pattern by recursion.
  constexpr size_t kMaxLength = 4096;
  if (pattern.size() > kMaxLength) fail("--kernel takes at most {} characters", kMaxLength);
  regex_t compiled;
  if (const int error = regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    regerror(error, &compiled, reason.data(), reason.size());
    fail(R"(--kernel '{}' is not a regular expression: {}. Write \( \[ or \* for those signs)",
         pattern, reason.data());
  }
  regfree(&compiled);
  return pattern;
}

quco::Firmware read_firmware(const std::string& path) {
  const std::optional<std::string> file = read_file(path, quco::kMaxFirmwareFileBytes);
  if (!file && errno == EFBIG) {
    fail("cannot use {} as firmware: it is larger than the limit of {} MiB", path,
         quco::kMaxFirmwareFileBytes >> 20);
  }
  if (!file) fail("cannot read the firmware {}: {}", path, last_error());
  return quco::parse_firmware(path, *file);
}

}  // namespace

spec::Gpu chosen_gpu(const std::optional<std::string>& name, const Words& overrides) {
  spec::Gpu gpu = spec::load_gpu(name.value_or(std::string(link::kDefaultGpu)), overrides);
  timing::check_plugin_names(gpu);
  return gpu;
}

RunRequest to_request(const RunArguments& arguments) {
  RunRequest request{.json_path = arguments.json,
                     .plan_path = arguments.save_plan,
                     .html_path = arguments.html,
                     .trace_path = arguments.trace,
                     .csv_path = arguments.csv,
                     .baseline_path = arguments.baseline,
                     .quiet = arguments.quiet,
                     .program = arguments.program};
  device::Options& options = request.options;
  options.check = arguments.check;
  options.mode = options.check ? device::Mode::kFunctional : mode(arguments.mode);
  if (arguments.stress) choose_stress(*arguments.stress, arguments, request);
  const auto threads = number("--threads", arguments.threads, 1, link::kMaxThreads);
  options.threads = threads ? static_cast<unsigned>(*threads) : link::available_cores();
  options.devices = static_cast<uint32_t>(
      number("--devices", arguments.devices, 1, device::kMaxDevices).value_or(1));
  if (arguments.kernel) options.kernel_pattern = checked_pattern(*arguments.kernel);
  options.launch_skip = number("--launch-skip", arguments.launch_skip, 0).value_or(0);
  options.launch_count = number("--launch-count", arguments.launch_count, 0);
  options.max_cycles = number("--max-cycles", arguments.max_cycles, 1).value_or(0);
  options.max_waves = number("--max-waves", arguments.max_waves, 1).value_or(0);
  if (options.max_waves != 0 && options.mode == device::Mode::kFunctional) {
    fail("--max-waves applies to timed launches, and --mode functional has none. Drop one of them");
  }
  if (options.max_waves != 0 && options.mode == device::Mode::kSampled) {
    fail("--max-waves skips blocks, and --mode sampled runs them all. Drop one of them");
  }
  options.cache_control = cache_control(arguments.cache_control);
  options.advice = advice_wanted(arguments, options.mode);
  choose_techniques(arguments.apply, options);
  if (arguments.firmware) options.firmware = read_firmware(*arguments.firmware);

  options.gpu = chosen_gpu(arguments.gpu, arguments.overrides);
  if (arguments.scheduler) choose_scheduler(*arguments.scheduler, options.gpu);
  try_plugins(options.gpu);
  if (arguments.placer || !arguments.place.empty()) {
    options.placement = {placer_policy(arguments.placer),
                         place_orders(arguments.place, options.gpu)};
  }
  if (arguments.baseline && !arguments.html) {
    fail("--baseline is for --html. To compare in a terminal, use `warpwise diff`");
  }
  options.list_ptx = arguments.html.has_value();
  options.record_transfers = arguments.html || arguments.trace;
  if (request.plan_path) check_plan_can_be_saved(options);

  for (const std::string& flags : arguments.nvcc_flags)
    append(request.nvcc_flags, split_quoted(flags));
  if (request.program.empty()) {
    fail("{0} needs a program: warpwise {0} [OPTIONS] PROGRAM|FILE.cu [ARGS...]",
         options.check ? "check" : "run");
  }
  return request;
}

}  // namespace warpwise::cli
