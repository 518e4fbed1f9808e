// Runs one family of PTX instruction forms on edge and seeded inputs, and prints every result.
// The lines, whose columns encode.h explains, are:
//
//   inputs  KINDS  COLUMN...
//   form    NAME  RULE  RESULT-TYPE  INPUTS  BASE  COLUMN
//
// INPUTS and BASE count the lines of their kind from 1.
#include <cstdio>
#include <cstring>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "../check.h"
#include "encode.h"
#include "family.h"
#include "inputs.h"

namespace capture {

struct Inputs {
  size_t number;
  std::vector<Column> columns;
};

/// Prints them when they are first used.
const Inputs& inputs_for(const Form& form) {
  // Approximations have no reference but a GPU, so they get more cases.
  const size_t seeded = std::strchr(form.rule, '=') == nullptr ? 24 : 256;
  static std::map<std::pair<std::string, size_t>, Inputs> known;
  const auto [entry, is_new] = known.try_emplace({form.sources, seeded});
  Inputs& inputs = entry->second;
  if (!is_new) return inputs;

  std::vector<std::string> kinds;
  std::istringstream words(form.sources);
  for (std::string kind; words >> kind;) kinds.push_back(kind);
  inputs = {known.size(), make_inputs(kinds, seeded)};
  std::printf("inputs\t%s", form.sources);
  for (const Column& column : inputs.columns) std::printf("\t%s", encode(column).c_str());
  std::printf("\n");
  return inputs;
}

Column run(const Form& form, const Inputs& inputs, Cases* cases) {
  Column results(inputs.columns[0].size());
  if (results.size() > kMostCases) throw std::length_error("too many cases: raise kMostCases");
  const size_t bytes = results.size() * sizeof(uint64_t);
  for (size_t k = 0; k < inputs.columns.size(); ++k) {
    CHECK(cudaMemcpy(cases->sources[k], inputs.columns[k].data(), bytes, cudaMemcpyHostToDevice));
  }
  launch(form, cases, static_cast<int>(results.size() / kWarpSize));
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(results.data(), cases->results, bytes, cudaMemcpyDeviceToHost));
  return results;
}

}  // namespace capture

int main() {
  using namespace capture;
  Cases* cases = nullptr;
  CHECK(cudaMalloc(&cases, sizeof(Cases)));
  CHECK(cudaMemset(cases, 0, sizeof(Cases)));
  std::vector<Column> earlier;
  for (int number = 0; kForms[number].name != nullptr; ++number) {
    const Form& form = kForms[number];
    const Inputs& inputs = inputs_for(form);
    const Column results = run(form, inputs, cases);
    const size_t base = best_base(results, earlier);
    std::printf("form\t%s\t%s\t%s\t%zu\t%zu\t%s\n", form.name, form.rule, form.result,
                inputs.number, base,
                encode(results, base == 0 ? nullptr : &earlier[base - 1]).c_str());
    std::fflush(stdout);
    earlier.push_back(results);
  }
}
