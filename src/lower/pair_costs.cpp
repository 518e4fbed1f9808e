#include "lower/pair_costs.h"

#include <algorithm>
#include <unordered_map>

#include "lower/definitions.h"

namespace warpwise::lower {
namespace {

bool is_sum(const Instr* instr, unsigned bits) {
  return is_integer(instr, "add", bits) || is_integer(instr, "sub", bits);
}

bool is_logic(const Instr* instr) { return has_opcode(instr, {"and", "or", "xor", "not"}); }

class Pairer {
 public:
  Pairer(Routine& routine, const InstrFactory& factory)
      : factory_(factory), definitions_(routine) {}

  void run() {
    definitions_.walk([&](Instr& instr) {
      if (instr.op.access.space == ptx::Space::kShared) pair_address(instr);
      if (instr.op.kind != OpKind::kAlu || instr.op.cost.operations == 0 || instr.paired) return;
      if (is_sum(&instr, 32)) pair_sum(instr, 32);
      if (is_sum(&instr, 64)) pair_sum(instr, 64);
      if (is_logic(&instr) && !pair_comparison(instr)) pair_logic(instr);
      if (has_opcode(&instr, {"setp"})) pair_test(instr);
      if (has_opcode(&instr, {"selp"})) pair_select(instr);
      if (is_integer(&instr, "min", 32) || is_integer(&instr, "max", 32)) pair_extreme(instr);
      if (instr.mnemonic.starts_with("cvt.") && instr.mnemonic.ends_with("sat.f32.f32")) {
        pair_saturation(instr);
      }
    });
  }

 private:
  /// The instruction close by whose result is `value`, if nothing else needs that.
  Instr* feeder(Value value) const {
    Instr* instr = definitions_.reads(value) == 1 ? definitions_.nearby(value) : nullptr;
    return instr != nullptr && instr->op.cost.operations != 0 ? instr : nullptr;
  }

  /// The same, if it has absorbed nothing itself.
  Instr* plain_feeder(Value value) const {
    Instr* instr = feeder(value);
    return instr != nullptr && !instr->paired ? instr : nullptr;
  }

  static void absorb(Instr& into, Instr& absorbed) {
    absorbed.op.cost.operations = 0;
    into.paired = true;
  }

  bool shifts_by_literal(const Instr* instr, std::string_view opcode, unsigned bits) const {
    return is_integer(instr, opcode, bits) && factory_.literal_of(instr->values[2]).has_value();
  }

  /// IADD3, LEA.HI, and for 64 bits LEA, LEA.HI.X.SX32 and the addend of IMAD.WIDE.
  void pair_sum(Instr& sum, unsigned bits) {
    const bool adds = has_opcode(&sum, {"add"});
    for (const Value source : sum.sources()) {
      if (Instr* negation = feeder(source); is_integer(negation, "neg", bits)) {
        negation->op.cost.operations = 0;
      }
    }
    for (const Value source : sum.sources()) {
      Instr* first = plain_feeder(source);
      if (is_sum(first, bits)) return absorb(sum, *first);
      if (!adds) continue;
      if (bits == 32 && shifts_by_literal(first, "shr", 32)) return absorb(sum, *first);
      if (bits == 32) continue;
      if (is_integer(first, "mul.lo", 64)) sum.op.cost = first->op.cost;
      if (is_integer(first, "mul.lo", 64) || is_integer(first, "cvt.s64", 32)) {
        return absorb(sum, *first);
      }
      Instr* shift = definitions_.reads(source) <= 2 ? definitions_.of(source) : nullptr;
      if (shifts_by_literal(shift, "shl", 64)) return absorb(sum, *shift);
    }
  }

  /// LOP3 and PLOP3 compute any function of three inputs.
  void pair_logic(Instr& logic) {
    std::vector<Value> inputs(logic.sources().begin(), logic.sources().end());
    for (const Value source : logic.sources()) {
      Instr* first = feeder(source);
      const auto known = inputs_.find(first);
      if (!is_logic(first) || (first->paired && known == inputs_.end())) continue;
      std::vector<Value> merged = inputs;
      std::erase(merged, source);
      for (const Value input : known != inputs_.end() ? known->second : first->sources()) {
        if (std::ranges::count(merged, input) == 0) merged.push_back(input);
      }
      if (merged.size() > 3) continue;
      absorb(logic, *first);
      inputs_[&logic] = inputs = merged;
    }
  }

  /// A comparison can combine its result with another predicate.
  bool pair_comparison(Instr& logic) {
    for (const Value source : logic.sources()) {
      Instr* comparison = plain_feeder(source);
      if (!has_opcode(comparison, {"setp"}) || comparison->op.sources != 2) continue;
      logic.op.cost = comparison->op.cost;
      absorb(logic, *comparison);
      return true;
    }
    return false;
  }

  /// LOP3 can also say whether its result is zero.
  void pair_test(Instr& test) {
    const bool equality =
        test.mnemonic.starts_with("setp.eq.") || test.mnemonic.starts_with("setp.ne.");
    if (!equality || test.op.results != 1 || test.op.sources != 2 || test.values[1].is_wide() ||
        test.mnemonic.ends_with("f32") || factory_.literal_of(test.values[2]) != 0U) {
      return;
    }
    Instr* logic = definitions_.nearby(test.values[1]);
    if (is_logic(logic) && logic->op.cost.operations != 0) absorb(test, *logic);
  }

  /// An operation with a guard overwrites the other choice, if that is not needed afterwards.
  void pair_select(Instr& select) {
    for (const unsigned side : {1U, 2U}) {
      Instr* choice = feeder(select.values[side]);
      const Value other = select.values[3 - side];
      if (!has_opcode(choice, {"add", "sub", "mul", "fma"}) || !other.is_register()) continue;
      if (choice->op.cost.operations > 1) continue;
      const auto reads_here = 1 + std::ranges::count(choice->sources(), other);
      // One more read is usually the comparison's.
      if (definitions_.steady(other) && definitions_.reads(other) > reads_here + 1) continue;
      select.op.cost = choice->op.cost;
      return absorb(select, *choice);
    }
  }

  /// VIADDMNMX.
  void pair_extreme(Instr& extreme) {
    if (factory_.machine().architecture < 90) return;
    for (const Value source : extreme.sources()) {
      Instr* sum = plain_feeder(source);
      if (is_sum(sum, 32)) return absorb(extreme, *sum);
    }
  }

  /// Before sm_90, a shared address can scale its register by 4, 8 or 16.
  void pair_address(const Instr& access) {
    const Value address = access.sources()[0];
    Instr* shift = definitions_.of(address);
    if (factory_.machine().architecture >= 90 || !is_integer(shift, "shl", 32)) return;
    const uint64_t bits = factory_.literal_of(shift->values[2]).value_or(0);
    if (bits >= 2 && bits <= 4 && ++address_reads_[shift] == definitions_.reads(address)) {
      shift->op.cost.operations = 0;
    }
  }

  void pair_saturation(Instr& saturation) {
    Instr* arithmetic = feeder(saturation.values[1]);
    if (has_opcode(arithmetic, {"add", "sub", "mul", "fma"})) absorb(saturation, *arithmetic);
  }

  const InstrFactory& factory_;
  Definitions definitions_;
  /// All that each logic instruction reads, once it has absorbed another.
  std::unordered_map<const Instr*, std::vector<Value>> inputs_;
  std::unordered_map<const Instr*, uint32_t> address_reads_;
};

}  // namespace

void charge_pairs_once(Routine& routine, const InstrFactory& factory) {
  Pairer(routine, factory).run();
}

}  // namespace warpwise::lower
