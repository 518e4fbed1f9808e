#include "ptx/linker.h"

#include "ptx/fixtures.h"
#include "ptx/printer.h"

namespace warpwise::ptx {
namespace {

using namespace testing;

Module link_two(std::string_view a, std::string_view b) {
  return link({parse_module(a, "a.ptx"), parse_module(b, "b.ptx")});
}

std::string link_error(std::string_view a, std::string_view b) {
  return error_of([&] { link_two(a, b); });
}

TEST_CASE("declarations resolve to definitions, and the rest stay external") {
  const Module linked = link_two(
      ".extern .global .u32 x[]; .extern .func f(); .extern .func vprintf();"
      ".extern .shared .align 4 .b8 dynamic[]; .global .u64 p = x;",
      ".visible .global .u32 x[2] = {1, 2}; .visible .func f() { ret; }"
      ".extern .shared .align 16 .b8 dynamic[];");
  CHECK(linked.variables.size() == 3);
  CHECK(linked.find_variable("x")->size() == 8);
  CHECK(linked.find_variable("dynamic")->alignment() == 16);
  CHECK(linked.find_function("f")->has_body);
  CHECK(linked.find_function("vprintf")->linkage == Linkage::kExtern);
}

TEST_CASE("strong beats weak, the first weak stays, and the largest common stays") {
  const Module linked =
      link_two(".weak .global .u8 s = 1; .weak .global .u8 w = 1; .common .global .u8 c[2];",
               ".visible .global .u8 s = 2; .weak .global .u8 w = 2; .common .global .u8 c[9];");
  CHECK(linked.find_variable("s")->initializer->bytes[0] == 2);
  CHECK(linked.find_variable("w")->initializer->bytes[0] == 1);
  CHECK(linked.find_variable("c")->size() == 9);
}

TEST_CASE("internal names that clash are renamed wherever they are used") {
  const Module linked =
      link_two(".global .u8 s = 1; .func f() {}",
               ".global .u8 s = 2; .global .u64 p = s; .visible .func f() { ld.u8 a, [s+1]; }");
  const std::string renamed = renamed_symbol("s", 1);
  CHECK(linked.find_variable("s")->initializer->bytes[0] == 1);
  CHECK(linked.find_variable(renamed)->initializer->bytes[0] == 2);
  CHECK(linked.find_variable("p")->initializer->relocations[0].symbol == renamed);
  CHECK(std::get<Instruction>(linked.find_function("f")->body.at(0)).operands[1].name == renamed);
  CHECK(linked.find_function(renamed_symbol("f", 0))->body.empty());
}

TEST_CASE("file tables merge") {
  const Module linked =
      link_two(R"(.file 1 "a.cu" .file 2 "both.h")",
               R"(.file 1 "b.cu" .file 3 "both.h" .func f() { .loc 3 7 1, inlined_at 1 2 3 })");
  CHECK(linked.files.size() == 3);
  const Loc loc = std::get<Loc>(linked.find_function("f")->body.at(0));
  CHECK(linked.files.at(loc.location.file) == "both.h");
  CHECK(linked.files.at(loc.inlined_at->file) == "b.cu");
}

TEST_CASE("modules that disagree are refused") {
  CHECK(link_error(".visible .func f() {}", "\n.visible .func f() {}") ==
        "b.ptx:3: 'f' is already defined at a.ptx:2");
  check_contains(link_error(".extern .func f(.param .u32 a);", ".visible .func f() {}"),
                 "other parameters");
  check_contains(link_error(".extern .func f();", ".visible .global .u8 f;"), "another kind");
  check_contains(link_error(".extern .const .u8 x;", ".visible .global .u8 x;"), "state space");
  check_contains(link_error(".extern .global .u32 x;", ".visible .global .u8 x;"), "another size");
}

TEST_CASE("ptxas takes nvcc's linked objects as a whole program") {
  for (const std::string_view options : {"-rdc=true -lineinfo", "-rdc=true -G"}) {
    const Module linked = link({parse(compile("features.cu", options), "features"),
                                parse(compile("library.cu", options), "library")});
    CHECK(linked.is_debug() == options.ends_with("-G"));
    CHECK(linked.find_variable("library_pointer")->initializer);
    CHECK(assemble(print(linked)).contains(".text._Z8featuresP6float4yP5Shapei"));
  }
}

}  // namespace
}  // namespace warpwise::ptx
