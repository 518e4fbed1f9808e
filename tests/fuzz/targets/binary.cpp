#include "base/error.h"
#include "device/cubin.h"
#include "device/fat_binary.h"
#include "device/register_counts.h"
#include "fuzz/targets.h"

namespace warpwise::fuzz {
namespace {

void require_inside(std::string_view part, std::string_view whole) {
  require(part.empty() || (part.data() >= whole.data() &&
                           part.data() + part.size() <= whole.data() + whole.size()),
          "a part lies inside its file");
}

void read_cubin(std::string_view bytes) {
  const std::string_view cubin = device::cubin_in(bytes);
  require_inside(cubin, bytes);
  device::architecture_of_cubin(cubin);
  device::ptx_in_cubin(cubin);
  for (const auto& [name, resources] : device::registers_in_cubin(cubin)) {
    require(resources.registers >= 1 && resources.registers <= 255, "registers fit a GPU", name);
  }
}

void read_container(std::string_view bytes) {
  for (const device::CodeImage& image : device::read_fat_binary(bytes)) {
    require_inside(image.payload, bytes);
    const std::string code = image.unpack();
    require(code.size() <= image.unpacked_bytes, "code has the size that it claims");
    if (image.kind == device::CodeImage::Kind::kCubin) read_cubin(code);
  }
}

}  // namespace

bool binary_target(std::string_view input) {
  return accepts<Error>("", [&] {
    if (!input.starts_with(device::kElfStart)) return read_container(input);
    const std::string_view embedded = device::fat_binary_in_object(input);
    require_inside(embedded, input);
    embedded.empty() ? read_cubin(input) : read_container(embedded);
  });
}

}  // namespace warpwise::fuzz
