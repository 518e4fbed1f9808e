#include "placer/layout.h"

#include <algorithm>
#include <cstring>

namespace warpwise::placer {
namespace {

void mix_in(uint64_t& print, uint64_t value) { print = mix_bits(print + 1) ^ value; }

uint64_t word_at(const void* argument, size_t offset, size_t bytes) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(argument) + offset, std::min(bytes, sizeof word));
  return word;
}

uint64_t print_scalars(const passes::KernelArrays& kernel, const Launch& launch) {
  uint64_t print = 0;
  for (const uint64_t size : {launch.grid.count(), uint64_t{launch.grid.x}}) mix_in(print, size);
  for (const passes::Scalar& scalar : kernel.steering_scalars) {
    for (uint32_t done = 0; done < scalar.bytes; done += sizeof print) {
      const uint32_t offset = scalar.offset + done;
      const auto is_here = [&](const passes::Array& array) {
        return array.variable.empty() && array.parameter == scalar.parameter &&
               array.offset == offset;
      };
      if (std::ranges::any_of(kernel.arrays, is_here)) continue;
      mix_in(print, word_at(launch.arguments[scalar.parameter], offset, scalar.bytes - done));
    }
  }
  return print;
}

}  // namespace

std::vector<bool> Layout::presence() const {
  std::vector<bool> present;
  present.reserve(extents.size());
  for (const auto& extent : extents) present.push_back(extent.has_value());
  return present;
}

Layout find_layout(const passes::KernelArrays& kernel, const Launch& launch, Backend& backend) {
  Layout layout{.argument_print = print_scalars(kernel, launch)};
  for (const passes::Array& array : kernel.arrays) {
    uint64_t pointer = 0;
    std::optional<Storage> storage;
    if (array.variable.empty()) {
      pointer = word_at(launch.arguments[array.parameter], array.offset, sizeof pointer);
      if (pointer != 0) storage = backend.storage_at(pointer);
    } else {
      storage = backend.variable(array.variable);
      if (storage) pointer = storage->extent.base;
    }
    layout.pointers.push_back(pointer);
    layout.extents.push_back(storage ? std::optional(storage->extent) : std::nullopt);
    const bool may_be_an_end = array.variable.empty() && layout.at_base(layout.extents.size() - 1);
    const auto before = may_be_an_end ? backend.storage_at(pointer - 1) : std::nullopt;
    layout.bordering.push_back(before ? std::optional(before->extent) : std::nullopt);
    if (!storage) continue;
    mix_in(layout.argument_print, pointer - storage->extent.base);
    if (!array.steers) continue;
    mix_in(layout.data_print, pointer);
    mix_in(layout.data_print, storage->version);
  }
  return layout;
}

bool Sighting::vouches_for(const Layout& layout, size_t array) const {
  const std::optional<passes::Extent>& extent = layout.extents[array];
  return !strayed && lowest && extent &&
         layout.pointers[array] + *lowest - extent->base < extent->bytes;
}

void note_sightings(const passes::KernelArrays& kernel, const Layout& layout,
                    const passes::Trace& trace, std::vector<Sighting>& sightings) {
  std::vector<std::optional<uint32_t>> lowest(sightings.size());
  for (const passes::WarpTrace& warp : trace.warps) {
    for (const passes::WarpAccess& access : warp.accesses) {
      std::optional<uint32_t>& least = lowest[kernel.sites[access.site].array];
      for (const unsigned lane : SetBits(access.lanes)) {
        least = std::min(least.value_or(UINT32_MAX), access.offsets[lane]);
      }
    }
  }
  for (size_t array = 0; array < sightings.size(); ++array) {
    Sighting& sighting = sightings[array];
    sighting.strayed = trace.strayed[array];
    const std::optional<uint32_t>& least = lowest[array];
    if (const auto& extent = layout.extents[array]; least && extent) {
      sighting.lowest = static_cast<int64_t>(extent->base + *least - layout.pointers[array]);
    } else if (!sighting.vouches_for(layout, array)) {
      sighting.lowest.reset();
    }
  }
}

}  // namespace warpwise::placer
