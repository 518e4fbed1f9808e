#include "link/listener.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "link/records.h"

namespace warpwise::link {
namespace {

std::string unique_address() {
  uint64_t random = 0;
  if (getentropy(&random, sizeof(random)) != 0) {
    fail("cannot get random bytes: {}", std::strerror(errno));
  }
  return text("warpwise-{:016x}", random);
}

}  // namespace

Listener::Listener(const device::Options& options, RunObserver& observer)
    : observer_(observer),
      encoded_options_(encode(options)),
      address_(unique_address()),
      socket_(listen_at(address_)) {
  if (!socket_) fail("cannot open a local socket for the program: {}", std::strerror(errno));
}

void Listener::wait(const Descriptor& other, std::chrono::milliseconds limit) const {
  std::vector<pollfd> watched = {{other.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
  for (const Peer& peer : peers_) watched.push_back({peer.socket.get(), POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
}

void Listener::deliver() {
  // Accepting first means that whatever ended before a newcomer began is read before it.
  while (Descriptor socket = accept_from(socket_)) peers_.push_back({std::move(socket)});
  for (Peer& peer : peers_) {
    try {
      read_from(peer);
    } catch (const Error& error) {
      observer_.aborted(text("cannot follow a simulated process: {}", error.what()));
      peer.socket = {};
    }
  }
  std::erase_if(peers_, [](const Peer& peer) { return !peer.socket; });
}

void Listener::read_from(Peer& peer) {
  // Together more than a socket holds, yet bounded, so that a busy process cannot delay Ctrl-C.
  constexpr int kMaxReads = 16;
  std::array<char, size_t{64} * 1024> buffer;

  for (int reads = 0; reads < kMaxReads; ++reads) {
    const ssize_t bytes = recv(peer.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (bytes <= 0) {
      peer.socket = {};
      return;
    }
    peer.unread.append(buffer.data(), static_cast<size_t>(bytes));
    deliver_frames(peer);
  }
}

void Listener::deliver_frames(Peer& peer) {
  std::string_view rest = peer.unread;
  while (rest.size() >= sizeof(FrameHeader)) {
    FrameHeader header;
    std::memcpy(&header, rest.data(), sizeof(header));
    if (header.payload_bytes > kMaxPayloadBytes) fail("a record is too long");
    if (rest.size() < sizeof(header) + header.payload_bytes) break;
    deliver_frame(peer, header.kind, rest.substr(sizeof(header), header.payload_bytes));
    rest.remove_prefix(sizeof(header) + header.payload_bytes);
  }
  peer.unread.erase(0, peer.unread.size() - rest.size());
}

void Listener::deliver_frame(Peer& peer, Message kind, std::string_view payload) {
  switch (kind) {
    case Message::kHello: return greet(peer, payload);
    case Message::kLaunch: return observer_.launch_ended(decode_launch(payload));
    case Message::kProgress: return observer_.progress(decode_progress(payload));
    case Message::kWarning: return observer_.warning(payload);
    case Message::kLostDeterminism: return observer_.lost_determinism(payload);
    case Message::kFirmwareUsed: return observer_.firmware_used();
    case Message::kListing: return observer_.code_listed(decode_listing(payload));
    case Message::kTransfer: return observer_.transferred(decode_transfer(payload));
    case Message::kUnsupported: return observer_.unsupported(payload);
    case Message::kAbort: return observer_.aborted(payload);
    case Message::kLibraryRefused: {
      const size_t end = payload.find('\0');
      return observer_.library_refused(payload.substr(0, end), payload.substr(end + 1));
    }
    default: fail("a record is of no known kind");
  }
}

void Listener::greet(Peer& peer, std::string_view version) {
  if (version != kProtocolVersion) {
    fail("its runtime library comes from another build of warpwise; run `make` again");
  }
  const auto is_running = [](const Peer& other) { return other.socket && other.uses_runtime; };
  if (std::ranges::any_of(peers_, is_running)) {
    observer_.lost_determinism("several processes used CUDA at once, in no fixed order");
  }
  peer.uses_runtime = true;
  observer_.process_connected();
  send_frame(peer.socket, Message::kOptions, encoded_options_);
}

}  // namespace warpwise::link
