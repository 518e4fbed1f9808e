#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "device/launch_selector.h"
#include "device/observer.h"
#include "report/run_result.h"

namespace warpwise::cli {

/// Prints what `warpwise check` finds as launches end, and folds the repeats of later launches.
class CheckLog {
 public:
  explicit CheckLog(const device::Options& options);

  void add(const device::LaunchRecord& record, std::string_view shown_name);

  bool empty() const { return findings_.empty(); }
  uint64_t checked_launches() const { return checked_; }
  /// Whether the options choose among launches, and have chosen none.
  bool selected_none() const { return selects_ && checked_ == 0; }
  /// Puts its findings before those of `result`.
  void move_to(report::RunResult& result);

 private:
  using Key = std::tuple<check::Kind, std::string, std::string, std::string>;

  std::optional<device::LaunchSelector> selector_;
  bool selects_ = false;
  uint64_t checked_ = 0;
  std::map<Key, size_t> known_;
  std::vector<report::Finding> findings_;
};

/// The last lines of a check. They end with compute-sanitizer's, which scripts look for.
std::string check_summary(const report::RunResult& result, uint64_t launches);

}  // namespace warpwise::cli
