#pragma once

#include <span>
#include <string_view>

namespace warpwise::cli {

/// Instructions that have decoders of their own, and so no row that lists their forms.
struct ExampleGroup {
  std::string_view title;
  std::string_view examples;  // One on each line.
};

/// An example of each such instruction in the PTX manual, whether warpwise runs it or not.
std::span<const ExampleGroup> instruction_examples();

/// What the examples need before them, in the body of a kernel.
constexpr std::string_view kExampleDeclarations =
    ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 a, d; .reg .b128 q; .reg .f32 x; "
    "L: targets: .branchtargets L;";

}  // namespace warpwise::cli
