#include "exec/memory/store_buffer.h"

#include <cstring>

#include "exec/global_memory.h"

namespace warpwise::exec {
namespace {

using lower::OpKind;

constexpr size_t kOffsetBytes = kWarpSize * sizeof(uint32_t);

size_t data_bytes(const lower::Op& op) { return size_t{kWarpSize} * (op.access.wide_data ? 8 : 4); }

/// The base for a transfer that should use `copy` in place of the line at `line_offset`.
std::byte* base_for_copy(std::byte* copy, uint64_t line_offset) {
  return host_pointer(reinterpret_cast<uintptr_t>(copy) - line_offset);
}

}  // namespace

void StoreBuffer::clear() {
  for (const Entry& entry : entries_) buckets_[bucket_of(entry.line_address)] = kNone;
  entries_.clear();
  saved_.clear();
  payloads_.clear();
}

void StoreBuffer::append(const void* bytes, size_t count) {
  const auto* first = static_cast<const std::byte*>(bytes);
  payloads_.insert(payloads_.end(), first, first + count);
}

void StoreBuffer::begin(const Transfer& transfer) {
  saved_.push_back({transfer, payloads_.size()});
  append(transfer.offsets, kOffsetBytes);
  for (unsigned index = 1; index < transfer.op->sources; ++index) {
    append(transfer.data[index - 1], data_bytes(*transfer.op));
  }
}

uint32_t StoreBuffer::add(uint64_t line_address, LaneMask lanes) {
  uint32_t& newest = buckets_[bucket_of(line_address)];
  entries_.push_back({line_address, static_cast<uint32_t>(saved_.size() - 1), lanes, newest});
  newest = static_cast<uint32_t>(entries_.size() - 1);
  return newest;
}

StoreBuffer::Holds StoreBuffer::holds(uint64_t line_address) const {
  Holds found = Holds::kNothing;
  for (uint32_t index = buckets_[bucket_of(line_address)]; index != kNone;
       index = entries_[index].previous) {
    if (entries_[index].line_address != line_address) continue;
    const OpKind kind = saved_[entries_[index].transfer].transfer.op->kind;
    // A load is here only because it waits behind an atomic.
    if (kind != OpKind::kStore) return Holds::kAtomics;
    found = Holds::kStores;
  }
  return found;
}

Transfer StoreBuffer::restore(const Entry& entry) const {
  Transfer transfer = saved_[entry.transfer].transfer;
  const std::byte* const payload = &payloads_[saved_[entry.transfer].payload];
  transfer.offsets = reinterpret_cast<const uint32_t*>(payload);
  for (unsigned index = 1; index < transfer.op->sources; ++index) {
    transfer.data[index - 1] = payload + kOffsetBytes + (index - 1) * data_bytes(*transfer.op);
  }
  return transfer;
}

void StoreBuffer::replay_stores(uint32_t newest, uint64_t line_address, std::byte* line) const {
  if (newest == kNone) return;
  const Entry& entry = entries_[newest];
  replay_stores(entry.previous, line_address, line);
  if (entry.line_address != line_address) return;
  Transfer store = restore(entry);
  store.base = base_for_copy(line, line_address - reinterpret_cast<uintptr_t>(store.base));
  store.store(entry.lanes);
}

void StoreBuffer::load_through(const Transfer& load, uint32_t line_offset, LaneMask lanes) const {
  const uint64_t line_address = reinterpret_cast<uintptr_t>(load.base) + line_offset;
  std::array<std::byte, kLineBytes> line;
  std::memcpy(line.data(), host_pointer(line_address), kLineBytes);
  replay_stores(buckets_[bucket_of(line_address)], line_address, line.data());
  Transfer from_copy = load;
  from_copy.base = base_for_copy(line.data(), line_offset);
  from_copy.load(lanes);
}

bool StoreBuffer::perform(uint32_t entry, bool watch) const {
  const Transfer transfer = restore(entries_[entry]);
  const LaneMask lanes = entries_[entry].lanes;
  if (transfer.op->kind == OpKind::kAtomic) return transfer.update(lanes, transfer.op->global_rule);
  if (transfer.op->kind == OpKind::kLoad) {
    transfer.load(lanes);
    return false;
  }
  const bool changes = watch && transfer.store_would_change(lanes);
  transfer.store(lanes);
  return changes;
}

}  // namespace warpwise::exec
