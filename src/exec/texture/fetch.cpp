#include "exec/texture/fetch.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "exec/memory/bad_address.h"
#include "exec/stop.h"
#include "exec/texture/objects.h"
#include "exec/texture/sampling.h"
#include "exec/texture/texel.h"

namespace warpwise::exec {
namespace {

static_assert(std::tuple_size_v<decltype(Footprint::line_storage)> >= size_t{kMaxTaps} * kWarpSize);

/// The filter takes this many texels at once.
constexpr uint32_t kTapsPerPass = 4;

class Fetcher {
 public:
  Fetcher(const lower::Op& op, Warp& warp, Context& context)
      : operands_(op, warp, context.grid),
        op_(op),
        warp_(warp),
        grid_(context.grid),
        memory_(context.grid.environment.memory),
        footprint_(context.footprint) {}

  void run(LaneMask lanes) {
    operands_.for_each_object(lanes, [&](const Texture& texture, LaneMask alike) {
      const uint32_t taps =
          is_indexed(texture.image) ? fetch_indexed(texture, alike) : fetch_each(texture, alike);
      footprint_.texel_words +=
          divide_up(texture.image.format.bytes(), 4U) * divide_up(taps, kTapsPerPass);
    });
  }

 private:
  /// Whether it is tex1Dfetch, with offsets that the lane kernels can take.
  bool is_indexed(const Image& image) const {
    const lower::TextureMode mode = operands_.mode;
    return image.layout == Image::Layout::kLinear && mode.integer_coordinates && op_.sources == 2 &&
           image.levels[0].row_pitch <= uint64_t{1} << 31;
  }

  // Both return the most texels that one lane reads.

  uint32_t fetch_indexed(const Texture& texture, LaneMask lanes) {
    const TexelFormat format = texture.image.format;
    const ImageLevel& level = texture.image.levels[0];
    const uint32_t* const indices = warp_.registers.lanes<uint32_t>(op_.source(1));
    alignas(64) LaneWords offsets;
    uint32_t highest = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      offsets[lane] = indices[lane] * format.bytes();
      highest = std::max(highest, indices[lane]);
    }
    LaneMask inside = lanes;
    for (const unsigned lane : SetBits(highest < level.size[0] ? 0 : lanes)) {
      if (indices[lane] < level.size[0]) continue;
      inside &= ~lane_bit(lane);
      write(lane, [](unsigned) { return 0U; });
    }
    if (inside == 0) return 1;

    Addresses at;
    grid_.kernels.word_addresses(offsets.data(), 0, inside, format.bytes(), at);
    std::array<LineGroup, kWarpSize> groups;
    const bool first_object = footprint_.line_count == 0;
    for (const LineGroup& group :
         std::span(groups.data(), grid_.kernels.coalesce(at, groups.data()))) {
      const uint32_t line =
          line_at(simulated(level.address + group.offset, lowest_bit(group.lanes)));
      (first_object ? add_line(line) : find_line(line)).sectors |= group.sectors;
    }
    read_indexed(texture, at);
    return 1;
  }

  void read_indexed(const Texture& texture, const Addresses& at) const {
    const TexelFormat format = texture.image.format;
    const std::byte* const base = host_pointer(texture.image.levels[0].address);
    const uint32_t components = operands_.mode.components;
    if (format.channel_bytes != 4 || components >> format.channels != 0) {
      for (const unsigned lane : SetBits(at.lanes)) {
        write(lane, [&](unsigned channel) {
          return read_channel(texture, base + at.offsets[lane], channel);
        });
      }
      return;
    }
    unsigned result = 0;
    for (const size_t channel : SetBits(components)) {
      uint32_t* const to = warp_.registers.lanes<uint32_t>(op_.operands[result++]);
      for (const unsigned lane : SetBits(at.lanes)) {
        std::memcpy(to + lane, base + 4 * channel + at.offsets[lane], sizeof *to);
      }
    }
  }

  uint32_t fetch_each(const Texture& texture, LaneMask lanes) {
    uint32_t most = 1;
    for (const unsigned lane : SetBits(lanes)) {
      const Sample sample(texture, operands_.mode, point_of(lane));
      for (const Tap& tap : sample.taps()) {
        if (tap.address == 0) continue;
        const uint64_t cached =
            simulated(tap.address, lane) + static_cast<uint64_t>(static_cast<int32_t>(tap.to_tile));
        find_line(line_at(cached)).sectors |=
            static_cast<uint8_t>(1U << (cached % kLineBytes / kSectorBytes));
      }
      most = std::max(most, static_cast<uint32_t>(sample.taps().size()));
      write(lane, [&](unsigned which) { return sample.component(which); });
    }
    return most;
  }

  TexturePoint point_of(unsigned lane) const {
    const lower::TextureMode mode = operands_.mode;
    TexturePoint point;
    unsigned next = 0;
    if (mode.layered) point.layer = operands_.word(next++, lane);
    for (unsigned axis = 0; axis < mode.coordinates; ++axis) {
      point.coordinates[axis] = operands_.word(next++, lane);
    }
    if (mode.has_level) point.level = operands_.word(next++, lane);
    for (unsigned axis = 0; mode.has_offsets && axis < mode.coordinates; ++axis) {
      point.offsets[axis] =
          static_cast<int32_t>(operands_.word(next, lane) << (28 - 4 * axis)) >> 28;
    }
    return point;
  }

  template <typename Component>
  void write(unsigned lane, Component value_of) const {
    unsigned result = 0;
    for (const unsigned component : SetBits(uint32_t{operands_.mode.components})) {
      warp_.registers.lanes<uint32_t>(op_.operands[result++])[lane] = value_of(component);
    }
  }

  /// Faults if the address is not mapped.
  uint64_t simulated(uint64_t address, unsigned lane) const {
    if (!memory_.is_mapped(address)) [[unlikely]] {
      stop_thread(
          Outcome::kIllegalAddress, grid_, warp_, lane,
          text("fetches a texel at {}", describe_bad_address(ptx::Space::kGlobal, address, grid_)));
    }
    return memory_.simulated_address(address);
  }

  static uint32_t line_at(uint64_t address) { return static_cast<uint32_t>(address / kLineBytes); }

  LineAccess& add_line(uint32_t line) {
    return footprint_.line_storage[footprint_.line_count++] = {line, StoreBuffer::kNone, 0, 0,
                                                               false};
  }

  /// From the newest, since neighbouring lanes mostly read neighbouring texels.
  LineAccess& find_line(uint32_t line) {
    for (uint32_t index = footprint_.line_count; index-- > 0;) {
      if (footprint_.line_storage[index].line == line) return footprint_.line_storage[index];
    }
    return add_line(line);
  }

  TextureOperands operands_;
  const lower::Op& op_;
  Warp& warp_;
  const Grid& grid_;
  const GlobalMemory& memory_;
  Footprint& footprint_;
};

}  // namespace

void fetch_texture(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  context.footprint.clear();
  context.footprint.texel_words = 0;
  Fetcher(op, warp, context).run(lanes);
  if (Listener* const listener = context.grid.environment.listener) {
    listener->fetched(warp, context.footprint.lines());
  }
  Counts& counts = context.counts[warp.paths.pc()];
  ++counts.global_requests;
  for (const LineAccess& line : context.footprint.lines()) {
    counts.global_sectors += count_bits(line.sectors);
  }
}

}  // namespace warpwise::exec
