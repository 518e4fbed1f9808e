#pragma once

#include <span>
#include <string>
#include <string_view>

#include "exec/block.h"
#include "exec/launch_result.h"

namespace warpwise::exec {

/// Thrown to end a launch early.
struct Stop {
  Outcome outcome = Outcome::kCompleted;
  std::string message;
  lower::Origin origin;
};

/// "a.cu:7", or the line of PTX if there is no other.
std::string describe_origin(const lower::Program& program, const lower::Origin& origin);

/// The operation to name for a path: its own or, inside a library's function, the user's call.
uint32_t reported_op(const lower::Program& program, const Paths& paths, const Path& path);

/// Blames one thread of the running path: "thread (0, 0, 0) of block (1, 0, 0) at a.cu:7 `deed`".
[[noreturn]] void stop_thread(Outcome outcome, const Grid& grid, const Warp& warp, unsigned lane,
                              std::string_view deed);

/// The same for an operation that the thread may have left behind.
[[noreturn]] void stop_thread_at(uint32_t op, Outcome outcome, const Grid& grid, const Warp& warp,
                                 unsigned lane, std::string_view deed);

/// `headline`, then a line for each place where warps of these blocks are, saying which warps.
Stop stop_with_warps(Outcome outcome, std::string_view headline, const Grid& grid,
                     std::span<Block* const> blocks);

Stop stop_at_cycle_limit(const Grid& grid, std::span<Block* const> blocks);

}  // namespace warpwise::exec
