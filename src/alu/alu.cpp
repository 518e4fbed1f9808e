#include "alu/alu.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "alu/form.h"
#include "alu/listing.h"
#include "alu/mnemonic.h"
#include "alu/vectorised.h"

namespace warpwise::alu {
namespace {

/// The sets that the syntax of any form can name.
std::string_view expand_set(std::string_view part) {
  if (part == "RND") return "rn|rz|rm|rp";
  if (part == "RND?") return "rn|rz|rm|rp?";
  if (part == "IRND") return "rni|rzi|rmi|rpi";
  if (part == "BOOL") return "and|or|xor";
  return part;
}

class InstructionTable final : public FormTable {
 public:
  struct Row {
    std::string syntax;  // Expanded, and without the opcode.
    Form form;
  };

  InstructionTable() {
    for (const auto add_family :
         {add_integer_forms, add_carry_forms, add_bit_field_forms, add_packed_integer_forms,
          add_scalar_video_forms, add_logic_forms, add_move_forms, add_compare_forms,
          add_floating_forms, add_approximate_forms, add_half_forms, add_convert_forms}) {
      add_family(*this);
    }
  }

  void add(std::initializer_list<Form> forms, const char* types, const char* modifiers) override {
    for (const Form& form : forms) {
      std::string_view rest = form.syntax;
      std::string_view opcodes = take_item(rest, '.');
      std::string syntax;
      while (!rest.empty()) {
        const std::string_view part = take_item(rest, '.');
        const std::string_view expanded = part == "T"   ? types
                                          : part == "M" ? modifiers
                                                        : expand_set(part);
        if (!expanded.empty()) syntax.append(expanded).push_back('.');
      }
      while (!opcodes.empty()) rows_[take_item(opcodes, '|')].push_back({syntax, form});
    }
  }

  const std::vector<Row>* rows_of(std::string_view opcode) const {
    const auto found = rows_.find(opcode);
    return found == rows_.end() ? nullptr : &found->second;
  }

  std::vector<ListedForm> list() const {
    std::vector<ListedForm> forms;
    for (const auto& [opcode, rows] : rows_) {
      for (const auto& [syntax, form] : rows) {
        forms.push_back({opcode, syntax.substr(0, syntax.size() - 1), form.cost});
      }
    }
    std::ranges::stable_sort(forms, {}, &ListedForm::opcode);
    return forms;
  }

 private:
  std::unordered_map<std::string_view, std::vector<Row>> rows_;
};

ptx::Type twice_as_wide(const ValueType& type) {
  if (type.kind == Kind::kSigned) return type.bits == 16 ? ptx::Type::kS32 : ptx::Type::kS64;
  return type.bits == 16 ? ptx::Type::kU32 : ptx::Type::kU64;
}

ptx::Type operand_type(std::string_view name, const Mnemonic& mnemonic) {
  if (name == "T") return mnemonic.types()[0]->operand;
  if (name == "S") return mnemonic.types()[1]->operand;
  if (name == "W") return twice_as_wide(*mnemonic.types()[0]);
  if (name == "cc") return ptx::Type::kPred;
  return value_type_named(name)->operand;
}

/// How many results an instruction of this form is written with. The carry flag is implicit.
unsigned written_results(const Form& form) {
  unsigned count = 0;
  std::string_view rest = form.operands;
  for (auto name = take_item(rest, ' '); name != "="; name = take_item(rest, ' ')) {
    if (name != "cc") ++count;
  }
  return count;
}

Binding bind_form(const Form& form, const Mnemonic& mnemonic, SimdTarget target) {
  Binding binding{
      .handler = vectorised(form.handler, target), .mode = mnemonic.mode(), .cost = form.cost};
  std::vector<ptx::Type>* types = &binding.results;
  for (std::string_view rest = form.operands; !rest.empty();) {
    const std::string_view name = take_item(rest, ' ');
    if (name == "=") {
      types = &binding.sources;
    } else {
      types->push_back(operand_type(name, mnemonic));
    }
  }
  return binding;
}

const InstructionTable& the_table() {
  // Never destroyed: a simulated program may launch a kernel while it exits.
  static const InstructionTable& table = *new InstructionTable;
  return table;
}

}  // namespace

std::vector<ListedForm> list_forms() { return the_table().list(); }

std::optional<Binding> bind(std::string_view mnemonic, SimdTarget target, unsigned results) {
  const Mnemonic parsed(mnemonic);
  const auto* rows = the_table().rows_of(parsed.opcode());
  if (rows == nullptr) return std::nullopt;
  // The types of an unpack already say how many results it has.
  const bool any_count = parsed.opcode() == "unpack";
  for (const auto& [syntax, form] : *rows) {
    if (parsed.matches(syntax) && (any_count || written_results(form) == results)) {
      return bind_form(form, parsed, target);
    }
  }
  return std::nullopt;
}

}  // namespace warpwise::alu
