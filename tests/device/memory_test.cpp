#include "device/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "device/rig.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kPage = exec::GlobalMemory::kPageBytes;

size_t resident_host_pages(uint64_t address, uint64_t bytes) {
  std::vector<unsigned char> pages(bytes / 4096);
  REQUIRE(mincore(exec::host_pointer(address), bytes, pages.data()) == 0);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
}

/// Allocates and frees at random, checking each step, and gives the offsets in the order made.
std::vector<uint64_t> churn(Memory& memory) {
  std::mt19937_64 random(7);
  std::vector<Allocation> live;
  std::vector<uint64_t> offsets;
  for (int step = 0; step < 1500; ++step) {
    if (live.size() > 40 || (!live.empty() && random() % 3 == 0)) {
      std::swap(live[random() % live.size()], live.back());
      memory.free(live.back());
      live.pop_back();
      continue;
    }
    const uint64_t bytes = 1 + random() % (uint64_t{4} << (random() % 21));
    const Allocation made = memory.allocate(bytes, MemoryKind::kDevice).value();
    REQUIRE(made.address % 512 == 0);
    REQUIRE(std::ranges::all_of(live, [&](const Allocation& other) {
      return (other.end() <= made.address || made.end() <= other.address) &&
             memory.global().is_mapped(other.address) && memory.global().is_mapped(other.end() - 1);
    }));
    live.push_back(made);
    offsets.push_back(made.address - memory.global().base());
  }
  memory.free_all(Owner::kProgram);
  return offsets;
}

TEST_CASE("allocations never overlap, repeat exactly, and all come back") {
  Memory memory(1024 * kMebibyte);
  const std::vector<uint64_t> first = churn(memory);
  CHECK(memory.free_bytes() == 1024 * kMebibyte);
  CHECK(churn(memory) == first);
  CHECK(memory.allocate(1024 * kMebibyte, MemoryKind::kDevice));
}

TEST_CASE("small allocations share a page, which goes with the last of them") {
  Memory memory(64 * kMebibyte);
  const Allocation first = memory.allocate(1, MemoryKind::kDevice).value();
  const Allocation second = memory.allocate(600, MemoryKind::kDevice).value();
  CHECK(second.address == first.address + 512);
  CHECK(memory.free_bytes() == 64 * kMebibyte - kPage);
  CHECK_FALSE(memory.global().is_mapped(first.address + kPage));
  memory.free(first);
  CHECK(memory.global().is_mapped(first.address));
  memory.free(second);
  CHECK_FALSE(memory.global().is_mapped(first.address));
}

TEST_CASE("variables and the heap take neither freed addresses nor those past a buffer") {
  Memory memory(64 * kMebibyte);
  const Allocation kept = memory.allocate(2 * kPage, MemoryKind::kDevice).value();
  const Allocation freed = memory.allocate(2 * kPage, MemoryKind::kDevice).value();
  memory.free(freed);
  REQUIRE(memory.allocate(16, MemoryKind::kDevice, Owner::kModule));
  REQUIRE(memory.allocate(2 * kPage, MemoryKind::kDevice, Owner::kHeap));
  CHECK_FALSE(memory.global().is_mapped(kept.end()));
  CHECK_FALSE(memory.global().is_mapped(freed.end() - 1));
  CHECK(memory.free_bytes() == 64 * kMebibyte - 5 * kPage);
}

TEST_CASE("memory costs the host only from its first write until it is freed") {
  Rig rig;
  const uint64_t bytes = 512 * kMebibyte;
  const uint64_t address = rig.device.allocate(bytes);
  CHECK(resident_host_pages(address, bytes) == 0);
  rig.device.fill({{address}, {kMebibyte}, 1});
  rig.device.synchronize();
  CHECK(resident_host_pages(address, bytes) != 0);
  rig.device.free(address);
  CHECK(resident_host_pages(address, bytes) == 0);
}

TEST_CASE("capacity bounds device memory only, and queued frees make room") {
  Rig rig;
  const uint64_t all = rig.device.allocate(1024 * kMebibyte);
  check_refused(Status::kOutOfMemory, "0 of the h100's", [&] { rig.device.allocate(1); });
  check_refused(Status::kOutOfMemory, "do not fit", [&] { rig.device.allocate(~uint64_t{0}); });
  CHECK(rig.device.allocate(2048 * kMebibyte, MemoryKind::kManaged) != 0);
  rig.device.free_async(all, StreamId::kLegacy);
  check_refused(Status::kInvalidValue, "already freed",
                [&] { rig.device.free_async(all, StreamId::kLegacy); });
  CHECK(rig.device.allocate(1024 * kMebibyte) == all);
}

TEST_CASE("a wrong free says what is wrong") {
  Rig rig;
  const uint64_t on_device = rig.device.allocate(64);
  const uint64_t pinned = rig.device.allocate(64, MemoryKind::kPinned);
  check_refused(Status::kInvalidValue, "8 bytes past", [&] { rig.device.free(on_device + 8); });
  check_refused(Status::kInvalidValue, "use cudaFreeHost", [&] { rig.device.free(pinned); });
  check_refused(Status::kInvalidValue, "use cudaFree", [&] { rig.device.free_pinned(on_device); });
  rig.device.free(on_device);
  check_refused(Status::kInvalidValue, "already freed", [&] { rig.device.free(on_device); });
}

