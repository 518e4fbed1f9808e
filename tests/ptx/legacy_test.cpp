#include <doctest/doctest.h>

#include <string>

#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::ptx {
namespace {

std::string read_as(const std::string& version, const std::string& mnemonic) {
  const Module module = parse(
      ".version " + version + "\n.target sm_20\n.entry k { " + mnemonic + " a, b; }", "old.ptx");
  return std::get<Instruction>(module.functions.at(0).body.at(0)).mnemonic;
}

TEST_CASE("old PTX gets the modifiers that its version implies, and newer PTX does not") {
  CHECK(read_as("1.4", "mad.f32") == "mad.rn.f32");
  CHECK(read_as("3.1", "mad.ftz.f32") == "mad.rn.ftz.f32");
  CHECK(read_as("2.3", "mad.f32.sat") == "mad.rn.f32.sat");
  CHECK(read_as("2.3", "mad.lo.u32") == "mad.lo.u32");
  CHECK(read_as("3.2", "mad.f32") == "mad.f32");
  CHECK(read_as("1.4", "mad.rz.f32") == "mad.rz.f32");
  CHECK(read_as("1.3", "sqrt.f32") == "sqrt.approx.ftz.f32");
  CHECK(read_as("1.3", "div.f64") == "div.rn.f64");
  CHECK(read_as("1.4", "div.f64") == "div.f64");
}

TEST_CASE("old PTX is printed with a version and a target that have all that is printed") {
  const auto printed = [](const char* source) { return print(parse(source, "old.ptx")); };
  CHECK(printed(".version 1.4 .target sm_10, map_f64_to_f32")
            .starts_with(".version 2.3\n.target sm_20\n"));
  CHECK(printed(".version 3.0 .target sm_13").starts_with(".version 3.0\n.target sm_20\n"));
  CHECK(printed(".version 8.7 .target sm_100").starts_with(".version 8.7\n.target sm_100\n"));
}

}  // namespace
}  // namespace warpwise::ptx
