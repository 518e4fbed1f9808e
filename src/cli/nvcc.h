#pragma once

#include <string>
#include <string_view>

#include "cli/process.h"
#include "cli/words.h"

namespace warpwise::cli {

/// $WARPWISE_NVCC, else the nvcc that warpwise was built with, else the first on PATH.
/// Throws an Error if there is none.
std::string find_nvcc();

/// nvcc with exactly these arguments.
Command plain_nvcc(const std::string& nvcc, const Words& arguments);

/// The options that let a source include <warpwise/...>, and turn its hints on.
Words header_options();

/// nvcc with these arguments, with header_options(), and with whatever more it takes to embed PTX
/// and to link NVIDIA's shared runtime.
Command simulable_nvcc(const std::string& nvcc, const Words& arguments);

/// What `nvcc --dryrun` says that it would do. Asking nvcc covers every way to spell an option,
/// options files and nvcc's own environment variables.
struct NvccPlan {
  std::string toolkit;     // Its folder. Empty if nvcc would not compile or link.
  std::string cuda_major;  // Empty if unknown.
  Words missing_ptx;       // Architectures, such as "90a", that would be embedded without PTX.
};

NvccPlan parse_nvcc_plan(std::string_view dry_run);

/// `warpwise nvcc`: turns this process into nvcc.
[[noreturn]] void nvcc_command(const Words& arguments);

}  // namespace warpwise::cli
