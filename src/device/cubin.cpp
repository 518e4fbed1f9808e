#include "device/cubin.h"

#include <elf.h>

#include <algorithm>

#include "base/error.h"
#include "device/byte_reader.h"
#include "device/register_counts.h"

namespace warpwise::device {
namespace {

// The section .nv.info is a list of these. NVIDIA does not document it.
struct InfoRecord {
  uint8_t format;
  uint8_t attribute;
  uint16_t value;  // In the sized format, the number of bytes that follow.
};

struct FunctionFigure {
  uint32_t symbol;
  uint32_t value;
};

constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kFrameSizeAttribute = 0x11;
constexpr uint8_t kRegisterCountAttribute = 0x2f;

// Nor the section that holds PTX, with a zero after each line, or where the flags hold the target.
constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";
constexpr uint8_t kAbiOfCuda13 = 8;

constexpr uint64_t kMaxCubinBytes = uint64_t{1} << 30;
constexpr uint32_t kMaxRegisters = 255;
// Names share their ends, and several records give the same one, but a sound file stays under this.
constexpr uint64_t kMaxReadsOfEachByte = 8;

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes), header_(read_at<Elf64_Ehdr>(bytes, 0)) {
    if (!bytes.starts_with(ELFMAG) || header_.e_ident[EI_CLASS] != ELFCLASS64) {
      fail("its cubin is not a 64-bit ELF file");
    }
    if (header_.e_shnum != 0 && header_.e_shentsize != sizeof(Elf64_Shdr)) {
      fail("its section headers have {} bytes, not {}", header_.e_shentsize, sizeof(Elf64_Shdr));
    }
  }

  const Elf64_Ehdr& header() const { return header_; }
  uint32_t section_count() const { return header_.e_shnum; }

  Elf64_Shdr section(uint64_t index) const {
    return read_at<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }

  std::string_view contents(const Elf64_Shdr& section) const {
    return bytes_at(bytes_, section.sh_offset, section.sh_size);
  }

  /// For what is copied or walked. Headers that share a part could make that take hours.
  std::string_view read(std::string_view part) {
    bytes_read_ += part.size();
    if (bytes_read_ / kMaxReadsOfEachByte > bytes_.size()) {
      fail("its sections or names overlap, and add up to over {} times its size",
           kMaxReadsOfEachByte);
    }
    return part;
  }

  std::string_view name(const Elf64_Shdr& section) {
    return string_at(header_.e_shstrndx, section.sh_name);
  }

  std::string_view symbol_name(uint32_t table_index, uint64_t symbol) {
    const Elf64_Shdr table = section(table_index);
    return string_at(table.sh_link,
                     read_at<Elf64_Sym>(contents(table), symbol * sizeof(Elf64_Sym)).st_name);
  }

 private:
  std::string_view string_at(uint32_t table_index, uint64_t offset) {
    const std::string_view table = contents(section(table_index));
    const size_t end = table.find('\0', offset);
    if (end == std::string_view::npos) {
      fail("the name at offset {} does not end within section {}", offset, table_index);
    }
    return read(table.substr(offset, end - offset));
  }

  std::string_view bytes_;
  Elf64_Ehdr header_;
  uint64_t bytes_read_ = 0;
};

}  // namespace

std::string_view cubin_at(const void* start) {
  return cubin_in({static_cast<const char*>(start), kMaxCubinBytes});
}

std::string_view cubin_in(std::string_view bytes) {
  const Elf elf(bytes);
  const Elf64_Ehdr& header = elf.header();
  if (header.e_machine != EM_CUDA) fail("it is an ELF file that is not for a GPU");
  const char* end = bytes.data() + sizeof header;
  const auto include = [&](std::string_view part) {
    end = std::max(end, part.data() + part.size());
  };
  include(bytes_at(bytes, header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize));
  include(bytes_at(bytes, header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize));
  for (uint32_t index = 0; index < elf.section_count(); ++index) {
    // NVIDIA's own types include some that take no room, and its tools put the rest first.
    const Elf64_Shdr section = elf.section(index);
    if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
      include(elf.contents(section));
  }
  return {bytes.data(), end};
}

uint32_t architecture_of_cubin(std::string_view cubin) {
  const Elf64_Ehdr header = Elf(cubin).header();
  return (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= kAbiOfCuda13 ? 8 : 0)) & 0xff;
}

std::vector<std::string> ptx_in_cubin(std::string_view cubin) {
  Elf elf(cubin);
  std::vector<std::string> texts;
  for (uint32_t index = 0; index < elf.section_count(); ++index) {
    const Elf64_Shdr section = elf.section(index);
    if (!elf.name(section).starts_with(kPtxSection)) continue;
    std::ranges::replace(texts.emplace_back(elf.read(elf.contents(section))), '\0', '\n');
  }
  return texts;
}

std::string_view fat_binary_in_object(std::string_view object) {
  Elf elf(object);
  for (uint32_t index = 0; index < elf.section_count(); ++index) {
    if (elf.name(elf.section(index)) == "__nv_relfatbin") return elf.contents(elf.section(index));
  }
  return {};
}

RegisterCounts registers_in_cubin(std::string_view cubin) {
  Elf elf(cubin);
  RegisterCounts counts;
  for (uint32_t index = 0; index < elf.section_count(); ++index) {
    const Elf64_Shdr section = elf.section(index);
    if (elf.name(section) != ".nv.info") continue;
    const std::string_view records = elf.read(elf.contents(section));
    for (uint64_t offset = 0; offset < records.size();) {
      const auto record = read_at<InfoRecord>(records, offset);
      offset += sizeof record;
      if (record.format != kSizedFormat) continue;
      const bool registers = record.attribute == kRegisterCountAttribute;
      if (registers || record.attribute == kFrameSizeAttribute) {
        const auto figure = read_at<FunctionFigure>(records, offset);
        if (registers && figure.value > kMaxRegisters) {
          fail("it gives a function {} registers, and a GPU has at most {}", figure.value,
               kMaxRegisters);
        }
        lower::Resources& resources =
            counts[std::string(elf.symbol_name(section.sh_link, figure.symbol))];
        (registers ? resources.registers : resources.frame_bytes) = figure.value;
      }
      offset += record.value;
    }
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second.registers == 0; });
  return counts;
}

}  // namespace warpwise::device
