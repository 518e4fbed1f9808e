// Critical sections without global locks. Each is sent as a message to the block that owns its key,
// which serialises it in shared memory. docs/delegation.md is the manual.
//
//   struct Transfer {
//     struct Request { uint32_t from, to; int amount; };
//     warpwise::Guarded<int> guarded;
//
//     __device__ warpwise::Keys<2> keys(const Request& r) const { return {{r.from, r.to}}; }
//     __device__ void operator()(const Request& r) const {
//       if (guarded[r.from] < r.amount) return;
//       guarded[r.from] -= r.amount;
//       guarded[r.to] += r.amount;
//     }
//   };
//
//   __global__ void __launch_bounds__(warpwise::kDelegationThreads)
//   pay(warpwise::Delegation<Transfer> delegation, const Transfer::Request* all, uint32_t size) {
//     delegation.run([&](auto& client) {
//       for (uint32_t i = client.rank(); i < size; i += client.count()) client.post(all[i]);
//     });
//   }
//
//   warpwise::Delegator delegator;
//   auto launched = delegator.launch({}, pay, Transfer{{balances, accounts}}, all, size);
//   if (!launched) std::puts(launched.message.c_str());
//
// It needs only nvcc, C++17 and sm_75.

#pragma once

#include "channel/launcher.cuh"
#include "delegate/server.cuh"

namespace warpwise {

constexpr uint32_t kDelegationThreads = kChannelThreads;

/// A thread of a client block.
template <class Section, Transport kTransport>
class Client {
  using Plan = messaging::Service<Section>;
  using Message = typename Plan::Message;

 public:
  using Request = typename Plan::Request;
  using Reply = typename Plan::Reply;

  __device__ explicit Client(const Plan& plan) : plan_(plan), sender_(plan.layout) {}

  /// From 0 to count() - 1. A warp's are consecutive.
  __device__ uint32_t rank() const { return sender_.rank(); }
  __device__ uint32_t count() const { return sender_.count(); }

  /// The section will run before the kernel ends, and see all that this thread has written so far.
  __device__ void post(const Request& request) const {
    if constexpr (std::is_void_v<Reply>) {
      send({request});
    } else {
      send({request, Message::kNobody});
    }
  }

  /// Waits for the section's result. This thread then sees all that the section wrote.
  __device__ Reply call(const Request& request) const {
    static_assert(!std::is_void_v<Reply>, "call() needs a section that returns a value");
    auto& mailbox = plan_.mailboxes[rank()];
    messaging::InDevice::store_relaxed(&mailbox.full, 0);
    send({request, rank()});
    while (messaging::InDevice::load_acquire(&mailbox.full) == 0) messaging::pause(128);
    return mailbox.reply;
  }

 private:
  __device__ void send(const Message& message) const {
    const typename Plan::KeySet keys = plan_.section.keys(message.request);
    WARPWISE_REQUIRE(keys.count >= 1 && keys.count <= Plan::kKeys, "Keys<N> counts from 1 to N");
    uint32_t first = kMaxReceivers;
#pragma unroll
    for (uint32_t index = 0; index < Plan::kKeys; ++index) {
      if (index >= keys.count) continue;
      first = min(first, plan_.owners.server_of(keys.key[index]));
      if constexpr (messaging::kHasGuarded<Section>) {
        WARPWISE_REQUIRE(keys.key[index] < plan_.section.guarded.count, "a key is beyond guarded");
      }
    }
    sender_.send(first, message);
  }

  const Plan& plan_;
  Sender<Message, kTransport> sender_;
};

/// A kernel's first parameter.
template <class Section, Transport kTransport = Transport::kGlobal>
class Delegation {
 public:
  /// Every thread of the grid calls this once. Those of clients run `body(client)`.
  template <class Body>
  __device__ void run(Body&& body) const {
    if (blockIdx.x < plan_.layout.receivers) {
      messaging::Server<Section, kTransport>(plan_).run();
      return;
    }
    messaging::run_sender<typename Plan::Message, kTransport>(plan_.layout, [&](auto& /*sender*/) {
      Client<Section, kTransport> client(plan_);
      body(client);
    });
  }

 private:
  using Plan = messaging::Service<Section>;
  friend class Delegator;

  explicit Delegation(const Plan& plan) : plan_(plan) {}

