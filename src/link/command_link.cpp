#include "link/command_link.h"

#include <pthread.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>

#include "base/error.h"
#include "link/defaults.h"
#include "link/records.h"
#include "link/socket.h"
#include "spec/load.h"

namespace warpwise::link {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{100};

void print(std::string_view message) {
  std::fputs(text("warpwise: {}\n", message).c_str(), stderr);
}

/// Not all streams: flushing one that another thread is reading would wait for that thread.
void flush_program_output() {
  std::cout.flush();
  std::fflush(stdout);
}

[[noreturn]] void end_process(std::string_view message) {
  flush_program_output();
  print(message);
  _exit(kCannotRun);
}

class StandaloneLink final : public CommandLink {
 public:
  StandaloneLink() {
    options_.gpu = spec::load_gpu(kDefaultGpu);
    options_.threads = available_cores();
  }

  const device::Options& options() const override { return options_; }

  void launch_ended(const device::LaunchRecord& record) override {
    if (record.failed()) print(record.result.message);
  }
  void progress(const device::Progress& /*progress*/) override {}
  void warning(std::string_view message) override { print(message); }
  void lost_determinism(std::string_view /*reason*/) override {}
  void unsupported(std::string_view message) override { print(message); }
  [[noreturn]] void abort_run(std::string_view message) override { end_process(message); }

 private:
  device::Options options_;
};

class ConnectedLink final : public CommandLink {
 public:
  explicit ConnectedLink(std::string address) : address_(std::move(address)) {
    options_ = decode_options(connect());
    // A forked child gets a connection of its own, if it ever needs one.
    pthread_atfork([] { self().mutex_.lock(); }, [] { self().mutex_.unlock(); },
                   [] {
                     self().disconnect();
                     self().mutex_.unlock();
                   });
  }

  const device::Options& options() const override { return options_; }

  void launch_ended(const device::LaunchRecord& record) override {
    send(Message::kLaunch, encode(record));
  }

  void progress(const device::Progress& progress) override {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_progress_ < kProgressInterval) return;
    last_progress_ = now;
    send(Message::kProgress, encode(progress));
  }

  void warning(std::string_view message) override { send(Message::kWarning, message); }
  void lost_determinism(std::string_view reason) override {
    send(Message::kLostDeterminism, reason);
  }
  void firmware_used() override { send(Message::kFirmwareUsed, ""); }
  void code_listed(const device::PtxListing& listing) override {
    send(Message::kListing, encode(listing));
  }
  void transferred(const device::TransferRecord& record) override {
    send(Message::kTransfer, encode(record));
  }
  void unsupported(std::string_view message) override { send(Message::kUnsupported, message); }

  [[noreturn]] void abort_run(std::string_view message) override {
    flush_program_output();
    send(Message::kAbort, message);
    _exit(kCannotRun);
  }

 private:
  static ConnectedLink& self() { return static_cast<ConnectedLink&>(instance()); }

  /// Returns the command's answer, which holds the options.
  std::string connect() {
    socket_ = connect_to(address_);
    FrameHeader header;
    if (!send_frame(socket_, Message::kHello, kProtocolVersion) ||
        !receive_exactly(socket_, &header, sizeof(header)) || header.kind != Message::kOptions) {
      end_process(
          "cannot reach the `warpwise run` that started this process. A script must wait for the "
          "CUDA programs that it starts, and run them as the same user on the same host");
    }
    std::string payload(header.payload_bytes, '\0');
    if (!receive_exactly(socket_, payload.data(), payload.size())) _exit(kCannotRun);
    fstat(socket_.get(), &identity_);
    return payload;
  }

  /// The program may have closed our descriptor, and even opened a file under its number.
  bool still_connected() const {
    struct stat now {};
    return fstat(socket_.get(), &now) == 0 && now.st_dev == identity_.st_dev &&
           now.st_ino == identity_.st_ino;
  }

  void disconnect() {
    if (!still_connected()) socket_.release();
    socket_ = {};
  }

  void send(Message kind, std::string_view payload) {
    const std::scoped_lock lock(mutex_);
    if (!still_connected()) {
      disconnect();
      connect();
    }
    // The command was interrupted or killed. Simulating on would only hold the cores.
    if (!send_frame(socket_, kind, payload)) _exit(kCannotRun);
  }

  std::string address_;
  device::Options options_;
  std::mutex mutex_;
  Descriptor socket_;
  struct stat identity_ {};
  std::chrono::steady_clock::time_point last_progress_;
};

CommandLink* open_link() {
  try {
    if (const char* address = std::getenv(kAddressVariable)) return new ConnectedLink(address);
    return new StandaloneLink();
  } catch (const Error& error) {
    end_process(error.what());
  }
}

}  // namespace

CommandLink& CommandLink::instance() {
  static CommandLink* const link = open_link();
  return *link;
}

}  // namespace warpwise::link
