// Texts that a careless reader would spend minutes or gigabytes on, and those that fuzzing found.

#include <set>

#include "fuzz/refusal.h"
#include "fuzz/targets.h"
#include "lower/lower.h"
#include "passes/flow/loops.h"
#include "ptx/linker.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "spec/load.h"

namespace warpwise::fuzz {
namespace {

constexpr size_t kMany = 30'000;

ptx::Module module_of(const std::string& declarations) {
  return ptx::parse(".version 8.5 .target sm_90 .address_size 64\n" + declarations, "t.ptx");
}

void check_ptx_refused(const std::string& declarations, std::string_view message) {
  check_refused(message, [&] { module_of(declarations); });
}

std::string instructions_of(const ptx::Function& function, size_t first = 0) {
  std::string all;
  for (size_t index = first; index < function.body.size(); ++index) {
    const auto* instruction = std::get_if<ptx::Instruction>(&function.body[index]);
    if (instruction != nullptr) all += ptx::print(*instruction) + "; ";
  }
  return all;
}

TEST_CASE("PTX that expands to far more than its size is refused") {
  const std::string name(100'000, 'n');
  constexpr std::string_view kRefusal = "expand past the limit of 64 MiB";
  check_ptx_refused(text(".entry k() {{\nt: .branchtargets {}<65536>; }}", name),
                    "t.ptx:3:100020: ranges and repeated names expand");
  check_ptx_refused(".entry k() {" + repeated(1000, "t{}: .branchtargets L<65536>;"), kRefusal);
  check_ptx_refused(
      text(".entry {}() {{ .global .u8 x; {} }}", name, repeated(1000, "mov.u64 a, x;")), kRefusal);
  check_ptx_refused(text(".global .u64 .ptr .global::{} {} z;", name, repeated(1000, "p{},")),
                    kRefusal);
}

TEST_CASE("a list of targets is never empty") {
  check_ptx_refused(".entry k() { t: .branchtargets L<0>; }", "2:36: expected at least one target");
}

TEST_CASE("an index takes its scale from the innermost declaration, among any number") {
  const ptx::Module scoped = module_of(R"(.global .u16 a[9];
    .entry first(.param .u32 a[9]) { mov.u64 r, a[1]; { .local .u64 a[9]; mov.u64 r, a[1]; }
                                     mov.u64 r, a[1]; }
    .entry second() { mov.u64 r, a[1]; })");
  CHECK(instructions_of(scoped.functions[0]) == "mov.u64 r, a+4; mov.u64 r, a+8; mov.u64 r, a+4; ");
  CHECK(instructions_of(scoped.functions[1]) == "mov.u64 r, a+2; ");
  check_ptx_refused(".global .u8 a[9]; .entry k() { .reg .b32 a; mov.u64 r, a[1]; }",
                    "'a' is not an array");

  const ptx::Module large =
      module_of(text("{} .entry k() {{ {} {} }}", repeated(kMany, ".global .u32 g{}[9];"),
                     repeated(kMany, ".reg .b32 r{};"), repeated(kMany, "mov.u64 r, g{}[3];")));
  CHECK(instructions_of(large.functions[0], 2 * kMany - 1) == "mov.u64 r, g29999+12; ");
}

TEST_CASE("a function's global variables get their names by scope, however many there are") {
  const ptx::Module scoped = module_of(R"(.entry k() { mov.u64 r, x; .global .v2 .u32 x;
    { mov.u64 r, x.y; .const .u32 x; mov.u64 r, x; } mov.u64 r, x; mov.u64 r, xy; })");
  CHECK(instructions_of(scoped.functions[0]) ==
        "mov.u64 r, x; mov.u64 r, k$x$1.y; mov.u64 r, k$x$4; mov.u64 r, k$x$1; mov.u64 r, xy; ");

  const ptx::Module large =
      module_of(text(".entry k() {{ {} mov.u64 r, g7; }}", repeated(kMany, ".global .u32 g{};")));
  CHECK(large.variables.size() == kMany);
  CHECK(instructions_of(large.functions[0]) == "mov.u64 r, k$g7$7; ");
}

TEST_CASE("linking merges any number of source files") {
  const ptx::Module module = module_of(repeated(kMany, ".file {0} \"{0}.cu\"\n"));
  const ptx::Module linked = ptx::link({module, module});
  CHECK(linked.files.size() == kMany);
  CHECK(linked.files.at(kMany) == "29999.cu");
}

/// Lowers the kernel k, and returns how many addresses it asked for.
size_t lower_k(const std::string& declarations) {
  const ptx::Module module = module_of(declarations);
  size_t asked = 0;
  lower::lower_kernel(module, *module.find_function("k"),
                      {.address_of = [&](std::string_view) { return 16 * ++asked; }});
  return asked;
}

TEST_CASE("loops that nest too deeply are refused at their function") {
  const auto nest = [](size_t depth) {
    std::string body = repeated(depth, "L{}: bar.sync 0;");
    while (depth-- > 0) body += text("@p bra L{};", depth);
    return text(".entry k() {{ .reg .pred p; {} }}", body);
  };
  check_refused("t.ptx:2: in k, loops nest more than 1000 deep", [&] { lower_k(nest(1001)); });

  Graph both_ways(20'000);
  for (uint32_t node = 1; node < both_ways.size(); ++node) {
    both_ways[node - 1].push_back(node);
    both_ways[node].push_back(node - 1);
  }
  check_refused("nested loops hold more than 2000000 blocks",
                [&] { return passes::LoopNest(both_ways); });
}

TEST_CASE("a kernel cannot grow without limit from its parameters") {
  check_refused("t.ptx:2: k and what it calls have more than 4000000 operations", [] {
    lower_k(text(".entry k() {{ {} }}", repeated(1000, ".param .b8 p{}[32768];")));
  });
}

TEST_CASE("the parts of an access at a 2 GiB offset do not wrap round") {
  const ptx::Module module = module_of(R"(.entry k(.param .u64 in) { .reg .b64 a; .reg .b32 r<4>;
    ld.param.u64 a, [in];
    wmma.load.c.sync.aligned.row.m16n16k16.f16 {r0, r1, r2, r3}, [a+2147483632], 16;
    st.global.v4.u32 [a], {r0, r1, r2, r3}; })");
  std::multiset<int32_t> displacements;
  for (const lower::Op& op : lower::lower_kernel(module, module.functions[0], {}).ops) {
    if (op.kind == lower::OpKind::kLoad) displacements.insert(op.access.displacement);
  }
  // Tiles of 8 by 8 halves, in rows of 32 bytes.
  CHECK(displacements == std::multiset<int32_t>{0, 16, 256, 272});
}

TEST_CASE("indirect calls look up each function's address once") {
  CHECK(lower_k(text("{} .entry k() {{ .reg .b64 a; t: .callprototype _ (); {} }}",
                     repeated(30, ".func f{0}() {{ ret; }} .global .u64 g{0} = f{0};"),
                     repeated(30, "call a, t;"))) == 30);
}

TEST_CASE("a description's keys have a limit, since each repeats its table's name") {
  const std::string toml =
      text("extends = 'h100'\n[{}]\n{}", std::string(400'000, 't'), repeated(5000, "k{}=1\n"));
  check_refused(
      text("t.toml:2: the key '{}...' is longer than the limit of 512 bytes", std::string(40, 't')),
      [&] { spec::parse_gpu(toml, "t.toml"); });
}

TEST_CASE("a letter outside ASCII is not white space") {
  for (const char* letter : {"\u00A1", "\u00E9", "\u0444", "\u3042", "\uFEFC"}) {
    check_refused("t.toml:2:1: not valid TOML",
                  [&] { spec::parse_gpu(text("version = 1\n{}name = 1", letter), "t.toml"); });
  }
}

TEST_CASE("every ASCII character of a text survives being written out") {
  std::string escapes;
  for (int code = 1; code < 128; ++code) escapes += text("\\u{:04X}", code);
  CHECK(description_target(text("[scheduler.mine]\nlabel = \"{0}\"\n", escapes)));
}

}  // namespace
}  // namespace warpwise::fuzz
