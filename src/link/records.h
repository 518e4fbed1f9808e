#pragma once

#include <string>
#include <string_view>

#include "device/observer.h"
#include "device/options.h"

// The payloads of messages. Both ends run on one host and come from one build, so numbers are
// copied as they lie in memory. Decoding throws an Error if a payload is cut short or too long.

namespace warpwise::link {

/// The payload of a hello. Change it with the layout of any message.
constexpr std::string_view kProtocolVersion = "warpwise link 8";

std::string encode(const device::Options& options);
std::string encode(const device::LaunchRecord& record);
std::string encode(const device::Progress& progress);
std::string encode(const device::PtxListing& listing);
std::string encode(const device::TransferRecord& record);

device::Options decode_options(std::string_view payload);
device::LaunchRecord decode_launch(std::string_view payload);
device::PtxListing decode_listing(std::string_view payload);
device::TransferRecord decode_transfer(std::string_view payload);
/// The result points into the payload.
device::Progress decode_progress(std::string_view payload);

}  // namespace warpwise::link
