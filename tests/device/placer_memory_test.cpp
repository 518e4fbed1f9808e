#include <doctest/doctest.h>

#include <vector>

#include "device/memory.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kCapacity = uint64_t{1} << 30;

Allocation take(Memory& memory, uint64_t bytes, MemoryKind kind = MemoryKind::kDevice,
                Owner owner = Owner::kProgram) {
  return memory.allocate(bytes, kind, owner).value();
}

TEST_CASE("the placer's memory moves none of the program's, and is in no list") {
  Memory plain(kCapacity);
  Memory placed(kCapacity);
  for (const MemoryKind kind : {MemoryKind::kDevice, MemoryKind::kConstant}) {
    for (const uint64_t bytes : {100, 3 << 20}) {
      CHECK(placed.find(take(placed, bytes, kind, Owner::kInternal).address) == nullptr);
      CHECK(take(placed, bytes, kind).address - placed.global().base() ==
            take(plain, bytes, kind).address - plain.global().base());
    }
  }
  CHECK(placed.free_bytes() == plain.free_bytes());
}

TEST_CASE("the placer's constants run out by themselves, and come back when they are freed") {
  Memory memory(kCapacity);
  std::vector<Allocation> copies;
  while (const auto copy = memory.allocate(64 << 10, MemoryKind::kConstant, Owner::kInternal)) {
    copies.push_back(*copy);
  }
  CHECK(copies.size() == 512);
  CHECK(memory.allocate(64 << 10, MemoryKind::kConstant, Owner::kModule));
  memory.free(copies.front());
  CHECK(memory.allocate(64 << 10, MemoryKind::kConstant, Owner::kInternal));
}

TEST_CASE("allocations that are kept apart share no border, and give their gaps back") {
  Memory memory(kCapacity, true);
  for (const uint64_t bytes : {512, 1000, 1 << 20, 2 << 20, 3 << 20}) {
    const std::vector<Allocation> arrays = {take(memory, bytes), take(memory, bytes),
                                            take(memory, bytes)};
    for (const Allocation& array : arrays) CHECK(memory.find(array.end()) == nullptr);
    for (const Allocation& array : arrays) memory.free(array);
    const Allocation all = take(memory, kCapacity);
    CHECK(all.address == arrays.front().address);
    memory.free(all);
  }
}

TEST_CASE("an allocation is held until its release, with a version for each write") {
  Memory memory(kCapacity);
  const Allocation array = take(memory, 1000);
  const auto version = [&] { return memory.find_held(array.address)->version; };
  const uint64_t first = version();
  memory.note_write(array.end());
  CHECK(version() == first);
  memory.note_write(array.end() - 1);
  const uint64_t written = version();
  CHECK(written != first);

  memory.retire(array);
  CHECK(version() == written);
  memory.release(array);
  CHECK(memory.find_held(array.address) == nullptr);
  REQUIRE(take(memory, 1000) == array);
  CHECK(version() > written);
}

}  // namespace
}  // namespace warpwise::device
