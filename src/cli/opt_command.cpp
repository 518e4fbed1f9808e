#include "base/error.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/remarks.h"
#include "passes/passes.h"
#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::cli {

void opt_command(const std::string& input, const std::string& output, const Words& passes) {
  const bool piped = input == "-";
  const std::optional<std::string> source = piped ? read_all(STDIN_FILENO) : read_file(input);
  if (!source) fail("cannot read {}: {}", input, last_error());

  ptx::Module module = ptx::parse(*source, piped ? "<stdin>" : input);
  for (const std::string& pass : passes) {
    const std::vector<passes::Remark> remarks = passes::run_pass(pass, module);
    say_remarks(module.origin, remarks);
    if (remarks.empty() && passes::works_from_hints(pass)) say_no_hints(module.origin);
  }
  write_output(output, ptx::print(module));
}

}  // namespace warpwise::cli
