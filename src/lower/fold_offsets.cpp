#include "lower/fold_offsets.h"

#include "lower/effects.h"
#include "lower/forms.h"

namespace warpwise::lower {
namespace {

/// Machine code has 24 bits for a displacement.
constexpr int64_t kMaxDisplacement = (int64_t{1} << 23) - 1;

class OffsetFolder {
 public:
  OffsetFolder(Forms& forms, InstrFactory& factory) : forms_(forms), factory_(factory) {}

  void add(Instr& instr) {
    const IntegerOp op = integer_op(instr);
    if (op.kind != IntegerOp::Kind::kOther || instr.mnemonic.starts_with("setp.")) {
      for (Value& source : instr.sources()) source = first_with_value(source);
    }
    if (is_access(instr) && instr.op.kind != OpKind::kTexture) rebase_access(instr);
    if (op.kind == IntegerOp::Kind::kAdd) rebase_sum(instr);
    forms_.step(instr);
    if (op.kind != IntegerOp::Kind::kOther) first_with_value(instr.values[0]);
  }

 private:
  /// Also notes what `value` holds, for those that come later.
  Value first_with_value(Value value) {
    if (!value.is_register() || value.register_class == alu::RegisterClass::kPredicate)
      return value;
    const Form form = forms_.of(value);
    if (form.base == 0) return factory_.literal(value.register_class, form.offset);
    Value& near = with_base_[form.base];
    if (!near || forms_.of(near).base != form.base) near = value;
    Value& same = with_form_[form];
    if (!same || forms_.of(same) != form) same = value;
    return same;
  }

  void rebase_access(Instr& access) {
    Value& address = access.sources()[0];
    address = first_with_value(address);
    if (!address.is_register()) return;
    const Form form = forms_.address_of(access);
    const Value base = with_base_[form.base];
    const int64_t displacement = as_signed(form.offset - forms_.of(base).offset, base);
    if (displacement > kMaxDisplacement || displacement < -kMaxDisplacement) return;
    address = base;
    access.op.access.displacement = static_cast<int32_t>(displacement);
  }

  void rebase_sum(Instr& sum) {
    const std::span<Value> sources = sum.sources();
    const std::optional<uint64_t> step = factory_.literal_of(sources[1]);
    if (!step || !sources[0].is_register()) return;
    const Form form = forms_.of(sources[0]);
    sources[0] = with_base_[form.base];
    sources[1] = factory_.literal(sources[0].register_class,
                                  form.offset + *step - forms_.of(sources[0]).offset);
  }

  Forms& forms_;
  InstrFactory& factory_;
  std::map<uint32_t, Value> with_base_;
  std::map<Form, Value> with_form_;
};

}  // namespace

void fold_offsets(Routine& routine, InstrFactory& factory) {
  Forms forms(routine, factory);
  for (Block& block : routine.blocks) {
    forms.begin_block();
    OffsetFolder folder(forms, factory);
    for (Instr& instr : block.code) folder.add(instr);
  }
}

}  // namespace warpwise::lower
