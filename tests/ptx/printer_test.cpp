#include "ptx/printer.h"

#include "ptx/fixtures.h"

namespace warpwise::ptx {
namespace {

using namespace testing;

void check_round_trip(const std::string& original, std::string_view ptxas_options) {
  const std::string printed = print(parse(original, "original"));
  CHECK((print(parse(printed, "printed")) == printed));
  check_same_machine_code(original, printed, ptxas_options);
}

TEST_CASE("the corners of the grammar print to the same machine code") {
  check_round_trip(grammar_ptx(), "-lineinfo");
}

TEST_CASE("nvcc's output prints to the same machine code") {
  SUBCASE("plain") { check_round_trip(compile("features.cu", ""), ""); }
  SUBCASE("-lineinfo") { check_round_trip(compile("features.cu", "-lineinfo"), "-lineinfo"); }
  SUBCASE("-G") { check_round_trip(compile("features.cu", "-G"), "-g"); }
}

TEST_CASE("a variable that a pass adds is declared before every function") {
  Module module = parse_module(".func f() {} .global .u32 late;");
  module.variables.push_back({.name = "added", .space = Space::kConst});
  const std::string printed = print(module);
  CHECK(printed.find(".const .b32 added;") < printed.find(".func"));
  CHECK(printed.find(".func") < printed.find("late"));
}

}  // namespace
}  // namespace warpwise::ptx
