#include "spec/load.h"

#include <sys/stat.h>

#include <utility>

#include "base/bits.h"
#include "spec/keys.h"
#include "spec/scratch.h"

namespace warpwise::spec {
namespace {

using namespace testing;
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

std::string override_error(const std::string& assignment) {
  return error_of([&] { load_gpu("h100", {assignment}); });
}

std::string text_error(std::string_view toml) {
  return error_of([&] { parse_gpu(toml, "g.toml"); });
}

TEST_CASE("every built-in description loads under its file's name, in any case") {
  REQUIRE_FALSE(builtin_gpus().empty());
  for (const std::string& name : builtin_gpus()) CHECK(load_gpu(name).name == name);
  const Gpu gpu = load_gpu("H100");
  CHECK(gpu.sm.count == 132);
  CHECK(gpu.compute.target == "sm_90");
  CHECK(gpu.dram.bytes > UINT32_MAX);
  CHECK(builtin_text("h100")->starts_with('#'));
  check_contains(error_of([] { load_gpu("h101"); }), "unknown GPU 'h101'");
}

TEST_CASE("every value of a built-in description names its source") {
  for (const std::string& name : builtin_gpus()) {
    const std::string toml(builtin_text(name).value_or(""));
    for (size_t at = toml.find("\n["), end = 0; at + 1 < toml.size(); at = end) {
      end = toml.find('\n', at + 1);
      const std::string line = toml.substr(at + 1, end - at - 1);
      if (line.empty() || line[0] == '[') continue;
      INFO(name, ": ", line);
      REQUIRE(line.ends_with(']'));
      CHECK(toml.find("#   " + line.substr(line.rfind('['))) != std::string::npos);
    }
  }
}

TEST_CASE("a description of version 1 keeps its values, and gains nothing that it did not have") {
  const Gpu gpu = load_gpu(WARPWISE_TEST_DATA "/version_1.toml");
  CHECK(gpu.l2.latency == 270);
  CHECK(gpu.dram.efficiency == 0.92);
  CHECK(gpu.l2.partitions == 1);
  CHECK(gpu.launch.max_grids == 1);
  CHECK(gpu.shared.carveouts_kib.empty());
  CHECK(gpu.l2.slice_write_bytes_per_cycle == 48);
  CHECK(gpu.l2.float_atomic_interval == 1.33);
  CHECK(gpu.tma.issue_cycles > 0);
  CHECK(parse_gpu("version = 1\nextends = 'h100'", "g.toml").l2.partitions == 2);
}

TEST_CASE("a description of version 2 keeps every value, and gains asynchronous copies") {
  const std::string path = WARPWISE_TEST_DATA "/version_2.toml";
  const Gpu gpu = load_gpu(path);
  CHECK(gpu.tma.bytes_per_cycle > 0);
  CHECK(gpu.quco.clock_mhz == 700);

  // The file's own lines, on top of a GPU that differs in most of them, need no migration.
  Gpu written = parse_gpu("extends = 'gtx480'\n" + read_file(path), "g.toml");
  written.async = gpu.async;
  written.tma = gpu.tma;
  written.cluster = gpu.cluster;
  CHECK(to_toml(gpu) == to_toml(written));
}

TEST_CASE("a description of version 4 keeps every value, and gains clusters") {
  const std::string path = WARPWISE_TEST_DATA "/version_4.toml";
  const Gpu gpu = load_gpu(path);
  CHECK(gpu.cluster.max_blocks == 16);
  CHECK(gpu.cluster.gpc_ends.size() == 8);

  Gpu written = parse_gpu("extends = 'gtx480'\n" + read_file(path), "g.toml");
  written.cluster = gpu.cluster;
  CHECK(to_toml(gpu) == to_toml(written));
}

TEST_CASE("a description of version 5 keeps every value, and gains tensor cores") {
  const std::string path = WARPWISE_TEST_DATA "/version_5.toml";
  const Gpu gpu = load_gpu(path);
  CHECK(gpu.tensor.mixed_rate == 512);
  CHECK(gpu.sm.count == 108);
  CHECK(to_toml(gpu) == to_toml(parse_gpu("extends = 'h100'\n" + read_file(path), "g.toml")));
}

TEST_CASE("only a complete description of an older version is given defaults") {
  const Scratch scratch;
  scratch.write("base.toml", "extends = 'h100'\ntma.latency = 777");
  CHECK(load_gpu(scratch.write("old.toml", "version = 2\nextends = 'base.toml'")).tma.latency ==
        777);

  std::string toml = read_file(WARPWISE_TEST_DATA "/version_2.toml");
  toml.replace(toml.find("version = 2"), 11, "version = 3");
  check_contains(text_error(toml), "missing key 'async.copy_latency'");
}

TEST_CASE("overrides apply in order, and text needs no quotes") {
  const Gpu gpu =
      load_gpu("h100", {"sm.count=8", " sm.count = 0x10 ", "sm.scheduler=lrr", "name=\"x\"",
                        "pipe.sfu.interval=3", "dram.efficiency=.5", "l2.bytes=1e6"});
  CHECK(gpu.sm.count == 16);
  CHECK(gpu.sm.scheduler == "lrr");
  CHECK(gpu.name == "x");
  CHECK(gpu.pipeline(Pipe::kSfu).interval == 3);
  CHECK(gpu.dram.efficiency == 0.5);
  CHECK(gpu.l2.bytes == 1'000'000);
}

TEST_CASE("a description written out reads back exactly") {
  Gpu gpu = load_gpu("h100");
  gpu.product = "a \"quoted\" \\ caf\xC3\xA9";
  gpu.dram.efficiency = 0.1 + 0.2;
  gpu.launch.overhead_ns = 1e-7;
  const Gpu copy = parse_gpu(to_toml(gpu), "copy");
  CHECK(copy.product == gpu.product);
  CHECK(copy.dram.efficiency == gpu.dram.efficiency);
  CHECK(copy.launch.overhead_ns == gpu.launch.overhead_ns);
  CHECK(to_toml(copy) == to_toml(gpu));
}

TEST_CASE("every number is refused outside its range") {
  Gpu gpu;
  for (const Key& key : keys_of(gpu)) {
    if (key.least == key.most) continue;  // Text, or a boolean.
    for (const std::string& value : {text("{}", key.least - 1), text("{}", key.most + 1),
                                     std::string("nan"), std::string("inf"), std::string("true")}) {
      check_contains(override_error(text("{}={}", key.name, value)), key.name + " must be a");
    }
  }
}

TEST_CASE("a bad override says what is allowed") {
  CHECK(override_error("sm.count=0") ==
        "--set sm.count=0: sm.count must be a whole number from 1 to 1024, not 0");
  for (const auto& [assignment, message] : Cases{
           {"sm.count=1.5", "not 1.5"},
           {"sm.count=many", "not the text \"many\""},
           {"sm.count", "expected KEY=VALUE"},
           {"sm.cuont=1", "unknown key 'sm.cuont'; the nearest is 'sm.count'"},
           {"max_warps=1", "the nearest is 'sm.max_warps'"},
           {"sm.scheduler=3", "must be a built-in's name or a library's path"},
           {"compute.target=sm_90 -o x", "a target of nvcc"},
           {"sm.max_warps=256", "no error"},
           {"l1.bytes=512", "no error"},
           {"l1.bytes=511", "l1.bytes is 511, but must be at least 512"},
           {"l1.latency=9999", "--set l1.latency=9999: l2.latency is"},
           {"l2.bytes=4096", "each slice needs one set"},
           {"constant.line_bytes=48", "power of two"},
           {"dram.burst_bytes=96", "power of two"},
           {"l2.slices=81", "the partitions have equally many slices"},
           {"sm.dual_issue=1", "must be true or false, not 1"},
           {"shared.carveouts_kib=[]", "no error"},
           {"shared.carveouts_kib=[16, 8]", "8 is out of place"},
           {"shared.carveouts_kib=[0.5]", "must be an array of whole numbers"},
           {"compute.lacks=shfl,match", "with spaces between them"},
           {"constant.cache_bytes=64", "one set of lines"},
           {"shared.max_bytes_per_block=1", "the default cannot be above the maximum"},
       }) {
    check_contains(override_error(assignment), message);
  }
  check_contains(error_of([] {
                   load_gpu("h100", {"sm.max_warps=65", "sm.subcores=1"});
                 }),
                 "at most 64 warps");
}

TEST_CASE("a bad file is refused with its line") {
  for (const auto& [toml, message] : Cases{
           {"extends = 'h100'\n[sm]\ncount = '4'", "g.toml:3: sm.count must be a whole number"},
           {"extends = 'h100'\n\nl2.sizes = 4", "g.toml:3: unknown key 'l2.sizes'"},
           {"extends = 'h100'\nl2.latency = 9", "g.toml:2: l2.latency is 9"},
           {"extends = 'h100'\n[sm\n", "g.toml:2:4: not valid TOML"},
           {"extends = 'h101'", "g.toml:1: unknown GPU 'h101'"},
           {"extends = 1", "g.toml:1: extends must be"},
           {"[sm]\nextends = 'h100'", "above its first [table]"},
           {"version = 7\nnew_key = 1", "g.toml:1: version 7 needs a newer warpwise"},
           {"version = '1'", "g.toml:1: version must be the number 6"},
           {"", "missing key 'version'"},
           {"version = 1\nname = 'a'", "g.toml: missing key 'product' and"},
           {"\xFF\xFEv", "UTF-16"},
       }) {
    check_contains(text_error(toml), message);
  }
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "a.";
  check_contains(text_error(deep + "a = 1"), "too many dotted keys");
  check_contains(text_error("a = " + std::string(100'000, '[')), "not valid TOML");
  check_contains(error_of([] { load_gpu("/dev/zero"); }), "limit of 1 MiB");
}

TEST_CASE("extends follows paths from the file that names them") {
  const Scratch scratch;
  mkdir(scratch.path("base").c_str(), 0700);
  scratch.write("base/first.toml",
                "\xEF\xBB\xBF"
                "extends = 'H100'\r\n[sm]\r\ncount = 4\r\nmax_blocks = 2\r\n");
  scratch.write("base/second.toml", "extends = 'first.toml'\nsm.count = 8");
  const Gpu gpu = load_gpu(scratch.write("top.toml", "extends = 'base/second.toml'"));
  CHECK(gpu.sm.count == 8);
  CHECK(gpu.sm.max_blocks == 2);
  CHECK(gpu.sm.max_warps == 64);

  scratch.write("base/first.toml", "extends = '../top.toml'");
  check_contains(error_of([&] { load_gpu(scratch.path("top.toml")); }), "in a cycle");
}

TEST_CASE("a mutated description gives an Error or a Gpu that reads back") {
  const std::string whole = to_toml(load_gpu("h100"));
  for (uint64_t trial = 1; trial <= 400; ++trial) {
    std::string toml = whole;
    toml[mix_bits(trial) % toml.size()] = static_cast<char>(mix_bits(~trial) % 128);
    if (const std::string error = text_error(toml); error != "no error") {
      CHECK_MESSAGE(error.starts_with("g.toml:"), error);
    } else {
      CHECK(text_error(to_toml(parse_gpu(toml, "g.toml"))) == "no error");
    }
  }
}

}  // namespace
}  // namespace warpwise::spec
