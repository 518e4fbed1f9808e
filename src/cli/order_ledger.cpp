#include "cli/order_ledger.h"

#include <algorithm>

#include "base/error.h"
#include "report/format.h"

namespace warpwise::cli {
namespace {

constexpr size_t kMaxKernelsListed = 10;

std::string list_arrays(const placer::Record& record) {
  Words names;
  for (const placer::ArrayRecord& array : record.arrays) names.push_back(array.name);
  return names.empty() ? text("none ({})", record.left_alone) : join(names, ", ");
}

}  // namespace

OrderLedger::OrderLedger(const std::vector<placer::Order>& orders) {
  for (const placer::Order& order : orders) accounts_.push_back({order});
}

void OrderLedger::add(const std::string& kernel, const placer::Record& record) {
  if (accounts_.empty()) return;
  if (!record.arrays.empty() || !arrays_.contains(kernel)) arrays_[kernel] = list_arrays(record);
  for (Account& account : accounts_) {
    const auto array =
        std::ranges::find(record.arrays, account.order.array, &placer::ArrayRecord::name);
    if (array == record.arrays.end()) continue;
    ++account.matched;
    if (array->to != account.order.memory && account.passed_over++ == 0) {
      account.first_reason =
          text("{}: {}", kernel, array->note.empty() ? record.left_alone : array->note);
    }
  }
}

Words OrderLedger::complaints() const {
  Words complaints;
  for (const Account& account : accounts_) {
    if (account.matched != 0 && account.passed_over == 0) continue;
    const std::string what =
        account.matched == 0
            ? "matched no array. " + arrays_text()
            : text("was passed over in {} of {}, first in {}",
                   report::with_commas(account.passed_over),
                   report::counted(account.matched, "launch", "launches"), account.first_reason);
    complaints.push_back(report::printable(
        text("--place {}={} {}", account.order.array, account.order.memory, what)));
  }
  return complaints;
}

std::string OrderLedger::arrays_text() const {
  if (arrays_.empty()) return "No launch was selected";
  Words kernels;
  for (const auto& [kernel, arrays] : arrays_) {
    if (kernels.size() == kMaxKernelsListed) {
      kernels.emplace_back("and more, which --json FILE lists");
      break;
    }
    kernels.push_back(text("{} in {}", arrays, kernel));
  }
  return "The arrays were " + join(kernels, "; ");
}

}  // namespace warpwise::cli
