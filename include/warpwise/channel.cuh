// Typed messages between the blocks of one grid: any thread of a sending block can send to any
// receiving block. docs/channels.md is the manual.
//
//   __global__ void __launch_bounds__(warpwise::kChannelThreads)
//   count(warpwise::Channels<int> channels, const int* values, int size) {
//     if (channels.is_receiver()) {
//       channels.receive([&](const int& value) { ... });  // Returns when all have been handled.
//     } else {
//       channels.send([&](auto& sender) {
//         for (int i = sender.rank(); i < size; i += sender.count())
//           sender.send(values[i] % sender.receivers(), values[i]);
//       });
//     }
//   }
//
//   warpwise::Exchange exchange;
//   auto launched = exchange.launch({}, count, values, size);
//   if (!launched) std::puts(launched.message.c_str());
//
// It needs only nvcc, C++17 and sm_75.

#pragma once

#include "channel/launcher.cuh"

namespace warpwise {

/// A kernel's first parameter. All threads of a block call send(), or all call receive(), once.
template <class T, Transport kTransport = Transport::kGlobal>
class Channels {
 public:
  __device__ bool is_receiver() const { return blockIdx.x < layout_.receivers; }
  /// Receiver i is block i.
  __device__ uint32_t receivers() const { return layout_.receivers; }

  /// Runs `body(sender)` on each thread that is not the library's, and then closes the block's end.
  template <class Body>
  __device__ void send(Body&& body) const {
    messaging::run_sender<T, kTransport>(layout_, body);
  }

  /// Runs `handle(message)` once for each message to this block, on many threads at once. It
  /// begins and ends with a barrier for the block.
  template <class Handle>
  __device__ void receive(Handle&& handle) const {
    const auto handle_lane = [&](bool has_message, bool /*is_new*/, const T& message) {
      if (has_message) handle(message);
      return messaging::Fate::kHandled;
    };
    messaging::run_receiver<T, kTransport>(layout_, false, handle_lane, [] {});
  }

 private:
  friend class Exchange;
  messaging::Layout layout_;
};

/// 0 is automatic.
struct ChannelOptions {
  uint32_t receivers = 0;
  uint32_t sender_blocks = 0;
  uint32_t capacity = 0;  // Of each receiver's ring, in messages. A power of two, from 64.
  cudaStream_t stream = nullptr;
};

struct ChannelLaunch : LaunchOutcome {
  uint32_t receivers = 0;
  uint32_t sender_blocks = 0;
};

/// Owns the channels' device memory. So each of its launches waits for the one before.
class Exchange {
 public:
  /// Launches `kernel(channels, arguments...)`.
  template <class T, Transport kTransport, class... Parameters>
  ChannelLaunch launch(const ChannelOptions& options,
                       void (*kernel)(Channels<T, kTransport>, Parameters...),
                       messaging::Exactly<Parameters>... arguments) {
    ChannelLaunch result;
    messaging::Launcher launcher(reinterpret_cast<const void*>(kernel), kTransport,
                                 messaging::Packet<T>::kWords,
                                 {"channels", "receivers", "sender blocks"}, result);
    char* unused = nullptr;
    if (!launcher.survey() ||
        !launcher.lay_out(options.receivers != 0 ? options.receivers : launcher.usual_receivers(),
                          options.capacity, false, 0) ||
        !launcher.choose_senders(options.sender_blocks) ||
        !launcher.allocate(workspace_, 0, unused)) {
      return result;
    }
    result.receivers = launcher.layout.receivers;
    result.sender_blocks = launcher.layout.senders;
    Channels<T, kTransport> channels;
    channels.layout_ = launcher.layout;
    channels.layout_.ends_in_order = true;
    void* parameters[] = {&channels, &arguments...};
    launcher.launch(workspace_, parameters, options.stream);
    return result;
  }

 private:
  messaging::Workspace workspace_;
};

}  // namespace warpwise
