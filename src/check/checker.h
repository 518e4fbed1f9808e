#pragma once

#include <memory>
#include <vector>

#include "check/finding.h"
#include "exec/monitor.h"

namespace warpwise::check {

class Ledger;

/// Looks for bugs in one launch, whose program was lowered with `for_checking`. It leaves out the
/// accesses that are out of bounds, so that the launch can go on.
class Checker : public exec::Monitor {
 public:
  /// Each mistake once, in the order in which they were first made.
  virtual std::vector<Finding> take_findings() = 0;
};

std::unique_ptr<Checker> make_checker(const Ledger& ledger);

}  // namespace warpwise::check
