#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace warpwise::device {

/// Throws an Error unless all `count` bytes are there.
inline std::string_view bytes_at(std::string_view bytes, uint64_t offset, uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset) {
    fail("{} bytes at offset {} lie outside the {} that there are", count, offset, bytes.size());
  }
  return bytes.substr(offset, count);
}

template <typename T>
T read_at(std::string_view bytes, uint64_t offset) {
  T value;
  std::memcpy(&value, bytes_at(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

}  // namespace warpwise::device
