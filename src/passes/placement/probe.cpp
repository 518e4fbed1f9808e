#include "passes/placement/probe.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "passes/flow/loops.h"
#include "passes/placement/editing/checked_access.h"
#include "passes/placement/editing/logger.h"
#include "passes/reconverge/hazards.h"
#include "ptx/rename.h"

namespace warpwise::passes {
namespace editing {
namespace {

/// With stale values, lanes may part where the kernel's never do. So a shuffle or a vote takes only
/// the lanes that are there, and never waits.
void emit_collective(ptx::Instruction collective, const Emitter& out) {
  if (collective.has("sync") && !collective.operands.empty()) {
    Operand& members = collective.operands.back();
    Operand present = out.word("activemask.b32", {});
    if (collective.guard) present = out.word("vote.sync.ballot.b32", {*collective.guard, present});
    if (members.kind != Kind::kInteger) {
      out.emit("match.any.sync.b32", {present, members, present}, collective.guard);
    }
    members = present;
  }
  out.add(std::move(collective));
}

/// Every barrier becomes the same one, for the whole block and from any path. A thread is then
/// running, gone, or at that barrier. If one of them votes, all must count.
void emit_barrier(const ptx::Instruction& barrier, bool counts, const Emitter& out) {
  if (!counts) return out.emit("barrier.sync", {integer(0)}, barrier.guard);
  const bool votes = barrier.has("red");
  Operand vote = votes ? barrier.operands.back() : out.test("mov.pred", {integer(0)});
  if (barrier.has("and")) vote = negation_of(vote);
  const Operand count = out.new_register(ptx::Type::kB32);
  out.emit("barrier.red.popc.u32", {count, integer(0), vote}, barrier.guard);
  if (!votes) return;
  if (barrier.has("popc")) return out.emit("mov.b32", {barrier.operands[0], count}, barrier.guard);
  out.emit(barrier.has("and") ? "setp.eq.u32" : "setp.ne.u32",
           {barrier.operands[0], count, integer(0)}, barrier.guard);
}

class ProbeWriter {
 public:
  ProbeWriter(const KernelArrays& kernel, const Extents& extents)
      : kernel_(kernel),
        extents_(extents),
        flow_(kernel.graph),
        treatments_(slice_for_probe(kernel, flow_)),
        editor_(kernel, base_word(static_cast<uint32_t>(kernel.arrays.size()))),
        logger_(kernel, editor_),
        memory_(kernel, extents, editor_) {
    for (uint32_t step = 0; step < flow_.size(); ++step) {
      barriers_count_ |= treatments_[step].action == Treatment::Action::kBarrier &&
                         flow_.steps[step].instruction->has("red");
    }
  }

  ptx::Module run() && {
    for (uint32_t array = 0; array < kernel_.arrays.size(); ++array) prepare(array);
    std::vector<bool> is_header(kernel_.graph.size());
    for (const Loop& loop : LoopNest(kernel_.graph.successors()).loops) {
      is_header[loop.header()] = true;
    }
    for (uint32_t block = 0; block < kernel_.graph.size(); ++block) {
      write_block(block, is_header[block]);
    }
    stand_for_other_blocks();
    return std::move(editor_).finish();
  }

 private:
  void prepare(uint32_t index) {
    const Array& array = kernel_.arrays[index];
    if (!extents_[index]) {
      logger_.mark_strayed(index, {}, editor_.entry());
    } else if (is_constant(kernel_, array)) {
      editor_.clear_variable(array.variable);
    } else if (!array.variable.empty()) {
      editor_.replace_variable(array.variable, editor_.parameter(base_word(index)));
    }
  }

  void write_block(uint32_t index, bool is_header) {
    FlowBlock& block = editor_.graph.blocks[index];
    const auto statements = static_cast<uint32_t>(block.code.size());
    block.code.clear();
    block.loc.reset();
    block.steering = false;
    forget_uniformity(block);

    const Emitter out(editor_.graph, block.code, block.position);
    if (is_header) {
      out.add(ptx::Pragma{{"nounroll"}});
      logger_.burn_fuel(out);
    }
    const uint32_t first = flow_.step_at(index, 0);
    const auto sites = std::ranges::count_if(std::span(treatments_).subspan(first, statements),
                                             [](const Treatment& each) { return !!each.site; });
    logger_.begin_block(index, static_cast<uint32_t>(sites), out);
    for (uint32_t step = first; step < first + statements; ++step) {
      const ptx::Instruction* instruction = flow_.steps[step].instruction;
      if (treatments_[step].site) log_site(*treatments_[step].site, *instruction, out);
      if (instruction != nullptr) write(*instruction, treatments_[step], out);
    }
    logger_.flush(out);
    if (block.branch && block.branch->opcode() == "brx") {
      Operand& choice = block.branch->operands[0];
      choice = out.word("min.u32", {choice, integer(std::ssize(block.targets) - 1)});
    }
  }

