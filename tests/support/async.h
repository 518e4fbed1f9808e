#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "support/simulator.h"

namespace warpwise::test {

/// A kernel with a `tile` of 32 KiB, and an mbarrier `bar` that is set up for `arrivals`. %p0 holds
/// in thread 0, and %r100 is the tile's address.
inline std::string with_mbarrier(std::string_view body, unsigned arrivals = 1) {
  return kernel_module(text("setp.eq.u32 %p0, %t, 0; mov.u32 %r100, tile;"
                            "@%p0 mbarrier.init.shared.b64 [bar], {}; bar.sync 0;\n{}",
                            arrivals, body),
                       ".shared .align 8 .b64 bar; .shared .align 128 .b8 tile[32768];");
}

/// Until the phase of `bar` with this parity has ended. `wait` is try_wait or test_wait.
inline std::string await_phase(std::string_view parity, std::string_view wait = "try_wait") {
  return text("{{ spin: mbarrier.{}.parity.shared.b64 %p100, [bar], {}; @!%p100 bra spin; }}\n",
              wait, parity);
}

/// Thread 0 arrives at `bar`, and copies from `source` to the tile.
inline std::string load_tile(std::string_view source, unsigned bytes) {
  return text(
      "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [bar], {1};"
      "@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [tile], [{0}], {1}, [bar];\n",
      source, bytes);
}

/// Thread 0 copies the tile to `target`, as a group.
inline std::string store_tile(std::string_view target, unsigned bytes) {
  return text(
      "@%p0 cp.async.bulk.global.shared::cta.bulk_group [{}], [tile], {};"
      "cp.async.bulk.commit_group;\n",
      target, bytes);
}

}  // namespace warpwise::test
