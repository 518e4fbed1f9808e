#include "device/transfer.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/host_memory.h"
#include "device/memory.h"
#include "device/status.h"

namespace warpwise::device {
namespace {

/// An asynchronous copy of more pageable memory than this makes the host wait.
constexpr uint64_t kMaxStagedBytes = uint64_t{64} << 10;

/// From the first byte of the first row to the last byte of the last.
uint64_t span_of(const Place& place, const Extent& extent) {
  uint64_t rows = 0;
  uint64_t slices = 0;
  uint64_t span = 0;
  if (__builtin_mul_overflow(extent.height - 1, place.row_pitch, &rows) ||
      __builtin_mul_overflow(extent.depth - 1, place.slice_pitch, &slices) ||
      __builtin_add_overflow(rows, slices, &span) ||
      __builtin_add_overflow(span, extent.width, &span)) {
    refuse(Status::kInvalidValue, "{} by {} by {} bytes do not fit in the address space",
           extent.width, extent.height, extent.depth);
  }
  if (extent.height > 1 && place.row_pitch < extent.width) {
    refuse(Status::kInvalidValue, "rows of {} bytes do not fit in a pitch of {}", extent.width,
           place.row_pitch);
  }
  if (extent.depth > 1 && place.slice_pitch < rows + extent.width) {
    refuse(Status::kInvalidValue, "{} rows with a pitch of {} do not fit in a slice of {} bytes",
           extent.height, place.row_pitch, place.slice_pitch);
  }
  return span;
}

/// The allocation that holds one end of a transfer, or null for ordinary host memory.
const Allocation* locate(std::string_view end, const Place& place, const Extent& extent,
                         bool said_to_be_on_device, const Memory& memory) {
  const uint64_t address = place.address;
  const uint64_t span = span_of(place, extent);
  if (address == 0) refuse(Status::kInvalidValue, "the {} is a null pointer", end);
  if (const Allocation* allocation = memory.find(address)) {
    if (allocation->owner == Owner::kHeap) {
      refuse(Status::kInvalidValue,
             "the {} {:#x} came from malloc in a kernel, so only kernels can use it", end, address);
    }
    if (span > allocation->end() - address) {
      refuse(Status::kInvalidValue,
             "the {} runs past its allocation: {} bytes at offset {} of the {} that it has", end,
             span, address - allocation->address, allocation->bytes);
    }
    return allocation;
  }
  if (memory.in_arena(address)) {
    refuse(Status::kInvalidValue, "the {} {:#x} is device memory that is freed or never allocated",
           end, address);
  }
  if (said_to_be_on_device) {
    refuse(Status::kInvalidValue, "the {} should be device memory, and is not", end);
  }
  if (!host_has_mapped(address, span)) {
    refuse(Status::kInvalidValue, "the {} bytes of the {} are not all memory of this process", span,
           end);
  }
  return nullptr;
}

std::byte* row_at(const Place& place, uint64_t row, uint64_t slice) {
  return exec::host_pointer(place.address + row * place.row_pitch + slice * place.slice_pitch);
}

void copy_rows(const Place& to, const Place& from, const Extent& extent) {
  for (uint64_t slice = 0; slice < extent.depth; ++slice) {
    for (uint64_t row = 0; row < extent.height; ++row) {
      std::memmove(row_at(to, row, slice), row_at(from, row, slice), extent.width);
    }
  }
}

void fill_row(std::byte* row, const Fill& fill) {
  if (fill.element_bytes == 1) {
    std::memset(row, static_cast<int>(fill.value), fill.extent.width);
    return;
  }
  std::memcpy(row, &fill.value, fill.element_bytes);
  for (uint64_t done = fill.element_bytes; done < fill.extent.width; done *= 2) {
    std::memcpy(row + done, row, std::min(done, fill.extent.width - done));
  }
}

Place packed(const std::vector<std::byte>& bytes, const Extent& extent) {
  return {reinterpret_cast<uint64_t>(bytes.data()), extent.width, extent.width * extent.height};
}

uint64_t bytes_in(const Extent& extent) { return extent.width * extent.height * extent.depth; }

}  // namespace

uint32_t peer_hops(const Copy& copy, const Memory& memory) {
  const Allocation* to = memory.find(copy.to.address);
  const Allocation* from = memory.find(copy.from.address);
  // Managed memory is wherever it is used.
  if (to == nullptr || from == nullptr || to->device == from->device || to->host_can_access() ||
      from->host_can_access()) {
    return 0;
  }
  return memory.are_linked(from->device, to->device) ? 1 : 2;
}

CheckedCopy check(const Copy& copy, const Memory& memory) {
  const bool within = copy.direction == Direction::kDeviceToDevice;
  const Allocation* to = locate("destination", copy.to, copy.extent,
                                within || copy.direction == Direction::kToDevice, memory);
  const Allocation* from = locate("source", copy.from, copy.extent,
                                  within || copy.direction == Direction::kToHost, memory);
  const bool to_host = to == nullptr || to->on_host();
  const bool from_host = from == nullptr || from->on_host();

  CheckedCopy checked{copy};
  if (from_host) {
    checked.copy.direction = to_host ? Direction::kHostToHost : Direction::kToDevice;
  } else {
    checked.copy.direction = to_host ? Direction::kToHost : Direction::kDeviceToDevice;
  }
  checked.peer_hops = peer_hops(copy, memory);
  if (from == nullptr && !to_host && bytes_in(copy.extent) <= kMaxStagedBytes) {
    checked.staged.resize(bytes_in(copy.extent));
    copy_rows(packed(checked.staged, copy.extent), copy.from, copy.extent);
  } else {
    checked.host_must_wait = from == nullptr || to == nullptr || (from_host && to_host);
  }
  return checked;
}

void check(const Fill& fill, const Memory& memory) {
  locate("destination", fill.to, fill.extent, true, memory);
  const uint64_t pitch = fill.extent.height > 1 ? fill.to.row_pitch : 0;
  if ((fill.to.address | pitch) % fill.element_bytes != 0) {
    refuse(Status::kInvalidValue,
           "the destination or its pitch is not aligned to elements of {} bytes",
           fill.element_bytes);
  }
}

void perform(const CheckedCopy& checked) {
  const Copy& copy = checked.copy;
  copy_rows(copy.to, checked.staged.empty() ? copy.from : packed(checked.staged, copy.extent),
            copy.extent);
}

void perform(const Fill& fill) {
  for (uint64_t slice = 0; slice < fill.extent.depth; ++slice) {
    for (uint64_t row = 0; row < fill.extent.height; ++row) {
      fill_row(row_at(fill.to, row, slice), fill);
    }
  }
}

double duration_ns(const Copy& copy, const spec::Gpu& gpu) {
  const auto bytes = static_cast<double>(bytes_in(copy.extent));
  if (copy.direction == Direction::kDeviceToDevice) {
    return gpu.launch.overhead_ns + dram_ns(2 * bytes, gpu);
  }
  return gpu.host.copy_overhead_ns + bytes / gpu.host.link_gb_per_s;
}

double duration_ns(const CheckedCopy& checked, const spec::Gpu& gpu) {
  if (checked.peer_hops == 0) return duration_ns(checked.copy, gpu);
  Copy hop = checked.copy;
  hop.direction = Direction::kToHost;
  return checked.peer_hops * duration_ns(hop, gpu);
}

double duration_ns(const Fill& fill, const spec::Gpu& gpu) {
  return gpu.launch.overhead_ns + dram_ns(static_cast<double>(bytes_in(fill.extent)), gpu);
}

double dram_ns(double bytes, const spec::Gpu& gpu) {
  return bytes * 1e9 / (gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency);
}

}  // namespace warpwise::device
