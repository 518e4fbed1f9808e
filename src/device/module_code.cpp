#include "device/module_code.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "device/cubin.h"
#include "device/fat_binary.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::device {
namespace {

std::string explain_no_ptx(const std::string& origin, const std::vector<CodeImage>& images,
                           const spec::Gpu& gpu) {
  std::string held;
  bool has_ptx = false;
  for (const CodeImage& image : images) {
    held += (held.empty() ? "" : ", ") + image.target();
    has_ptx |= image.kind == CodeImage::Kind::kPtx;
  }
  return text(
      "{} has no PTX{}, and warpwise runs only PTX (it holds {}). Rebuild it with `warpwise nvcc "
      "-arch={}`, or add `-gencode arch=compute_{},code=compute_{}` to nvcc's options",
      origin, has_ptx ? text(" that the {} can run", gpu.name) : "",
      held.empty() ? "no code" : "code for " + held, gpu.compute.target, capability_of(gpu),
      capability_of(gpu));
}

[[noreturn]] void fail_to_read(const ModuleSource& source, const Error& error) {
  fail("cannot read the device code in {}: {}. Rebuild it with `warpwise nvcc`", source.origin,
       error.what());
}

}  // namespace

DeviceCode unpack(const ModuleSource& source, const spec::Gpu& gpu) try {
  if (source.fat_binary == nullptr) return {{source.ptx}, source.cubin};
  DeviceCode code;
  const uint32_t capability = capability_of(gpu);
  const std::vector<const void*> whole = {source.fat_binary};
  for (const void* object : source.objects.empty() ? whole : source.objects) {
    const std::vector<CodeImage> images = read_fat_binary(fat_binary_at(object));
    if (const CodeImage* image = best_image(images, CodeImage::Kind::kPtx, capability)) {
      code.texts.push_back(image->unpack());
    } else if (code.omission.empty()) {
      code.omission = explain_no_ptx(source.origin, images, gpu);
    }
  }
  const std::vector<CodeImage> images = read_fat_binary(fat_binary_at(source.fat_binary));
  if (const CodeImage* image = best_image(images, CodeImage::Kind::kCubin, capability)) {
    code.cubin = image->unpack();
    if (code.texts.empty()) code.texts = ptx_in_cubin(code.cubin);
  }
  return code;
} catch (const Error& error) {
  fail_to_read(source, error);
}

ptx::Module parse_and_link(const std::vector<std::string>& texts, const std::string& origin) {
  if (texts.size() == 1) return ptx::parse(texts.front(), origin);
  std::vector<ptx::Module> modules;
  modules.reserve(texts.size());
  for (const std::string& object : texts) {
    modules.push_back(ptx::parse(object, text("{} (object {})", origin, modules.size() + 1)));
  }
  return ptx::link(std::move(modules));
}

ModuleCode load_code(const ModuleSource& source, const spec::Gpu& gpu) {
  DeviceCode unpacked = unpack(source, gpu);
  if (unpacked.texts.empty()) throw Error(unpacked.omission);
  ModuleCode code;
  code.ptx = parse_and_link(unpacked.texts, source.origin);
  if (code.ptx.address_size != 64) {
    fail("{} has 32-bit device code. Rebuild it for a 64-bit host", source.origin);
  }
  try {
    if (!unpacked.cubin.empty()) code.cubin_registers = registers_in_cubin(unpacked.cubin);
  } catch (const Error& error) {
    fail_to_read(source, error);
  }
  if (code.cubin_registers.empty()) {
    code.text_for_ptxas =
        unpacked.texts.size() == 1 ? std::move(unpacked.texts.front()) : ptx::print(code.ptx);
  }
  code.omission = std::move(unpacked.omission);
  return code;
}

}  // namespace warpwise::device
