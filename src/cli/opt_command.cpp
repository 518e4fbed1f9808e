#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output_file.h"
#include "passes/passes.h"
#include "ptx/parser.h"
#include "ptx/printer.h"

namespace warpwise::cli {

void opt_command(const std::string& input, const std::string& output, const Words& passes) {
  const bool piped = input == "-";
  const std::optional<std::string> source = piped ? read_all(STDIN_FILENO) : read_file(input);
  if (!source) fail("cannot read {}: {}", input, last_error());

  ptx::Module module = ptx::parse(*source, piped ? "<stdin>" : input);
  for (const std::string& pass : passes) passes::run_pass(pass, module);
  const std::string printed = ptx::print(module);

  if (output == "-") return write_stdout(printed);
  OutputFile file(output);
  file.append(printed);
  file.commit();
}

}  // namespace warpwise::cli
