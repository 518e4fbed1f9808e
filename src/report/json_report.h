#pragma once

#include <string>

#include "device/observer.h"
#include "device/options.h"
#include "report/run_result.h"

namespace warpwise::report {

/// Makes the JSON report in pieces, so that launches need not be kept. The report is opening(),
/// then launch() for each launch, then closing(). docs/report.md describes the keys.
class JsonReport {
 public:
  explicit JsonReport(device::Options options) : options_(std::move(options)) {}

  std::string opening() const;
  std::string launch(const device::LaunchRecord& record);
  /// `member` is one more of the report, as JSON: `"key": value`.
  std::string closing(const RunResult& result, std::string_view member = "") const;

 private:
  device::Options options_;
  bool has_launches_ = false;
  bool skipped_blocks_ = false;
};

}  // namespace warpwise::report
