#include <utility>

#include "base/bits.h"
#include "ptx/fixtures.h"
#include "ptx/printer.h"

namespace warpwise::ptx {
namespace {

using namespace testing;

std::string module_error(std::string_view declarations) {
  return error_of([&] { parse_module(declarations); });
}

std::string text_error(std::string_view source) {
  return error_of([&] { parse(source, "t.ptx"); });
}

TEST_CASE("an error says where it is, what was expected and what was found") {
  CHECK(module_error(".entry k() {\n  add.u32 a, b c;\n}") ==
        "t.ptx:3:16: expected ',' or ';', found 'c'");
  for (const auto& [source, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {".global .u33 x;", "2:9: expected a type, such as .b32, found '.u33'"},
           {".global .align 3 .u8 x;", "a power of two"},
           {".global .u8 x[2] = {1, 2, 3};", "2:27: expected no more values"},
           {".global .u8 x[2][];", "inner dimension"},
           {".global .u32 x = 1.5;", "cannot initialise a .u32"},
           {".global .u16 x = y;", "cannot hold an address"},
           {".global .u8 x = 0xF0(y);", "must select one byte"},
           {".global .u32 x = 1 / 0;", "division by zero"},
           {".global .u32 x = 1.0 << 2;", "'<<' needs an integer"},
           {".global .u32 x = 09;", "well-formed number"},
           {".global .u64 x = 18446744073709551616;", "fits in 64 bits"},
           {".shared .u32 x = 1;", "only .global and .const"},
           {".func f() {}\n.func f() {}", "3:1: 'f' is already defined at line 2"},
           {".file 1 \"a\n", "no closing quote"},
           {"#include <a.h>", "preprocessor"},
           {".entry k() { mov.u32 a, b[1]; }", "'b' is not an array"},
           {".entry\xC2\xA0k() {}", "2:7: unexpected byte 0xC2"},
       }) {
    check_contains(module_error(source), message);
  }
}

TEST_CASE("a file of another kind is named as such") {
  check_contains(text_error("__global__ void k() {}"), "t.ptx:1:1: expected '.version'");
  check_contains(text_error("\177ELF\2\1"), "compiled binary");
  check_contains(text_error(std::string_view("\xFF\xFE.\0v\0", 6)), "UTF-16");
}

TEST_CASE("absurd sizes and depths are refused") {
  check_contains(module_error(".entry k() { .reg .b32 %r<4000000000>; }"), "at most 4194304");
  check_contains(module_error(".global .u8 x[4294967296][4294967296];"), "limit of 1 TiB");
  check_contains(module_error(".global .u8 x[-1];"), "found -1");
  check_contains(module_error(".entry k() { t: .branchtargets L<4000000000>; }"), "at most 65536");
  check_contains(module_error(".entry k() " + std::string(100'000, '{')), "more than 256 deep");
  check_contains(module_error(".global .u8 x[1] = " + std::string(100'000, '{')), "found '{'");
  for (const char opener : {'(', '-', '~'}) {
    check_contains(module_error(".global .u8 x = " + std::string(100'000, opener)), "256 deep");
  }
}

TEST_CASE("text cut at any byte is a smaller module, or is called truncated") {
  const std::string whole = grammar_ptx();
  const size_t kernel_start = whole.find(".entry");
  const size_t kernel_end = whole.rfind("}\n\n.section");
  for (size_t size = 0; size < whole.size(); ++size) {
    // A copy, so that a sanitizer sees any read past the end.
    const std::string error = text_error(std::string(whole, 0, size));
    if (error != "no error") check_contains(error, "truncated");
    if (size > kernel_start && size <= kernel_end && whole[size - 1] != ';') {
      CHECK(error != "no error");
    }
  }
}

TEST_CASE("mutated text gives an Error, or a module that prints stably") {
  const std::string whole = grammar_ptx();
  uint64_t state = 1;
  const auto random = [&state](size_t bound) { return mix_bits(++state) % bound; };
  unsigned accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string source = whole;
    for (size_t edits = 1 + random(2); edits > 0; --edits) {
      const size_t at = random(source.size());
      switch (random(4)) {
        case 0: source[at] = static_cast<char>(random(256)); break;
        case 1: source.erase(at, random(8)); break;
        case 2: source[at] = whole[random(whole.size())]; break;
        default: source.insert(at, whole, random(whole.size()), random(12));
      }
    }
    if (const std::string error = text_error(source); error != "no error") {
      CHECK_MESSAGE(error.starts_with("t.ptx:"), error);
      continue;
    }
    ++accepted;
    const std::string printed = print(parse(source, "t.ptx"));
    REQUIRE_MESSAGE(text_error(printed) == "no error", source);
    REQUIRE(print(parse(printed, "t.ptx")) == printed);
  }
  CHECK(accepted > 500);
}

}  // namespace
}  // namespace warpwise::ptx
