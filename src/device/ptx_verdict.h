#pragma once

#include <string>
#include <string_view>

#include "device/register_counts.h"
#include "ptx/ast.h"
#include "spec/gpu.h"

// What ptxas finds wrong with PTX, a line for each mistake. Nothing if there is no ptxas, if it
// does not know the target, or if the PTX is of a later version and so may be right. Undefined
// functions do not count, since warpwise provides some.

namespace warpwise::device {

/// What to assemble `code` for, such as "sm_90a".
std::string ptxas_target(const ptx::Module& code, const spec::Gpu& gpu);

/// A later count of the registers of the same text costs nothing.
std::string mistakes_in_module(const Ptxas& ptxas, std::string_view ptx, const std::string& target);

/// For an input of a link. It is quicker, since it makes no code, and so finds no excess of memory.
std::string mistakes_in_part(const Ptxas& ptxas, std::string_view ptx, const std::string& target);

}  // namespace warpwise::device
