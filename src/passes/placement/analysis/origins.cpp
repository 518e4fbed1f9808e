#include "passes/placement/analysis/origins.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"

namespace warpwise::passes::analysis {
namespace {

using Kind = ptx::Operand::Kind;
using Part = Sum::Part;
using ptx::Space;

/// No change to the bits below this takes an address out of its allocation.
constexpr uint64_t kAllocationAlignment = 256;
/// Too few bits of a pointer to reach another allocation with.
constexpr uint64_t kMaxHarmlessMask = 255;
/// A place in local or parameter memory is its variable's number, above its offset.
constexpr unsigned kOffsetBits = 32;

/// Any other address in that space is at an unknown place.
Origin within(const Origin& origin, FixedRoot root) {
  return origin.mapped(
      [&](const Sum& sum) { return sum.is_from(root) ? Origin::of(sum) : Origin::of_root(root); });
}

class OriginFinder {
 public:
  OriginFinder(KernelSteps& kernel, const std::vector<ptx::Variable>& parameters)
      : kernel_(kernel), parameters_(parameters), values_(kernel.nodes.size()) {
    found_.roots.resize(kFixedRoots);
    found_.addresses.resize(kernel.steps.size());
    for (const ptx::Variable& parameter : parameters) framed_.push_back(&parameter);
    for (size_t node = 0; node < values_.size(); ++node) {
      values_[node].origin = first_value(kernel.nodes[node]);
    }
    outside_ = add_node();
    some_local_ = add_node();
    any_local_ = add_node();
  }

  Origins run() && {
    std::vector<uint64_t> visited_at(kernel_.steps.size());
    for (uint64_t before = 0; std::exchange(before, clock_) != clock_;) {
      for (Step& step : kernel_.steps) {
        uint64_t& visited = visited_at[kernel_.index_of(step)];
        const auto is_newer = [&](uint32_t node) { return values_[node].grown_at > visited; };
        if (visited != 0 && !(step.use && is_newer(outside_)) &&
            std::ranges::none_of(step.reads, is_newer)) {
          continue;
        }
        visited = clock_;
        visit(step);
      }
    }
    found_.escaped = values_[outside_].origin.mixed();
    return std::move(found_);
  }

 private:
  struct Value {
    Origin origin;
    uint64_t grown_at = 0;
  };

  Origin first_value(const Node& node) {
    if (node.variable == nullptr) return node.is_special ? Origin::of_number() : Origin();
    const ptx::Variable& variable = *node.variable;
    if (variable.space == Space::kShared) return Origin::of_root(kSharedRoot);
    if (variable.space == Space::kLocal) {
      framed_.push_back(&variable);
      return Origin::of_root(kLocalRoot, (framed_.size() - 1) << kOffsetBits);
    }
    if (variable.space != Space::kParam) return Origin::of_root(add_root({.variable = &variable}));
    for (uint64_t index = 0; index < parameters_.size(); ++index) {
      if (&parameters_[index] == &variable) {
        return Origin::of_root(kParameterRoot, index << kOffsetBits);
      }
    }
    return {};  // A call's, which stands for the value that it holds.
  }

  uint32_t add_root(const Root& root) {
    if (found_.roots.size() == kMaxRoots) {
      throw Refusal{text("it reads more than {} variables and 64-bit words of parameters",
                         kMaxRoots - kFixedRoots)};
    }
    found_.roots.push_back(root);
    return static_cast<uint32_t>(found_.roots.size() - 1);
  }

  uint32_t add_node() {
    values_.emplace_back();
    return kernel_.add_memory_node();
  }

  void grow(uint32_t node, const Origin& origin) {
    if (values_[node].origin.include(origin)) values_[node].grown_at = ++clock_;
  }

  void assign(const ptx::Operand& target, const Origin& origin) {
    if (!target.name.empty()) grow(kernel_.node_named(target.name), origin);
    for (const ptx::Operand& element : target.elements) assign(element, origin);
  }

