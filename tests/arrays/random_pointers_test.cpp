// Random kernels pass pointers about, and the simulator shows where their accesses really fall.

#include <array>

#include "arrays/describe.h"
#include "ptx/printer.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

constexpr uint32_t kArrays = 4;
constexpr uint32_t kWords = 1024;
constexpr uint32_t kMaxAccesses = 16;
/// Each word of array i holds bit i. Access k sets this bit, shifted by k, where it writes.
constexpr uint32_t kFirstMark = 1U << kArrays;

constexpr const char* kDeclarations = R"(.shared .align 8 .b8 box[256];
  .func (.param .b64 out) next(.param .b64 in) {
    .reg .b64 %x; ld.param.b64 %x, [in]; add.s64 %x, %x, 4; st.param.b64 [out], %x;
  })";

/// %a0 to %a3 are the arrays, %a4 is a log with a word for each access, and %a5 is a byte offset.
class KernelMaker {
 public:
  explicit KernelMaker(uint64_t seed) : random_(seed) {
    body =
        ".local .align 8 .b8 depot[32]; cvta.local.u64 %rd200, depot;"
        "cvta.shared.u64 %rd201, box; mad.wide.u32 %rd202, %t, 8, %rd201;";
    for (uint32_t index = 0; index < kArrays; ++index) {
      body +=
          text("cvta.to.global.u64 %rd{0}, %a{0}; st.u64 [%rd200+{1}], %a{0};", index, index * 8);
    }
    while (accesses < 6) add_steps(0);
  }

  std::string body;
  uint32_t accesses = 0;  // Access k loads to, or writes from, %r(100 + k).

 private:
  std::string pointer() { return text("%rd{}", random_.below(pointers_)); }
  std::string scratch() { return text("%rd{}", 100 + scratch_++ % 100); }

  std::string predicate() {
    const uint32_t number = predicates_++;
    body += text("setp.lt.u32 %p{}, {}, {};", number, random_.pick({"%t", "%threads", "%block"}),
                 random_.below(48));
    return text("%p{}", number);
  }

  void add_steps(uint32_t depth) {
    for (uint32_t count = 1 + random_.below(4); count > 0; --count) {
      const uint32_t choice = random_.below(depth < 2 ? 8 : 6);
      if (choice < 2) {
        add_access();
      } else if (choice < 6) {
        // Only the first pointers are sure to be set on every path.
        const bool is_new = depth == 0 && !random_.one_in(4);
        add_move(is_new ? text("%rd{}", pointers_) : pointer());
        pointers_ += is_new ? 1 : 0;
      } else if (const uint32_t label = labels_++; choice == 6) {
        const std::string skips = predicate();
        body += text("@{} bra L{};", skips, label);
        add_steps(depth + 1);
        body += text("L{}:", label);
      } else {
        body += text("mov.u32 %r{0}, 0; L{0}:", label);
        add_steps(depth + 1);
        body +=
            text("add.u32 %r{0}, %r{0}, 1; setp.lt.u32 %p255, %r{0}, 3; @%p255 bra L{0};", label);
      }
    }
  }

  void add_access() {
    if (accesses == kMaxAccesses) return;
    const uint32_t number = accesses++;
    if (random_.one_in(3)) {
      body += text("mov.u32 %r{0}, {1}; red.or.b32 [{2}], %r{0};", 100 + number,
                   kFirstMark << number, pointer());
    } else {
      body += text("ld.u32 %r{0}, [{1}]; and.b32 %r99, %r{0}, {2}; red.or.b32 [%a4+{3}], %r99;",
                   100 + number, pointer(), kFirstMark - 1, number * 4);
    }
  }

