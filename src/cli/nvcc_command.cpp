// `warpwise nvcc`. To get between cicc and ptxas, it has nvcc skip its profile, which is what sets
// CICC_PATH, and gives it the profile's settings as environment variables, with that one changed.
// So nvcc still drives every step itself, and all its options keep their meaning.

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "cli/cicc.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/nvcc.h"
#include "cli/output_file.h"
#include "cli/remarks.h"
#include "cli/signals.h"
#include "embedded/measurement_variables.h"
#include "link/socket.h"
#include "passes/plan.h"

namespace warpwise::cli {
namespace {

constexpr std::string_view kOwnHelp =
    R"(warpwise nvcc is nvcc, but keeps PTX and links the shared runtime. It adds these options:

  --apply reconverge|reconverge-barriers   Apply the source's reconvergence hints
  --apply placement                        Choose each array's memory at each launch
  --plan FILE                              Apply a plan from `warpwise optimize --save`
)";

struct NvccRequest {
  Words arguments;                           // nvcc's.
  std::optional<passes::Steering> steering;  // --apply
  bool placement = false;                    // --apply
  std::optional<std::string> plan_path;      // --plan
  bool plan_needs_placer = false;
};

void add_techniques(const std::string& list, NvccRequest& request) {
  const Words names = split(list, ',');
  if (names.empty()) fail("--apply needs a value");
  for (const std::string& name : names) {
    if (name == "placement") {
      request.placement = true;
      continue;
    }
    if (!is_one_of(name, {"reconverge", "reconverge-barriers"})) {
      fail("--apply is placement, reconverge or reconverge-barriers, not '{}'", name);
    }
    const auto steering =
        name == "reconverge" ? passes::Steering::kVotes : passes::Steering::kBarriers;
    if (request.steering.value_or(steering) != steering) {
      fail("--apply takes reconverge or reconverge-barriers, but not both");
    }
    request.steering = steering;
  }
}

NvccRequest parse_nvcc_request(const Words& words) {
  NvccRequest request;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (!is_one_of(name, {"--apply", "--plan"})) {
      request.arguments.push_back(words[i]);
      continue;
    }
    std::string value = words[i].substr(std::min(name.size() + 1, words[i].size()));
    if (words[i] == name && i + 1 < words.size()) value = words[++i];
    if (value.empty()) fail("{} needs a value", name);
    if (name == "--apply") {
      add_techniques(value, request);
    } else if (request.plan_path.value_or(value) != value) {
      fail("--plan takes one plan, but has both {} and {}", *request.plan_path, value);
    } else {
      request.plan_path = value;
    }
  }
  if (request.steering && request.plan_path) {
    fail("give --apply to build from hints, or --plan to build from a plan, but not both");
  }
  if (const std::string plan = environment_variable(embedded::kMeasuredPlanVariable);
      !plan.empty()) {
    request.steering.reset();
    request.plan_path = plan;
    request.plan_needs_placer = true;  // Its calls are the ones that measure.
  }
  return request;
}

/// The stand-ins read a copy, since the plan may be a pipe, or be saved again meanwhile.
passes::Plan read_and_copy_plan(const std::string& path, TemporaryFile& copy) {
  const std::string source = contents_of(path, "the plan");
  passes::Plan plan = passes::parse_plan(source, path);
  if (!write_all(copy.take_descriptor().get(), source)) {
    fail("cannot write {}: {}", copy.path(), last_error());
  }
  return plan;
}

