#pragma once

#include <elf.h>

#include <cstring>
#include <map>
#include <string>

#include "spec/scratch.h"

// NVIDIA's compilers, as the oracle for what PTX means.
namespace warpwise::testing {

/// Runs a program of the toolkit with `-o FILE`, and returns that file.
inline std::string run_tool(std::string_view tool, std::string_view arguments) {
  const Scratch scratch;
  const std::string command = text("'{}/{}' -arch=sm_90 {} -o '{}' 2>'{}'", WARPWISE_CUDA_BIN, tool,
                                   arguments, scratch.path("out"), scratch.path("log"));
  // NOLINTNEXTLINE(bugprone-command-processor): the test writes the whole command.
  if (std::system(command.c_str()) != 0) fail("{}\n{}", command, read_file(scratch.path("log")));
  return read_file(scratch.path("out"));
}

template <typename Record>
Record record_at(const std::string& bytes, size_t offset) {
  Record record;
  std::memcpy(&record, &bytes.at(offset), sizeof record);
  return record;
}

/// The sections of the cubin, less those that hold or index the PTX text and the command line.
inline std::map<std::string, std::string> assemble(std::string_view ptx,
                                                   std::string_view options = "") {
  const Scratch scratch;
  const std::string cubin =
      run_tool("ptxas", text("{} '{}'", options, scratch.write("a.ptx", ptx)));
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  const auto section_at = [&](size_t index) {
    return record_at<Elf64_Shdr>(cubin, header.e_shoff + index * header.e_shentsize);
  };
  std::map<std::string, std::string> sections;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr section = section_at(i);
    const std::string name = &cubin.at(section_at(header.e_shstrndx).sh_offset + section.sh_name);
    if (name.find(".nv_debug") != std::string::npos || name.starts_with(".note") ||
        section.sh_type == SHT_STRTAB || section.sh_type == SHT_SYMTAB) {
      continue;
    }
    sections[name] = section.sh_type == SHT_NOBITS
                         ? std::to_string(section.sh_size)
                         : cubin.substr(section.sh_offset, section.sh_size);
  }
  return sections;
}

inline void check_same_machine_code(std::string_view a, std::string_view b,
                                    std::string_view options = "") {
  const auto first = assemble(a, options);
  auto second = assemble(b, options);
  CHECK(first.size() == second.size());
  for (const auto& section : first) {
    CHECK_MESSAGE((second[section.first] == section.second), section.first);
  }
}

}  // namespace warpwise::testing