  void add_move(const std::string& target) {
    const std::string first = pointer();
    const std::string second = pointer();
    const std::string spare = scratch();
    const std::string chooses = predicate();
    constexpr auto kMoves = std::to_array<const char*>({
        "add.s64 {0}, {1}, 4;",
        "add.s64 {0}, %a5, {1};",
        "and.b32 %r98, %t, 1; mad.wide.u32 {0}, %r98, 4, {1};",
        "and.b64 {0}, {1}, -16;",
        "selp.b64 {0}, {1}, {2}, {4};",
        "max.u64 {0}, {1}, {2};",
        "sub.s64 {3}, {1}, {2}; add.s64 {0}, {3}, {2};",
        "sub.s64 {3}, {1}, {2}; shr.s64 %rd203, {3}, 2; mad.lo.s64 {0}, %rd203, 4, {2};",
        "sub.s64 {3}, {1}, {2}; cvt.u32.u64 %r97, {3}; mad.wide.s32 {0}, %r97, 1, {2};",
        "sub.s64 {3}, {1}, {2}; st.u64 [%rd202], {3}; ld.u64 %rd204, [%rd202];"
        "add.s64 {0}, {2}, %rd204;",
        "not.b64 {3}, {1}; not.b64 {0}, {3};",
        "xor.b64 {3}, {1}, {2}; xor.b64 {0}, {3}, {2};",
        "st.u64 [%rd200+{5}], {1}; ld.local.u64 {0}, [depot+{6}];",
        "ld.v2.u32 {{%r95, %r96}}, [%rd200+{5}]; mov.b64 {0}, {{%r95, %r96}};",
        "{{ .param .b64 in; .param .b64 out; st.param.b64 [in], {1}; call (out), next, (in);"
        "ld.param.b64 {0}, [out]; }}",
    });
    const uint32_t slot = random_.below(kArrays) * 8;
    const uint32_t other_slot = random_.below(kArrays) * 8;
    body += format_arguments(
        kMoves[random_.below(kMoves.size())],
        fmt::make_format_args(target, first, second, spare, chooses, slot, other_slot));
  }

  Random random_;
  uint32_t pointers_ = kArrays;
  uint32_t scratch_ = 0;
  uint32_t predicates_ = 0;
  uint32_t labels_ = 0;
};

/// For each access, a bit for each array that it touched; and the same for all writes.
struct Seen {
  std::vector<uint32_t> touched;
  uint32_t written = 0;

  bool operator==(const Seen&) const = default;
};

Seen watch(Simulator& simulator, const std::string& module) {
  std::vector<Buffer<uint32_t>> arrays;
  std::vector<uint64_t> arguments;
  for (uint32_t index = 0; index < kArrays; ++index) {
    arrays.push_back(simulator.buffer_of(std::vector<uint32_t>(kWords, 1U << index)));
    arguments.push_back(arrays.back().address());
  }
  const auto log = simulator.buffer(kMaxAccesses);
  arguments.insert(arguments.end(), {log.address(), 8});
  require_completed(simulator.run(module, {}, arguments));

  Seen seen{.touched = log.contents()};
  for (uint32_t index = 0; index < kArrays; ++index) {
    uint32_t marks = 0;
    for (const uint32_t word : arrays[index]) marks |= word;
    if (marks >= kFirstMark) seen.written |= 1U << index;
    for (uint32_t access = 0; access < kMaxAccesses; ++access) {
      if ((marks & kFirstMark << access) != 0) seen.touched[access] |= 1U << index;
    }
  }
  return seen;
}

/// Returns how many sites it checked.
uint32_t check_claims(const passes::KernelArrays& kernel, const Seen& seen) {
  uint32_t claimed_written = 0;
  for (const passes::Array& array : kernel.arrays) {
    if (array.written) claimed_written |= 1U << array.parameter;
  }
  CHECK((seen.written & ~claimed_written) == 0);

  uint32_t checked = 0;
  for (const passes::Site& site : kernel.sites) {
    const uint32_t parameter = kernel.arrays[site.array].parameter;
    if (parameter == kArrays) continue;  // The log.
    const auto& access =
        std::get<ptx::Instruction>(kernel.graph.blocks[site.block].code[site.statement]);
    const int number = std::stoi(access.operands[site.writes ? 1 : 0].name.substr(2)) - 100;
    CHECK((seen.touched.at(static_cast<size_t>(number)) & ~(1U << parameter)) == 0);
    ++checked;
  }
  return checked;
}

TEST_CASE("in random kernels, sites fall in their arrays and only written arrays change") {
  constexpr uint32_t kSeeds = 400;
  Simulator simulator;
  uint32_t accepted = 0;
  uint32_t sites = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    const std::string module = kernel_module(KernelMaker(seed).body, kDeclarations);
    INFO(module);
    try {
      const passes::KernelArrays kernel = arrays_of(module);
      const Seen seen = watch(simulator, module);
      CHECK((watch(simulator, ptx::print(kernel.module)) == seen));
      sites += check_claims(kernel, seen);
      ++accepted;
    } catch (const passes::Refusal& refusal) {
      check_contains(refusal.reason, " writes ");
    }
  }
  // Refusing or pinning everything would be sound too.
  CHECK(accepted > kSeeds / 3);
  CHECK(sites > 2 * accepted);
}

}  // namespace
}  // namespace warpwise::test
