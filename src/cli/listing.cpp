#include "cli/listing.h"

#include <algorithm>

#include "base/error.h"
#include "lower/program.h"

namespace warpwise::cli {
namespace {

using lower::Op;
using lower::OpKind;

constexpr int kListingSchema = 1;

/// The space of a memory access, and the pipe of anything else.
std::string_view class_name(const Op& op) {
  if (op.access.bytes() == 0) return spec::kPipeNames[static_cast<size_t>(op.cost.pipe)];
  return op.access.space == ptx::Space::kGeneric ? "generic" : ptx::name_of(op.access.space);
}

bool is_jump(const Op& op) { return op.kind == OpKind::kBranch || op.kind == OpKind::kLoopBack; }

bool is_guarded(const Op& op) { return (op.guard & alu::kConstantBit) == 0 || op.guard_flip != 0; }

bool falls_through(const Op& op) {
  const bool leaves = is_jump(op) || op.kind == OpKind::kSwitch || op.kind == OpKind::kExit ||
                      op.kind == OpKind::kReturn || op.kind == OpKind::kTrap;
  return !leaves || is_guarded(op);
}

std::vector<uint32_t> targets_of(const Op& op, const lower::Program& program) {
  if (is_jump(op)) return {op.target};
  std::vector<uint32_t> targets;
  if (op.kind != OpKind::kSwitch) return targets;
  for (const lower::Target& target : program.target_tables[op.target]) targets.push_back(target.op);
  return targets;
}

/// For each operation, the number of loops that it is in.
std::vector<int> loop_depths(const std::vector<Op>& ops) {
  std::vector<size_t> ends(ops.size());
  for (size_t at = 0; at < ops.size(); ++at) {
    if (ops[at].kind == OpKind::kLoopBack) ends[ops[at].target] = at + 1;
  }
  std::vector<int> depths(ops.size() + 1);
  for (size_t at = 0; at < ops.size(); ++at) {
    if (ends[at] != 0) {
      ++depths[at];
      --depths[ends[at]];
    }
    depths[at + 1] += depths[at];
  }
  return depths;
}

/// Each line with single spaces between its words, and no control characters.
std::vector<std::string> tidy_lines(std::string_view source) {
  std::vector<std::string> lines(2);  // They are numbered from 1.
  for (const char letter : source) {
    std::string& line = lines.back();
    if (letter == '\n') {
      lines.emplace_back();
    } else if (letter > ' ' && letter <= '~') {
      line += letter;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  return lines;
}

std::string operation_json(const lower::Program& program, size_t at) {
  const Op& op = program.ops[at];
  std::string targets;
  for (const uint32_t target : targets_of(op, program)) {
    targets += text("{}{}", targets.empty() ? "" : ",", target);
  }
  return text(R"({{"class":"{}","operations":{},"in_class":{},"ptx_line":{},"line":{},)"
              R"("targets":[{}],"falls_through":{}}})",
              class_name(op), op.cost.operations, std::min(op.cost.pipe_uses, op.cost.operations),
              program.origins[at].ptx_line, program.origins[at].line, targets, falls_through(op));
}

std::string kernel_listing(const device::Kernel& kernel, const std::vector<std::string>& lines) {
  constexpr size_t kShownLetters = 100;
  const lower::Program& program = *kernel.program;
  const std::vector<int> depths = loop_depths(program.ops);
  std::string rows;
  size_t total = 0;
  for (size_t at = 0; at < program.ops.size(); ++at) {
    const Op& op = program.ops[at];
    const uint32_t line = program.origins[at].ptx_line;
    total += op.cost.operations;
    rows += text("{:>6} {:>4} {:<8} {:>5} {:>6} {:>8}  {}\n", at, depths[at], class_name(op),
                 op.cost.operations, is_jump(op) ? text("{}", op.target) : "", line,
                 line < lines.size() ? lines[line].substr(0, kShownLetters) : "");
  }
  return text("{}: {} machine operations, {} registers ({})\n{}\n{}\n", kernel.name, total,
              kernel.registers, kernel.registers_from, "    op loop class    count target PTX line",
              rows);
}

}  // namespace

std::string text_listing(std::span<const device::Kernel> kernels, std::string_view ptx) {
  const std::vector<std::string> lines = tidy_lines(ptx);
  std::string listing;
  for (const device::Kernel& kernel : kernels) listing += kernel_listing(kernel, lines);
  return listing;
}

std::string json_listing(std::span<const device::Kernel> kernels, uint32_t architecture) {
  std::string json =
      text(R"({{"schema":{},"architecture":{},"kernels":[)", kListingSchema, architecture);
  for (const device::Kernel& kernel : kernels) {
    // A PTX name holds nothing that JSON would have to escape.
    json += text("{}\n{{\"name\":\"{}\",\"registers\":{},\"operations\":[",
                 &kernel == kernels.data() ? "" : ",", kernel.program->name, kernel.registers);
    for (size_t at = 0; at < kernel.program->ops.size(); ++at) {
      json += (at == 0 ? "\n" : ",\n") + operation_json(*kernel.program, at);
    }
    json += "]}";
  }
  return json + "]}\n";
}

}  // namespace warpwise::cli
