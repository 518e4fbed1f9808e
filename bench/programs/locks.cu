// Bank transfers under spin locks: each thread takes the locks of two accounts, in order, and moves
// money between them. Lanes of one warp compete too. Accounts grow with the transfers.
// Usage: locks [transfers]
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define CHECK(call)                                                      \
  do {                                                                   \
    cudaError_t status = (call);                                         \
    if (status != cudaSuccess) {                                         \
      std::printf("FAIL: %s: %s\n", #call, cudaGetErrorString(status));  \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)

constexpr int kBlock = 128;
constexpr int kTransfersPerAccount = 2;
// Money stays within a branch. Neighbouring threads share one, so they contend at any size.
constexpr int kBranchAccounts = 256;

struct Account {
  int lock;
  int balance;
};

struct Transfer {
  int from;
  int to;
  int amount;
};

__device__ inline bool try_lock(int* lock) { return atomicCAS(lock, 0, 1) == 0; }
__device__ inline void unlock(int* lock) { atomicExch(lock, 0); }

// A thread never waits while it holds a lock: chains of such waits would serialise a whole branch.
__global__ void transfer(int n, const Transfer* transfers, Account* accounts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const Transfer t = transfers[i];
  int* first = &accounts[min(t.from, t.to)].lock;
  int* second = &accounts[max(t.from, t.to)].lock;
  volatile Account* latest = accounts;
  for (bool done = false; !done;) {
    if (!try_lock(first)) continue;
    if (try_lock(second)) {
      __threadfence();
      latest[t.from].balance = latest[t.from].balance - t.amount;
      latest[t.to].balance = latest[t.to].balance + t.amount;
      __threadfence();
      unlock(second);
      done = true;
    }
    unlock(first);
  }
}

static std::vector<Transfer> random_transfers(int n) {
  std::mt19937 rng(6);
  std::vector<Transfer> transfers(n);
  for (int i = 0; i < n; ++i) {
    const int branch = i / (kTransfersPerAccount * kBranchAccounts) * kBranchAccounts;
    const int from = rng() % kBranchAccounts;
    const int to = (from + 1 + rng() % (kBranchAccounts - 1)) % kBranchAccounts;
    transfers[i] = {branch + from, branch + to, 1 + static_cast<int>(rng() % 1000)};
  }
  return transfers;
}

template <typename T>
static T* upload(const std::vector<T>& host) {
  T* device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? std::atoi(argv[1]) : 1 << 17;
  if (n < 1 || n > 1 << 26) {
    std::printf("FAIL: transfers must be in 1..2^26\n");
    return 2;
  }

  const std::vector<Transfer> transfers = random_transfers(n);
  const int branches = (n - 1) / (kTransfersPerAccount * kBranchAccounts) + 1;
  std::vector<Account> accounts(branches * kBranchAccounts, Account{0, 0});

  Transfer* d_transfers = upload(transfers);
  Account* d_accounts = upload(accounts);
  transfer<<<(n + kBlock - 1) / kBlock, kBlock>>>(n, d_transfers, d_accounts);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(accounts.data(), d_accounts, accounts.size() * sizeof(Account),
                   cudaMemcpyDeviceToHost));
  CHECK(cudaFree(d_transfers));
  CHECK(cudaFree(d_accounts));

  // Undoing every transfer empties every account, unless an update was lost.
  for (const Transfer& t : transfers) {
    accounts[t.from].balance += t.amount;
    accounts[t.to].balance -= t.amount;
  }
  int wrong = 0;
  for (const Account& account : accounts) wrong += account.lock != 0 || account.balance != 0;
  std::printf("%s locks n=%d wrong=%d\n", wrong ? "FAIL" : "PASS", n, wrong);
  return wrong ? 1 : 0;
}
