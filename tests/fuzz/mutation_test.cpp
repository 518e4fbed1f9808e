#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "base/error.h"
#include "fuzz/mutate.h"
#include "fuzz/targets.h"

namespace warpwise::fuzz {
namespace {

std::map<std::string, std::string> seeds_of(const char* name) {
  std::map<std::string, std::string> seeds;
  for (const auto& file : std::filesystem::directory_iterator(text("{}/{}", SEED_FOLDER, name))) {
    std::ostringstream bytes;
    bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
    seeds[file.path().filename()] = bytes.str();
  }
  return seeds;
}

/// A fair share of the mutants must be accepted, and a fair share refused, or they test little.
void check_mutants(const char* name, bool (*target)(std::string_view), unsigned trials) {
  const std::map<std::string, std::string> seeds = seeds_of(name);
  REQUIRE(!seeds.empty());
  unsigned accepted = 0;
  unsigned trial = 0;
  for (const auto& seed : seeds) {
    INFO(text("{}: {}", name, seed.first));
    REQUIRE(target(seed.second));
    for (size_t count = trials / seeds.size(); count > 0; --count) {
      test::Random random(uint64_t{++trial} << 32);
      std::string input = seed.second;
      for (unsigned edits = 1 + random.below(3); edits > 0; --edits) mutate(input, random);
      INFO(text("the input is {:?}", input));
      REQUIRE_NOTHROW(accepted += target(input) ? 1 : 0);
    }
  }
  INFO(text("{}: {} of {} were accepted", name, accepted, trial));
  CHECK(accepted > trial / 25);
  CHECK(trial - accepted > trial / 25);
}

TEST_CASE("mutated PTX is refused, or prints, links, lowers and goes through the passes") {
  check_mutants("ptx", ptx_target, 1500);
  check_mutants("lower", lower_target, 800);
  check_mutants("passes", passes_target, 800);
}

TEST_CASE("a mutated binary is refused, or is read within its bounds") {
  check_mutants("binary", binary_target, 5000);
  check_mutants("firmware", firmware_target, 2000);
}

TEST_CASE("a mutated expression or description is refused, or keeps its meaning") {
  check_mutants("expression", expression_target, 3000);
  check_mutants("description", description_target, 200);
}

TEST_CASE("a mutated matrix, graph or mesh is refused at a line, or is sound") {
  check_mutants("matrix", matrix_target, 2000);
  check_mutants("graph", graph_target, 2000);
  check_mutants("mesh", mesh_target, 2000);
}

}  // namespace
}  // namespace warpwise::fuzz
