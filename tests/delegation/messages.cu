// Every message must arrive once, whole, at the right block, and after what its sender wrote.

#include "cases.cuh"

// Neither a whole number of words, nor aligned to one.
struct Letter {
  unsigned char number[4];
  unsigned char seal[5];
};

struct Post {
  uint32_t count;
  uint32_t round;
  bool hot;
  uint32_t* enclosures;
  uint32_t* receipts;  // Every receiver must see them all in the end.
  uint32_t* deliveries;
  uint32_t* totals;

  __host__ __device__ uint32_t address(uint32_t number, uint32_t receivers) const {
    return hot ? receivers - 1 : scramble(number) % receivers;
  }
  __device__ Letter letter(uint32_t number) const {
    Letter result;
    memcpy(result.number, &number, sizeof(number));
    for (int index = 0; index < 5; ++index) result.seal[index] = scramble(number + round) >> index;
    return result;
  }
};

__global__ void __launch_bounds__(warpwise::kChannelThreads)
    deliver(warpwise::Channels<Letter, kTransport> channels, Post post) {
  if (!channels.is_receiver()) {
    channels.send([&](auto& sender) {
      for (uint32_t number = sender.rank(); number < post.count; number += sender.count()) {
        post.enclosures[number] = number + post.round;
        const uint32_t to = post.address(number, sender.receivers());
        // Two places, so that the lanes that send are not whole warps.
        if (number % 7 < 2) sender.send(to, post.letter(number));
        if (scramble(number) % 5 == 0) __nanosleep(50);
        if (number % 7 >= 2) sender.send(to, post.letter(number));
      }
    });
    return;
  }
  __shared__ uint32_t total;
  if (threadIdx.x == 0) total = 0;
  channels.receive([&](const Letter& letter) {
    uint32_t number = 0;
    memcpy(&number, letter.number, sizeof(number));
    if (number >= post.count) return;
    const Letter expected = post.letter(number);
    bool right = post.address(number, channels.receivers()) == blockIdx.x &&
                 post.enclosures[number] == number + post.round;
    for (int index = 0; index < 5; ++index) right &= letter.seal[index] == expected.seal[index];
    atomicAdd(&post.deliveries[number], right ? 1 : 1000);
    atomicAdd(&total, 1);
    post.receipts[number] = post.round;
  });
  if (threadIdx.x == 0) post.totals[blockIdx.x] = total;
  for (uint32_t number = threadIdx.x; number < post.count; number += blockDim.x) {
    if (post.receipts[number] != post.round) atomicAdd(&post.deliveries[number], 1000);
  }
}

int main(int argc, char** argv) {
  const Settings setting{argc, argv};
  const uint32_t count = setting("count");
  Post post = {count,
               0,
               setting("hot") != 0,
               zeroed<uint32_t>(count),
               zeroed<uint32_t>(count),
               zeroed<uint32_t>(count),
               zeroed<uint32_t>(warpwise::kMaxReceivers)};
  const warpwise::ChannelOptions options = {setting("receivers"), setting("senders"),
                                            setting("capacity")};
  warpwise::Exchange exchange;
  for (post.round = 1; post.round <= setting("rounds", 1); ++post.round) {
    const warpwise::ChannelLaunch launched = exchange.launch(options, deliver, post);
    await(launched);
    for (uint32_t number = 0; number < count; ++number) {
      require(post.deliveries[number] == post.round, "the deliveries of a message", number);
      --post.totals[post.address(number, launched.receivers)];
    }
    for (uint32_t receiver = 0; receiver < launched.receivers; ++receiver) {
      require(post.totals[receiver] == 0, "a receiver's total", receiver);
    }
  }
  std::puts("ok");
}
