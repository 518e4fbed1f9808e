#include "exec/stress/block_view.h"

#include <algorithm>
#include <utility>

#include "exec/global_memory.h"

namespace warpwise::exec::stress {
namespace {

constexpr size_t kMaxSeenLines = 256;

ByteMask bytes_of(const Transfer& transfer, const LineGroup& group) {
  const uint32_t bytes = transfer.op->access.bytes();
  ByteMask mask = 0;
  for (const unsigned lane : SetBits(group.lanes)) {
    mask |= byte_run(transfer.offsets[lane] % kLineBytes, bytes);
  }
  return mask;
}

Line line_at(uint64_t address) {
  Line line;
  std::memcpy(line.data(), host_pointer(address), kLineBytes);
  return line;
}

/// The same transfer, with `copy` in place of the group's line.
Transfer redirected(Transfer transfer, const LineGroup& group, Line& copy) {
  transfer.base = host_pointer(reinterpret_cast<uintptr_t>(copy.data()) - group.offset);
  return transfer;
}

}  // namespace

void BlockView::load(const Transfer& transfer, const LineGroup& group) {
  const uint64_t address = line_address_of(transfer, group);
  const History::Past* const past = history_.find(address);
  const bool stale = past != nullptr && may_be_stale(*past);
  const auto own = waiting_.find(address);
  if (!stale && own == waiting_.end()) return transfer.load(group.lanes);

  const lower::Access& access = transfer.op->access;
  Line line = line_at(address);
  if (stale && access.skips_l1) {
    catch_up(address, bytes_of(transfer, group));
  } else if (stale) {
    read_stale(address, *past, access.bytes(), bytes_of(transfer, group), line);
  }
  if (own != waiting_.end()) {
    for (const Piece& piece : own->second.pieces) {
      copy_masked(line.data(), own->second.bytes.data(), piece.mask);
    }
  }
  redirected(transfer, group, line).load(group.lanes);
}

void BlockView::store(const Transfer& transfer, const LineGroup& group, uint64_t due) {
  Waiting& line = waiting_[line_address_of(transfer, group)];
  if (line.pieces.empty()) line.serial = serials_++;
  redirected(transfer, group, line.bytes).store(group.lanes);

  // It joins the stores that it overwrites. Their time holds, or rewriting could hide it for ever.
  Piece joined{bytes_of(transfer, group), due};
  std::erase_if(line.pieces, [&](const Piece& piece) {
    if ((piece.mask & joined.mask) == 0) return false;
    joined = {joined.mask | piece.mask, std::min(joined.due, piece.due)};
    return true;
  });
  line.pieces.push_back(joined);
}

bool BlockView::update(const Transfer& transfer, const LineGroup& group) {
  const uint64_t address = line_address_of(transfer, group);
  const ByteMask mask = bytes_of(transfer, group);
  drain(address, 0, mask);
  const Line before = line_at(address);
  const bool changed = transfer.update(group.lanes, transfer.op->global_rule);
  if (changed) history_.record(address, mask, before);
  catch_up(address, mask);
  return changed;
}

void BlockView::drain(uint64_t line_address, uint64_t round, ByteMask needed) {
  const auto found = waiting_.find(line_address);
  if (found == waiting_.end()) return;
  Waiting& line = found->second;
  ByteMask mask = 0;
  std::erase_if(line.pieces, [&](const Piece& piece) {
    const bool goes = piece.due <= round || (piece.mask & needed) != 0;
    if (goes) mask |= piece.mask;
    return goes;
  });
  if (mask == 0) return;
  history_.record(line_address, mask, line_at(line_address));
  copy_masked(host_pointer(line_address), line.bytes.data(), mask);
  catch_up(line_address, mask);
  if (line.pieces.empty()) waiting_.erase(found);
}

void BlockView::release() {
  // The order of the table depends on the host's addresses.
  std::vector<std::pair<uint64_t, uint64_t>> in_order;
  in_order.reserve(waiting_.size());
  for (const auto& [address, line] : waiting_) in_order.emplace_back(line.serial, address);
  std::ranges::sort(in_order);
  for (const auto& [serial, address] : in_order) drain(address, UINT64_MAX);
}

void BlockView::acquire() {
  acquired_ = history_.now();
  if (!seen_.empty()) seen_.clear();
}

bool BlockView::may_be_stale(const History::Past& past) const {
  return past.writes.back().version > acquired_ &&
         mix_bits(past.salt ^ salt_) % 4 < stale_quarters_;
}

void BlockView::read_stale(uint64_t line_address, const History::Past& past, uint32_t access_bytes,
                           ByteMask mask, Line& line) {
  const auto found = seen_.find(line_address);
  if (found == seen_.end()) {
    WordVersions versions;
    versions.fill(acquired_);
    return past.rewind(line, versions);
  }
  // A wide load reads all its words at one version, so it never tears.
  WordVersions& versions = found->second;
  const uint32_t words = access_bytes / 4;
  for (uint32_t first = 0; words > 1 && first < kWordsPerLine; first += words) {
    if ((mask & byte_run(4 * first, 1)) == 0) continue;
    const std::span together(&versions[first], words);
    std::ranges::fill(together, std::ranges::max(together));
  }
  past.rewind(line, versions);
}

/// The block has seen these bytes as they are now, and must never read older ones.
void BlockView::catch_up(uint64_t line_address, ByteMask mask) {
  const History::Past* const past = history_.find(line_address);
  if (past == nullptr || !may_be_stale(*past)) return;
  if (seen_.size() == kMaxSeenLines) return acquire();
  const auto [entry, is_new] = seen_.try_emplace(line_address);
  if (is_new) entry->second.fill(acquired_);
  for (unsigned word = 0; mask != 0; ++word, mask >>= 4) {
    if ((mask & 0xF) != 0) entry->second[word] = history_.now();
  }
}

}  // namespace warpwise::exec::stress
