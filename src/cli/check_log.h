#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "cli/launch_account.h"

namespace warpwise::cli {

/// Prints what `warpwise check` finds as launches end, and folds the repeats of later launches.
class CheckLog final : public LaunchAccount {
 public:
  explicit CheckLog(const device::Options& options);

  void add(const device::LaunchRecord& record) override;
  void add_findings_to(report::RunResult& result) override;
  int exit_status(const report::RunResult& result) const override;
  /// It ends with compute-sanitizer's line, which scripts look for.
  std::string summary(const report::RunResult& result) const override;

 private:
  using Key = std::tuple<check::Kind, std::string, std::string, std::string>;

  bool selects_;  // Whether the options choose among launches.
  uint64_t launches_ = 0;
  uint64_t checked_ = 0;
  std::map<Key, size_t> known_;
  std::vector<report::Finding> findings_;
};

}  // namespace warpwise::cli