  void log_site(uint32_t index, const ptx::Instruction& instruction, const Emitter& out) {
    const Site& site = kernel_.sites[index];
    const Region region = region_of(kernel_, site.array);
    const Operand offset =
        memory_.offset_in(region, address_in(instruction), space_in(instruction), out);
    const Operand limit = memory_.limit_of(region, site.bytes);
    logger_.mark_strayed(site.array, out.compare("ge", "u64", offset, limit, instruction.guard),
                         out);
    logger_.record(index, offset, instruction.guard, out);
  }

  void write(const ptx::Instruction& instruction, const Treatment& treatment, const Emitter& out) {
    using enum Treatment::Action;
    switch (treatment.action) {
      case kKeep: return out.add(instruction);
      case kExit: logger_.flush(out); return out.emit("exit", {}, instruction.guard);
      case kZero: return memory_.zero_results(instruction, out);
      case kAccess: return memory_.perform(instruction, treatment.regions, out);
      case kCollective: return emit_collective(instruction, out);
      case kBarrier: return emit_barrier(instruction, barriers_count_, out);
      case kDrop:
      case kRefuse: break;
    }
  }

  /// Gives the blocks' code another %ctaid and %nctaid.
  void stand_for_other_blocks() {
    const Emitter out = editor_.entry();
    const std::string index = new_vector();
    const std::string grid = new_vector();
    Operand rest =
        out.wide("mad.lo.u64", {out.wide("cvt.u64.u32", {out.read("%ctaid.x")}),
                                editor_.parameter(kStrideWord), editor_.parameter(kFirstWord)});
    for (uint32_t axis = 0; axis < 3; ++axis) {
      const std::string component = {'.', "xyz"[axis]};
      const Operand size = editor_.parameter(kGridWord + axis);
      const Operand above = axis < 2 ? out.wide("div.u64", {rest, size}) : integer(0);
      const Operand own = out.wide("sub.s64", {rest, out.wide("mul.lo.u64", {size, above})});
      out.emit("cvt.u32.u64", {named(index + component), own});
      out.emit("cvt.u32.u64", {named(grid + component), size});
      rest = above;
    }
    const auto rename = [&](std::string& name) {
      const std::string_view stem = std::string_view(name).substr(0, name.find('.'));
      if (stem == "%ctaid") {
        name.replace(0, stem.size(), index);
      } else if (stem == "%nctaid") {
        name.replace(0, stem.size(), grid);
      }
    };
    for (FlowBlock& block : editor_.graph.blocks) {
      for (ptx::Statement& statement : block.code) ptx::for_each_name(statement, rename);
    }
  }

  std::string new_vector() {
    std::string name = editor_.graph.new_name("vector");
    editor_.graph.declarations.emplace_back(
        ptx::Variable{.name = name, .type = ptx::Type::kU32, .vector_width = 4});
    return name;
  }

  const KernelArrays& kernel_;
  const Extents& extents_;
  Dataflow flow_;
  std::vector<Treatment> treatments_;
  Editor editor_;
  Logger logger_;
  CheckedAccess memory_;
  bool barriers_count_ = false;
};

}  // namespace
}  // namespace editing

ptx::Module make_probe(const KernelArrays& kernel, const Extents& extents, uint32_t max_registers) {
  if (extents.size() != kernel.arrays.size()) {
    fail("{} extents for {} arrays", extents.size(), kernel.arrays.size());
  }
  ptx::Module probe = editing::ProbeWriter(kernel, extents).run();
  // It has no lines and makes no calls.
  std::erase(probe.targets, "debug");
  probe.sections.clear();
  std::erase_if(probe.functions, [](const ptx::Function& each) { return !each.has_body; });
  probe.functions.back().directives = {{"maxnreg", {max_registers}}};
  return probe;
}

}  // namespace warpwise::passes
