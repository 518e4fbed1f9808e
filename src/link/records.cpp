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

device::Progress decode_progress(std::string_view payload) {
  device::Progress progress;
  auto& [kernel, blocks_done, blocks, instructions, trial] = progress;
  decode_all(payload, kernel, blocks_done, blocks, instructions, trial);
  return progress;
}

}  // namespace warpwise::link
