#include <lz4.h>
#include <sys/stat.h>
#include <zstd.h>

#include <cstring>
#include <random>

#include "device/fat_binary.h"
#include "device/rig.h"

namespace warpwise::device {
namespace {

using testing::check_contains;
using testing::error_of;

constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kZstd = 0x8000;
constexpr uint64_t kSpecific = 0x100000;

template <typename T>
void put(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// Written from the offsets seen in nvcc's output, apart from the reader's structures.
std::string entry(std::string payload, uint32_t architecture, uint64_t flags = 0,
                  uint16_t kind = 1) {
  std::string header(80, '\0');
  if ((flags & (kLz4 | kZstd)) != 0) {
    put<uint64_t>(header, 56, payload.size());
    std::string packed(payload.size() + 1024, '\0');
    packed.resize(
        (flags & kZstd) != 0
            ? ZSTD_compress(packed.data(), packed.size(), payload.data(), payload.size(), 1)
            : LZ4_compress_default(payload.data(), packed.data(), static_cast<int>(payload.size()),
                                   static_cast<int>(packed.size())));
    payload = packed;
    put<uint32_t>(header, 16, payload.size());
  }
  payload.resize(payload.size() / 8 * 8 + 8);
  put(header, 0, kind);
  put<uint32_t>(header, 4, header.size());
  put<uint64_t>(header, 8, payload.size());
  put(header, 28, architecture);
  put(header, 40, flags);
  return header + payload;
}

std::string container(const std::string& entries) {
  std::string header(16, '\0');
  put<uint32_t>(header, 0, 0xBA55ED50);
  put<uint16_t>(header, 4, 1);
  put<uint16_t>(header, 6, 16);
  put<uint64_t>(header, 8, entries.size());
  return header + entries;
}

TEST_CASE("a GPU takes the newest PTX that it can run, however it is packed") {
  const std::string bytes =
      container(entry("old", 75, kLz4) + entry("portable", 90, kZstd) + entry("future", 120) +
                entry("specific", 90, kSpecific | kZstd) + entry("machine", 100, 0, 2));
  const std::vector<CodeImage> images = read_fat_binary(bytes);
  const auto chosen = [&](uint32_t capability) {
    const CodeImage* image = best_image(images, CodeImage::Kind::kPtx, capability);
    return image != nullptr ? image->unpack() : "none";
  };
  CHECK(chosen(70) == "none");
  CHECK(chosen(89) == "old");
  CHECK(chosen(90) == "specific");
  CHECK(chosen(100) == "portable");
  CHECK(chosen(121) == "future");
  CHECK(best_image(images, CodeImage::Kind::kCubin, 103) != nullptr);
  CHECK(best_image(images, CodeImage::Kind::kCubin, 120) == nullptr);
}

TEST_CASE("a damaged fat binary is an error, or is read within its bounds") {
  const std::string ptx = module_text(increment_text());
  const std::string whole =
      container(entry(ptx, 75, kLz4) + entry(ptx, 90, kZstd) + entry(ptx, 80));
  for (size_t size = 0; size < whole.size(); size += 7) {
    CHECK_THROWS_AS(read_fat_binary(whole.substr(0, size)), Error);
  }
  std::mt19937 random(3);
  int errors = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string bytes = whole;
    bytes[random() % 128] ^= static_cast<char>(1 << random() % 3);
    try {
      for (const CodeImage& image : read_fat_binary(bytes)) {
        REQUIRE(image.payload.data() + image.payload.size() <= bytes.data() + bytes.size());
        image.unpack();
      }
    } catch (const Error&) {
      ++errors;
    }
  }
  CHECK(errors > 50);
}

TEST_CASE("code that cannot run is an error at its first use, with the cure") {
  Rig rig;
  const auto problem = [&](const std::string& bytes) {
    const ModuleId module = rig.device.add_fat_binary(bytes.data(), {}, "a.out");
    return error_of([&] { rig.device.kernel({module, "increment"}); });
  };
  const std::string machine_code = problem(container(entry("", 80, 0, 2)));
  check_contains(machine_code, "a.out has no PTX");
  check_contains(machine_code, "code for sm_80");
  check_contains(machine_code, "warpwise nvcc -arch=sm_90");
  check_contains(problem(container(entry("", 100))), "no PTX that the h100 can run");
  check_contains(problem(container(entry(".version 8.0 .target", 90))), "a.out:1:");
  check_contains(problem(std::string(64, 'x')), "cannot read the device code in a.out");
}

TEST_CASE("objects are linked, without those that have no PTX for the GPU") {
  const std::string user = container(
      entry(module_text(".extern .global .u32 seven;" +
                        kernel_text("get", "ld.global.u32 %r0, [seven]; st.global.u32 [%p], %r0;")),
            90));
  const std::string data = container(entry(module_text(".visible .global .u32 seven = 7;"), 90));
  const std::string newer = container(entry("not even PTX", 121));
  const std::string linked = container("");
  Rig rig;
  rig.module =
      rig.device.add_fat_binary(linked.data(), {user.data(), newer.data(), data.data()}, "a.out");
  const uint64_t result = rig.device.allocate(4);
  rig.run("get", result);
  CHECK(at(result) == 7);
  check_contains(error_of([&] { rig.run("other", 0); }), "compute_121");
}

TEST_CASE("variables get their initial values and addresses, and again after a reset") {
  Rig rig(R"(
    .const .u32 table[3] = {1, 2, 3};
    .global .align 4096 .u32 counter = 5;
    .global .u64 pointers[2] = {generic(table) + 8, generic(counter)};
    .global .attribute(.managed) .u32 zeros[1000000];)");
  const auto variable = [&](const char* name) { return rig.device.variable({rig.module, name}); };
  const uint64_t pointers = variable("pointers").address;
  const uint64_t counter = variable("counter").address;
  CHECK(at(at<uint64_t>(pointers)) == 3);
  CHECK(at<uint64_t>(pointers + 8) == counter);
  CHECK(counter % 4096 == 0);
  CHECK(variable("table").kind == MemoryKind::kConstant);
  CHECK(variable("zeros").kind == MemoryKind::kManaged);
  CHECK(variable("zeros").bytes == 4000000);
  check_refused(Status::kInvalidSymbol, "no variable named x", [&] { variable("x"); });
  check_refused(Status::kInvalidValue, "is a variable", [&] { rig.device.free(counter); });

  at(counter) = 6;
  at(variable("zeros").end() - 4) = 6;
  rig.device.reset();
  CHECK(at(counter) == 5);
  CHECK(at(variable("zeros").end() - 4) == 0);

  rig.device.remove_module(rig.module);
  CHECK(rig.device.free_bytes() == rig.device.gpu().dram.bytes);
  check_refused(Status::kInvalidHandle, "not loaded", [&] { variable("counter"); });
}

TEST_CASE("a multiply and an add are fused, except in a debug build") {
  const std::string square_less_one = kernel_text("f", R"(
    .reg .f32 %f<3>;
    ld.global.f32 %f0, [%p];
    mul.f32 %f1, %f0, %f0;
    add.f32 %f2, %f1, 0fBF800000;
    st.global.f32 [%p], %f2;)");
  Rig rig;
  const uint64_t value = rig.device.allocate(4);
  const auto result_for = [&](std::string_view target) {
    rig.module = rig.device.add_ptx(module_text(square_less_one, target), "f.ptx");
    at<float>(value) = 1 + 0x1p-13F;
    rig.run("f", value);
    return at<float>(value);
  };
  CHECK(result_for("sm_90") == 0x1p-12F + 0x1p-26F);
  CHECK(result_for("sm_90, debug") == 0x1p-12F);
}

TEST_CASE("registers come from the cubin, else ptxas, else our allocator") {
  const testing::Scratch scratch;
  const std::string ptx = module_text(increment_text());
  const std::string log = scratch.path("log");
  // NOLINTNEXTLINE(bugprone-command-processor): the test writes the whole command.
  REQUIRE(std::system(text("'{}' -v -arch=sm_90 '{}' -o '{}' 2>'{}'", WARPWISE_PTXAS,
                           scratch.write("a.ptx", ptx), scratch.path("a.cubin"), log)
                          .c_str()) == 0);
  const auto kernel_from = [&](const std::string& entries, const std::string& ptxas) {
    Host host;
    host.ptxas = {ptxas, scratch.path("cache/registers")};
    Rig rig("", small_gpu(), host);
    const std::string bytes = container(entries);
    return rig.device.kernel({rig.device.add_fat_binary(bytes.data(), {}, "a.out"), "increment"});
  };
  const std::string cubin = testing::read_file(scratch.path("a.cubin"));
  const Kernel embedded = kernel_from(entry(ptx, 90) + entry(cubin, 90, 0, 2), "");
  CHECK(embedded.registers_from == "cubin");
  check_contains(testing::read_file(log), text("Used {} registers", embedded.registers));

  const std::string calls = scratch.write("calls", "");
  const std::string ptxas = scratch.write(
      "ptxas", text("#!/bin/sh\necho >>'{}'\nexec '{}' \"$@\"\n", calls, WARPWISE_PTXAS));
  chmod(ptxas.c_str(), S_IRWXU);
  for (int run = 0; run < 2; ++run) {
    const Kernel assembled = kernel_from(entry(ptx, 90) + entry(cubin, 80, 0, 2), ptxas);
    CHECK(assembled.registers_from == "ptxas");
    CHECK(assembled.registers == embedded.registers);
  }
  CHECK(testing::read_file(calls) == "\n");

  const std::string newer = "// .version\n.version\t9.9" + ptx.substr(ptx.find('\n'));
  const Kernel from_newer = kernel_from(entry(newer, 90), ptxas);
  CHECK(from_newer.registers_from == "ptxas");
  CHECK(from_newer.registers == embedded.registers);

  CHECK(kernel_from(entry(ptx, 90), "").registers_from == "allocator");
  CHECK(kernel_from(entry(ptx, 90), "/bin/false").registers_from == "allocator");
  for (size_t size = 0; size < cubin.size() / 2; size += 61) {
    CHECK_THROWS_AS(registers_in_cubin(cubin.substr(0, size)), Error);
  }
}

TEST_CASE("kernel names are demangled") {
  CHECK(demangle("_Z5saxpyifPKf") == "saxpy(int, float, float const*)");
  CHECK(demangle("f") == "f");
  CHECK(demangle("_Z4fillB2v1B4cw51Pi") == "fill(int*)");
  CHECK(demangle("__nv_static_18__dc44ef23_4_a_cu_d__Z1kPi") == "k(int*)");
}

}  // namespace
}  // namespace warpwise::device
