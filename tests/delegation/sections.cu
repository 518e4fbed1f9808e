// Sections must run once each, alone on their keys, and in an order that one thread could give.
//
// A section draws a ticket from each of its keys' counters, with plain loads and stores. So each
// key's tickets must be 0, 1, 2 and so on, and the orders of all keys must agree.

#include <algorithm>
#include <vector>

#include "cases.cuh"
#include "warpwise/delegate.cuh"

constexpr uint32_t kMostKeys = 5;

struct Job {
  uint32_t count;
  uint32_t keys;
  uint32_t stride;
  bool calls;
  uint32_t* tickets;  // kMostKeys for each request.
  uint32_t* replies;
};

template <uint32_t kKeys>
struct Draw {
  struct Request {
    uint32_t number;
  };

  warpwise::Guarded<uint32_t> guarded;
  Job job;

  __host__ __device__ warpwise::Keys<kKeys> keys(const Request& request) const {
    warpwise::Keys<kKeys> keys = {{}, 1 + request.number % kKeys};
    for (uint32_t index = 0; index < kKeys; ++index) {
      keys.key[index] = scramble(request.number * kKeys + index) % job.keys * job.stride;
    }
    return keys;
  }

  __device__ uint32_t operator()(const Request& request) const {
    const warpwise::Keys<kKeys> own = keys(request);
    uint32_t* tickets = job.tickets + request.number * kMostKeys;
    for (uint32_t index = 0; index < own.count; ++index) tickets[index] = ++guarded[own.key[index]];
    return scramble(tickets[0]);
  }
};

template <uint32_t kKeys>
__global__ void __launch_bounds__(warpwise::kDelegationThreads)
    draw(warpwise::Delegation<Draw<kKeys>, kTransport> delegation, Job job) {
  delegation.run([&](auto& client) {
    for (uint32_t number = client.rank(); number < job.count; number += client.count()) {
      if (job.calls && number % 3 != 0) {
        const uint32_t reply = client.call({number});
        job.replies[number] = reply == scramble(job.tickets[number * kMostKeys]);
      } else {
        client.post({number});
        job.replies[number] = 1;
      }
    }
  });
}

/// Runs the requests again, each once all its tickets are due. All must get their turn.
template <uint32_t kKeys>
void replay(const Draw<kKeys>& section) {
  const Job& job = section.job;
  std::vector<uint32_t> counters(section.guarded.count), left(job.count);
  for (uint32_t number = 0; number < job.count; ++number) left[number] = number;
  const auto runs = [&](uint32_t number) {
    const warpwise::Keys<kKeys> keys = section.keys({number});
    bool due = true;
    for (uint32_t index = 0; index < keys.count; ++index) {
      due &= job.tickets[number * kMostKeys + index] == ++counters[keys.key[index]];
    }
    for (uint32_t index = 0; !due && index < keys.count; ++index) --counters[keys.key[index]];
    return due;
  };
  std::sort(left.begin(), left.end(), [&](uint32_t one, uint32_t other) {
    return job.tickets[one * kMostKeys] < job.tickets[other * kMostKeys];
  });
  while (!left.empty()) {
    const auto end = std::remove_if(left.begin(), left.end(), runs);
    require(end != left.end(), "no serial order gives these tickets", left.front());
    left.erase(end, left.end());
  }
  for (uint32_t key = 0; key < counters.size(); ++key) {
    require(section.guarded.data[key] == counters[key], "a key's last value", key);
  }
}

/// Launches of one Delegator share its channels, whatever their streams.
void test_two_streams(const Draw<1>& section) {
  warpwise::Delegator delegator;
  for (int turn = 0; turn < 2; ++turn) {
    warpwise::DelegationOptions options = {0, 2, 1};
    cudaStreamCreateWithFlags(&options.stream, cudaStreamNonBlocking);
    require(delegator.launch(options, draw<1>, section, section.job).error == cudaSuccess,
            "a launch");
  }
  await({});
  require(section.guarded.data[0] == 2 * section.job.count, "the total of two launches");
}

template <uint32_t kKeys>
void test(const Settings& setting) {
  const uint32_t count = setting("count");
  const Job job = {count,
                   setting("keys", 1),
                   setting("stride", 1),
                   setting("calls") != 0,
                   zeroed<uint32_t>(count * kMostKeys),
                   zeroed<uint32_t>(count)};
  const uint32_t values = job.keys * job.stride;
  const Draw<kKeys> section = {{zeroed<uint32_t>(values), values - setting("short")}, job};
  if constexpr (kKeys == 1) {
    if (setting("streams") != 0) return test_two_streams(section);
  }
  warpwise::Delegator delegator;
  const warpwise::DelegatedLaunch launched = delegator.launch(
      {0, setting("servers"), setting("clients"), setting("capacity")}, draw<kKeys>, section, job);
  await(launched);
  replay(section);
  for (uint32_t number = 0; number < count; ++number) {
    require(job.replies[number] == 1, "a reply", number);
  }
  if (setting("tells") != 0) {
    std::printf("%u %u %d\n", launched.servers, launched.client_blocks,
                launched.values_in_shared_memory);
  }
}

int main(int argc, char** argv) {
  const Settings setting{argc, argv};
  setting("many") != 0 ? test<kMostKeys>(setting) : test<1>(setting);
  std::puts("ok");
}
