#include "cuda/core/visible_devices.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "base/error.h"

namespace warpwise::cuda {
namespace {

constexpr size_t kUuidBytes = 16;
constexpr std::string_view kUuidPrefix = "GPU-";

std::optional<uint32_t> find_by_uuid(std::string_view start, const spec::Gpu& gpu, uint32_t count) {
  std::string wanted;
  for (const unsigned char digit : start) {
    if (digit != '-') wanted += static_cast<char>(std::tolower(digit));
  }
  std::optional<uint32_t> found;
  for (uint32_t number = 0; number < count; ++number) {
    std::string digits;
    for (const unsigned char byte : uuid_of(gpu, number)) digits += text("{:02x}", byte);
    if (!digits.starts_with(wanted)) continue;
    if (found) return std::nullopt;
    found = number;
  }
  return found;
}

std::optional<uint32_t> find(std::string_view entry, const spec::Gpu& gpu, uint32_t count) {
  entry.remove_prefix(std::min(entry.find_first_not_of(" \t"), entry.size()));
  if (entry.starts_with(kUuidPrefix))
    return find_by_uuid(entry.substr(kUuidPrefix.size()), gpu, count);
  uint32_t number = count;
  std::from_chars(entry.begin(), entry.end(), number);
  return number < count ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string uuid_of(const spec::Gpu& gpu, uint32_t number) {
  std::string uuid = "warpwise" + gpu.name;
  uuid.resize(kUuidBytes);
  // In the first byte, so that the short forms that people type differ.
  uuid[0] = static_cast<char>(uuid[0] + number);
  return uuid;
}

std::vector<uint32_t> visible_devices(std::string_view list, const spec::Gpu& gpu, uint32_t count) {
  std::vector<uint32_t> numbers;
  while (const std::optional<uint32_t> number = find(list.substr(0, list.find(',')), gpu, count)) {
    if (std::ranges::count(numbers, *number) != 0) return {};
    numbers.push_back(*number);
    list.remove_prefix(std::min(list.find(','), list.size() - 1) + 1);
  }
  return numbers;
}

}  // namespace warpwise::cuda