  Origin value_of(const ptx::Operand& operand) {
    if (operand.name.empty()) {
      return operand.kind == Kind::kInteger ? Origin::of_number(operand.value)
                                            : Origin::of_number();
    }
    const Origin& origin = values_[kernel_.node_named(operand.name)].origin;
    return operand.value == 0 ? origin : origin.plus(Origin::of_number(operand.value));
  }

  Origin mix_of(const Step& step) const {
    Origin mix = Origin::of_number();
    for (const uint32_t node : step.reads) mix.include(values_[node].origin.scrambled());
    return mix;
  }

  void visit(Step& step) {
    if (step.use) return access(step, *step.use);
    if (step.writes.empty()) return;
    const ptx::Instruction& instruction = *step.instruction;
    const ptx::Operand& target = instruction.operands.front();
    if (instruction.opcode() == "mov" && instruction.operands.size() == 2 &&
        step.type == ptx::Type::kB64 && target.elements.size() == 2 && !instruction.has("v2")) {
      const Origin source = value_of(instruction.operands[1]);
      assign(target.elements[0], source.half(Part::kLow));
      assign(target.elements[1], source.half(Part::kHigh));
      return;
    }
    std::optional<Origin> result = copy(step);
    if (!result && size_of(step.type) == 8 && !is_float(step.type)) result = arithmetic(step);
    if (!result && instruction.has("wide") && instruction.operands.size() == 4) {
      result = multiply_add(instruction);
    }
    if (!result) result = mix_of(step);
    for (const uint32_t node : step.writes) grow(node, *result);
  }

  /// The result, if it is a source unchanged, or owes nothing to the sources.
  std::optional<Origin> copy(const Step& step) {
    const ptx::Instruction& instruction = *step.instruction;
    const std::vector<ptx::Operand>& operands = instruction.operands;
    if (operands.size() < 2) return std::nullopt;
    const ptx::Operand& source = operands[1];
    if (instruction.is_any_of({"setp", "set", "isspacep"})) return Origin::of_number();
    if (instruction.opcode() == "call") {
      const bool allocates =
          source.name == "malloc" || source.name == "__cuda_syscall_aligned_malloc";
      return Origin::of_root(allocates ? kHeapRoot : kLoadedRoot);
    }
    if (instruction.opcode() == "cvta") return convert_address(step, value_of(source));
    if (instruction.opcode() == "and" && operands.back().kind == Kind::kInteger &&
        operands.back().value <= kMaxHarmlessMask) {
      return Origin::of_number();
    }
    if (!instruction.is_any_of({"mov", "shfl", "selp"}) || operands[0].kind == Kind::kVector ||
        size_of(step.type) < 4 || vector_width_of(instruction) > 1) {
      return std::nullopt;
    }
    if (source.kind == Kind::kVector) {
      if (source.elements.size() != 2 || size_of(step.type) != 8) return std::nullopt;
      return Origin::joined(value_of(source.elements[0]), value_of(source.elements[1]));
    }
    Origin result = value_of(source);
    if (instruction.opcode() == "selp" && operands.size() > 2) {
      result.include(value_of(operands[2]));
    }
    return size_of(step.type) == 4 ? result.narrowed() : result;
  }

  Origin convert_address(const Step& step, const Origin& source) {
    const std::string& mnemonic = step.instruction->mnemonic;
    if (size_of(step.type) != 8) return source.scrambled();
    if (mnemonic.starts_with("cvta.shared")) return Origin::of_root(kSharedRoot);
    if (mnemonic.starts_with("cvta.local")) return within(source, kLocalRoot);
    if (step.instruction->has("global")) found_.addresses[kernel_.index_of(step)] = source;
    return source;
  }

