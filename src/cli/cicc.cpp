#include "cli/cicc.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "cli/process.h"
#include "cli/remarks.h"
#include "cli/signals.h"
#include "passes/passes.h"
#include "passes/plan.h"
#include "passes/plan_files.h"
#include "passes/plan_orders.h"
#include "ptx/names.h"
#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::cli {
namespace {

constexpr const char* kRealCiccVariable = "WARPWISE_CICC";
constexpr const char* kJournalVariable = "WARPWISE_CICC_JOURNAL";
constexpr const char* kPlanVariable = "WARPWISE_CICC_PLAN";
constexpr const char* kBarriersVariable = "WARPWISE_CICC_BARRIERS";

constexpr std::string_view kCompiledRecord = "compiled";
constexpr std::string_view kHintsRecord = "hints";
constexpr std::string_view kFailedRecord = "failed";

constexpr const char* kLineInformationOption = "-generate-line-info";

CiccOrders orders_from_environment() {
  CiccOrders orders{environment_variable(kRealCiccVariable), environment_variable(kJournalVariable),
                    environment_variable(kPlanVariable)};
  if (orders.real_cicc.empty()) fail("this cicc is only for `warpwise nvcc` to run");
  if (!environment_variable(kBarriersVariable).empty()) {
    orders.steering = passes::Steering::kBarriers;
  }
  return orders;
}

void remove_line_information(ptx::Module& module) {
  module.files.clear();
  module.file_stamps.clear();
  module.sections.clear();
  for (ptx::Function& function : module.functions) {
    std::erase_if(function.body, [](const ptx::Statement& statement) {
      return std::holds_alternative<ptx::Loc>(statement);
    });
  }
}

class CiccStandIn {
 public:
  explicit CiccStandIn(Words arguments)
      : orders_(orders_from_environment()), arguments_(std::move(arguments)) {}

  int run() try {
    const std::string output = std::exchange(value_of("-o"), ptx_file_.path());
    subject_ = text("{} ({})", value_of("--orig_src_file_name"), value_of("-arch"));
    if (!orders_.plan.empty()) plan_ = passes::parse_plan(contents_of(orders_.plan), "the plan");

    Child compiler(real_cicc());
    if (const int status = wait_for(compiler, signals_).status; status != 0) return status;
    std::string ptx = contents_of(ptx_file_.path());
    record(kCompiledRecord);
    if (may_change(ptx)) ptx = rewritten(std::move(ptx));
    write_output(output, ptx);
    return 0;
  } catch (const Error& error) {
    record(kFailedRecord);
    fail("{}: {}", subject_, error.what());
  }

 private:
  std::string& value_of(std::string_view option) {
    const auto found = std::ranges::find(arguments_, option);
    if (arguments_.end() - found < 2) fail("nvcc gave it no {}", option);
    return found[1];
  }

  Command real_cicc(const Words& more = {}) const {
    Command command{orders_.real_cicc, {orders_.real_cicc}};
    append(command.arguments, more);
    append(command.arguments, arguments_);
    return command;
  }

  /// One write to a file that is open for appending is not mixed with another's.
  void record(std::string_view line) const {
    const Descriptor file(open(orders_.journal.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || !write_all(file.get(), text("{}\n", line))) {
      fail("cannot write {}: {}", orders_.journal, last_error());
    }
  }

  /// Other files pass through byte for byte, and are compiled only once.
  bool may_change(const std::string& ptx) const {
    return plan_ ? passes::may_concern(*plan_, ptx::parse(ptx, "its PTX"))
                 : ptx.find("warpwise_predict_") != std::string::npos;
  }

  std::string rewritten(std::string ptx) {
    // The PTX is gone by the time that anyone reads a message, so messages need source lines.
    const bool wants_lines = has_option(arguments_, {kLineInformationOption, "-g"});
    ptx::Module module = ptx::parse(wants_lines ? ptx : ptx_with_lines(), "its PTX");
    const passes::PlanMatch changes = changes_for(module);
    if (changes.predictions.empty() && changes.placements.empty()) return ptx;
    {
      const passes::StandInBodies stand_ins(module, changes.polls_elsewhere);
      say_remarks(subject_,
                  passes::reconverge_or_fail(module, changes.predictions, orders_.steering));
    }
    for (ptx::Function& function : module.functions) {
      const auto moves = changes.placements.find(function.name);
      if (moves == changes.placements.end() || !function.has_body) continue;
      passes::write_orders(function, moves->second);
      say(text("{}: {}: {}", subject_, ptx::demangle(function.name), to_text(moves->second)));
    }
    if (!wants_lines) remove_line_information(module);
    return ptx::print(module);
  }

  std::string ptx_with_lines() const {
    // The user has seen its warnings once.
    const Captured again = run_and_capture(real_cicc({kLineInformationOption}));
    if (again.status != 0) fail("cicc failed with line information: {}", again.output);
    return contents_of(ptx_file_.path());
  }

  passes::PlanMatch changes_for(const ptx::Module& module) const {
    if (!plan_) {
      std::vector<passes::Prediction> hinted = passes::hinted_predictions(module);
      if (!hinted.empty()) record(kHintsRecord);
      return {std::move(hinted)};
    }
    passes::PlanMatch match = passes::match_plan(*plan_, module);
    for (const size_t entry : match.entries) record(std::to_string(entry));
    for (const std::string& warning : match.warnings) {
      say(text("warning: {}: {}", subject_, warning));
    }
    return match;
  }

  CiccOrders orders_;
  Words arguments_;
  Signals signals_;
  // Not nvcc's own output file, which with -ptx is the user's and must survive a refusal.
  TemporaryFile ptx_file_{temporary_folder()};
  std::string subject_ = "cicc";
  std::optional<passes::Plan> plan_;
};

}  // namespace

Words environment_for(const CiccOrders& orders) {
  const bool barriers = orders.steering == passes::Steering::kBarriers;
  return {text("{}={}", kRealCiccVariable, orders.real_cicc),
          text("{}={}", kJournalVariable, orders.journal),
          text("{}={}", kPlanVariable, orders.plan),
          text("{}={}", kBarriersVariable, barriers ? "1" : "")};
}

CiccJournal read_journal(const std::string& path) {
  CiccJournal journal;
  for (const std::string& line : split(read_file(path).value_or(""), '\n')) {
    if (line == kCompiledRecord) {
      journal.compiled = true;
    } else if (line == kHintsRecord) {
      journal.found_hints = true;
    } else if (line == kFailedRecord) {
      journal.failed = true;
    } else {
      journal.entries.insert(std::strtoull(line.c_str(), nullptr, 10));
    }
  }
  return journal;
}

int cicc_command(const Words& arguments) try {
  return CiccStandIn(arguments).run();
} catch (const Interrupted& interrupted) {
  return status_after(interrupted);
}

}  // namespace warpwise::cli
