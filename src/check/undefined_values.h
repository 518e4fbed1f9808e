#pragma once

#include <cstdint>
#include <vector>

#include "check/register_shadow.h"

namespace warpwise::check {

/// Follows bits that nothing has written, from memory through registers, until they matter.
///
/// Reading them is no mistake: libraries copy padding and the unused part of a tile, and even
/// compute on it. It is one when they decide a branch or an address, or become a result.
class UndefinedValues {
 public:
  UndefinedValues(const exec::Grid& grid, Reporter& reporter);

  /// These two come first, and only for a warp that is `traced`.
  void compute(const Step& step, LaneMask lanes);
  void check_uses(const Step& step, LaneMask lanes);
  /// The operation's results are defined, until one of the calls below says otherwise.
  void define_results(const Step& step, const lower::Op& op, LaneMask lanes) const;

  void access(const Step& step, const Batch& batch);
  void access_local(const Step& step, const exec::Addresses& at);
  static void copy(const Actor& actor, const Stretch& from, const Stretch& to);
  void exchange(const Step& step, LaneMask lanes, LaneMask present);

 private:
  RegisterShadow shadow_of(const Step& step) const { return {step, grid_.program.register_layout}; }
  static Source source_at(const Actor& actor, const Area& area, uint64_t address);
  void load(const Step& step, const Batch& batch);
  void store(const Step& step, const Batch& batch);
  void update(const Step& step, const Batch& batch);
  RegisterFile run_with(const Step& step, LaneMask lanes, uint64_t stand_in);
  void probe(const Step& step, LaneMask lanes, LaneMask tainted, Source source);
  void report(const Source& source, const Actor& user, std::string_view use, uint64_t times = 1);

  const exec::Grid& grid_;
  Reporter& reporter_;
  std::vector<UndefinedBits::Row> scratch_;
};

}  // namespace warpwise::check
