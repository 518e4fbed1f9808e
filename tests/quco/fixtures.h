#pragma once

#include <doctest/doctest.h>

#include <fstream>
#include <iterator>
#include <string>

#include "base/error.h"
#include "quco/table.h"
#include "quco/unit.h"
#include "spec/load.h"

namespace warpwise::quco {

/// The ELF file of firmware/NAME.cpp.
inline std::string firmware_file(std::string_view name) {
  std::ifstream file(text("{}/{}.elf", FIRMWARE_FOLDER, name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline const Table& h100_table() {
  static const Table table = table_of(spec::load_gpu("h100", {}));
  return table;
}

inline Unit unit_with(const std::string& name) {
  return {parse_firmware(name, firmware_file(name)), h100_table()};
}

/// Of a matrix-vector product.
inline Request usual_request() {
  return {.version = kInterfaceVersion,
          .transport = Transport::kTma,
          .jobs = 512,
          .length = 4096,
          .min_tile = 64,
          .max_tile = 8192,
          .consumer_warps = 4,
          .producer_warps = 1,
          .registers = 32,
          .intensity = 0.5F,
          .queue_count = 2,
          .queues = {{QueueKind::kStreaming, 4, 4, 0, 1, 4},
                     {QueueKind::kStationary, 4, 1, 0, 512, 1}}};
}

inline void check_has(const std::string& message, std::string_view words) {
  CHECK_MESSAGE(message.find(words) != std::string::npos, text("'{}' lacks '{}'", message, words));
}

/// The message of the Error that `action` throws.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace warpwise::quco
