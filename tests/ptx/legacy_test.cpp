#include <doctest/doctest.h>

#include <string>

#include "ptx/parser.h"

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
  CHECK(read_as("3.2", "mad.f32") == "mad.f32");
  CHECK(read_as("1.4", "mad.rz.f32") == "mad.rz.f32");
  CHECK(read_as("1.3", "sqrt.f32") == "sqrt.approx.ftz.f32");
  CHECK(read_as("1.3", "div.f64") == "div.rn.f64");
  CHECK(read_as("1.4", "div.f64") == "div.f64");
}

}  // namespace
}  // namespace warpwise::ptx