  /// Of 64-bit integers, if a pointer survives it.
  std::optional<Origin> arithmetic(const Step& step) {
    const ptx::Instruction& instruction = *step.instruction;
    const std::vector<ptx::Operand>& operands = instruction.operands;
    const std::string_view opcode = instruction.opcode();
    if (operands.size() == 2 && opcode == "neg") return value_of(operands[1]).negated();
    if (operands.size() == 2 && opcode == "not") {
      return value_of(operands[1]).negated().plus(Origin::of_number(~uint64_t{0}));
    }
    if (operands.size() == 4 && opcode == "mad") return multiply_add(instruction);
    if (operands.size() != 3) return std::nullopt;
    Origin left = value_of(operands[1]);
    if (opcode == "add") return left.plus(value_of(operands[2]));
    if (opcode == "sub") return left.plus(value_of(operands[2]).negated());
    if (opcode == "min" || opcode == "max") {
      left.include(value_of(operands[2]));
      return left;
    }
    if (operands[2].kind != Kind::kInteger || !instruction.is_any_of({"and", "or", "xor"})) {
      return std::nullopt;
    }
    const uint64_t changed = opcode == "and" ? ~operands[2].value : operands[2].value;
    if (changed >= kAllocationAlignment) return std::nullopt;
    return left.mapped([&](Sum sum) {
      // nvcc adds to an aligned address on the stack with an `or`.
      const ptx::Variable* variable = sum.is_from(kLocalRoot) ? framed_at(sum.number) : nullptr;
      const bool is_known = opcode == "or" && variable && changed < variable->alignment();
      sum.number = is_known ? std::optional(sum.number.value_or(0) | changed) : std::nullopt;
      return Origin::of(sum);
    });
  }

  Origin multiply_add(const ptx::Instruction& mad) {
    Origin product = value_of(mad.operands[1]).scrambled();
    product.include(value_of(mad.operands[2]).scrambled());
    return product.plus(value_of(mad.operands[3]));
  }

  const ptx::Variable* framed_at(std::optional<uint64_t> place) const {
    return place && *place >> kOffsetBits < framed_.size() ? framed_[*place >> kOffsetBits]
                                                           : nullptr;
  }

  void access(Step& step, const MemoryUse& use) {
    const ptx::Operand& operand = step.instruction->operands[use.operand];
    if (use.space == Space::kParam && step.address != kNoNode && is_of_call(step.address)) {
      const Origin held = values_[step.address].origin;
      for (const uint32_t node : step.writes) grow(node, use.bytes == 8 ? held : held.scrambled());
      return;
    }
    Origin address = use.opaque ? Origin::of_root(kLoadedRoot) : value_of(operand);
    if (use.space == Space::kShared) address = Origin::of_root(kSharedRoot);
    if (use.space == Space::kLocal) address = within(address, kLocalRoot);
    if (use.space == Space::kParam) address = within(address, kParameterRoot);
    for (const Sum& sum : address.sums()) {
      if (use.plain && step.instruction->operands.size() >= 2 && use.operand < 2) {
        transfer(step, use, sum);
      } else {
        exchange(step, use, sum);
      }
    }
    found_.addresses[kernel_.index_of(step)] = std::move(address);
  }

  bool is_of_call(uint32_t node) const {
    const ptx::Variable* variable = kernel_.nodes[node].variable;
    return variable != nullptr && variable->space == Space::kParam &&
           std::ranges::find(framed_, variable) == framed_.end();
  }

  /// An ld or an st, element by element.
  void transfer(Step& step, const MemoryUse& use, Sum address) {
    const ptx::Operand& data = step.instruction->operands[1 - use.operand];
    const unsigned bytes = size_of(step.type);
    for (uint32_t index = 0; index < use.bytes / bytes; ++index) {
      const ptx::Operand& element = index < data.elements.size() ? data.elements[index] : data;
      if (use.writes) {
        store(step, address, bytes, value_of(element));
      } else {
        assign(element, load(step, address, bytes));
      }
      if (address.number) *address.number += bytes;
    }
  }

  /// An atomic, or whatever else moves data that is not followed.
  void exchange(Step& step, const MemoryUse& use, Sum address) {
    address.number.reset();
    if (use.writes) {
      Origin data = Origin::of_number();
      for (const ptx::Operand& operand : step.instruction->operands) {
        if (operand.kind != Kind::kAddress) data.include(value_of(operand).scrambled());
      }
      store(step, address, 0, data);
    }
    const Origin result = load(step, address, size_of(step.type));
    for (const uint32_t node : step.writes) grow(node, result);
  }

