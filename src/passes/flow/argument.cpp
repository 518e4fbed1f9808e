#include "passes/flow/argument.h"

#include <algorithm>
#include <utility>

#include "base/bits.h"
#include "base/error.h"

namespace warpwise::passes {
namespace {

using ptx::Operand;
using ptx::Type;

constexpr uint64_t kMaxBytesInRegisters = 1024;

Operand pair_of(const Operand& low, const Operand& high) {
  return {.kind = Operand::Kind::kVector, .elements = {low, high}};
}

Operand address_in(const Operand& variable, uint64_t offset) {
  return {.kind = Operand::Kind::kAddress, .name = variable.name, .value = offset};
}

Type bits_of(uint64_t bytes) {
  if (bytes >= 4) return bytes >= 8 ? Type::kB64 : Type::kB32;
  return bytes >= 2 ? Type::kB16 : Type::kB8;
}

Operand element_of(const Operand& data, uint32_t index, uint32_t count) {
  if (data.kind == Operand::Kind::kVector && index < data.elements.size()) {
    return data.elements[index];
  }
  return count == 1 ? data : named(text("{}.{}", data.name, "xyzw"[index]));
}

bool mentions(const std::vector<Operand>& operands, const std::string& name) {
  return std::ranges::any_of(operands, [&](const Operand& operand) {
    return operand.name == name || mentions(operand.elements, name);
  });
}

}  // namespace

Argument::Argument(FlowGraph& graph, const ptx::Variable& formal)
    : graph_(&graph), formal_(formal) {
  if (formal.size() > kMaxBytesInRegisters) {
    throw Refusal{text("a parameter has more than {} bytes", kMaxBytesInRegisters)};
  }
  if (formal.type == Type::kPred || size_of(formal.type) > 8) {
    throw Refusal{text("a parameter has the type .{}", name_of(formal.type))};
  }
  while (words_.size() < divide_up(formal.size(), 4)) {
    words_.push_back(graph.new_register(Type::kB32, "argument"));
  }
}

const Operand& Argument::word_at(uint64_t offset) const {
  if (offset / 4 >= words_.size()) throw Refusal{"an access lies outside its parameter"};
  return words_[offset / 4];
}

/// Loads and stores may name a register that is wider than their type.
unsigned Argument::width_of(const Operand& data) const {
  const ptx::Variable* variable = graph_->find_variable(data.name);
  if (variable == nullptr) throw Refusal{text("the argument '{}' is no register", data.name)};
  return size_of(variable->type);
}

void Argument::load(const Operand& target, Piece piece, uint32_t block) const {
  const int64_t bytes = size_of(piece.type);
  Operand word = word_at(piece.offset);
  if (bytes == 8) {
    graph_->emit(block, "mov.b64", {target, pair_of(word, word_at(piece.offset + 4))});
    return;
  }
  const char sign = is_signed(piece.type) ? 's' : 'u';
  if (bytes < 4) {
    const Operand field = graph_->new_register(Type::kB32, "field");
    const auto shift = static_cast<int64_t>(piece.offset % 4 * 8);
    graph_->emit(block, text("bfe.{}32", sign), {field, word, integer(shift), integer(bytes * 8)});
    word = field;
  }
  switch (const unsigned width = width_of(target)) {
    case 2:
      graph_->emit(block, "mov.b32",
                   {pair_of(target, graph_->new_register(Type::kB16, "unused")), word});
      break;
    case 4: graph_->emit(block, "mov.b32", {target, word}); break;
    default: graph_->emit(block, text("cvt.{0}{1}.{0}32", sign, width * 8), {target, word});
  }
}

void Argument::store(const Operand& source, Piece piece, uint32_t block) const {
  const int64_t bytes = size_of(piece.type);
  const Operand& word = word_at(piece.offset);
  const Operand value =
      bytes == 4 ? word : graph_->new_register(bytes == 8 ? Type::kB64 : Type::kB32, "field");
  const unsigned width = source.kind == Operand::Kind::kName ? width_of(source) : 0;
  if (width == 0 || width == std::max<int64_t>(bytes, 4)) {
    const bool is_real = width == 0 && source.kind != Operand::Kind::kInteger;
    graph_->emit(block, text("mov.{}{}", is_real ? 'f' : 'b', bytes == 8 ? 64 : 32),
                 {value, source});
  } else if (width == 2) {
    graph_->emit(block, "mov.b32", {value, pair_of(source, source)});
  } else {
    graph_->emit(block, text("cvt.u32.u{}", width * 8), {value, source});
  }
  if (bytes == 8) graph_->emit(block, "mov.b64", {pair_of(word, word_at(piece.offset + 4)), value});
  if (bytes < 4) {
    const auto shift = static_cast<int64_t>(piece.offset % 4 * 8);
    graph_->emit(block, "bfi.b32", {word, value, word, integer(shift), integer(bytes * 8)});
  }
}

void Argument::transfer(const Operand& data, Piece first, uint32_t count, bool loads,
                        uint32_t block) const {
  for (uint32_t index = 0; index < count; ++index, first.offset += size_of(first.type)) {
    const Operand element = element_of(data, index, count);
    if (element.kind == Operand::Kind::kSink) continue;
    loads ? load(element, first, block) : store(element, first, block);
  }
}

void Argument::rewrite(const ptx::Instruction& access, uint32_t block) const {
  const bool loads = access.opcode() == "ld";
  const std::optional<Type> type =
      ptx::type_named(std::string_view(access.mnemonic).substr(access.mnemonic.rfind('.') + 1));
  if ((!loads && access.opcode() != "st") || access.operands.size() != 2 || !type ||
      size_of(*type) > 8 || access.has("v8")) {
    throw Refusal{access.opcode() == "call" ? "two calls share a .param variable"
                                            : "the address of a parameter is taken"};
  }
  std::vector<ptx::Statement>& code = graph_->blocks[block].code;
  const size_t first = code.size();
  const uint32_t count = access.has("v4") ? 4 : 1 + (access.has("v2") ? 1 : 0);
  transfer(access.operands[loads ? 0 : 1], {access.operands[loads ? 1 : 0].value, *type}, count,
           loads, block);
  for (size_t index = first; index < code.size(); ++index) {
    std::get<ptx::Instruction>(code[index]).guard = access.guard;
  }
}

void Argument::replace(const std::string& name) const {
  const auto is_access = [&](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && mentions(instruction->operands, name);
  };
  for (uint32_t block = 0; block < graph_->size(); ++block) {
    if (std::ranges::none_of(graph_->blocks[block].code, is_access)) continue;
    for (ptx::Statement& statement : std::exchange(graph_->blocks[block].code, {})) {
      if (is_access(statement)) {
        rewrite(std::get<ptx::Instruction>(statement), block);
      } else {
        graph_->blocks[block].code.push_back(std::move(statement));
      }
    }
  }
  std::erase_if(graph_->declarations, [&](const ptx::Statement& declaration) {
    const auto* variable = std::get_if<ptx::Variable>(&declaration);
    return variable != nullptr && !variable->range && variable->name == name;
  });
}

void Argument::assign(const Operand& other, bool loads, uint32_t block) const {
  const ptx::Variable* variable = graph_->find_variable(other.name);
  if (variable == nullptr || variable->space != ptx::Space::kParam) {
    return transfer(other, {0, formal_.type}, formal_.vector_width, loads, block);
  }
  // Words of its own, since its accesses may be interleaved with those for another call.
  const Argument own(*graph_, formal_);
  own.replace(other.name);
  for (size_t index = 0; index < words_.size(); ++index) {
    graph_->emit(block, "mov.b32",
                 {(loads ? own : *this).words_[index], (loads ? *this : own).words_[index]});
  }
}

void Argument::assign_from(const Operand& source, uint32_t block) const {
  assign(source, false, block);
}

void Argument::assign_to(const Operand& target, uint32_t block) const {
  assign(target, true, block);
}

Operand Argument::new_variable() const {
  ptx::Variable variable = formal_;
  variable.name = graph_->new_name("actual");
  graph_->declarations.emplace_back(variable);
  return named(variable.name);
}

std::vector<Argument::Piece> Argument::pieces() const {
  const uint64_t widest = formal_.dimensions.empty() ? size_of(formal_.type) : formal_.alignment();
  std::vector<Piece> all;
  for (uint64_t offset = 0; offset < formal_.size(); offset += size_of(all.back().type)) {
    all.push_back({offset, bits_of(std::min(widest, formal_.size() - offset))});
  }
  return all;
}

void Argument::write_variable(const Operand& variable, uint32_t block) const {
  if (formal_.space != ptx::Space::kParam) return assign_to(variable, block);
  for (const Piece piece : pieces()) {
    const Operand value = graph_->new_register(std::max(piece.type, Type::kB32), "piece");
    load(value, piece, block);
    graph_->emit(block, text("st.param.{}", name_of(piece.type)),
                 {address_in(variable, piece.offset), value});
  }
}

void Argument::read_variable(const Operand& variable, uint32_t block) const {
  if (formal_.space != ptx::Space::kParam) return assign_from(variable, block);
  for (const Piece piece : pieces()) {
    const Operand value = graph_->new_register(std::max(piece.type, Type::kB32), "piece");
    graph_->emit(block, text("ld.param.{}", name_of(piece.type)),
                 {value, address_in(variable, piece.offset)});
    store(value, piece, block);
  }
}

}  // namespace warpwise::passes
