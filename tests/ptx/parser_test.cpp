#include <bit>
#include <cstring>

#include "ptx/fixtures.h"
#include "ptx/printer.h"

namespace warpwise::ptx {
namespace {

using namespace testing;
using Kind = Operand::Kind;
using Bytes = std::vector<uint8_t>;

std::vector<Statement> body_of(std::string_view statements) {
  return parse_module(text(".global .u32 table[8]; .entry k() {{\n{}\n}}", statements))
      .functions[0]
      .body;
}

Instruction instruction_of(std::string_view statement) {
  return std::get<Instruction>(body_of(statement).at(0));
}

Operand source_of(std::string_view operand) {
  return instruction_of(text("mov.b64 a, {};", operand)).operands.at(1);
}

Variable variable_of(std::string_view declaration) {
  return parse_module(declaration).variables.at(0);
}

TEST_CASE("an instruction has a guard, modifiers, operands and a position") {
  const Instruction load = instruction_of("  @!%p1 ld.shared::cta .v2.f32 {%f1, _}, [%rd1+-8];");
  CHECK(load.opcode() == "ld");
  CHECK(load.modifiers() == std::vector<std::string_view>{"shared::cta", "v2", "f32"});
  CHECK(load.has("f32"));
  CHECK_FALSE(load.has("shared"));
  CHECK(load.guard->name == "%p1");
  CHECK(load.guard->negated);
  CHECK(load.operands[0].elements[1].kind == Kind::kSink);
  CHECK(load.operands[1].kind == Kind::kAddress);
  CHECK(load.operands[1].value == uint64_t{0} - 8);
  CHECK(load.position.line == 3);
  CHECK(load.position.column == 9);
}

TEST_CASE("operands of every kind") {
  CHECK(source_of("%tid.x").name == "%tid.x");
  CHECK(source_of("table+8").value == 8);
  CHECK(source_of("table[3]").value == 12);
  CHECK(source_of("0f3F800000").kind == Kind::kFloat32);
  CHECK(source_of("-0f3F800000").value == 0xBF800000);
  CHECK(source_of("1.5e+1 / 2.").value == std::bit_cast<uint64_t>(7.5));
  CHECK(instruction_of("ld.u32 a, table[1];").operands[1].kind == Kind::kAddress);
  CHECK(instruction_of("setp.eq.u32 p|q, a, b;").operands[0].kind == Kind::kPair);
  CHECK(instruction_of("call f, ();").operands[1].kind == Kind::kList);
  CHECK(instruction_of("tex.1d a, [t, s, {x}];").operands[1].elements[1].kind == Kind::kVector);
  CHECK(instruction_of("not_yet_invented.x a;").opcode() == "not_yet_invented");
}

TEST_CASE("constant expressions fold as ptxas folds them") {
  const std::string declaration =
      ".visible .global .u64 x[] = {1 + 2 * 3, (1 + 2) * 3, 10 - 4 - 3, -7 / 2, -7 / 2U, -7 % 3,"
      " -8 >> 1, (.u64)-8 >> 1, (.s64)0xFFFFFFFFFFFFFFFF >> 4, ~0 >> 60, 1 << 40, -1 < 0, -1 < 0U,"
      " 2 <= 2, 2 >= 3, 1 != 2, 1.5 > 1.25, 6 & 3 | 8 ^ 1, !5, 2 && 0 || 3, 0 ? 1 : 2 ? 3 : 4,"
      " 0x1e+1, 017, 0b101, 18446744073709551615, WARP_SZ};";
  const Bytes bytes = variable_of(declaration).initializer->bytes;
  const std::string expected = assemble(text("{}{}", kHeader, declaration)).at(".nv.global.init");
  REQUIRE(bytes.size() == expected.size());
  for (size_t offset = 0; offset < bytes.size(); offset += 8) {
    CHECK_MESSAGE(std::memcmp(&bytes[offset], &expected[offset], 8) == 0, offset);
  }
  CHECK(source_of("(.s64)0x8000000000000000 / -1").value == uint64_t{1} << 63);
}

TEST_CASE("initial values have the bytes that ptxas gives them") {
  for (const std::string_view declaration : {
           ".u8 x[3][2] = {{1}, {3}, {5, 6}};",
           ".s16 x[][2] = {{-1}, {2}, {3}};",
           ".f32 x[4] = {0.1, -1e-40, 0f7FC00001};",
           ".f64 x[] = {0.1, 0d7FF0000000000000};",
           ".v2 .u16 x[2] = {{1, 2}, {3, 4}};",
           ".u8 x[] = {0xFF(1000 + 546), 0xFF00(131187)};",
       }) {
    INFO(declaration);
    const std::string source = text(".visible .global {}", declaration);
    const Variable variable = variable_of(source);
    std::string bytes(variable.initializer->bytes.begin(), variable.initializer->bytes.end());
    bytes.resize(variable.size());
    CHECK((bytes == assemble(text("{}{}", kHeader, source)).at(".nv.global.init")));
  }
}

TEST_CASE("addresses in initial values become relocations") {
  const Initializer whole = *variable_of(".global .u64 p[] = {7, generic(a)+4, f};").initializer;
  REQUIRE(whole.relocations.size() == 2);
  CHECK(whole.bytes.size() == 24);
  CHECK(whole.relocations[0].offset == 8);
  CHECK(whole.relocations[0].generic);
  CHECK(whole.relocations[0].addend == 4);
  CHECK(whole.relocations[1].symbol == "f");
  CHECK_FALSE(whole.relocations[1].generic);

  const Relocation byte =
      variable_of(".global .u8 p[] = {1, 0xFF0000(a)};").initializer->relocations.at(0);
  CHECK(byte.offset == 1);
  CHECK(byte.size == 1);
  CHECK(byte.shift == 16);
}

TEST_CASE("a table of a million bytes") {
  Bytes expected;
  std::string source = ".global .b8 table[] = {";
  while (source.size() < 1'000'000) {
    expected.push_back(static_cast<uint8_t>(expected.size() * 7));
    source += std::to_string(expected.back()) + ", ";
  }
  expected.push_back(0);
  CHECK(variable_of(source + "0};").initializer->bytes == expected);
}

TEST_CASE("the declarations of a module") {
  const Module module = parse(grammar_ptx(), "grammar.ptx");
  CHECK(module.version_minor == 5);
  CHECK(module.files.at(1) == "C:\\src\\kernel.cu");
  CHECK(module.files.at(2) == "/src/caf\xC3\xA9.h");
  CHECK(module.find_variable("counter")->managed);
  CHECK(module.find_variable("dynamic")->size() == 0);
  CHECK(module.find_variable("weights")->size() == 24);
  CHECK(module.find_variable("pairs")->alignment() == 8);
  CHECK(module.find_variable("spare")->linkage == Linkage::kVisible);
  CHECK(module.find_function("doubled")->name == "twice");
  CHECK(module.find_function("absent") == nullptr);

  const Function& kernel = *module.find_function("corners");
  CHECK(kernel.directive("maxntid")->values == std::vector<uint64_t>{128, 1, 1});
  CHECK(kernel.parameters[0].alignment() == 8);  // The 16 is that of the memory it points to.
}

TEST_CASE("scopes, line information and lists of targets") {
  const auto body = body_of(
      "{ .loc 2 5 1, function_name s+3, inlined_at 1 10 3\n"
      "t: .branchtargets L<2>, M; }");
  REQUIRE(body.size() == 4);
  CHECK(std::holds_alternative<OpenScope>(body[0]));
  CHECK(std::get<Loc>(body[1]).inlined_at == SourceLocation{1, 10, 3});
  CHECK(std::get<Loc>(body[1]).function_name == "s+3");
  CHECK(std::get<TargetList>(body[2]).targets == std::vector<std::string>{"L0", "L1", "M"});
}

TEST_CASE("a file means the same however it was saved") {
  const std::string clean = grammar_ptx();
  const Module expected = parse(clean, "a");
  for (const std::string_view line_end : {"\r\n", "\r"}) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char c : clean) saved += c == '\n' ? line_end : std::string_view(&c, 1);
    const Module module = parse(saved + std::string(3, '\0'), "a");
    CHECK(print(module) == print(expected));
    CHECK(module.functions.back().position.line == expected.functions.back().position.line);
  }
}

}  // namespace
}  // namespace warpwise::ptx
