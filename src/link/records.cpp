#include "link/records.h"

#include "device/archive.h"

namespace warpwise::link {

using device::decode_all;
using device::encode_all;

std::string encode(const device::Options& options) { return encode_all(options); }

std::string encode(const device::LaunchRecord& record) { return encode_all(record); }

std::string encode(const device::Progress& progress) {
  const auto& [kernel, blocks_done, blocks, instructions, trial] = progress;
  return encode_all(kernel, blocks_done, blocks, instructions, trial);
}

std::string encode(const device::PtxListing& listing) { return encode_all(listing); }

std::string encode(const device::TransferRecord& record) { return encode_all(record); }

device::Options decode_options(std::string_view payload) {
  device::Options options;
  decode_all(payload, options);
  return options;
}

device::LaunchRecord decode_launch(std::string_view payload) {
  device::LaunchRecord record;
  decode_all(payload, record);
  return record;
}

device::PtxListing decode_listing(std::string_view payload) {
  device::PtxListing listing;
  decode_all(payload, listing);
  return listing;
}

device::TransferRecord decode_transfer(std::string_view payload) {
  device::TransferRecord record;
  decode_all(payload, record);
  return record;
}

device::Progress decode_progress(std::string_view payload) {
  device::Progress progress;
  auto& [kernel, blocks_done, blocks, instructions, trial] = progress;
  decode_all(payload, kernel, blocks_done, blocks, instructions, trial);
  return progress;
}

}  // namespace warpwise::link
