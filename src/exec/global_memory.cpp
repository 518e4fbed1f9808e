#include "exec/global_memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/bits.h"
#include "base/error.h"

namespace warpwise::exec {
namespace {

constexpr uint64_t kHostPageBytes = 4096;
constexpr uint64_t kAlignment = uint64_t{1} << 32;

// Far from where Linux puts anything, and from AddressSanitizer's shadow memory.
constexpr uint64_t kFirstBase = 0x2000'0000'0000;
constexpr unsigned kMaxArenas = 64;

void* reserve(uint64_t address, uint64_t bytes) {
  return mmap(host_pointer(address), bytes, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

}  // namespace

GlobalMemory::GlobalMemory(uint64_t bytes)
    : size_(round_up(bytes, kPageBytes)), next_simulated_(size_), mapped_(size_ / kPageBytes) {
  for (unsigned arena = 0; arena < kMaxArenas; ++arena) {
    base_ = kFirstBase + arena * round_up(size_, kAlignment);
    void* const got = reserve(base_, size_);
    if (got == host_pointer(base_)) return;
    if (got != MAP_FAILED) munmap(got, size_);
  }
  fail(
      "the host refused {} GiB of address space for device memory. Raise `ulimit -v`, or simulate "
      "less memory with --set dram.bytes=N",
      size_ >> 30);
}

GlobalMemory::~GlobalMemory() { munmap(host_pointer(base_), size_); }

void GlobalMemory::map(uint64_t address, uint64_t bytes, bool shared) {
  std::fill_n(&mapped_[(address - base_) / kPageBytes], bytes / kPageBytes,
              shared ? Page::kShared : Page::kOwn);
}

void GlobalMemory::unmap(uint64_t address, uint64_t bytes) {
  std::fill_n(&mapped_[(address - base_) / kPageBytes], bytes / kPageBytes, Page::kUnmapped);
  madvise(host_pointer(address), bytes, MADV_DONTNEED);
}

void GlobalMemory::register_host(uint64_t address, uint64_t bytes) {
  const uint64_t begin = address / kHostPageBytes * kHostPageBytes;
  const uint64_t end = round_up(address + bytes, kHostPageBytes);
  host_ranges_.push_back({address, begin, end, begin - next_simulated_});
  next_simulated_ += end - begin;
}

void GlobalMemory::unregister_host(uint64_t address) {
  std::erase_if(host_ranges_, [&](const HostRange& range) { return range.address == address; });
}

void GlobalMemory::set_peer_access(const GlobalMemory& peer, bool enabled) {
  std::ranges::find(peers_, &peer, &Peer::memory)->enabled = enabled;
}

bool GlobalMemory::has_peer_access(const GlobalMemory& peer) const {
  const auto found = std::ranges::find(peers_, &peer, &Peer::memory);
  return found != peers_.end() && found->enabled;
}

const GlobalMemory* GlobalMemory::peer_at(uint64_t address) const {
  for (const Peer& peer : peers_) {
    if (peer.memory->holds(address)) return peer.memory;
  }
  return nullptr;
}

bool GlobalMemory::is_mapped_outside(uint64_t address) const {
  const GlobalMemory* peer = peer_at(address);
  if (peer == nullptr) return host_range(address) != nullptr;
  const Page page = peer->mapped_[(address - peer->base_) / kPageBytes];
  return page == Page::kShared || (page == Page::kOwn && has_peer_access(*peer));
}

uint64_t GlobalMemory::simulated_outside(uint64_t address) const {
  // Arenas lie at the same distances on every run.
  const HostRange* range = host_range(address);
  return address - (range != nullptr ? range->to_simulated : base_);
}

const GlobalMemory::HostRange* GlobalMemory::host_range(uint64_t address) const {
  for (const HostRange& range : host_ranges_) {
    if (address >= range.begin && address < range.end) return &range;
  }
  return nullptr;
}

}  // namespace warpwise::exec
