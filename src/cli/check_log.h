#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "device/observer.h"
#include "report/run_result.h"

namespace warpwise::cli {

/// Prints what `warpwise check` finds as launches end, and folds the repeats of later launches.
class CheckLog {
 public:
  void add(const device::LaunchRecord& record, std::string_view shown_name);

  bool empty() const { return findings_.empty(); }
  /// Puts its findings before those of `result`.
  void move_to(report::RunResult& result);

 private:
  using Key = std::tuple<check::Kind, std::string, std::string, std::string>;

  std::map<Key, size_t> known_;
  std::vector<report::Finding> findings_;
};

/// The last lines of a check. They end with compute-sanitizer's, which scripts look for.
std::string check_summary(const report::RunResult& result, uint64_t launches);

}  // namespace warpwise::cli
