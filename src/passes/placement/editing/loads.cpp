#include "passes/placement/editing/loads.h"

#include <utility>

#include "base/error.h"

namespace warpwise::passes::editing {
namespace {

using spec::Route;

std::string mnemonic_of(Route route) {
  switch (route) {
    case Route::kReadOnly: return "ld.global.nc";
    case Route::kBypass: return "ld.global.cg";
    case Route::kConstant: return "ld.const";
    case Route::kShared: return "ld.shared";
    default: return "ld.global";
  }
}

/// Advice to L2 holds on every route to global memory. PTX allows no priority beside `.cg`.
bool keeps_hint(Route route, std::string_view modifier) {
  if (route == Route::kConstant || route == Route::kShared) return false;
  if (modifier.starts_with("L1::") || modifier.starts_with("L2::evict")) {
    return route != Route::kBypass;
  }
  return modifier.starts_with("L2::");
}

/// Takes the elements of a load out of the four words of a texel.
class Texel {
 public:
  Texel(std::vector<Operand> words, const AccessShape& shape, const Emitter& out)
      : words_(std::move(words)), shape_(shape), out_(out) {}

  /// A register can be wider than the element, which is then extended.
  void assign(const Operand& target, uint32_t bytes, uint32_t element, const Guard& guard) const {
    const uint32_t size = ptx::size_of(shape_.type);
    if (bytes < size || bytes > 8) throw Refusal{"a load does not fit the size of its register"};
    if (size == 8) {
      const Operand halves = vector_of({words_[2 * element], words_[2 * element + 1]});
      return out_.emit("mov.b64", {target, halves}, guard);
    }

    const char sign = ptx::is_signed(shape_.type) ? 's' : 'u';
    Operand value = words_[element * size / 4];
    if (size < 4 && (shape_.count > 1 || sign == 's')) {
      value = out_.word(text("bfe.{}32", sign),
                        {value, integer(element * size % 4 * 8), integer(size * 8)});
    }
    if (bytes == 1) return out_.emit("cvt.u8.u32", {target, value}, guard);
    if (bytes == 8) value = out_.wide(text("cvt.{0}64.{0}32", sign), {value});
    if (bytes == 2) {
      const Operand half = out_.new_register(ptx::Type::kB16);
      out_.emit("cvt.u16.u32", {half, std::exchange(value, half)});
    }
    out_.emit(text("mov.b{}", bytes * 8), {target, value}, guard);
  }

 private:
  std::vector<Operand> words_;
  AccessShape shape_;
  Emitter out_;
};

}  // namespace

void load_by(Route route, const ptx::Instruction& load, const Operand& address,
             const Emitter& out) {
  std::string mnemonic = mnemonic_of(route);

  for (const std::string_view modifier : load.modifiers()) {
    if (keeps_hint(route, modifier)) mnemonic += text(".{}", modifier);
  }
  out.emit(mnemonic + AccessShape(load).suffix(), {load.operands[0], address}, load.guard);
}

void load_texel(const ptx::Instruction& load, const Operand& texture, const Operand& index,
                const FlowGraph& graph, const Emitter& out) {
  const AccessShape shape(load);
  const std::vector<Operand> targets = scalars_of(load.operands[0], graph);
  if (targets.size() != shape.count) {
    throw Refusal{text("no texel serves '{}'", load.mnemonic)};
  }
  std::vector<Operand> words(4);
  for (Operand& word : words) word = out.new_register(ptx::Type::kB32);
  Operand place = address_at(texture);
  place.elements = {vector_of({index})};
  out.emit("tex.1d.v4.u32.s32", {vector_of(words), place}, load.guard);

  const Texel texel(std::move(words), shape, out);
  for (uint32_t element = 0; element < shape.count; ++element) {
    const Operand& target = targets[element];
    if (target.kind == Kind::kSink) continue;
    texel.assign(target, register_bytes(target, graph), element, load.guard);
  }
}

}  // namespace warpwise::passes::editing
