#include "cuda/runtime/code_images.h"

#include <ar.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <map>
#include <mutex>
#include <ranges>

#include "base/files.h"
#include "cuda/core/ptx_check.h"
#include "cuda/front/wrapper.h"
#include "cuda/runtime/call.h"
#include "device/byte_reader.h"
#include "device/cubin.h"
#include "device/fat_binary.h"
#include "ptx/printer.h"

namespace warpwise::cuda {
namespace {

using device::CodeImage;
using device::DeviceCode;

constexpr std::string_view kFatBinaryStart = "\x50\xED\x55\xBA";
constexpr std::string_view kWrapperStart = "\xB1\x43\x62\x46";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr auto kInvalidImage = static_cast<Status>(cudaErrorInvalidKernelImage);
constexpr auto kNoImageForGpu = static_cast<Status>(cudaErrorNoKernelImageForDevice);
constexpr auto kUnsupportedVersion = static_cast<Status>(cudaErrorUnsupportedPtxVersion);
/// CUDA 13 has PTX 9. Any minor version loads, since Triton and NVRTC are often ahead of a toolkit.
constexpr uint32_t kNewestPtxMajor = CUDART_VERSION / 1000 - 4;

/// By the cubin's contents. Never destroyed, since programs call CUDA from exit handlers.
struct RememberedPtx {
  std::mutex mutex;
  std::map<std::string, std::string, std::less<>> texts;
};

RememberedPtx& remembered() {
  static auto* const instance = new RememberedPtx;
  return *instance;
}

/// Gives what `work` returns. What cannot be read is the program's mistake, and so it can go on.
template <typename Work>
auto or_refuse(Status status, std::string_view preface, Work work) try {
  return work();
} catch (const device::Refusal&) {
  throw;
} catch (const Error& error) {
  refuse(status, "{}{}", preface, error.what());
}

template <typename Work>
auto unless_damaged(const std::string& origin, Work work) {
  return or_refuse(kInvalidImage, text("cannot read {}: ", origin), work);
}

DeviceCode read_cubin(std::string_view cubin, const std::string& origin) {
  const spec::Gpu& gpu = the_device().gpu();
  const CodeImage image{CodeImage::Kind::kCubin, device::architecture_of_cubin(cubin)};
  if (!image.runs_on(device::capability_of(gpu))) {
    refuse(kNoImageForGpu, "{} is a cubin for {}, and the {} runs {}", origin, image.target(),
           gpu.name, gpu.compute.target);
  }
  device::registers_in_cubin(cubin);
  DeviceCode code{device::ptx_in_cubin(cubin), std::string(cubin)};
  const std::scoped_lock lock(remembered().mutex);
  if (const auto known = remembered().texts.find(cubin); known != remembered().texts.end()) {
    code.texts.clear();
    for (const auto module : std::views::split(known->second, '\f')) {
      code.texts.emplace_back(module.begin(), module.end());
    }
  }
  if (code.texts.empty()) {
    refuse(Status::kNotSupported,
           "a cubin that holds no PTX. Compile it with -lineinfo, which keeps the PTX in it, or "
           "load PTX or a fat binary");
  }
  return code;
}

DeviceCode read_fat_binary(const device::ModuleSource& source) {
  DeviceCode code =
      or_refuse(kInvalidImage, "", [&] { return unpack(source, the_device().gpu()); });
  if (!code.texts.empty()) return code;
  if (code.cubin.empty()) refuse(kNoImageForGpu, "{}", code.omission);
  return read_cubin(code.cubin, source.origin);
}

device::ModuleSource fat_binary_in(std::string_view image, const std::string& origin) {
  constexpr size_t kHeaderBytes = 16;
  if (image.size() < kHeaderBytes || device::fat_binary_at(image.data()).size() > image.size()) {
    refuse(kInvalidImage, "{} is a fat binary that was cut short", origin);
  }
  return {.origin = origin, .fat_binary = image.data()};
}

std::vector<std::string_view> members_of(std::string_view archive) {
  std::vector<std::string_view> members;
  for (size_t offset = SARMAG; offset < archive.size();) {
    const auto header = device::read_at<ar_hdr>(archive, offset);
    size_t bytes = 0;
    std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), bytes);
    const std::string_view member = device::bytes_at(archive, offset + sizeof header, bytes);
    if (member.starts_with(device::kElfStart)) members.push_back(member);
    offset += sizeof header + bytes + bytes % 2;
  }
  return members;
}

}  // namespace

