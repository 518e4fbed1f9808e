#include <elf.h>

#include <cstddef>
#include <cstring>

#include "fixtures.h"
#include "support/random.h"

namespace warpwise::quco {
namespace {

std::string refusal_of(const std::string& file) {
  return error_of([&] { parse_firmware("my.elf", file); });
}

template <typename Value>
std::string patched(size_t offset, Value value, std::string file = firmware_file("scenarios")) {
  std::memcpy(&file[offset], &value, sizeof value);
  return file;
}

TEST_CASE("a file that is not for the unit is refused with the reason") {
  check_has(refusal_of(""), "cannot use my.elf as firmware: it is not an ELF file");
  check_has(refusal_of("void quco_main() {}"), "not an ELF file");
  check_has(refusal_of(patched<uint8_t>(EI_CLASS, ELFCLASS64)), "64-bit");
  check_has(refusal_of(patched<uint8_t>(EI_DATA, ELFDATA2MSB)), "not little-endian");
  check_has(refusal_of(patched<uint16_t>(offsetof(Elf32_Ehdr, e_machine), EM_ARM)),
            "not for RISC-V");
  check_has(refusal_of(patched<uint16_t>(offsetof(Elf32_Ehdr, e_type), ET_REL)), "not a linked");
  check_has(refusal_of(patched(offsetof(Elf32_Ehdr, e_flags), EF_RISCV_RVC)), "compressed");
  check_has(refusal_of(patched(offsetof(Elf32_Ehdr, e_flags), EF_RISCV_FLOAT_ABI_DOUBLE)),
            "double");
  check_has(refusal_of(patched(offsetof(Elf32_Ehdr, e_entry), 0x11ffc)), "entry point 0x11ffc");
}

TEST_CASE("firmware that does not fit the memories is refused with the numbers") {
  const auto first_segment = [](size_t field) { return sizeof(Elf32_Ehdr) + field; };
  const size_t address = first_segment(offsetof(Elf32_Phdr, p_vaddr));
  check_has(refusal_of(patched(first_segment(offsetof(Elf32_Phdr, p_filesz)), 8196)),
            "needs 8196 bytes of ROM, and the unit has 8192");
  check_has(refusal_of(patched(first_segment(offsetof(Elf32_Phdr, p_memsz)), 2049,
                               patched(address, kData.start))),
            "needs 2049 bytes of data, and the unit has 2048");
  check_has(refusal_of(patched(address, 0x80000000)), "linked at 0x80000000");
  check_has(refusal_of(patched(first_segment(offsetof(Elf32_Phdr, p_paddr)), kData.start)),
            "only the ROM");
}

TEST_CASE("a file that is cut short anywhere is refused") {
  const std::string file = firmware_file("scenarios");
  for (size_t bytes = SELFMAG; bytes < file.size(); bytes += 37) {
    check_has(refusal_of(file.substr(0, bytes)), "cut short");
  }
}

TEST_CASE("a damaged file is refused or fits the ROM") {
  const std::string whole = firmware_file("scenarios");
  test::Random random(3);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    // The headers are at both ends.
    const size_t depth = random.below(80) * 4;
    const size_t offset = random.one_in(2) ? depth : whole.size() - 4 - depth;
    const std::string file = patched(offset, random.word() >> random.below(32), whole);
    size_t rom_bytes = 0;
    refused +=
        error_of([&] { rom_bytes = parse_firmware("my.elf", file).rom.size(); }) != "no error";
    REQUIRE(rom_bytes <= kRom.bytes);
  }
  CHECK(refused > 300);
}

}  // namespace
}  // namespace warpwise::quco