TEST_CASE("kernels reach host memory while it is registered") {
  Rig rig;
  std::vector<uint32_t> words(64);
  const uint64_t address = address_of(words.data());
  rig.device.register_host(address + 64, 64);
  check_refused(Status::kAlreadyRegistered, "already",
                [&] { rig.device.register_host(address, 65); });
  check_refused(Status::kNotRegistered, "no registered",
                [&] { rig.device.unregister_host(address + 68); });
  rig.submit("increment", address + 64);
  rig.device.unregister_host(address + 64);
  CHECK(words[16] == 1);
  check_refused(Status::kIllegalAddress, "", [&] { rig.run("increment", address + 64); });
}

TEST_CASE("a copy that leaves its allocation is refused and writes nothing") {
  Rig rig;
  const uint64_t to = rig.device.allocate(100);
  const std::vector<char> ones(200, 1);
  const uint64_t from = address_of(ones.data());
  const auto refused = [&](std::string_view words, const Copy& copy) {
    check_refused(Status::kInvalidValue, words, [&] { rig.device.copy(copy); });
  };
  refused("100 bytes at offset 1 of the 100", {{to + 1}, {from}, {100}});
  refused("runs past", {{to, 50}, {from, 50}, {10, 3}});
  refused("do not fit in a pitch", {{to, 5}, {from, 50}, {10, 3}});
  refused("address space", {{to, uint64_t{1} << 63}, {from, 50}, {10, 3}});
  refused("null pointer", {{to}, {0}, {4}});
  refused("not all memory of this process", {{to}, {8}, {4}});
  refused("freed or never allocated", {{to + 512}, {from}, {4}});
  refused("should be device memory", {{from}, {to}, {4}, Direction::kToDevice});
  rig.device.synchronize();
  CHECK(std::accumulate(&at<char>(to), &at<char>(to + 1024), 0) == 0);
}

TEST_CASE("a queued copy has its pageable source as it was at the call") {
  Rig rig;
  for (const size_t count : {size_t{4}, size_t{1} << 18}) {
    std::vector<uint32_t> words(count, 5);
    const uint64_t to = rig.device.allocate(count * 4);
    rig.device.copy({{to}, {address_of(words.data())}, {count * 4}});
    words.back() = 6;
    rig.device.synchronize();
    CHECK(at(to + count * 4 - 4) == 5);
  }
}

constexpr std::string_view kMalloc = R"(
.extern .func (.param .b64 result) malloc(.param .b64 bytes);
.global .u32 calls = 10;
)";
constexpr std::string_view kCallMalloc = R"(
  { .param .b64 bytes; .param .b64 result;
    st.param.b64 [bytes], 3000;
    call (result), malloc, (bytes);
    ld.param.b64 %d0, [result]; }
  st.global.u64 [%p], %d0;
  red.global.add.u32 [calls], 1;)";

TEST_CASE("the heap is made at the first malloc, with the size set by then") {
  Rig rig(std::string(kMalloc) + kernel_text("take", kCallMalloc));
  const uint64_t result = rig.device.allocate(8);
  rig.device.set_limit(Limit::kHeapBytes, 4096);
  rig.run("take", result);
  const uint64_t block = at<uint64_t>(result);
  CHECK(block != 0);
  check_refused(Status::kInvalidValue, "malloc in a kernel", [&] { rig.device.free(block); });
  check_refused(Status::kInvalidValue, "fixed",
                [&] { rig.device.set_limit(Limit::kHeapBytes, 1); });
  rig.run("take", result);
  CHECK(at<uint64_t>(result) == 0);
}

TEST_CASE("a launch replayed from saved memory does the same again") {
  Rig rig(std::string(kMalloc) + kernel_text("take", kCallMalloc));
  const uint64_t buffer = rig.device.allocate(4 * kMebibyte);
  const uint64_t result = buffer + 3 * kMebibyte;
  const uint64_t calls = rig.device.variable({rig.module, "calls"}).address;
  at(buffer) = 77;
  const Launch launch = rig.prepare("take", result);
  const auto saved = rig.device.save();
  rig.device.submit(launch);
  rig.device.synchronize();
  const uint64_t block = at<uint64_t>(result);

  at(buffer) = 0;
  check_refused(Status::kIllegalAddress, "", [&] { rig.run("take", 0); });
  rig.device.restore(*saved);
  CHECK(at(buffer) == 77);
  CHECK(at<uint64_t>(result) == 0);
  CHECK(at(calls) == 10);

  rig.device.submit(launch);
  rig.device.synchronize();
  CHECK(at<uint64_t>(result) == block);
  CHECK(at(calls) == 11);
  CHECK(rig.seen.launches.back().result == rig.seen.launches.front().result);

  rig.device.free(buffer);
  check_refused(Status::kInvalidValue, "freed after", [&] { rig.device.restore(*saved); });
}

}  // namespace
}  // namespace warpwise::device
