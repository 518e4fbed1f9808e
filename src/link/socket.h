#pragma once

#include <cstdint>
#include <string_view>

#include "base/descriptor.h"

// The transport: one Unix stream socket for each simulated process. Its address is an abstract name
// in the environment, so it needs no inherited descriptor and no file, and each end accepts only
// its own user. The loader hook shares this code, which may therefore use only the C library.

namespace warpwise::link {

constexpr const char* kAddressVariable = "WARPWISE_LINK";

/// The exit status when warpwise cannot do the job.
constexpr int kCannotRun = 125;

enum class Message : uint32_t {
  kHello,    // The protocol's version. The command answers with kOptions.
  kOptions,  // The only message that goes down.
  kLaunch,
  kProgress,
  kWarning,
  kLostDeterminism,
  kUnsupported,
  kAbort,
  kLibraryRefused,  // The library's name, a NUL, and the path of the process's executable.
  kFirmwareUsed,
  kListing,
  kTransfer,
};

struct FrameHeader {
  Message kind = Message::kHello;
  uint32_t payload_bytes = 0;
};

constexpr uint32_t kMaxPayloadBytes = 256U << 20;

/// These three return no descriptor on failure. Those they return are closed on exec.
Descriptor listen_at(std::string_view address);
Descriptor connect_to(std::string_view address);
/// Does not wait.
Descriptor accept_from(const Descriptor& listener);

/// Returns false if the other end is gone. Never raises SIGPIPE.
bool send_frame(const Descriptor& socket, Message kind, std::string_view payload);

/// Tells the command at `address` that this process needs a library that it cannot have.
void report_refusal(std::string_view address, const char* library);

/// Waits for exactly `bytes` bytes. Returns false if the other end is gone.
bool receive_exactly(const Descriptor& socket, void* destination, size_t bytes);

}  // namespace warpwise::link
