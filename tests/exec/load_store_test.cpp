// Random loads and stores, against a model that copies bytes lane by lane.
#include <array>
#include <cstring>

#include "support/checks.h"
#include "support/random.h"

namespace warpwise::test {
namespace {

constexpr uint32_t kRegionBytes = 1024;
constexpr uint32_t kLocalBytes = kRegionBytes / kWarpSize;

/// The kernel copies the last two into the block's own memory, and back when it is done.
enum Region : uint8_t { kNear, kFar, kHost, kConstant, kShared, kLocal, kRegions };
using Image = std::array<uint8_t, kRegionBytes>;

struct AccessForm {
  std::string_view space;  // Empty for generic.
  bool store;
  unsigned bytes;  // Of one element.
  unsigned elements;
  bool is_signed;
  bool wide_registers;
  bool over_address;  // The first result is the address register.
  bool by_branch;     // Lanes are left out by a branch, not by a guard.
  int32_t displacement;

  unsigned total() const { return bytes * elements; }
};

/// What the kernel reads for one lane.
struct LaneAccess {
  uint64_t address;  // An offset, for the regions whose address only the kernel knows.
  uint32_t region;
  uint32_t enabled;
  std::array<uint64_t, 4> data;
};

AccessForm random_form(Random& random) {
  AccessForm form{
      .space = random.pick<std::string_view>({"", "", "global", "shared", "local", "const"})};
  form.store = form.space != "const" && random.one_in(2);
  form.bytes = random.pick({1U, 2U, 4U, 4U, 8U});
  form.elements = std::min(random.pick({1U, 1U, 2U, 4U}), 16 / form.bytes);
  form.is_signed = random.one_in(2);
  form.wide_registers = form.bytes == 8 || random.one_in(4);
  form.over_address = !form.store && random.one_in(3);
  form.by_branch = random.one_in(2);
  form.displacement = random.pick({0, 0, 1, 48, -7, -100'000});
  return form;
}

std::string access_code(const AccessForm& form) {
  const bool short_address = !form.space.empty() && form.space != "global" && !form.wide_registers;
  const std::string_view address = short_address ? "%r9" : "%rd9";
  const std::string_view prefix = form.wide_registers ? "%rd" : "%r";
  const bool aliased = form.over_address && short_address != form.wide_registers;
  std::string data = aliased ? std::string(address) : text("{}10", prefix);
  for (unsigned element = 1; element < form.elements; ++element) {
    data += text(", {}1{}", prefix, element);
  }
  const std::string mnemonic = text("{}{}{}.{}{}", form.space.empty() ? "" : ".", form.space,
                                    form.elements > 1 ? text(".v{}", form.elements) : "",
                                    form.is_signed ? 's' : 'u', form.bytes * 8);
  const std::string_view guard = form.by_branch ? "" : "@%p1 ";
  const std::string place = text("[{}+{}]", address, form.displacement);
  std::string code = form.store ? text("{}st{} {}, {{{}}};", guard, mnemonic, place, data)
                                : text("{}ld{} {{{}}}, {};", guard, mnemonic, data, place);
  if (aliased) {
    code += text("{}mov.b{} {}10, {};", guard, short_address ? 32 : 64, prefix, address);
  }
  return form.by_branch ? text("@!%p1 bra skip; {} skip:", code) : code;
}

/// The arguments are the lanes, and the images of shared and local memory.
std::string kernel_for(const AccessForm& form, const Image& constants) {
  std::string copy_in;
  std::string copy_out;
  for (unsigned word = 0; word < kLocalBytes; word += 4) {
    copy_in += text(
        "ld.global.u32 %r1, [%rd1+{0}]; st.shared.u32 [%r2+{0}], %r1;"
        "ld.global.u32 %r1, [%rd2+{0}]; st.local.u32 [depot+{0}], %r1;\n",
        word);
    copy_out += text(
        "ld.shared.u32 %r1, [%r2+{0}]; st.global.u32 [%rd1+{0}], %r1;"
        "ld.local.u32 %r1, [depot+{0}]; st.global.u32 [%rd2+{0}], %r1;\n",
        word);
  }
  for (unsigned element = 0; element < 4; ++element) {
    const std::string_view held = form.wide_registers ? "u64" : "u32";
    const std::string name = text("{}1{}", form.wide_registers ? "%rd" : "%r", element);
    copy_in += text("ld.global.{} {}, [%rd3+{}];", held, name, 16 + 8 * element);
    copy_out += text("st.global.{} [%rd3+{}], {};", held, 16 + 8 * element, name);
  }
  std::string find_address = "ld.global.u64 %rd9, [%rd3]; ld.global.v2.u32 {%r3, %r4}, [%rd3+8];";
  for (const auto& [region, space, name] : {std::tuple{kConstant, "const", "table"},
                                            {kShared, "shared", "tile"},
                                            {kLocal, "local", "depot"}}) {
    find_address += form.space.empty() ? text("cvta.{}.u64 %rd4, {};", space, name)
                                       : text("mov.u64 %rd4, {};", name);
    find_address += text("setp.eq.u32 %p2, %r3, {}; @%p2 add.u64 %rd9, %rd9, %rd4;", +region);
  }
  std::string table;
  for (const uint8_t byte : constants) table += text("{}{}", table.empty() ? "" : ",", byte);
  return kernel_module(text(R"(.shared .align 16 .b8 tile[{0}]; .local .align 16 .b8 depot[{1}];
              mad.wide.u32 %rd1, %t, {1}, %a1; mad.wide.u32 %rd2, %t, {1}, %a2;
              mad.wide.u32 %rd3, %t, {2}, %a0; mov.u32 %r2, tile; mad.lo.u32 %r2, %t, {1}, %r2;
              {3} {4} cvt.u32.u64 %r9, %rd9; setp.ne.u32 %p1, %r4, 0; bar.sync 0;
              {5} bar.sync 0;
              {6})",
                            kRegionBytes, kLocalBytes, sizeof(LaneAccess), copy_in, find_address,
                            access_code(form), copy_out),
                       text(".const .align 16 .b8 table[{}] = {{{}}};", kRegionBytes, table));
}

Image random_image(Random& random) {
  Image image{};
  for (size_t at = 0; at < image.size(); at += 8) {
    const uint64_t bits = random.wide();
    std::memcpy(&image[at], &bits, 8);
  }
  return image;
}

Region random_region(const AccessForm& form, Random& random) {
  if (form.space == "global") return random.pick({kNear, kFar, kHost});
  if (form.space == "shared") return kShared;
  if (form.space == "local") return kLocal;
  if (form.space == "const") return kConstant;
  return random.pick({kNear, kFar, kHost, kShared, kLocal, form.store ? kNear : kConstant});
}

/// The same regions in the simulator and in the model.
class AccessBench {
 public:
  AccessBench(Simulator& simulator, Random& random)
      : simulator_(simulator), random_(random), lanes_(simulator.buffer<LaneAccess>(kWarpSize)) {
    for (unsigned region = 0; region < kRegions; ++region) {
      if (region == kFar) simulator.skip(uint64_t{5} << 30);
      real_[region] = region == kHost ? &host_ : simulator.buffer<Image>(1).data();
      *real_[region] = model_[region] = random_image(random);
    }
    simulator.register_host(&host_, sizeof host_);
  }

  void check(const AccessForm& form) {
    INFO(access_code(form));
    const auto program = simulator_.load(kernel_for(form, model_[kConstant]));
    for (int pattern = 0; pattern < 4; ++pattern) {
      const std::vector<LaneAccess> expected = plan(form);
      require_completed(
          simulator_.run(program, {}, {lanes_.address(), address(kShared), address(kLocal)}));
      const auto same_data = [](const LaneAccess& a, const LaneAccess& b) {
        return a.data == b.data;
      };
      REQUIRE(std::ranges::equal(lanes_, expected, same_data));
      REQUIRE(std::ranges::equal(real_, model_, {}, [](const Image* image) { return *image; }));
    }
  }

 private:
  uint64_t address(Region region) const { return reinterpret_cast<uint64_t>(real_[region]); }

  /// Sets up the lanes, performs the access on the model, and returns the lanes as they must end.
  std::vector<LaneAccess> plan(const AccessForm& form) {
    const LaneMask enabled = random_.lanes();
    const bool mixed = random_.one_in(2);
    const bool scattered = random_.one_in(3);
    const uint32_t stride = random_.pick({0U, 1U, 1U, 1U, 2U, 33U, ~0U});
    const uint32_t start = random_.pick({0U, random_.below(64)});
    // Lanes that store to one place store one value, so that their order cannot matter.
    const Image stored = random_image(random_);
    Region region = random_region(form, random_);
    std::vector<LaneAccess> expected;
    for (uint32_t index = 0; index < kWarpSize; ++index) {
      if (mixed) region = random_region(form, random_);
      const uint32_t slot = scattered ? random_.word() : start + index * stride;
      const uint32_t offset = slot * form.total() % (region == kLocal ? kLocalBytes : kRegionBytes);
      const uint32_t at = offset + (region == kLocal ? index * kLocalBytes : 0);
      LaneAccess& lane = lanes_[index];
      lane = {(region < kConstant ? address(region) : 0) + offset - form.displacement,
              region,
              enabled >> index & 1,
              {random_.wide(), random_.wide(), random_.wide(), 0}};
      if (lane.enabled == 0 && random_.one_in(2)) lane.address = random_.wide();
      for (unsigned element = 0; form.store && element < form.elements; ++element) {
        std::memcpy(&lane.data[element], &stored[at + element * form.bytes], form.bytes);
      }
      expected.push_back(lane);
      if (lane.enabled == 0) continue;
      if (form.store) std::memcpy(&model_[region][at], &stored[at], form.total());
      if (!form.store) load(form, &model_[region][at], expected.back());
    }
    return expected;
  }

  static void load(const AccessForm& form, const uint8_t* from, LaneAccess& lane) {
    for (unsigned element = 0; element < form.elements; ++element, from += form.bytes) {
      const bool negative = form.is_signed && from[form.bytes - 1] >= 0x80;
      std::memset(&lane.data[element], negative ? 0xFF : 0, form.wide_registers ? 8 : 4);
      std::memcpy(&lane.data[element], from, form.bytes);
    }
  }

  Simulator& simulator_;
  Random& random_;
  Buffer<LaneAccess> lanes_;
  alignas(16) Image host_{};
  std::array<Image*, kRegions> real_{};
  std::array<Image, kRegions> model_{};
};

TEST_CASE("loads and stores of every shape move exactly the bytes that they name") {
  Random random(1);
  on_each(all_setups(), [&](Simulator& simulator) {
    AccessBench bench(simulator, random);
    for (int trial = 0; trial < 250; ++trial) bench.check(random_form(random));
  });
}

TEST_CASE("a displacement may be larger than 32 bits") {
  check_threads(R"(sub.u64 %rd1, %a1, 0x300000000; st.global.u32 [%rd1+0x300000004], 9;
                   ld.global.u32 %r0, [%a1+4];)",
                {}, [](uint32_t) { return 9; });
}

TEST_CASE("a block sees its own stores and atomics in order, while they are on their way to L2") {
  constexpr uint32_t kThreads = 64;
  Random random(2);
  on_each(both_modes(), [&](Simulator& simulator) {
    for (int trial = 0; trial < 40; ++trial) {
      std::array<uint32_t, kThreads> words{};
      std::array<uint32_t, kThreads> sums{};
      std::string body;
      std::string add_up = "mov.u32 %r0, 0;";
      for (uint32_t step = 1; step <= 24; ++step) {
        // Each step is a permutation, so no two threads race.
        const uint32_t stride = random.pick({1U, 1U, 7U, 33U});
        const uint32_t shift = random.below(kThreads);
        const uint32_t kind = random.below(6);
        const std::array<std::string, 6> instructions = {
            "st.global.u32 [%rd1], %r100",
            "st.global.u8 [%rd1+1], %r100",
            "red.global.xor.b32 [%rd1], %r100",
            text("atom.global.add.u32 %r{}, [%rd1], %r100", step),
            text("ld.global.u32 %r{}, [%rd1]", step),
            text("ld.volatile.u32 %r{}, [%rd1]", step)};
        body += text(
            "mad.lo.u32 %r100, %t, {}, {}; and.b32 %r101, %r100, 63;"
            "mad.wide.u32 %rd1, %r101, 4, %a1; {}; bar.sync 0;\n",
            stride, shift + step * kThreads, instructions[kind]);
        if (kind >= 3) add_up += text("mad.lo.u32 %r0, %r0, 3, %r{};", step);
        for (uint32_t t = 0; t < kThreads; ++t) {
          const uint32_t value = t * stride + shift + step * kThreads;
          uint32_t& word = words[value % kThreads];
          if (kind >= 3) sums[t] = sums[t] * 3 + word;
          word = std::array{value,        (word & ~0xFF00U) | (value & 0xFF) << 8,
                            word ^ value, word + value,
                            word,         word}[kind];
        }
      }
      INFO(body);
      check_threads(simulator, body + add_up, {.block = {kThreads}},
                    [&](uint32_t t) { return sums[t]; });
    }
  });
}

}  // namespace
}  // namespace warpwise::test
