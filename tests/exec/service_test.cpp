// printf, assert, malloc and free.
#include <array>
#include <cstdio>
#include <cstring>
#include <limits>

#include "exec/global_memory.h"
#include "exec/printf_format.h"
#include "support/checks.h"

namespace warpwise::test {
namespace {

using exec::Outcome;

/// Packs the arguments as nvcc does, and formats them as a device does.
template <typename... Args>
exec::Formatted on_device(const char* format, Args... arguments) {
  alignas(8) std::array<char, 128> packed{};
  [[maybe_unused]] size_t end = 0;
  ((end = round_up(end, sizeof arguments),
    std::memcpy(&packed[end], static_cast<const void*>(&arguments), sizeof arguments),
    end += sizeof arguments),
   ...);
  return exec::format_printf(reinterpret_cast<uint64_t>(format),
                             reinterpret_cast<uint64_t>(packed.data()),
                             [](uint64_t address) { return *exec::host_pointer(address); });
}

template <typename... Args>
void check_like_host(const char* format, Args... arguments) {
  std::array<char, 512> expected{};
  const int length = std::snprintf(expected.data(), expected.size(), format, arguments...);
  const exec::Formatted formatted = on_device(format, arguments...);
  CHECK(formatted.output == std::string(expected.data(), length));
  CHECK(formatted.arguments == sizeof...(arguments));
}

TEST_CASE("printf formats as the host's does") {
  check_like_host("%d %i %u %x %X %o 100%%", -1, 2, -3, 255, 255, 8);
  check_like_host("[%5d][%-5d][%05d][%+d][% d][%.3d][%#x][%.0d]", 1, 2, 3, 4, 5, 6, 7, 0);
  check_like_host("%hhd %hu %d %ld %d %llx %zu", 0x1FF, 0x1FFFF, 1, -(1L << 40), 2, ~0ULL,
                  size_t{3});
  check_like_host("%d %f %.2e %g %G %a %10.3lf %#.0f", 1, 1.5, 12345.678, 1e-7, 1e20, 0.75, -2.0,
                  3.0);
  check_like_host("%f %5F", std::numeric_limits<double>::infinity(),
                  std::numeric_limits<double>::quiet_NaN());
  check_like_host("[%*d][%*d][%.*f][%.*f]", 4, 1, -4, 2, 1, 0.25, -1, 0.5);
  check_like_host("[%s][%8s][%-8s][%.2s][%.s][%c][%3c][%c]", "a", "b", "c", "def", "g", int{'h'},
                  int{'i'}, 0);
  check_like_host("%p %p", static_cast<const void*>("x"), static_cast<const void*>(nullptr));
}

TEST_CASE("what printf cannot convert is printed as it stands") {
  CHECK(on_device("%n %y %d 50%", 7).output == "%n %y 7 50%");
  CHECK(on_device("%s", static_cast<const char*>(nullptr)).output == "(null)");
  CHECK(on_device("%99999999999d", 1).output.size() < 100'000);
}

/// The system's functions, and a global array named `name` for each string.
std::string with_strings(std::initializer_list<std::pair<std::string_view, std::string_view>> all) {
  std::string declarations = R"(
    .extern .func (.reg .b32 %n) vprintf(.reg .b64 %format, .reg .b64 %values);
    .extern .func __assertfail(.reg .b64 %what, .reg .b64 %file, .reg .b32 %line, .reg .b64 %in,
                               .reg .b64 %size);
    .extern .func (.reg .b64 %at) malloc(.reg .b64 %bytes);
    .extern .func free(.reg .b64 %at);)";
  for (const auto& [name, characters] : all) {
    declarations += text(".global .b8 {}[] = {{", name);
    for (const char character : characters) declarations += text("{}, ", int{character});
    declarations += "0};";
  }
  return declarations;
}

TEST_CASE("lanes print in order, from any space, and see what they have just stored") {
  on_each(both_modes(), [](Simulator& simulator) {
    const auto memory = simulator.buffer(2);
    const Run run =
        simulator.run(kernel_module(R"(.local .align 8 .b8 values[24]; .shared .b8 letters[4];
                         st.shared.u16 [letters], 0x73; st.global.u16 [%a0], 0x67;
                         cvta.shared.u64 %rd1, letters; cvta.local.u64 %rd2, values;
                         st.u32 [%rd2], %t; st.u64 [%rd2+8], %rd1; st.u64 [%rd2+16], %a0;
                         setp.eq.u32 %p1, %t, 1; @%p1 exit;
                         call (%r1), vprintf, (format, %rd2); st.u32 [%a0+4], %r1;)",
                                    with_strings({{"format", "%d%s%s "}})),
                      {.block = {4}}, {memory.address()});
    require_completed(run);
    CHECK(run.output == "0sg 2sg 3sg ");
    CHECK(memory[1] == 3);
  });
}

TEST_CASE("printf returns -1 for no format, and faults on a wild pointer") {
  check_threads(
      "call (%r0), vprintf, (0, 0);", {}, [](uint32_t) { return -1; }, with_strings({}));
  check_stops(kernel_module("call (%r0), vprintf, (format, 64);", with_strings({{"format", "%d"}})),
              {}, Outcome::kIllegalAddress, {"address 0x40"});
}

TEST_CASE("each thread that fails an assertion reports it, and the first is blamed") {
  on_each(both_modes(), [](Simulator& simulator) {
    const Run run = simulator.run(kernel_module(
        R"(setp.eq.u32 %p1, %t, 30; selp.u64 %rd1, one, other, %p1; setp.ge.u32 %p1, %t, 30;
           @%p1 call __assertfail, (%rd1, file, 12, function, 1);)",
        with_strings({{"one", "a"}, {"other", "b"}, {"file", "k.cu"}, {"function", "void k()"}})));
    CHECK(run.outcome == Outcome::kAssertion);
    CHECK(run.output ==
          "k.cu:12: void k(): block: [0,0,0], thread: [30,0,0] Assertion `a` failed.\n"
          "k.cu:12: void k(): block: [0,0,0], thread: [31,0,0] Assertion `b` failed.\n");
    check_contains(run.message, "thread (30, 0, 0)");
    check_contains(run.message, "assertion `a`");
  });
}

TEST_CASE("malloc gives each thread its own memory, or null, and free takes it back once") {
  check_threads(R"(call (%rd1), malloc, (4); st.u32 [%rd1], %t; bar.sync 0; ld.u32 %r0, [%rd1];
                   call free, (%rd1);
                   call (%rd1), malloc, (0x10000000000); call free, (%rd1);
                   cvt.u32.u64 %r1, %rd1; add.u32 %r0, %r0, %r1;)",
                {.block = {40}}, [](uint32_t t) { return t; }, with_strings({}));
  check_stops(kernel_module("call (%rd1), malloc, (4); call free, (%rd1); call free, (%rd1);",
                            with_strings({})),
              {}, Outcome::kIllegalAddress, {"free already"});
}

}  // namespace
}  // namespace warpwise::test
