#include "link/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstring>

namespace warpwise::link {
namespace {

class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name) {
    const size_t length = std::min(name.size(), sizeof(address_.sun_path) - 1);
    address_.sun_family = AF_UNIX;
    std::memcpy(&address_.sun_path[1], name.data(), length);
    bytes_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t bytes() const { return bytes_; }

 private:
  sockaddr_un address_{};
  socklen_t bytes_;
};

/// A process may have closed its standard streams, and a socket must not take their place.
Descriptor above_standard_streams(Descriptor socket) {
  if (!socket || socket.get() > STDERR_FILENO) return socket;
  return Descriptor(fcntl(socket.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

Descriptor new_socket(int flags) {
  return above_standard_streams(Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)));
}

bool peer_is_our_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t bytes = sizeof(peer);
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

Descriptor listen_at(std::string_view address) {
  const AbstractAddress place(address);
  Descriptor socket = new_socket(SOCK_NONBLOCK);
  if (bind(socket.get(), place.get(), place.bytes()) != 0) return {};
  if (listen(socket.get(), SOMAXCONN) != 0) return {};
  return socket;
}

Descriptor connect_to(std::string_view address) {
  const AbstractAddress place(address);
  Descriptor socket = new_socket(0);
  if (TEMP_FAILURE_RETRY(connect(socket.get(), place.get(), place.bytes())) != 0) return {};
  if (!peer_is_our_user(socket)) return {};
  return socket;
}

Descriptor accept_from(const Descriptor& listener) {
  while (true) {
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket || peer_is_our_user(socket)) return above_standard_streams(std::move(socket));
  }
}

bool send_frame(const Descriptor& socket, Message kind, std::string_view payload) {
  FrameHeader header{kind, static_cast<uint32_t>(payload.size())};
  std::array<iovec, 2> parts = {
      {{&header, sizeof(header)}, {const_cast<char*>(payload.data()), payload.size()}}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();

  while (parts[0].iov_len + parts[1].iov_len > 0) {
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket.get(), &message, MSG_NOSIGNAL));
    if (sent < 0) return false;
    auto left = static_cast<size_t>(sent);
    for (iovec& part : parts) {
      const size_t taken = std::min(left, part.iov_len);
      part.iov_base = static_cast<char*>(part.iov_base) + taken;
      part.iov_len -= taken;
      left -= taken;
    }
  }
  return true;
}

void report_refusal(std::string_view address, const char* library) {
  std::array<char, size_t{2} * PATH_MAX> payload{};
  std::strncpy(payload.data(), library, PATH_MAX - 1);
  size_t bytes = std::strlen(payload.data()) + 1;
  const ssize_t path_bytes = readlink("/proc/self/exe", &payload[bytes], PATH_MAX);
  if (path_bytes > 0) bytes += static_cast<size_t>(path_bytes);
  send_frame(connect_to(address), Message::kLibraryRefused, {payload.data(), bytes});
}

bool receive_exactly(const Descriptor& socket, void* destination, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t received = TEMP_FAILURE_RETRY(
        recv(socket.get(), static_cast<char*>(destination) + done, bytes - done, 0));
    if (received <= 0) return false;
    done += static_cast<size_t>(received);
  }
  return true;
}

}  // namespace warpwise::link
