#pragma once

#include <string>
#include <string_view>

#include "cli/process.h"
#include "cli/words.h"

namespace warpwise::cli {

/// $WARPWISE_NVCC, else the first in link::toolkit_folders. Throws an Error if there is none.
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

  Words profile;            // The settings of nvcc.profile, as NAME=VALUE.
  std::string cicc_folder;  // One of them.
  bool runs_cicc = false;
  bool assembles_given_ptx = false;  // An input is PTX already.
  std::string skips_ptx_by;          // What makes it take another way to machine code, if anything.
  bool found_no_native_gpu = false;  // For -arch=native. The rest is then that of the default GPU.
};

NvccPlan parse_nvcc_plan(std::string_view dry_run);

/// Empty if nvcc rejects the arguments.
NvccPlan ask_nvcc(const std::string& nvcc, const Words& arguments);

/// As above, for a caller that has asked.
Command simulable_nvcc(const std::string& nvcc, const Words& arguments, const NvccPlan& plan);

/// `warpwise nvcc`: ends this process with nvcc's status, or with 125 if a rewrite is refused.
[[noreturn]] void nvcc_command(const Words& arguments);

}  // namespace warpwise::cli
