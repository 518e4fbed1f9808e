// Headers that claim far more than their file holds.

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include "device/cubin.h"
#include "device/fat_binary.h"
#include "device/register_counts.h"
#include "fuzz/refusal.h"

namespace warpwise::fuzz {
namespace {

using device::CodeImage;

template <typename Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

/// Section 0 has the names. The rest are `copies` of one that has `contents` and the first name.
std::string elf_with(const std::string& names, const std::string& contents, uint16_t copies) {
  const uint64_t contents_start = sizeof(Elf64_Ehdr) + names.size();
  std::string file = bytes_of(Elf64_Ehdr{.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64},
                                         .e_machine = EM_CUDA,
                                         .e_shoff = contents_start + contents.size(),
                                         .e_shentsize = sizeof(Elf64_Shdr),
                                         .e_shnum = static_cast<uint16_t>(copies + 1)});
  file += names + contents;
  file += bytes_of(Elf64_Shdr{.sh_name = static_cast<uint32_t>(names.size() - 1),
                              .sh_offset = sizeof(Elf64_Ehdr),
                              .sh_size = names.size()});
  for (uint16_t copy = 0; copy < copies; ++copy) {
    file += bytes_of(Elf64_Shdr{.sh_offset = contents_start, .sh_size = contents.size()});
  }
  return file;
}

std::string ended(const std::string& name) { return name + '\0'; }

/// The names are its symbol table too: symbol 1 is among the zeros, and so has the first name.
std::string cubin_with_registers(uint32_t registers) {
  const uint32_t record[] = {0x00082F04, 1, registers};
  return elf_with(".nv.info" + std::string(40, '\0'), bytes_of(record), 1);
}

TEST_CASE("a cubin whose headers all give the same bytes is refused") {
  constexpr std::string_view kRefusal = "overlap, and add up to over 8 times its size";
  const std::string large(1 << 20, 'x');
  CHECK(device::ptx_in_cubin(elf_with(ended(".nv_debug_ptx_txt"), large, 1)).at(0) == large);
  check_refused(kRefusal,
                [&] { device::ptx_in_cubin(elf_with(ended(".nv_debug_ptx_txt"), large, 60'000)); });
  check_refused(kRefusal,
                [&] { device::registers_in_cubin(elf_with(ended(".nv.info"), large, 60'000)); });
  check_refused(kRefusal,
                [&] { device::fat_binary_in_object(elf_with(ended(large), "", 60'000)); });
}

TEST_CASE("a cubin's names, header sizes and register counts are checked") {
  check_refused("the name at offset 2 does not end within section 0",
                [] { device::ptx_in_cubin(elf_with("abc", "", 1)); });
  std::string narrow = elf_with(ended("a"), "", 1);
  narrow[offsetof(Elf64_Ehdr, e_shentsize)] = 8;
  check_refused("section headers have 8 bytes, not 64", [&] { device::cubin_in(narrow); });
  CHECK(device::registers_in_cubin(cubin_with_registers(255)).at(".nv.info").registers == 255);
  check_refused("256 registers, and a GPU has at most 255",
                [] { device::registers_in_cubin(cubin_with_registers(256)); });
}

TEST_CASE("packed code that claims more than it can hold is refused before room is made") {
  const std::string plain(size_t{4} << 20, 'x');  // Nothing packs better.
  for (const auto packing : {CodeImage::Packing::kLz4, CodeImage::Packing::kZstd}) {
    std::string packed(1 << 16, '\0');
    packed.resize(packing == CodeImage::Packing::kZstd
                      ? ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1)
                      : LZ4_compress_default(plain.data(), packed.data(), 4 << 20, 1 << 16));
    CodeImage image{.architecture = 90, .packing = packing, .payload = packed};
    image.unpacked_bytes = plain.size();
    CHECK(image.unpack() == plain);
    image.unpacked_bytes = uint64_t{1} << 30;
    check_refused("compute_90 does not unpack to the 1073741824 bytes that it claims",
                  [&] { image.unpack(); });
  }
}

TEST_CASE("a fat binary's size cannot wrap round") {
  const uint64_t header[] = {0x0010'0001'BA55ED50, UINT64_MAX - 7};
  check_refused("claims 18446744073709551608 bytes, over the limit of 4 GiB",
                [&] { device::fat_binary_at(header); });
}

}  // namespace
}  // namespace warpwise::fuzz
