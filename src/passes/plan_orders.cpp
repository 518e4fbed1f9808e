#include "passes/plan_orders.h"

#include <charconv>

#include "base/error.h"

namespace warpwise::passes {
namespace {

/// Then come the array and the memory in hexadecimal, with `_` between: a name may hold any byte.
constexpr std::string_view kOrderPrefix = "warpwise_order_";

std::string to_hex(std::string_view word) {
  std::string digits;
  for (const unsigned char byte : word) digits += text("{:02x}", byte);
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string word;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned char byte = 0;
    std::from_chars(digits.data(), digits.data() + 2, byte, 16);
    word += static_cast<char>(byte);
  }
  return word;
}

}  // namespace

std::string to_text(const std::vector<ArrayMove>& moves) {
  std::string words;
  for (const auto& [array, memory] : moves) {
    words += text("{}{} to {}", words.empty() ? "" : ", ", array, memory);
  }
  return words;
}

void write_orders(ptx::Function& kernel, std::span<const ArrayMove> moves) {
  std::vector<ptx::Statement> declarations = {ptx::OpenScope{}};
  for (const auto& [array, memory] : moves) {
    declarations.emplace_back(
        ptx::Variable{.name = text("{}{}_{}", kOrderPrefix, to_hex(array), to_hex(memory)),
                      .type = ptx::Type::kPred});
  }
  declarations.emplace_back(ptx::CloseScope{});
  kernel.body.insert(kernel.body.begin(), declarations.begin(), declarations.end());
}

std::vector<ArrayMove> read_orders(const ptx::Function& kernel) {
  std::vector<ArrayMove> moves;
  for (const ptx::Statement& statement : kernel.body) {
    const auto* variable = std::get_if<ptx::Variable>(&statement);
    if (variable == nullptr || !variable->name.starts_with(kOrderPrefix)) continue;
    const std::string_view fields = std::string_view(variable->name).substr(kOrderPrefix.size());
    const size_t border = fields.find('_');
    moves.push_back({from_hex(fields.substr(0, border)), from_hex(fields.substr(border + 1))});
  }
  return moves;
}

}  // namespace warpwise::passes
