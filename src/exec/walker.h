#pragma once

#include "alu/step.h"
#include "exec/context.h"

namespace warpwise::exec {

/// The registers that the executor gives to steps. Its own steps need the rest of the warp too.
///
/// The warp's pc stands still while steps run, and a step never throws: it declines instead.
struct Walker : alu::Registers {
  Walker(Warp& walking, Context& within)
      : alu::Registers(walking.registers), warp(walking), context(within) {}

  static const Walker& of(const alu::Registers& registers) {
    return static_cast<const Walker&>(registers);
  }

  Warp& warp;
  Context& context;
};

}  // namespace warpwise::exec