  Origin load(Step& step, const Sum& address, unsigned bytes) {
    Origin unknown = bytes >= 8 ? Origin::of_root(kLoadedRoot) : Origin::of_number();
    if (address.is_from(kParameterRoot)) {
      return framed_at(address.number) ? parameter_at(*address.number, bytes) : unknown;
    }
    if (!address.added[kLocalRoot]) return unknown.plus(values_[outside_].origin.scrambled());
    if (!address.is_from(kLocalRoot) || !address.number || (bytes != 4 && bytes != 8)) {
      return unknown.plus(read(step, any_local_).scrambled());
    }
    const auto word = [&](uint64_t place) {
      Origin held = read(step, local_word(place));
      held.include(read(step, some_local_));
      return held;
    };
    const Origin low = word(*address.number);
    return bytes == 4 ? low : Origin::joined(low, word(*address.number + 4));
  }

  void store(Step& step, const Sum& address, unsigned bytes, const Origin& data) {
    if (!address.is_from(kLocalRoot)) grow(outside_, data.scrambled());
    if (!address.added[kLocalRoot]) return;
    write(step, any_local_, data.scrambled());
    if (!address.is_from(kLocalRoot) || !address.number || bytes > 8) {
      write(step, some_local_, data.scrambled());
    } else if (bytes == 8) {
      write(step, local_word(*address.number), data.half(Part::kLow));
      write(step, local_word(*address.number + 4), data.half(Part::kHigh));
    } else {
      write(step, local_word(*address.number), bytes == 4 ? data.narrowed() : data.scrambled());
    }
  }

  Origin parameter_at(uint64_t place, unsigned bytes) {
    const auto parameter = static_cast<uint32_t>(place >> kOffsetBits);
    const uint32_t offset = static_cast<uint32_t>(place) / 8 * 8;
    if (parameter >= parameters_.size() || uint64_t{offset} + 8 > parameters_[parameter].size() ||
        bytes < 4 || bytes > 8 || place % bytes != 0) {
      return bytes >= 8 ? Origin::of_root(kLoadedRoot) : Origin::of_number();
    }
    const auto [entry, is_new] = parameter_words_.try_emplace(place / 8);
    if (is_new) entry->second = add_root({.parameter = parameter, .offset = offset});
    found_.roots[entry->second].is_read_whole |= bytes == 8;
    const Origin word = Origin::of_root(entry->second);
    return bytes == 8 ? word : word.half(place % 8 == 0 ? Part::kLow : Part::kHigh);
  }

  uint32_t local_word(uint64_t place) {
    const auto [entry, is_new] = local_words_.try_emplace(place / 4);
    if (is_new) entry->second = add_node();
    return entry->second;
  }

  Origin read(Step& step, uint32_t node) const {
    if (std::ranges::find(step.reads, node) == step.reads.end()) step.reads.push_back(node);
    return values_[node].origin;
  }

  void write(Step& step, uint32_t node, const Origin& origin) {
    if (std::ranges::find(step.writes, node) == step.writes.end()) step.writes.push_back(node);
    grow(node, origin);
  }

  KernelSteps& kernel_;
  const std::vector<ptx::Variable>& parameters_;
  Origins found_;
  std::vector<Value> values_;  // For each node.
  uint64_t clock_ = 1;
  std::vector<const ptx::Variable*> framed_;  // The parameters, then the local variables.
  std::map<uint64_t, uint32_t> parameter_words_;
  std::map<uint64_t, uint32_t> local_words_;
  uint32_t outside_ = 0;     // What is stored where other threads can see it.
  uint32_t some_local_ = 0;  // What is stored at unknown places of local memory.
  uint32_t any_local_ = 0;   // What is stored anywhere in it.
};

}  // namespace

Origins find_origins(KernelSteps& kernel, const std::vector<ptx::Variable>& parameters) {
  return OriginFinder(kernel, parameters).run();
}

}  // namespace warpwise::passes::analysis
