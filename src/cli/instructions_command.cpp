#include "cli/instructions_command.h"

#include <algorithm>
#include <map>
#include <set>

#include "alu/listing.h"
#include "base/error.h"
#include "cli/console.h"
#include "cli/instruction_examples.h"
#include "cli/words.h"
#include "lower/lower.h"
#include "lower/matrix/matrix_forms.h"
#include "ptx/parser.h"

namespace warpwise::cli {
namespace {

constexpr std::string_view kCoverageHeading = R"(# PTX coverage

`warpwise instructions` writes this page from the simulator's own tables and decoders.
[Instructions](instructions.md) has the limits, and the results that PTX leaves open.
)";

/// In a table's cell, even code must escape its bars.
std::string code_cell(std::string_view code) {
  std::string cell = "`";
  for (const char letter : code) cell += letter == '|' ? "\\|" : std::string(1, letter);
  return cell + "`";
}

/// Makes one form of two that differ in one part, which neither can leave out.
bool merge_forms(Words& form, const Words& other) {
  if (form.size() != other.size()) return false;
  const auto [own, others] = std::ranges::mismatch(form, other);
  if (own == form.end()) return true;
  if (!std::equal(own + 1, form.end(), others + 1)) return false;
  if (own->ends_with('?') || others->ends_with('?')) return false;
  for (const std::string& choice : split(*others, '|')) {
    if (std::ranges::count(split(*own, '|'), choice) == 0) *own += "|" + choice;
  }
  return true;
}

/// All the rows of the ALU's table for one opcode.
struct OpcodeSummary {
  std::vector<Words> forms;
  std::set<std::string_view> pipes;
  std::set<unsigned> operations;

  void add(const alu::ListedForm& row) {
    const Words parts = split(row.syntax, '.');
    if (std::ranges::none_of(forms, [&](Words& form) { return merge_forms(form, parts); })) {
      forms.push_back(parts);
    }
    pipes.insert(spec::kPipeNames[static_cast<size_t>(row.cost.pipe)]);
    operations.insert(row.cost.operations);
  }

  std::string cells() const {
    std::string listed;
    for (const Words& form : forms) {
      std::string syntax;
      for (const std::string& part : form) syntax += "." + part;
      listed += (listed.empty() ? "" : "<br>") + code_cell(syntax);
    }
    std::string named;
    for (const std::string_view pipe : pipes)
      named += text("{}{}", named.empty() ? "" : ", ", pipe);
    const std::string most = operations.size() > 1 ? text(" to {}", *operations.rbegin()) : "";
    return text("{} | {} | {}{}", listed, named, *operations.begin(), most);
  }
};

std::string arithmetic_section() {
  std::map<std::string_view, OpcodeSummary> summaries;
  for (const alu::ListedForm& row : alu::list_forms()) summaries[row.opcode].add(row);
  std::string section = R"(
## Arithmetic

Bars separate choices, and a part that ends in `?` is optional. `pack` and `unpack` are a `mov` to or
from a list. `minus_ab` and `minus_c` stand for signs on `vmad`'s operands. The last column counts the
machine operations that a form issues, before [lowering](lowering.md) simplifies it.

| Opcode | Forms | Pipes | Operations |
|---|---|---|---|
)";
  for (const auto& [opcode, summary] : summaries) {
    section += text("| `{}` | {} |\n", opcode, summary.cells());
  }
  return section;
}

std::string products_section() {
  std::string section = R"(
## Matrix products

See [tensor cores](tensor-cores.md). N is any multiple of 8 up to 256.

| Opcode | Shapes | Inputs | Sums |
|---|---|---|---|
)";
  for (const lower::MatrixForm& form : lower::matrix_forms()) {
    section += text("| `{}` | {} | {} | {} |\n", form.opcode, form.shapes, form.inputs, form.sums);
  }
  return section;
}

/// Lowers a kernel that has nothing else.
std::string verdict_on(std::string_view example) {
  const ptx::Module module =
      ptx::parse(text(".version 9.0\n.target sm_90a\n.func f() {{}}\n.entry k() {{ {} {}; }}",
                      kExampleDeclarations, example),
                 "an example");
  const lower::Program program = lower::lower_kernel(module, module.functions.back(), {});
  if (program.messages.empty()) return "Runs";
  const std::string& message = program.messages[0];
  const std::string_view why = "', which ";
  const size_t reason = message.find(why);
  if (reason != std::string::npos) return "Refused: it " + message.substr(reason + why.size());
  return message.starts_with("instruction") ? "Refused" : "Refused: " + message;
}

std::string examples_section() {
  std::string section = text(R"(
## Other instructions

Each row is the outcome of lowering one example. An instruction that is refused stops a launch only if
a thread reaches it. The examples follow `{}`
)",
                             kExampleDeclarations);
  for (const auto& [title, examples] : instruction_examples()) {
    section += text("\n### {}\n\n| Example | Outcome |\n|---|---|\n", title);
    for (const std::string& example : split(examples, '\n')) {
      section += text("| {} | {} |\n", code_cell(example), verdict_on(example));
    }
  }
  return section;
}

}  // namespace

void instructions_command() {
  write_stdout(text("{}{}{}{}", kCoverageHeading, arithmetic_section(), products_section(),
                    examples_section()));
}

}  // namespace warpwise::cli
