#include <utility>

#include "spec/keys.h"
#include "spec/load.h"
#include "spec/scratch.h"

namespace warpwise::spec {
namespace {

using namespace testing;
using Overrides = std::vector<std::string>;

const Memory& memory_of(const Gpu& gpu, Route route) {
  return gpu.memory.memories[gpu.memory.reached_by(route)];
}

/// Each memory as "name:path(caches)".
std::string outline(const Gpu& gpu) {
  std::string all;
  for (const Memory& memory : gpu.memory.memories) {
    std::string caches;
    for (const uint32_t cache : memory.caches) {
      caches += (caches.empty() ? "" : ",") + gpu.memory.caches[cache].name;
    }
    all += text("{}{}:{}({})", all.empty() ? "" : " ", memory.name, memory.path, caches);
  }
  return all;
}

uint32_t strided(const Gpu& gpu, Route route, uint64_t stride, uint32_t bytes = 4) {
  std::vector<LaneAddress> lanes(32);
  for (uint32_t lane = 0; lane < 32; ++lane) lanes[lane] = {lane, 0x7F0000000000 + lane * stride};
  return count_transactions(memory_of(gpu, route), lanes, bytes);
}

constexpr std::string_view kKepler =
    "global:lsu(l2) read_only:texture(texture,l2) constant:constant(constant) "
    "texture:texture(texture,l2) shared:lsu()";
constexpr std::string_view kUnified =
    "global:lsu(l1,l2) read_only:lsu(l1,l2) bypass:lsu(l2) constant:constant(constant) "
    "texture:lsu(l1,l2) shared:lsu()";

TEST_CASE("each generation has its own memories") {
  CHECK(outline(load_gpu("gtx480")) ==
        "global:lsu(l1,l2) bypass:lsu(l2) constant:constant(constant) texture:texture(texture,l2) "
        "shared:lsu()");
  CHECK(outline(load_gpu("k20c")) == kKepler);
  CHECK(outline(load_gpu("gtx1080ti")) == kKepler);
  CHECK(outline(load_gpu("h100")) == kUnified);
}

TEST_CASE("the standard tables follow the simulator's keys") {
  const Gpu gpu = load_gpu("k20c", {"l2.latency=256", "dram.latency=100"});
  const Memory& read_only = memory_of(gpu, Route::kReadOnly);
  CHECK(read_only.latency == 356);
  CHECK(read_only.detour == 45);
  CHECK(read_only.word_interval == 2);
  CHECK_FALSE(read_only.writable);
  CHECK(memory_of(gpu, Route::kBypass).writable);
  CHECK(read_only.bytes_per_cycle * gpu.compute.clock_mhz * 1e6 ==
        doctest::Approx(gpu.dram_peak_bytes_per_second() * gpu.dram.efficiency));
  const Cache& l2 = gpu.memory.caches[read_only.caches[1]];
  CHECK(l2.scope == Cache::Scope::kDevice);
  CHECK(l2.interval == 1);
  CHECK(l2.bytes_per_cycle == 32);
  CHECK(gpu.memory.caches[0].minus_shared);
  CHECK(memory_of(load_gpu("h100"), Route::kGlobal).interval == 0.25);
}

TEST_CASE("the standard rules give the textbook counts") {
  const Gpu gpu = load_gpu("h100");
  CHECK(strided(gpu, Route::kGlobal, 4) == 1);
  CHECK(strided(gpu, Route::kGlobal, 20) == 5);
  CHECK(strided(gpu, Route::kConstant, 0) == 1);
  CHECK(strided(gpu, Route::kConstant, 4) == 32);
  for (const auto& [stride, ways] :
       {std::pair{0, 1}, {1, 1}, {8, 2}, {12, 1}, {128, 32}, {132, 1}}) {
    CHECK(strided(gpu, Route::kShared, stride) == ways);
  }
  CHECK(strided(gpu, Route::kShared, 0, 8) == 1);
  CHECK(strided(gpu, Route::kShared, 8, 8) == 2);
  CHECK(strided(gpu, Route::kShared, 16, 16) == 4);
  const Gpu kepler = load_gpu("k20c");
  CHECK(strided(kepler, Route::kShared, 8, 8) == 1);
  CHECK(strided(kepler, Route::kShared, 128) == 16);
}

TEST_CASE("descriptions of older versions gain the standard tables") {
  CHECK(outline(load_gpu(WARPWISE_TEST_DATA "/version_1.toml")) == kUnified);
  CHECK(outline(load_gpu(WARPWISE_TEST_DATA "/version_2.toml")) == kUnified);
  const std::string path = WARPWISE_TEST_DATA "/version_3.toml";
  CHECK(outline(load_gpu(path)) == kKepler);
  CHECK(to_toml(load_gpu(path)) == to_toml(parse_gpu("extends = 'h100'\n" + read_file(path), "g")));
}

TEST_CASE("no value of another key takes the standard tables out of range") {
  Gpu scratch;
  for (const Key& key : keys_of(scratch)) {
    if (key.least == key.most) continue;
    for (const double value : {key.least, key.most}) {
      const std::string assignment = text("{}={}", key.name, value);
      const std::string error = error_of([&] { load_gpu("k20c", {assignment}); });
      CHECK_MESSAGE(error.find("standard tables") == std::string::npos, error);
    }
  }
}

constexpr std::string_view kNewSystem = R"(
extends = "h100"
[cache.l3]
scope = "device"
bytes = "4 * l2.bytes"
block_bytes = 256
latency = "cache.l2.latency + 100"
[cache.l1]
enabled = false
[memory.global]
caches = ["l1", "l2", "l3"]
[memory.texture]
enabled = "sm.count > 200"
[memory.shared]
enabled = false
[memory.scratchpad]
route = "shared"
bytes = 4096
block_bytes = 4
banks = 16
latency = 9.5
path = "own"
interval = 1
serialise = """block1 != block2
  && block1 % banks == block2 % banks"""
)";

TEST_CASE("a description adds, changes and removes tables, and reads back as expressions") {
  const Scratch scratch;
  const std::string path = scratch.write("new.toml", kNewSystem);
  const std::string printed = scratch.write("printed.toml", to_toml(load_gpu(path)));
  for (const std::string& file : {path, printed}) {
    const Gpu gpu = load_gpu(file, {"l2.latency=300"});
    CHECK(outline(gpu) ==
          "global:lsu(l2,l3) read_only:lsu(l2) bypass:lsu(l2) constant:constant(constant) "
          "scratchpad:own()");
    const Cache& l3 = gpu.memory.caches.back();
    CHECK(l3.bytes == 4 * gpu.l2.bytes);
    CHECK(l3.latency == 400);
    CHECK(l3.fetch_bytes == 256);
    CHECK(memory_of(gpu, Route::kShared).latency == 9.5);
    CHECK(strided(gpu, Route::kShared, 4) == 2);
    CHECK(memory_of(gpu, Route::kTexture).name == "global");
    CHECK(memory_of(load_gpu(file, {"sm.count=201"}), Route::kTexture).name == "texture");
    CHECK(to_toml(load_gpu(file)) == read_file(printed));
  }
}

TEST_CASE("--set takes expressions and lists without quotes") {
  const Gpu gpu =
      load_gpu("h100", {"memory.texture.interval=latency / 2", "memory.texture.latency=9",
                        "memory.global.caches=[none, l1]", "memory.bypass.caches=[]"});
  CHECK(memory_of(gpu, Route::kTexture).interval == 4.5);
  CHECK(outline(gpu).starts_with("global:lsu(l1) read_only:lsu(l1,l2) bypass:lsu() "));
}

TEST_CASE("a mistake in a table is reported with its place") {
  CHECK(error_of([] {
          parse_gpu("extends = 'h100'\n[memory.global]\nlatency = '1 + dram.latncy'", "g.toml");
        }) ==
        "g.toml:3: memory.global.latency, column 5: unknown name 'dram.latncy'; the nearest is "
        "'dram.latency'\n  1 + dram.latncy\n      ^");
  for (const auto& [assignment, message] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"memory.global.serialize=1", "the nearest is 'memory.global.serialise'"},
           {"memroy.global.latency=1", "the nearest is 'memory.global.latency'"},
           {"memory.textrue.interval=1",
            "lacks the key 'route'; set that, or did you mean [memory.texture]"},
           {"memory.Constant.enabled=false", "to disable; did you mean [memory.constant]?"},
           {"cache.L1.enabled=false", "to disable; did you mean [cache.l1]?"},
           {"cache.l3.size=1", "the nearest is 'cache.l3.bytes'"},
           {"l2.size=1", "the nearest is 'l2.bytes'"},
           {"caches.l3.bytes=1", "the nearest is 'cache.l3.bytes'"},
           {"memory.global.caches=[l2,l1]", "'l1' is in each SM, so it must come before 'l2'"},
           {"memory.latency=1", "must be in a table [cache.NAME] or [memory.NAME]"},
           {"cache.l1.5.bytes=1", "must be in a table"},
           {"cache.none.bytes=1", "NAME is not 'none'"},
           {"cache.l1.bytes=-1", "must be a whole number from 1 to"},
           {"cache.l1.bytes=l1.bytes / 3", "but \"l1.bytes / 3\" is 87381.3"},
           {"cache.l1.bytes=64", "block_bytes is 128, but must be at most its bytes"},
           {"cache.l1.block_bytes=96", "must be a power of two"},
           {"cache.l2.block_bytes=16", "which is 16 (--set cache.l2.block_bytes=16)"},
           {"cache.l1.latency=nan", "must be a number from 0 to 1000000, or an expression"},
           {"cache.l1.latency=true", "not a boolean"},
           {"cache.l1.latency=1 / texture.bytes", "divides by zero"},
           {"cache.l1.latency=1 ? 1 : oops", "column 9: unknown name 'oops'"},
           {"cache.l1.latency=sm.scheduler", "'sm.scheduler' is not a number"},
           {"cache.l1.latency=address1", "unknown name 'address1'"},
           {"cache.l1.scope=die", R"(must be "sm" or "device")"},
           {"cache.l1.enabled=2", "must be true or false"},
           {"memory.global.latency=memory.bypass.latency",
            "in a cycle\n  memory.global.latency = \"memory.bypass.latency\""},
           {"cache.constant.block_bytes=fetch_bytes", "block_bytes depends on itself"},
           {"memory.global.enabled=false", "no memory has the route \"global\""},
           {"memory.global.rights=read", R"(must be "read-write" with the route "global")"},
           {"memory.texture.rights=read-write", R"(must be "read" with the route "texture")"},
           {"memory.texture.route=constant", "memory.constant and memory.texture both have"},
           {"memory.texture.route=tex", R"("texture" or "shared", not the text "tex")"},
           {"memory.global.path=a-b", "expected a name"},
           {"memory.global.caches=l1", "must be an array of names"},
           {"memory.global.caches=[1 ? l1 : textur]",
            "no [cache.textur]; the nearest name is 'texture'"},
           {"memory.global.caches=[l1,l1]", "'l1' comes twice"},
           {"memory.global.caches=[a,b,c,d,e]", "has 5 caches, and the limit is 4"},
           {"memory.global.serialise=adress1 != address2", "the nearest is 'address1'"},
           {"memory.global.serialise=block1 * interval", "whole numbers below 2^53, not 0.25"},
       }) {
    const std::string error = error_of([&one = assignment] { load_gpu("h100", {one}); });
    check_contains(error, message);
    check_contains(error, text("--set {}", assignment));
  }
}

