#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "check/finding.h"
#include "check/ledger.h"
#include "exec/block.h"

namespace warpwise::check {

/// A thread at an operation. Warps are numbered through the launch, block by block.
struct Actor {
  uint32_t op = 0;
  uint32_t warp = 0;
  uint32_t lane = 0;
};

/// A shared address is an offset in its block's memory, and any other but a local one is generic.
struct Location {
  ptx::Space space = ptx::Space::kGlobal;
  uint64_t address = 0;
};

/// Words a launch's findings, and folds their repeats.
class Reporter {
 public:
  using Line = std::pair<uint32_t, uint32_t>;

  Reporter(const exec::Grid& grid, const Ledger& ledger) : grid_(grid), ledger_(ledger) {}

  /// Counts a repeat and gives true, if this mistake is known at these lines.
  bool repeats(Kind kind, uint32_t op, std::optional<uint32_t> other = {}, uint64_t times = 1);
  /// The same, but false too if none of its repeats has had so high a rank. It is then told anew.
  bool repeats_within(unsigned rank, Kind kind, uint32_t op, uint32_t other);
  /// After either gave false. The message is the actor's name, then `deed`.
  void add(Kind kind, const Actor& actor, std::string_view deed,
           std::optional<Location> location = {}, std::optional<Actor> other = {});

  /// "thread (0, 0, 0) of block (1, 0, 0) at a.cu:7"
  std::string name(const Actor& actor) const;
  Line line_key(uint32_t op) const;
  std::string line_of(uint32_t op) const;
  /// "offset 400 of allocation 1 of cudaMalloc (400 bytes of global memory)"
  std::string describe(const Location& location) const;
  std::optional<Spot> spot_of(const Location& location) const;

  std::vector<Finding> take() { return std::move(findings_); }

 private:
  Site site_of(const Actor& actor) const;
  Spot shared_spot(uint32_t offset) const;

  const exec::Grid& grid_;
  const Ledger& ledger_;
  std::map<std::tuple<Kind, Line, Line>, size_t> known_;
  std::vector<Finding> findings_;
  std::vector<unsigned> ranks_;  // One for each finding.
  size_t current_ = 0;
};

/// The operation to name for the warp's running path.
uint32_t blamed_op(const exec::Warp& warp, const lower::Program& program);

}  // namespace warpwise::check
