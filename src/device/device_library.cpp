#include "device/device_library.h"

#include <string_view>
#include <utility>

#include "device/runtime_stubs.h"
#include "ptx/parser.h"

namespace warpwise::device {
namespace {

// A conditional node's handle is the address of its value.
constexpr std::string_view kDriverFunctions = R"(
.version 8.0
.target sm_75
.address_size 64

.func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) {
  .reg .b64 %address;
  .reg .b32 %word;
  ld.param.b64 %address, [handle];
  ld.param.b32 %word, [value];
  st.global.b32 [%address], %word;
  ret;
}
)";

}  // namespace

void define_driver_functions(ptx::Module& module) {
  define_runtime_stubs(module);
  ptx::Module library = ptx::parse(std::string(kDriverFunctions), "the driver's functions");
  for (ptx::Function& definition : library.functions) {
    for (ptx::Function& function : module.functions) {
      if (function.has_body || function.name != definition.name) continue;
      definition.position = function.position;
      function = definition;
    }
  }
}

}  // namespace warpwise::device