bool may_name_architecture(Words arguments) {
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    append(arguments, split(environment_variable(name), ' '));
  }
  return has_option(arguments, {"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                "-code", "--gpu-code", "-optf", "--options-file"});
}

void check_made_from_ptx(const NvccPlan& steps, std::string_view option) {
  if (!steps.skips_ptx_by.empty()) {
    fail("{} rewrites PTX, but with {} the machine code is not made from that PTX. Leave it out",
         option, steps.skips_ptx_by);
  }
}

/// Placement changes no device code. It renames the host's calls, so that they reach the placer.
Command nvcc_for(const NvccRequest& request, const std::string& nvcc, const NvccPlan& steps) {
  Words arguments = request.arguments;
  if ((request.placement || request.plan_needs_placer) && !steps.toolkit.empty()) {
    check_made_from_ptx(steps, request.placement ? "--apply" : "--plan");
    if (steps.cuda_major == "12") {
      fail("{} needs CUDA 13, but {} belongs to CUDA 12. Set WARPWISE_NVCC",
           request.placement ? "--apply placement" : "a plan that moves arrays or is measured",
           nvcc);
    }
    if (!request.placement) arguments.emplace_back("-Xcompiler=-DWARPWISE_ONLY_PLANNED_PLACEMENT");
    append(arguments, {"-Xcompiler=--include=warpwise/placement_calls.h", "--no-compress",
                       "-lwarpwise_placement"});
  }
  return simulable_nvcc(nvcc, arguments, steps);
}

/// Returns false if nvcc would not run cicc.
bool check_steps(const NvccPlan& steps, std::string_view option) {
  check_made_from_ptx(steps, option);
  if (steps.assembles_given_ptx) {
    say(text("warning: {} does not change PTX files. Pass them through `warpwise opt` first",
             option));
  }
  if (steps.runs_cicc && steps.cicc_folder.empty()) {
    fail("{} needs nvcc's profile to set CICC_PATH. Leave out --dont-use-profile", option);
  }
  return steps.runs_cicc;
}

Command with_our_cicc(Command command, const NvccPlan& steps, const CiccOrders& orders) {
  // CMake, for one, reads the settings in what these options print.
  const bool verbose = has_option(command.arguments, {"-v", "--verbose", "-dryrun", "--dryrun"});
  for (const std::string& setting : steps.profile) {
    if (verbose) write_stderr(text("#$ {}\n", setting));
    if (!setting.starts_with("CICC_PATH=")) command.environment.push_back(setting);
  }
  command.environment.push_back("CICC_PATH=" + folder_of(installed_file("lib/nvcc/cicc")));
  append(command.environment, environment_for(orders));
  command.arguments.insert(command.arguments.begin() + 1, "--dont-use-profile");
  return command;
}

/// In a project of many files this is normal. But if every file says it, the plan did nothing.
void say_missing_kernels(const passes::Plan& plan, const CiccJournal& journal) {
  constexpr size_t kMaxNamed = 3;
  size_t missing = 0;
  std::string names;
  for (size_t i = 0; i < plan.entries.size(); ++i) {
    if (journal.entries.contains(i) || ++missing > kMaxNamed) continue;
    names += text("{}{}", names.empty() ? "" : "; ", plan.entries[i].kernel);
  }
  if (missing > kMaxNamed) names += text("; and {} more", missing - kMaxNamed);
  if (plan.entries.empty()) {
    say("note: the plan has no kernels, so nothing was changed");
  } else if (missing == plan.entries.size()) {
    say(text("note: nothing was changed, as no kernel of the plan is in this code: {}", names));
  } else if (missing != 0) {
    say(text("note: some kernels of the plan are not in this code: {}", names));
  }
}

int compile_and_rewrite(NvccRequest request) try {
  TemporaryFile plan_copy(temporary_folder());
  std::optional<passes::Plan> plan;
  if (request.plan_path) plan = read_and_copy_plan(*request.plan_path, plan_copy);
  request.plan_needs_placer |= plan && plan->moves_arrays();
  if (plan && !plan->entries.empty() && !may_name_architecture(request.arguments)) {
    request.arguments.insert(request.arguments.begin(), "-arch=" + plan->entries[0].target);
  }

  Signals signals;
  const std::string nvcc = find_nvcc();
  const NvccPlan steps = ask_nvcc(nvcc, request.arguments);
  const TemporaryFile journal_file(temporary_folder());
  Command command = nvcc_for(request, nvcc, steps);
  if (check_steps(steps, plan ? "--plan" : "--apply")) {
    command = with_our_cicc(std::move(command), steps,
                            {.real_cicc = steps.cicc_folder + "/cicc",
                             .journal = journal_file.path(),
                             .plan = plan ? plan_copy.path() : "",
                             .steering = request.steering.value_or(passes::Steering::kVotes)});
  }
  Child compiler(command);
  const int status = wait_for(compiler, signals).status;

  // With --threads, nvcc does not pass on the status of a step.
  const CiccJournal journal = read_journal(journal_file.path());
  if (journal.failed) return link::kCannotRun;
  if (status != 0 || !journal.compiled) return status;
  if (const std::string receipt = environment_variable(embedded::kMeasuredReceiptVariable);
      !receipt.empty()) {
    write_output(receipt, "compiled\n");
  }
  if (plan) say_missing_kernels(*plan, journal);
  if (!plan && !journal.found_hints) say_no_hints("this code");
  return 0;
} catch (const Interrupted& interrupted) {
  return status_after(interrupted);
}

}  // namespace

void nvcc_command(const Words& arguments) {
  if (arguments.size() == 1 && is_one_of(arguments[0], {"--help", "-h"})) write_stdout(kOwnHelp);
  NvccRequest request = parse_nvcc_request(arguments);
  if (request.steering || request.plan_path) std::exit(compile_and_rewrite(std::move(request)));
  const std::string nvcc = find_nvcc();
  become(nvcc_for(request, nvcc, ask_nvcc(nvcc, request.arguments)));
}

}  // namespace warpwise::cli
