// The bank's records, and the proof on the CPU that transfers ran as if one at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "workload.cuh"

struct alignas(8) Account {
  int balance;
  uint32_t entries;  // The transfers that have named it, refused ones too.
};

struct Order {
  uint32_t from, to;
  int amount;
};

// A transfer's place in the history of each of its accounts, and what came of it.
struct alignas(8) Receipt {
  uint32_t from_entry;
  uint32_t to_entry : 30;
  uint32_t was_paid : 1;
  uint32_t was_refused : 1;
};

// Runs the transfers one at a time, each when it is next in the history of both its accounts. If
// all run, with the outcomes and the balances that the GPU had, then this is its serial order.
inline void replay(std::vector<Account> accounts, const std::vector<Order>& orders,
                   const std::vector<Receipt>& receipts, const std::vector<Account>& closing,
                   Faults& faults) {
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<std::vector<uint32_t>> histories(accounts.size());
  for (const Order& order : orders) {
    histories[order.from].push_back(kNone);
    if (order.to != order.from) histories[order.to].push_back(kNone);
  }
  for (uint32_t index = 0; index < orders.size(); ++index) {
    const auto enter = [&](std::vector<uint32_t>& history, uint32_t entry) {
      const bool is_free = entry < history.size() && history[entry] == kNone;
      if (faults.require(is_free, "two transfers held an account at once")) history[entry] = index;
    };
    enter(histories[orders[index].from], receipts[index].from_entry);
    if (orders[index].to != orders[index].from)
      enter(histories[orders[index].to], receipts[index].to_entry);
  }

  const auto next_of = [&](uint32_t account) {
    const uint32_t entry = accounts[account].entries;
    return entry < histories[account].size() ? histories[account][entry] : kNone;
  };
  size_t replayed = 0;
  std::vector<uint32_t> to_visit;
  for (uint32_t account = 0; account < accounts.size(); ++account) to_visit.push_back(account);
  while (!to_visit.empty()) {
    const uint32_t index = next_of(to_visit.back());
    to_visit.pop_back();
    if (index == kNone) continue;
    const auto [from, to, amount] = orders[index];
    if (next_of(from) != index || next_of(to) != index) continue;
    const bool has_funds = accounts[from].balance >= amount;
    faults.require(
        receipts[index].was_paid == has_funds && receipts[index].was_refused != has_funds,
        "a transfer's outcome does not follow from its balance");
    accounts[from].balance -= has_funds ? amount : 0;
    accounts[to].balance += has_funds ? amount : 0;
    ++accounts[from].entries;
    accounts[to].entries += to != from;
    ++replayed;
    to_visit.insert(to_visit.end(), {from, to});
  }
  faults.require(replayed == orders.size(), "no serial order agrees with every account's history");
  for (size_t i = 0; i < accounts.size(); ++i) {
    faults.require(
        accounts[i].balance == closing[i].balance && accounts[i].entries == closing[i].entries,
        "an account does not close as it does in the serial order");
  }
}
