// Kernels with one planted weakness each, and their fixes: planted CASE weak|fixed

#include <map>
#include <string>

#include "accesses.cuh"
#include "control.cuh"
#include "launches.cuh"

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(bool)> cases = {
      {"transpose", transpose}, {"rows", rows},           {"structs", structs}, {"tile", tile},
      {"counters", counters},   {"bytes", bytes},         {"words", words},     {"kinds", kinds},
      {"trips", trips},         {"total", total},         {"locks", locks},     {"buffer", buffer},
      {"histogram", histogram}, {"registers", registers}, {"tail", tail},       {"few", few}};
  if (argc != 3 || cases.count(argv[1]) == 0) {
    std::fprintf(stderr, "usage: planted CASE weak|fixed\n");
    return 2;
  }
  cases.at(argv[1])(std::string(argv[2]) == "fixed");
}
