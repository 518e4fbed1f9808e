// Transfers between two accounts. One is refused if the payer's funds are short, so it must hold
// both: no sequence of atomic additions does the same.
#include <climits>

#include "bank.cuh"
#include "runner.cuh"

constexpr int kMostAccounts = 1 << 22;
constexpr int kMostTransfers = 1 << 24;
constexpr int kMostAmount = 100;  // Of a generated transfer.
constexpr int kOpeningBalance = 2 * kMostAmount;

struct Transfer {
  struct Request {
    Order order;
    uint32_t index;
  };
  warpwise::Guarded<Account> guarded;
  Receipt* receipts;

  __device__ warpwise::Keys<2> keys(const Request& request) const {
    return {{request.order.from, request.order.to}};
  }

  __device__ void operator()(const Request& request) const {
    const Order& order = request.order;
    const Account from = guarded[order.from], to = guarded[order.to];
    const bool pays = from.balance >= order.amount;
    const int moved = pays && order.from != order.to ? order.amount : 0;
    guarded[order.from] = {from.balance - moved, from.entries + 1};
    guarded[order.to] = {to.balance + moved, to.entries + 1};
    receipts[request.index] = {from.entries, to.entries, pays, !pays};
  }
};

struct TransferAll {
  const Order* orders;
  uint32_t count;

  template <typename Client>
  __device__ void operator()(Client& client) const {
    for (uint32_t i = client.rank(); i < count; i += client.count()) client.post({orders[i], i});
  }
};

struct Ledger {
  std::vector<Account> accounts;
  std::vector<Order> orders;
};

Ledger generate(const Command& command) {
  Random random(command["seed"]);
  const int accounts = command["accounts"];
  const bool is_uniform = command.input() == "uniform";
  const auto draw = [&]() -> uint32_t {
    return is_uniform ? random.below(accounts) : popular_index(random, accounts);
  };
  Ledger ledger{std::vector<Account>(accounts, {kOpeningBalance, 0}),
                std::vector<Order>(command["transfers"])};
  for (Order& order : ledger.orders) order = {draw(), draw(), 1 + random.below(kMostAmount)};
  return ledger;
}

Ledger read_ledger(const std::string& path) {
  WordReader file(path, '#');
  Ledger ledger;
  int64_t total = 0;
  const auto account = [&](const std::string& word) -> uint32_t {
    if (ledger.accounts.empty()) file.fail("open the accounts first, with 'account BALANCE'");
    return file.integer(word, "the account", 1, static_cast<int>(ledger.accounts.size())) - 1;
  };
  for (Words words; !(words = file.next_data()).empty();) {
    if (words[0] == "account") {
      file.require(words, 2, "'account BALANCE'");
      ledger.accounts.push_back({file.integer(words[1], "the balance", 0, INT_MAX), 0});
      total += ledger.accounts.back().balance;
    } else if (words[0] == "transfer") {
      file.require(words, 4, "'transfer FROM TO AMOUNT'");
      ledger.orders.push_back(
          {account(words[1]), account(words[2]), file.integer(words[3], "the amount", 0, INT_MAX)});
    } else {
      file.fail("expected 'account BALANCE' or 'transfer FROM TO AMOUNT'");
    }
    if (total > INT_MAX) file.fail("the balances may add up to at most " + std::to_string(INT_MAX));
    if (ledger.accounts.size() > kMostAccounts || ledger.orders.size() > kMostTransfers) {
      file.fail("a file may have at most " + std::to_string(kMostAccounts) + " accounts and " +
                std::to_string(kMostTransfers) + " transfers");
    }
  }
  if (ledger.accounts.empty()) file.fail("there is no account; add 'account BALANCE'");
  return ledger;
}

int settle(const Command& command) {
  const Ledger ledger = command.is_generated() ? generate(command) : read_ledger(command.input());
  const uint32_t account_count = ledger.accounts.size(), count = ledger.orders.size();
  const DeviceArray accounts(ledger.accounts);
  const DeviceArray orders(ledger.orders);
  const DeviceArray<Receipt> device_receipts(count);
  Runner runner(command, account_count);
  runner.launch(Transfer{{accounts.get(), account_count}, device_receipts.get()},
                TransferAll{orders.get(), count});

  const std::vector<Account> closing = accounts.download();
  const std::vector<Receipt> receipts = device_receipts.download();
  Faults faults;
  replay(ledger.accounts, ledger.orders, receipts, closing, faults);
  uint32_t paid = 0;
  for (const Receipt& receipt : receipts) paid += receipt.was_paid;
  std::printf("%u transfers paid, %u refused\n", paid, count - paid);

  // The balances depend on the order. Their total and the lengths of the histories do not.
  std::vector<uint32_t> invariants = {0};
  for (const Account& account : closing) {
    invariants[0] += account.balance;
    invariants.push_back(account.entries);
  }
  return finish(invariants, faults.count());
}

int main(int argc, char** argv) {
  const std::vector<Setting> settings = {{"transfers", 16384, 0, kMostTransfers, "to generate"},
                                         {"accounts", 4096, 1, kMostAccounts, "to generate"}};
  return run_program(argc, argv, {{}, {"uniform", "power-law"}, "FILE", settings}, settle);
}
