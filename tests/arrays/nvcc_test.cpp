// The arrays of what nvcc really emits, optimised and for debugging.

#include <map>

#include "arrays/describe.h"
#include "ptx/names.h"
#include "ptx/printer.h"
#include "ptx/toolkit.h"

namespace warpwise::test {
namespace {

ptx::Module compile(std::string_view flag) {
  const std::string arguments = text("-ptx {} '{}/kernels.cu'", flag, WARPWISE_TEST_DIR);
  return ptx::parse(testing::run_tool("nvcc", arguments), "kernels.ptx");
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
  std::map<std::string, std::string> expected = {
      {"structure", "arg0+0 affine; arg0+16 written; "},
      {"grid_constant", "arg0+0 affine; arg0+16 written; "},
      {"pitched", "arg1 affine; arg3 written; "},
      {"rows", "arg0 affine steers; arg1 irregular; arg2 written; "},
      {"variables", "arg0 written; weights uniform; bias affine; "},
      {"either", "arg0 pinned; arg1 pinned; arg2 written; "},
  };
  for (const char* flag : {"-lineinfo", "-G"}) {
    const ptx::Module module = compile(flag);
    // Debug code reads constants by generic addresses.
    if (module.is_debug()) expected["variables"] = "arg0 written; weights pinned; bias affine; ";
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
        CHECK_NOTHROW(testing::assemble(ptx::print(kernel.module), "--warning-as-error"));
      } catch (const passes::Refusal& refusal) {
        FAIL_CHECK(refusal.reason);
      }
    }
    CHECK(kernels == expected.size());
  }
}

}  // namespace
}  // namespace warpwise::test
