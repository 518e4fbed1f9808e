#include "quco/firmware.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "ptx/names.h"
#include "quco/memory_map.h"

namespace warpwise::quco {
namespace {

constexpr std::string_view kHowToBuild = "scripts/firmware.py builds firmware for the unit";
constexpr size_t kMaxFunctionName = 256;

std::string_view part_of(std::string_view file, uint64_t offset, uint64_t bytes) {
  if (offset + bytes > file.size()) {
    fail("it is cut short: it has {} bytes, and its headers need {}", file.size(), offset + bytes);
  }
  return file.substr(offset, bytes);
}

template <typename Record>
Record record_at(std::string_view file, uint64_t table_offset, uint64_t index = 0) {
  Record record{};
  const uint64_t offset = table_offset + index * sizeof record;
  std::memcpy(&record, part_of(file, offset, sizeof record).data(), sizeof record);
  return record;
}

Elf32_Ehdr checked_header(std::string_view file) {
  if (!file.starts_with(ELFMAG)) fail("it is not an ELF file. {}", kHowToBuild);
  const auto header = record_at<Elf32_Ehdr>(file, 0);
  if (header.e_ident[EI_DATA] != ELFDATA2LSB) fail("it is not little-endian. {}", kHowToBuild);
  if (header.e_machine != EM_RISCV) {
    fail("it is not for RISC-V, but for ELF machine {}. {}", header.e_machine, kHowToBuild);
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS32) {
    fail("it is for 64-bit RISC-V, and the unit is 32-bit. Compile with -march=rv32imf");
  }
  if (header.e_type != ET_EXEC) fail("it is not a linked executable. {}", kHowToBuild);
  if ((header.e_flags & EF_RISCV_RVC) != 0) {
    fail("it uses compressed instructions, which the unit lacks. Compile with -march=rv32imf");
  }
  if ((header.e_flags & EF_RISCV_FLOAT_ABI) > EF_RISCV_FLOAT_ABI_SINGLE) {
    fail(
        "it uses double precision, which the unit lacks. Compile with -march=rv32imf -mabi=ilp32f");
  }
  if (header.e_phentsize != sizeof(Elf32_Phdr)) fail("its program headers are damaged");
  return header;
}

std::vector<Elf32_Phdr> loaded_segments(std::string_view file, const Elf32_Ehdr& header) {
  std::vector<Elf32_Phdr> segments;
  for (uint32_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = record_at<Elf32_Phdr>(file, header.e_phoff, index);
    if (segment.p_type == PT_LOAD && segment.p_memsz != 0) segments.push_back(segment);
  }
  return segments;
}

/// An address soon after a region is in it too, so that its overflow gets the numbers.
bool meant_for(Region region, uint32_t address) { return address >> 16 == region.start >> 16; }

std::string rom_image(std::string_view file, const std::vector<Elf32_Phdr>& segments) {
  uint64_t rom_bytes = 0;
  uint64_t data_bytes = 0;
  for (const Elf32_Phdr& segment : segments) {
    if (meant_for(kData, segment.p_vaddr)) {
      data_bytes = std::max(data_bytes, uint64_t{segment.p_vaddr} - kData.start + segment.p_memsz);
    } else if (!meant_for(kRom, segment.p_vaddr)) {
      fail("it is linked at {:#x}, and the ROM is at {:#x} and the data buffer at {:#x}. {}",
           segment.p_vaddr, kRom.start, kData.start, kHowToBuild);
    }
    if (segment.p_filesz == 0) continue;
    if (!meant_for(kRom, segment.p_paddr)) {
      fail("it has initial values at {:#x}, and only the ROM at {:#x} can hold them. {}",
           segment.p_paddr, kRom.start, kHowToBuild);
    }
    rom_bytes = std::max(rom_bytes, uint64_t{segment.p_paddr} - kRom.start + segment.p_filesz);
  }
  if (rom_bytes > kRom.bytes) {
    fail("it needs {} bytes of ROM, and the unit has {}", rom_bytes, kRom.bytes);
  }
  if (data_bytes > kData.bytes) {
    fail("it needs {} bytes of data, and the unit has {}", data_bytes, kData.bytes);
  }
  std::string rom(rom_bytes, '\0');
  for (const Elf32_Phdr& segment : segments) {
    if (segment.p_filesz == 0) continue;
    part_of(file, segment.p_offset, segment.p_filesz)
        .copy(&rom[segment.p_paddr - kRom.start], segment.p_filesz);
  }
  return rom;
}

std::vector<FirmwareFunction> functions_in(std::string_view file, const Elf32_Ehdr& header) {
  const auto section = [&](uint32_t index) {
    return record_at<Elf32_Shdr>(file, header.e_shoff, index);
  };
  std::vector<FirmwareFunction> functions;
  Elf32_Shdr symbols{};
  for (uint32_t index = 0; index < header.e_shnum; ++index) {
    if (section(index).sh_type == SHT_SYMTAB) symbols = section(index);
  }
  if (symbols.sh_size == 0) return functions;

  const Elf32_Shdr strings = section(symbols.sh_link);
  const std::string_view names = part_of(file, strings.sh_offset, strings.sh_size);
  for (uint32_t index = 0; index < symbols.sh_size / sizeof(Elf32_Sym); ++index) {
    const auto symbol = record_at<Elf32_Sym>(file, symbols.sh_offset, index);
    if (ELF32_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= names.size()) continue;
    if (functions.size() == kRom.bytes / 4) break;
    const std::string_view name = names.substr(symbol.st_name, kMaxFunctionName);
    functions.push_back(
        {std::string(name.substr(0, name.find('\0'))), symbol.st_value, symbol.st_size});
  }
  return functions;
}

}  // namespace

std::string Firmware::place_of(uint32_t pc) const {
  for (const FirmwareFunction& function : functions) {
    if (Region{function.address, function.bytes}.holds(pc)) {
      return text("pc {:#x} (in {})", pc, ptx::plain_name(function.name));
    }
  }
  return text("pc {:#x}", pc);
}

Firmware parse_firmware(std::string name, std::string_view file) {
  Firmware firmware{std::move(name)};
  try {
    const Elf32_Ehdr header = checked_header(file);
    firmware.rom = rom_image(file, loaded_segments(file, header));
    firmware.entry = header.e_entry;
    if (firmware.entry - kRom.start >= firmware.rom.size() || firmware.entry % 4 != 0) {
      fail("its entry point {:#x} is not one of its instructions. {}", firmware.entry, kHowToBuild);
    }
    firmware.functions = functions_in(file, header);
  } catch (const Error& error) {
    fail("cannot use {} as firmware: {}", firmware.name, error.what());
  }
  return firmware;
}

}  // namespace warpwise::quco
