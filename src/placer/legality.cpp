#include "placer/legality.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace warpwise::placer {
namespace {

using passes::Extent;
using spec::Route;

constexpr uint32_t kCopyAlignment = 16;

/// With a little to spare, so that the same code serves arrays of about the same size.
uint32_t capacity_for(uint64_t bytes) {
  const uint64_t step = std::max<uint64_t>(std::bit_floor(bytes) / 16, kCopyAlignment);
  return static_cast<uint32_t>(round_up(bytes, step));
}

bool overlap(const Extent& one, const Extent& other) {
  return one.base < other.base + other.bytes && other.base < one.base + one.bytes;
}

/// The others take the program's own addresses, wherever those lead.
bool covers_one_extent(Route route) {
  return route == Route::kConstant || route == Route::kShared || route == Route::kTexture;
}

class LegalityFinder {
 public:
  LegalityFinder(const spec::Gpu& gpu, const passes::KernelArrays& kernel, const Layout& layout,
                 std::span<const Sighting> sightings, Backend& backend)
      : gpu_(gpu), kernel_(kernel), layout_(layout), sightings_(sightings), backend_(backend) {}

  Legality find(const Launch& launch) && {
    Space& space = result_.space;
    space.blocks = launch.grid.count();
    space.block = {static_cast<uint32_t>(launch.block.count()), launch.registers,
                   kernel_.static_shared_bytes + launch.dynamic_shared_bytes,
                   launch.carveout_percent};
    space.constant_bytes = room_in(Route::kConstant, gpu_.constant.bytes);
    find_shared_room();
    for (size_t array = 0; array < kernel_.arrays.size(); ++array) find_writes(array);
    for (size_t array = 0; array < kernel_.arrays.size(); ++array) add(array);
    return std::move(result_);
  }

 private:
  struct Write {
    Extent extent;
    size_t array = 0;
  };

  uint32_t room_in(Route route, uint32_t most) const {
    const spec::Memory& memory = gpu_.memory.memories[gpu_.memory.reached_by(route)];
    return static_cast<uint32_t>(memory.route == route ? std::min<uint64_t>(memory.bytes, most)
                                                       : most);
  }

  /// Blocks that poll what the kernel writes may wait for each other. If they were all
  /// resident, they must stay so.
  void find_shared_room() {
    Space& space = result_.space;
    const auto may_signal = [](const passes::Array& array) {
      return array.written && array.polled;
    };
    const uint64_t sm_blocks = blocks_of_one_sm(space.blocks, gpu_);
    if (std::ranges::any_of(kernel_.arrays, may_signal) &&
        sm_blocks <= spec::occupancy(gpu_, space.block).blocks_per_sm) {
      result_.least_blocks = static_cast<uint32_t>(sm_blocks);
    }
    const auto is_resident = [&](uint32_t bytes) {
      spec::BlockResources block = space.block;
      block.shared_bytes += bytes;
      return spec::occupancy(gpu_, block).blocks_per_sm >= result_.least_blocks;
    };
    const uint64_t most = room_in(Route::kShared, gpu_.shared.default_bytes_per_block);
    const uint64_t used = round_up(space.block.shared_bytes, kCopyAlignment);
    const auto free = static_cast<uint32_t>(most - std::min(most, used));
    for (uint32_t step = std::bit_floor(free); step >= kCopyAlignment; step /= 2) {
      const uint32_t more = space.shared_bytes + step;
      if (more <= free && is_resident(more)) space.shared_bytes = more;
    }
  }

  void find_writes(size_t index) {
    const passes::Array& array = kernel_.arrays[index];
    const std::optional<Extent>& extent = layout_.extents[index];
    const Sighting& sighting = sightings_[index];
    if (!array.variable.empty() && !extent && !array.never_written) {
      result_.refusal = text("the variable {} has no address that can be had", array.name);
    }
    if (!array.written || layout_.pointers[index] == 0) return;
    if (!extent || sighting.strayed || (sighting.lowest && !sighting.vouches_for(layout_, index))) {
      result_.refusal =
          text("it may write through {} outside any one known allocation", array.name);
      return;
    }
    writes_.push_back({*extent, index});
    if (const auto& before = layout_.bordering[index]) writes_.push_back({*before, index});
  }

