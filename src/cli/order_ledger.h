#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/words.h"
#include "placer/options.h"
#include "placer/record.h"

namespace warpwise::cli {

/// What became of the orders of --place, over a whole run.
class OrderLedger {
 public:
  explicit OrderLedger(const std::vector<placer::Order>& orders);

  void add(const std::string& kernel, const placer::Record& record);
  /// One for each order that matched no array, or that some launch passed over.
  Words complaints() const;

 private:
  struct Account {
    placer::Order order;
    uint64_t matched = 0;  // Launches.
    uint64_t passed_over = 0;
    std::string first_reason;
  };

  std::string arrays_text() const;

  std::vector<Account> accounts_;
  std::map<std::string, std::string> arrays_;  // For each kernel: their names, or why it has none.
};

}  // namespace warpwise::cli