  Plan plan_;
};

/// 0 is automatic.
struct DelegationOptions {
  uint64_t keys = 0;     // About how many are in use. The default is the count of `guarded`.
  uint32_t servers = 0;  // A power of two.
  uint32_t client_blocks = 0;
  uint32_t capacity = 0;  // Of each server's ring, in requests. A power of two, from 64.
  cudaStream_t stream = nullptr;
};

struct DelegatedLaunch : LaunchOutcome {
  uint32_t servers = 0;
  uint32_t client_blocks = 0;
  bool values_in_shared_memory = false;
};

/// Owns the channels' device memory. So each of its launches waits for the one before.
class Delegator {
 public:
  /// Launches `kernel(delegation, arguments...)`.
  template <class Section, Transport kTransport, class... Parameters>
  DelegatedLaunch launch(const DelegationOptions& options,
                         void (*kernel)(Delegation<Section, kTransport>, Parameters...),
                         const messaging::Exactly<Section>& section,
                         messaging::Exactly<Parameters>... arguments) {
    using Plan = messaging::Service<Section>;
    DelegatedLaunch result;
    messaging::Launcher launcher(reinterpret_cast<const void*>(kernel), kTransport,
                                 messaging::Packet<typename Plan::Message>::kWords,
                                 {"delegation", "servers", "client blocks"}, result);
    Plan plan{section, {}, {}};
    if (!launcher.survey() || !arrange(options, launcher, plan)) return result;
    result.servers = plan.layout.receivers;
    result.client_blocks = plan.layout.senders;
    result.values_in_shared_memory = plan.keeps_values;
    Delegation<Section, kTransport> delegation(plan);
    void* parameters[] = {&delegation, &arguments...};
    launcher.launch(workspace_, parameters, options.stream);
    return result;
  }

 private:
  static constexpr size_t kLockBytes = messaging::kLockWords * sizeof(uint32_t);
  /// Two requests of N keys out of K collide with a chance of about N^2 / K. Unless that is below
  /// one in so many, requests that hop queue for longer than one server takes to run them all.
  static constexpr uint64_t kRareCollision = 8192;

  template <class Section>
  static uint32_t usual_servers(uint64_t keys, const Section& section, uint32_t most) {
    if constexpr (messaging::kHasGuarded<Section>) {
      if (keys == 0) keys = section.guarded.count;
    }
    constexpr uint64_t kKeys = messaging::Service<Section>::kKeys;
    if (kKeys > 1 && keys <= kKeys * kKeys * kRareCollision) return 1;
    return keys == 0 ? most : std::min(most, messaging::floor_to_power_of_two(keys));
  }

  template <class Section>
  bool arrange(const DelegationOptions& options, messaging::Launcher& launcher,
               messaging::Service<Section>& plan) {
    const uint32_t servers = options.servers != 0 ? options.servers
                                                  : usual_servers(options.keys, plan.section,
                                                                  launcher.usual_receivers());
    if (messaging::floor_to_power_of_two(servers) != servers) {
      return launcher.refuse("the servers must be a power of two, not " + std::to_string(servers));
    }
    while (1U << plan.owners.shift < servers) ++plan.owners.shift;
    if (plan.hops()) plan.owners.locks = messaging::kSignalledLocks;
    // A request that hops holds its locks while it queues, so few may be on their way at once.
    const bool limits_rings = options.capacity == 0 && plan.hops() && !launcher.is_clustered();
    const uint32_t capacity = limits_rings ? 1024 : options.capacity;
    const uint32_t most_clients = plan.hops() ? servers - servers / 4 : UINT32_MAX;
    if (!launcher.lay_out(servers, capacity, plan.hops(), kLockBytes)) return false;
    if constexpr (messaging::kHasGuarded<Section>) {
      using Value = typename decltype(Section::guarded)::Value;
      const size_t values = (size_t{plan.section.guarded.count} + servers - 1) / servers;
      plan.keeps_values = !plan.hops() && values > 0 && alignof(Value) <= 16 &&
                          launcher.try_to_extend(kLockBytes, values * sizeof(Value));
    }
    if (!launcher.choose_senders(options.client_blocks, most_clients)) return false;

    constexpr bool kReplies = !std::is_void_v<typename messaging::Service<Section>::Reply>;
    const size_t callers = kReplies ? size_t{launcher.layout.senders} * kDelegationThreads : 0;
    char* mailboxes = nullptr;
    if (!launcher.allocate(workspace_, callers * sizeof(*plan.mailboxes), mailboxes)) return false;
    plan.mailboxes = reinterpret_cast<decltype(plan.mailboxes)>(mailboxes);
    plan.layout = launcher.layout;
    return true;
  }

  messaging::Workspace workspace_;
};

}  // namespace warpwise
