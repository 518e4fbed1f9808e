#include "exec/memory/store_buffer.h"

#include <cstring>

#include "base/prefetch.h"
#include "exec/global_memory.h"

namespace warpwise::exec {
namespace {

using lower::OpKind;

constexpr size_t kOffsetBytes = kWarpSize * sizeof(uint32_t);

size_t data_bytes(const lower::Op& op) { return size_t{kWarpSize} * (op.access.wide_data ? 8 : 4); }

/// The base for a transfer that should use `copy` in place of the line at `line_offset`.
std::byte* base_for_copy(const std::byte* copy, uint64_t line_offset) {
  return host_pointer(reinterpret_cast<uintptr_t>(copy) - line_offset);
}

}  // namespace

void Reduction::apply(std::byte* to, std::span<const std::byte> from) const {
  if (rule == nullptr) {
    std::memcpy(to, from.data(), from.size());
    return;
  }
  for (size_t at = 0; at + element_bytes <= from.size(); at += element_bytes) {
    uint64_t old = 0;
    uint64_t value = 0;
    std::memcpy(&old, to + at, element_bytes);
    std::memcpy(&value, &from[at], element_bytes);
    const uint64_t updated = rule(old, value, value);
    std::memcpy(to + at, &updated, element_bytes);
  }
}

void StoreBuffer::clear() {
  warpwise::prefetch(entries_);
  warpwise::prefetch(saved_);
  warpwise::prefetch(payloads_);
  for (const Entry& entry : entries_) buckets_[bucket_of(entry.line_address)] = kNone;
  entries_.clear();
  saved_.clear();
  runs_.clear();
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

uint32_t StoreBuffer::link(uint64_t line_address, size_t transfer, LaneMask lanes) {
  uint32_t& newest = buckets_[bucket_of(line_address)];
  entries_.push_back({line_address, static_cast<uint32_t>(transfer), lanes, newest});
  newest = static_cast<uint32_t>(entries_.size() - 1);
  return newest;
}

uint32_t StoreBuffer::add(uint64_t line_address, LaneMask lanes) {
  return link(line_address, saved_.size() - 1, lanes);
}

uint32_t StoreBuffer::add_run(uint64_t address, std::span<const std::byte> data,
                              const Reduction& reduction) {
  const auto offset = static_cast<uint32_t>(address % kLineBytes);
  runs_.push_back({reduction, payloads_.size(), offset, static_cast<uint32_t>(data.size())});
  append(data.data(), data.size());
  return link(address - offset, runs_.size() - 1, 0);
}

StoreBuffer::Holds StoreBuffer::holds(uint64_t line_address) const {
  Holds found = Holds::kNothing;
  for (uint32_t index = buckets_[bucket_of(line_address)]; index != kNone;
       index = entries_[index].previous) {
    const Entry& entry = entries_[index];
    if (entry.line_address != line_address) continue;
    // A load is here only because it waits behind an atomic.
    const bool stores = entry.lanes == 0
                            ? runs_[entry.transfer].reduction.rule == nullptr
                            : saved_[entry.transfer].transfer.op->kind == OpKind::kStore;
    if (!stores) return Holds::kAtomics;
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

void StoreBuffer::perform_run(const Entry& entry, std::byte* line) const {
  const Run& run = runs_[entry.transfer];
  run.reduction.apply(line + run.offset, std::span(payloads_).subspan(run.payload, run.bytes));
}

// An atomic writes its results here too. Nothing reads them before it has been performed again.
void StoreBuffer::replay(uint32_t newest, uint64_t line_address, std::byte* line) const {
  if (newest == kNone) return;
  const Entry& entry = entries_[newest];
  replay(entry.previous, line_address, line);
  if (entry.line_address != line_address) return;
  if (entry.lanes == 0) return perform_run(entry, line);
  Transfer write = restore(entry);
  write.base = base_for_copy(line, line_address - reinterpret_cast<uintptr_t>(write.base));
  if (write.op->kind == OpKind::kStore) write.store(entry.lanes);
  if (write.op->kind == OpKind::kAtomic) write.update(entry.lanes, write.op->global_rule);
}

const std::byte* StoreBuffer::view(uint64_t line_address, Line& scratch) const {
  if (empty() || holds(line_address) == Holds::kNothing) return host_pointer(line_address);
  std::memcpy(scratch.data(), host_pointer(line_address), kLineBytes);
  replay(buckets_[bucket_of(line_address)], line_address, scratch.data());
  return scratch.data();
}

void StoreBuffer::load_through(const Transfer& load, uint32_t line_offset, LaneMask lanes) const {
  Line scratch;
  const std::byte* const line = view(reinterpret_cast<uintptr_t>(load.base) + line_offset, scratch);
  Transfer from_copy = load;
  from_copy.base = base_for_copy(line, line_offset);
  from_copy.load(lanes);
}

void StoreBuffer::prefetch(uint32_t entry, unsigned step) const {
  const Entry& held = entries_[entry];
  if (step == 0) return warpwise::prefetch(held);
  if (step == 1) warpwise::prefetch(host_pointer(held.line_address), kLineBytes);
  if (held.lanes == 0) return;
  const Saved& saved = saved_[held.transfer];
  if (step == 1) return warpwise::prefetch(saved);
  warpwise::prefetch(&payloads_[saved.payload], 2 * kOffsetBytes);
}

bool StoreBuffer::perform(uint32_t entry, bool watch) const {
  if (entries_[entry].lanes == 0) {
    perform_run(entries_[entry], host_pointer(entries_[entry].line_address));
    return true;
  }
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
