#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "device/observer.h"
#include "device/options.h"
#include "link/socket.h"

namespace warpwise::link {

/// Hears what all the processes of a run do.
class RunObserver : public device::Observer {
 public:
  /// A process has begun to use warpwise's runtime.
  virtual void process_connected() = 0;
  virtual void unsupported(std::string_view message) = 0;
  /// A process has ended, or its records are lost, for this reason.
  virtual void aborted(std::string_view message) = 0;
  /// The loader hook kept a process from loading a library that leads to a real GPU.
  virtual void library_refused(std::string_view library, std::string_view executable) = 0;
};

/// The command's end of the connections to the simulated processes.
class Listener {
 public:
  Listener(const device::Options& options, RunObserver& observer);

  /// The value of kAddressVariable for the program.
  const std::string& address() const { return address_; }

  /// Whether any process is still connected.
  bool has_peers() const { return !peers_.empty(); }

  /// Returns when there is something to deliver, `other` is readable, or the time is up.
  void wait(const Descriptor& other, std::chrono::milliseconds limit) const;

  /// Hands the observer what has arrived. Processes that ran one after another keep their order.
  void deliver();

 private:
  struct Peer {
    Descriptor socket;
    std::string unread;
    bool uses_runtime = false;
  };

  void read_from(Peer& peer);
  void deliver_frames(Peer& peer);
  void deliver_frame(Peer& peer, Message kind, std::string_view payload);
  void greet(Peer& peer, std::string_view version);

  RunObserver& observer_;
  std::string encoded_options_;
  std::string address_;
  Descriptor socket_;
  std::vector<Peer> peers_;  // Oldest first.
};

}  // namespace warpwise::link
