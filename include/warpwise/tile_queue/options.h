// What a user can ask of a launch, and what comes back.

#pragma once

#include <cuda_runtime_api.h>

#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "../quco/interface.h"

namespace warpwise {

/// The variables WARPWISE_QUCO_POLICY (quco, paper or fixed), WARPWISE_QUCO_TILE,
/// WARPWISE_QUCO_SLOTS and WARPWISE_QUCO_STATIONARY_SLOTS override these at each launch.
struct QueueOptions {
  quco::Policy policy = quco::Policy::kQuco;
  /// Operations for each byte of global traffic. If negative, the unit works it out from the PTX.
  float intensity = -1;

  // For Policy::kFixed.
  uint32_t tile = 0;
  uint32_t slots = 2;
  uint32_t stationary_slots = 0;  // 0 for all its tiles.

  // Powers of two that narrow the choice, or 0.
  uint32_t min_tile = 0;
  uint32_t max_tile = 0;

  cudaStream_t stream = nullptr;

  static QueueOptions fixed(uint32_t columns, uint32_t ring_slots) {
    QueueOptions options;
    options.policy = quco::Policy::kFixed;
    options.tile = columns;
    options.slots = ring_slots;
    return options;
  }
};

/// True if the kernel was launched, or had nothing to do.
struct [[nodiscard]] QueueLaunch {
  cudaError_t error = cudaSuccess;
  std::string message;  // Why not.
  quco::Request request = {};
  quco::Configuration configuration = {};

  explicit operator bool() const { return error == cudaSuccess; }
};

namespace detail {

/// Returns false, as does each step of a launch that fails.
inline bool refuse(QueueLaunch& launch, const std::string& why,
                   cudaError_t error = cudaErrorInvalidValue) {
  launch.error = error;
  launch.message = "tile queues: " + why;
  return false;
}

inline bool succeeds(QueueLaunch& launch, const char* step, cudaError_t error) {
  return error == cudaSuccess ||
         refuse(launch, std::string(step) + " failed: " + cudaGetErrorString(error), error);
}

/// Without the spaces around it.
inline std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  std::string_view text = value == nullptr ? "" : value;
  while (!text.empty() && text.front() == ' ') text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\r')) text.remove_suffix(1);
  return text;
}

inline bool override_number(const char* name, uint32_t& number, QueueLaunch& launch) {
  const std::string_view text = environment_value(name);
  if (text.empty()) return true;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, number);
  return (read.ec == std::errc() && read.ptr == end) ||
         refuse(launch, name + (" must be a whole number, not '" + std::string(text) + "'"));
}

inline bool override_policy(quco::Policy& policy, QueueLaunch& launch) {
  const std::string_view text = environment_value("WARPWISE_QUCO_POLICY");
  if (text == "quco") {
    policy = quco::Policy::kQuco;
  } else if (text == "paper") {
    policy = quco::Policy::kPaper;
  } else if (text == "fixed") {
    policy = quco::Policy::kFixed;
  } else if (!text.empty()) {
    return refuse(launch, "WARPWISE_QUCO_POLICY must be quco, paper or fixed, not '" +
                              std::string(text) + "'");
  }
  return true;
}

inline bool apply_environment(QueueOptions& options, QueueLaunch& launch) {
  if (!environment_value("WARPWISE_QUCO_TILE").empty()) options.policy = quco::Policy::kFixed;
  if (!override_policy(options.policy, launch)) return false;
  if (options.policy != quco::Policy::kFixed && !environment_value("WARPWISE_QUCO_SLOTS").empty()) {
    return refuse(launch, "WARPWISE_QUCO_SLOTS is for a fixed tile; set WARPWISE_QUCO_TILE too");
  }
  return override_number("WARPWISE_QUCO_TILE", options.tile, launch) &&
         override_number("WARPWISE_QUCO_SLOTS", options.slots, launch) &&
         override_number("WARPWISE_QUCO_STATIONARY_SLOTS", options.stationary_slots, launch);
}

}  // namespace detail
}  // namespace warpwise
