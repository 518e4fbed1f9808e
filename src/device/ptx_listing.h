#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpwise::ptx {
struct Function;
struct Module;
}  // namespace warpwise::ptx

namespace warpwise::lower {
struct Program;
}

namespace warpwise::device {

/// The PTX of a kernel and of all that it calls, for a report to show beside the source.
struct PtxListing {
  struct Row {
    std::string text;  // An instruction, a label or the head of a function.
    /// Its key in LaunchResult::ptx_lines. 0 if no operation came from it, or if linking has left
    /// another function with the same key.
    uint32_t ptx_line = 0;
    uint32_t file = 0;  // Into `files`.
    uint32_t line = 0;  // 0 if it has none.
  };

  uint64_t id = 0;  // A digest of the rest, so the same in every process.
  std::vector<std::string> files;
  std::vector<Row> rows;
};

/// `program` is `kernel`, lowered.
PtxListing list_ptx(const ptx::Module& module, const ptx::Function& kernel,
                    const lower::Program& program);

}  // namespace warpwise::device
