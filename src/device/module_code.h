#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/architecture.h"
#include "device/register_counts.h"
#include "ptx/ast.h"
#include "spec/gpu.h"

namespace warpwise::device {

/// Where a module's code is. Nothing is read until the module is first used.
struct ModuleSource {
  std::string origin;  // Names it in messages.
  std::string ptx;     // Used if there is no fat binary.
  const void* fat_binary = nullptr;
  /// With -rdc, the fat binary holds only linked machine code, and these hold the PTX.
  std::vector<const void*> objects;
  std::string cubin;  // What `ptx` was assembled into, if that is known.
};

/// What a module's containers hold for one GPU.
struct DeviceCode {
  std::vector<std::string> texts;  // PTX, to be linked.
  std::string cubin;
  std::string omission;  // As in ModuleCode.
};

/// Throws an Error if it is damaged.
DeviceCode unpack(const ModuleSource& source, const spec::Gpu& gpu);

ptx::Module parse_and_link(const std::vector<std::string>& texts, const std::string& origin);

/// The code of a module that suits one GPU.
struct ModuleCode {
  ptx::Module ptx;
  RegisterCounts cubin_registers;
  std::string text_for_ptxas;  // Empty if the cubin has the counts.
  /// Why an object was left out of the link, if one was. NVIDIA's device runtime always is, and
  /// that matters only to a program that needs something from it.
  std::string omission;
  bool listed = false;  // Its kernels get a PtxListing.
};

/// Throws an Error if it is damaged, or has no PTX that the GPU can run.
ModuleCode load_code(const ModuleSource& source, const spec::Gpu& gpu);

}  // namespace warpwise::device