TEST_CASE("a new cache must be in some memory's list, if only under a condition") {
  const std::string l3 = "extends = 'k20c'\n[cache.l3]\nbytes = 64\nblock_bytes = 8\nlatency = 1\n";
  const auto error_with = [&](const char* more) {
    return error_of([&] { parse_gpu(l3 + more, "g.toml"); });
  };
  check_contains(error_with(""), "g.toml:3: no memory has [cache.l3] in its caches");
  CHECK(error_with("enabled = false") == "no error");
  CHECK(error_with("[memory.bypass]\ncaches = ['0 ? l3 : none']") == "no error");
}

TEST_CASE("double brackets are named as the mistake") {
  for (const char* table : {"memory.global", "l2"}) {
    check_contains(
        error_of([&] { parse_gpu(text("extends = 'k20c'\n[[{}]]\nlatency = 1", table), "g"); }),
        text("g:2: [[{0}]] has double brackets, which make a list of tables; write [{0}]", table));
  }
}

TEST_CASE("the number of tables, and of steps from key to key, is limited") {
  const auto error_with_caches = [](int count, bool enabled) {
    Overrides overrides = {"cache.l1.latency=cache.c0.latency", "memory.bypass.caches=[c0]",
                           "memory.global.caches=[c1,c2,c3,c4]"};
    for (int i = 0; i < count; ++i) {
      const std::string next = i + 1 < count ? text("cache.c{}.latency", i + 1) : "1";
      for (const std::string& assignment :
           Overrides{"bytes=64", "block_bytes=64", "latency=interval", "interval=" + next,
                     text("enabled={}", enabled)}) {
        overrides.push_back(text("cache.c{}.{}", i, assignment));
      }
    }
    return error_of([&] { load_gpu("h100", overrides); });
  };
  CHECK(error_with_caches(5, true) == "no error");
  check_contains(error_with_caches(6, true), "more than 8 caches");
  check_contains(error_with_caches(20, false), "more than 32 deep");
  check_contains(error_with_caches(23, false), "more than 32 tables");
}

}  // namespace
}  // namespace warpwise::spec
