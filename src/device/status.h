#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"

namespace warpwise::device {

/// The values are CUDA's error codes.
enum class Status : uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidPitch = 12,
  kInvalidSymbol = 13,
  kInvalidChannels = 20,
  kInvalidDirection = 21,
  kInvalidFilterSetting = 26,
  kInvalidNormSetting = 27,
  kMissingConfiguration = 52,
  kTooManyPendingLaunches = 69,
  kInvalidKernel = 98,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kMapFailed = 205,
  kUnsupportedLimit = 215,
  kInvalidPtx = 218,
  kFileNotFound = 301,
  kOperatingSystem = 304,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kLossyQuery = 402,
  kNotFound = 500,
  kIllegalAddress = 700,
  kOutOfResources = 701,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kAssertion = 710,
  kAlreadyRegistered = 712,
  kNotRegistered = 713,
  kStackError = 714,
  kIllegalInstruction = 715,
  kMisalignedAddress = 716,
  kInvalidPc = 718,
  kLaunchFailure = 719,
  kCooperativeLaunchTooLarge = 720,
  kNotPermitted = 800,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureMerge = 902,
  kCaptureUnmatched = 903,
  kCaptureUnjoined = 904,
  kCaptureIsolation = 905,
  kCaptureImplicit = 906,
  kCapturedEvent = 907,
  kCaptureWrongThread = 908,
  kGraphUpdateFailure = 910,
  kInvalidClusterSize = 912,
};

/// A call failed as it would on a GPU, and the program can go on. Any other Error means that the
/// simulation cannot. The message is empty if the observer has already heard the cause.
/// It holds no host address, since those change from run to run and a report must not.
class Refusal : public Error {
 public:
  Refusal(Status status, const std::string& message) : Error(message), status_(status) {}

  Status status() const { return status_; }

 private:
  Status status_;
};

template <typename... Args>
[[noreturn]] void refuse(Status status, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Refusal(status, format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
}

}  // namespace warpwise::device
