#pragma once

#include "base/error.h"
#include "fuzz/targets.h"
#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::fuzz {

constexpr const char* kPtxOrigin = "input.ptx";

inline void require_stable_text(const ptx::Module& module) {
  const std::string printed = ptx::print(module);
  try {
    require(ptx::print(ptx::parse(printed, "printed.ptx")) == printed, "printed PTX reads the same",
            printed);
  } catch (const Error& error) {
    require(false, error.what(), printed);
  }
}

}  // namespace warpwise::fuzz