DeviceCode read_image(std::string_view image, const std::string& origin) {
  return unless_damaged(origin, [&] {
    if (image.starts_with(device::kElfStart)) return read_cubin(device::cubin_in(image), origin);
    if (image.starts_with(kFatBinaryStart)) return read_fat_binary(fat_binary_in(image, origin));
    // ptxas, which counts the registers, would not take it.
    if (image.starts_with(kByteOrderMark)) image.remove_prefix(kByteOrderMark.size());
    return DeviceCode{{std::string(image.substr(0, image.find('\0')))}};
  });
}

DeviceCode read_image(const void* start, const std::string& origin) {
  const char* const letters = &at(static_cast<const char*>(start));
  const std::string_view first(letters, strnlen(letters, kFatBinaryStart.size()));
  return unless_damaged(origin, [&] {
    if (first == kWrapperStart) {
      return read_fat_binary(source_of(*static_cast<const FatBinaryWrapper*>(start)));
    }
    return read_image(first == device::kElfStart ? device::cubin_at(start)
                      : first == kFatBinaryStart ? device::fat_binary_at(start)
                                                 : std::string_view(letters),
                      origin);
  });
}

DeviceCode read_host_objects(std::string_view file, const std::string& origin) {
  return unless_damaged(origin, [&] {
    if (!file.starts_with(ARMAG)) {
      const std::string_view image = device::fat_binary_in_object(file);
      if (image.empty()) fail("it has no device code that was compiled with -rdc=true");
      return read_image(image, origin);
    }
    DeviceCode all;
    for (const std::string_view member : members_of(file)) {
      const std::string_view image = device::fat_binary_in_object(member);
      if (image.empty()) continue;
      for (std::string& ptx : unpack(fat_binary_in(image, origin), the_device().gpu()).texts) {
        all.texts.push_back(std::move(ptx));
      }
    }
    return all;
  });
}

std::string read_image_file(const char* path) {
  std::optional<std::string> image = read_file(&at(path));
  if (image) return std::move(*image);
  if (errno == EFBIG) {
    refuse(Status::kInvalidValue, "{} is over the limit of {} bytes", path, kMaxFileBytes);
  }
  refuse(Status::kFileNotFound, "{}: {}", path, std::strerror(errno));
}

void remember_ptx(std::string_view cubin, std::string ptx) {
  std::string key(unless_damaged("the cubin", [&] { return device::cubin_in(cubin); }));
  const std::scoped_lock lock(remembered().mutex);
  remembered().texts.insert_or_assign(std::move(key), std::move(ptx));
}

void check_target(const ptx::Module& module) {
  if (module.version_major > kNewestPtxMajor) {
    refuse(kUnsupportedVersion, "{} has PTX of version {}.{}, and the newest that loads is {}.x",
           module.origin, module.version_major, module.version_minor, kNewestPtxMajor);
  }
  const spec::Gpu& gpu = the_device().gpu();
  for (const std::string& target : module.targets) {
    if (!target.starts_with("sm_")) continue;
    CodeImage image{CodeImage::Kind::kPtx, device::architecture_of(target)};
    if (target.ends_with('a')) image.variant = CodeImage::Variant::kSpecific;
    if (target.ends_with('f')) image.variant = CodeImage::Variant::kFamily;
    if (!image.runs_on(device::capability_of(gpu))) {
      refuse(Status::kInvalidPtx, "{} is PTX for {}, and the {} runs {}", module.origin, target,
             gpu.name, gpu.compute.target);
    }
  }
}

void check_parts(const DeviceCode& code, const std::string& origin) {
  if (!code.cubin.empty()) return;
  for (const std::string& part : code.texts) {
    const ptx::Module module =
        or_refuse(Status::kInvalidPtx, "", [&] { return device::parse_and_link({part}, origin); });
    check_target(module);
    check_with_ptxas(part, module, PtxRole::kPart);
  }
}

std::string link_ptx(const std::vector<std::string>& texts, const std::string& origin,
                     const RegisterLimits& limits) {
  return or_refuse(Status::kInvalidPtx, "", [&] {
    ptx::Module module = device::parse_and_link(texts, origin);
    check_target(module);
    limits.apply_to(module);
    return ptx::print(module);
  });
}

}  // namespace warpwise::cuda
