#include "cli/elf_program.h"

#include <elf.h>
#include <fcntl.h>

#include <cstring>
#include <vector>

#include "cli/files.h"

namespace warpwise::cli {
namespace {

/// `count` records at `offset`, or none if the file does not hold them.
template <typename T>
std::vector<T> read_records(const Descriptor& file, uint64_t offset, uint64_t count) {
  constexpr uint64_t kMaxBytes = uint64_t{16} << 20;
  if (count > kMaxBytes / sizeof(T)) return {};
  std::vector<T> records(count);
  const size_t bytes = count * sizeof(T);
  if (pread(file.get(), records.data(), bytes, static_cast<off_t>(offset)) !=
      static_cast<ssize_t>(bytes)) {
    return {};
  }
  return records;
}

/// Reads only the name: the string tables of large programs take megabytes.
std::string read_name(const Descriptor& file, const Elf64_Shdr& table, uint64_t index) {
  constexpr uint64_t kMaxLength = 4096;
  if (index >= table.sh_size) return {};
  const std::vector<char> bytes = read_records<char>(file, table.sh_offset + index,
                                                     std::min(kMaxLength, table.sh_size - index));
  if (bytes.empty()) return {};
  return {bytes.data(), strnlen(bytes.data(), bytes.size())};
}

Words needed_libraries(const Descriptor& file, const Elf64_Shdr& dynamic, const Elf64_Shdr& names) {
  Words libraries;
  for (const Elf64_Dyn& entry :
       read_records<Elf64_Dyn>(file, dynamic.sh_offset, dynamic.sh_size / sizeof(Elf64_Dyn))) {
    if (entry.d_tag == DT_NEEDED) libraries.push_back(read_name(file, names, entry.d_un.d_val));
  }
  return libraries;
}

}  // namespace

std::optional<ElfProgram> read_elf(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::vector<Elf64_Ehdr> headers = read_records<Elf64_Ehdr>(file, 0, 1);
  if (headers.empty()) return std::nullopt;
  const Elf64_Ehdr& header = headers[0];
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return std::nullopt;
  }
  const std::vector<Elf64_Shdr> sections =
      read_records<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) return std::nullopt;

  ElfProgram program;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_DYNAMIC && section.sh_link < sections.size()) {
      program.needed_libraries = needed_libraries(file, section, sections[section.sh_link]);
    }
    if (read_name(file, sections[header.e_shstrndx], section.sh_name) == ".nvFatBinSegment") {
      program.has_device_code = true;
    }
  }
  return program;
}

}  // namespace warpwise::cli
