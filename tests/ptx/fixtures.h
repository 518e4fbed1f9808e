#pragma once

#include <string>
#include <string_view>

#include "ptx/parser.h"
#include "ptx/toolkit.h"

namespace warpwise::testing {

/// One line, so that what follows starts at line 2.
constexpr std::string_view kHeader = ".version 8.5 .target sm_90 .address_size 64\n";

inline ptx::Module parse_module(std::string_view declarations, std::string origin = "t.ptx") {
  return ptx::parse(text("{}{}", kHeader, declarations), std::move(origin));
}

inline std::string grammar_ptx() { return read_file(WARPWISE_TEST_DATA "/grammar.ptx"); }

inline std::string compile(std::string_view source, std::string_view options) {
  return run_tool("nvcc", text("-ptx {} '{}/{}'", options, WARPWISE_TEST_DATA, source));
}

}  // namespace warpwise::testing
