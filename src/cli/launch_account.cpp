#include "cli/launch_account.h"

#include "cli/check_log.h"
#include "cli/console.h"
#include "report/format.h"
#include "report/summary.h"

namespace warpwise::cli {
namespace {

constexpr size_t kMaxNameColumns = 100;
constexpr size_t kColumnsWithoutTerminal = 120;

class SummaryLog final : public LaunchAccount {
 public:
  SummaryLog(const device::Options& options, bool quiet) : summary_(options), quiet_(quiet) {}

  void add(const device::LaunchRecord& record) override {
    if (!quiet_) summary_.add(record);
  }

  std::string summary(const report::RunResult& result) const override {
    const std::optional<TerminalSize> terminal = terminal_size();
    return summary_.render(result, terminal ? terminal->columns : kColumnsWithoutTerminal);
  }

 private:
  report::Summary summary_;
  bool quiet_;
};

}  // namespace

std::unique_ptr<LaunchAccount> make_launch_account(const device::Options& options, bool quiet) {
  if (options.check) return std::make_unique<CheckLog>(options);
  return std::make_unique<SummaryLog>(options, quiet);
}

std::string shown_name(std::string_view kernel) {
  return report::shorten_name(report::printable(kernel), kMaxNameColumns);
}

}  // namespace warpwise::cli
