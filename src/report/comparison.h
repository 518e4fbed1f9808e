#pragma once

#include <string>

#include "report/stored_report.h"

namespace warpwise::report {

struct Comparison {
  std::string text;
  bool passed = true;
};

/// It fails if a launch costs over `limit_percent` more, is missing, or no longer completes. Throws
/// an Error if a launch was timed in only one of the reports.
Comparison compare_reports(const StoredReport& before, const StoredReport& after,
                           double limit_percent);

}  // namespace warpwise::report
