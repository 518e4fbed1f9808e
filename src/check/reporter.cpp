#include "check/reporter.h"

#include <cxxabi.h>

#include <algorithm>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/stop.h"

namespace warpwise::check {
namespace {

/// "tile" for the mangled form of "kernel(float*)::tile".
std::string variable_name(const std::string& mangled) {
  if (!mangled.starts_with("_Z")) return mangled;
  char* const plain = abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr);
  std::string name = plain != nullptr ? plain : mangled;
  std::free(plain);
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

uint32_t blamed_op(const exec::Warp& warp, const lower::Program& program) {
  const exec::Path path = warp.paths.running();
  return path.frame == 0 ? path.pc : exec::reported_op(program, warp.paths, path);
}

Reporter::Line Reporter::line_key(uint32_t op) const {
  const lower::Origin& origin = grid_.program.origins[op];
  return origin.line != 0 ? Line{origin.file, origin.line} : Line{~0U, origin.ptx_line};
}

bool Reporter::repeats(Kind kind, uint32_t op, std::optional<uint32_t> other, uint64_t times) {
  const Line first = line_key(op);
  const Line second = line_key(other.value_or(op));
  const auto [entry, is_new] = known_.try_emplace(
      {kind, std::min(first, second), std::max(first, second)}, findings_.size());
  if (is_new) {
    findings_.push_back({.count = 0});
    ranks_.push_back(0);
  }
  current_ = entry->second;
  findings_[current_].count += times;
  return !is_new;
}

bool Reporter::repeats_within(unsigned rank, Kind kind, uint32_t op, uint32_t other) {
  if (repeats(kind, op, other) && rank <= ranks_[current_]) return true;
  ranks_[current_] = rank;
  return false;
}

void Reporter::add(Kind kind, const Actor& actor, std::string_view deed,
                   std::optional<Location> location, std::optional<Actor> other) {
  Finding& finding = findings_[current_];
  finding.kind = kind;
  finding.site = site_of(actor);
  if (other) finding.other = site_of(*other);
  if (location) finding.spot = spot_of(*location);
  finding.message = text("{} {}", name(actor), deed);
}

Site Reporter::site_of(const Actor& actor) const {
  const lower::Origin& origin = grid_.program.origins[actor.op];
  const uint64_t thread = uint64_t{actor.warp % grid_.warps_per_block} * kWarpSize + actor.lane;
  return {origin.line != 0 ? grid_.program.files[origin.file] : "", origin.line, origin.ptx_line,
          grid_.launch.block.at(thread), grid_.block_index(actor.warp / grid_.warps_per_block)};
}

std::string Reporter::line_of(uint32_t op) const {
  return exec::describe_origin(grid_.program, grid_.program.origins[op]);
}

std::string Reporter::name(const Actor& actor) const {
  const Site site = site_of(actor);
  return text("thread {} of block {} at {}", to_text(site.thread), to_text(site.block),
              line_of(actor.op));
}

Spot Reporter::shared_spot(uint32_t offset) const {
  const lower::Program& program = grid_.program;
  const int64_t at = static_cast<int32_t>(offset);
  const auto distance = [](const Spot& spot) {
    return std::max({-spot.offset, spot.offset + 1 - static_cast<int64_t>(spot.bytes), int64_t{0}});
  };
  Spot nearest{"shared", "the dynamic array", grid_.launch.dynamic_shared_bytes,
               at - program.dynamic_shared_offset};
  bool found = program.has_dynamic_shared || nearest.bytes != 0;
  for (const lower::SharedVariable& variable : program.shared_variables) {
    Spot spot{"shared", variable_name(variable.name), variable.bytes, at - variable.offset};
    if (!found || distance(spot) < distance(nearest)) nearest = std::move(spot);
    found = true;
  }
  return nearest;
}

std::optional<Spot> Reporter::spot_of(const Location& location) const {
  const auto offset = static_cast<uint32_t>(location.address);
  if (location.space == ptx::Space::kShared) return shared_spot(offset);
  if (location.space == ptx::Space::kLocal) {
    return Spot{"local", "the thread's arrays",
                grid_.program.exact_local_bytes.value_or(grid_.local_bytes),
                static_cast<int32_t>(offset)};
  }
  const std::shared_ptr<Region> region = ledger_.nearest(location.address);
  if (!region) return std::nullopt;
  return Spot{location.space == ptx::Space::kConst ? "constant" : "global", region->name,
              region->bytes, static_cast<int64_t>(location.address - region->address)};
}

std::string Reporter::describe(const Location& location) const {
  const std::optional<Spot> spot = spot_of(location);
  if (!spot) return exec::describe_bad_address(ptx::Space::kGlobal, location.address, grid_);
  return text("offset {} of {} ({} bytes of {} memory)", spot->offset, spot->name, spot->bytes,
              spot->space);
}

}  // namespace warpwise::check