  std::string why_it_stays(size_t index) const {
    const auto is_load = [&](const passes::Site& site) {
      return site.array == index && site.movable;
    };
    if (!kernel_.arrays[index].pinned.empty()) return kernel_.arrays[index].pinned;
    if (std::ranges::none_of(kernel_.sites, is_load)) return "it has no plain loads";
    if (!layout_.extents[index]) return "it is in no known allocation";
    if (sightings_[index].strayed) return "it is read outside the allocation that it points into";
    if (!sightings_[index].vouches_for(layout_, index)) return "the profiled warps did not read it";
    return "";
  }

  std::string why_not_read_only(size_t index) const {
    if (kernel_.arrays[index].written) return "the kernel writes it";
    const Extent extent = layout_.extents[index].value_or(Extent{});
    const Extent before = layout_.bordering[index].value_or(Extent{});
    for (const Write& write : writes_) {
      if (!overlap(write.extent, extent) && !overlap(write.extent, before)) continue;
      return text("it may alias {}, which is written", kernel_.arrays[write.array].name);
    }
    return "";
  }

  bool can_hold(const spec::Memory& memory, size_t index, const Extent& extent) const {
    if (extent.bytes > memory.bytes) return false;
    if (layout_.bordering[index] && covers_one_extent(memory.route)) return false;
    if (memory.route == Route::kTexture) {
      uint32_t widths = 0;
      for (const passes::Site& site : kernel_.sites) {
        if (site.array == index && site.movable) widths |= site.bytes;
      }
      for (const unsigned bit : SetBits(widths)) {
        if (!backend_.takes_texture(extent, 1U << bit)) return false;
      }
    }
    if (memory.route != Route::kConstant && memory.route != Route::kShared) return true;
    return extent.base % kCopyAlignment == 0 && extent.bytes <= copy_room(memory.route);
  }

  uint32_t copy_room(Route route) const {
    const Space& space = result_.space;
    const uint32_t room = route == Route::kConstant ? space.constant_bytes : space.shared_bytes;
    return room - room % kCopyAlignment;
  }

  void add(size_t index) {
    const Route route = kernel_.arrays[index].route;
    const auto own = static_cast<uint8_t>(gpu_.memory.reached_by(route));
    const Extent extent = layout_.extents[index].value_or(Extent{});
    Space::Array& choices = result_.space.arrays.emplace_back(std::vector{own});
    if (route == Route::kConstant) {
      choices.capacity = static_cast<uint32_t>(round_up(extent.bytes, kCopyAlignment));
    }
    const std::string stays = why_it_stays(index);
    const std::string written = why_not_read_only(index);
    const bool read_only = written.empty() && result_.refusal.empty();
    result_.arrays.push_back({read_only, stays.empty() ? written : stays});
    if (!stays.empty() || !result_.refusal.empty()) return;
    if (written.empty() && layout_.bordering[index]) {
      result_.arrays.back().note = "its pointer starts one allocation and ends another";
    }

    for (size_t number = 0; number < gpu_.memory.memories.size(); ++number) {
      const spec::Memory& memory = gpu_.memory.memories[number];
      // Loads that are written to bypass L1 may count on seeing other blocks' stores.
      const bool stays_fresh = memory.writable && memory.route == Route::kBypass;
      if (number == own || !(read_only || stays_fresh) || !can_hold(memory, index, extent))
        continue;
      choices.memories.push_back(static_cast<uint8_t>(number));
      if (memory.route != Route::kConstant && memory.route != Route::kShared) continue;
      const uint32_t most = choices.capacity != 0 ? choices.capacity : capacity_for(extent.bytes);
      choices.capacity = std::min(most, copy_room(memory.route));
    }
  }

  const spec::Gpu& gpu_;
  const passes::KernelArrays& kernel_;
  const Layout& layout_;
  std::span<const Sighting> sightings_;
  Backend& backend_;
  std::vector<Write> writes_;
  Legality result_;
};

}  // namespace

Legality find_legality(const spec::Gpu& gpu, const passes::KernelArrays& kernel,
                       const Launch& launch, const Layout& layout,
                       std::span<const Sighting> sightings, Backend& backend) {
  return LegalityFinder(gpu, kernel, layout, sightings, backend).find(launch);
}

}  // namespace warpwise::placer
