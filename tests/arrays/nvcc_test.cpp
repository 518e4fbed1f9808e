// The arrays of what nvcc really emits, optimised and for debugging.

#include <cstdio>
#include <cstdlib>
#include <map>

#include "arrays/describe.h"
#include "ptx/names.h"
#include "ptx/printer.h"

namespace warpwise::test {
namespace {

ptx::Module compile(const char* flag) {
  const std::string command = text("'{}/nvcc' -arch=sm_90 -ptx {} -o - '{}/kernels.cu'",
                                   WARPWISE_CUDA_BIN, flag, WARPWISE_TEST_DIR);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe != nullptr);
  std::string code;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) {
    code += static_cast<char>(letter);
  }
  REQUIRE(pclose(pipe) == 0);
  return ptx::parse(code, "kernels.ptx");
}

bool ptxas_accepts(const ptx::Module& module) {
  const std::string command =
      text("'{}/ptxas' -arch=sm_90 --warning-as-error -o /dev/null -", WARPWISE_CUDA_BIN);
  FILE* pipe = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe != nullptr);
  std::fputs(ptx::print(module).c_str(), pipe);
  return pclose(pipe) == 0;
}

std::string summary_of(const passes::KernelArrays& kernel) {
  std::string all;
  for (const passes::Array& array : kernel.arrays) {
    const std::string_view state = !array.pinned.empty() ? "pinned"
                                   : array.written       ? "written"
                                                         : name_of(array.pattern);
    all += text("{} {}{}; ", array.name, state, array.steers ? " steers" : "");
  }
  return all;
}

TEST_CASE("nvcc's kernels have the arrays of their source, with -G too") {
  const std::map<std::string, std::string> expected = {
      {"structure", "arg0+0 affine; arg0+16 written; "},
      {"grid_constant", "arg0+0 affine; arg0+16 written; "},
      {"pitched", "arg1 affine; arg3 written; "},
      {"rows", "arg0 affine steers; arg1 irregular; arg2 written; "},
      {"variables", "arg0 written; weights uniform; bias affine; "},
      {"either", "arg0 pinned; arg1 pinned; arg2 written; "},
  };
  for (const char* flag : {"-lineinfo", "-G"}) {
    const ptx::Module module = compile(flag);
    size_t kernels = 0;
    for (const ptx::Function& function : module.functions) {
      if (!function.is_kernel) continue;
      ++kernels;
      const std::string name = ptx::plain_name(function.name);
      INFO(text("{} with {}", name, flag));
      try {
        const passes::KernelArrays kernel = passes::find_arrays(module, function);
        CHECK(summary_of(kernel) == expected.at(name));
        CHECK(kernel.sites.back().place.file.ends_with("kernels.cu"));
        CHECK(ptxas_accepts(kernel.module));
      } catch (const passes::Refusal& refusal) {
        FAIL_CHECK(refusal.reason);
      }
    }
    CHECK(kernels == expected.size());
  }
}

}  // namespace
}  // namespace warpwise::test
