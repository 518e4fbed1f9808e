#include "lower/random_program.h"

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "base/error.h"
#include "support/random.h"
#include "support/simulator.h"

namespace warpwise::test {
namespace {

constexpr unsigned kCallDepth = 3;
constexpr unsigned kBackwardJumps = 5;  // That one call of a function may take.
constexpr std::array<uint32_t, 4> kTable = {3, 1000, 0x80000001, 77};
constexpr uint32_t kLeave = ~uint32_t{0};

enum Kind : uint8_t { kWord, kWide, kPredicate };
constexpr std::array<std::string_view, 3> kPrefixes = {"%w", "%d", "%q"};
constexpr std::array<std::string_view, 3> kTypes = {"b32", "b64", "pred"};

struct Register {
  Kind kind;
  uint32_t number;
};

std::string spell(Register reg) { return text("{}{}", kPrefixes[reg.kind], reg.number); }
const auto& spell(const auto& other) { return other; }

/// text(), for arguments that may be registers.
template <typename... Args>
std::string code(std::string_view pattern, const Args&... arguments) {
  return text(fmt::runtime(pattern), spell(arguments)...);
}

struct Thread {
  uint32_t trace;
  bool exited = false;
};

/// One call of a function, by one thread.
struct Frame {
  Thread& thread;
  uint32_t depth;
  std::vector<uint64_t> registers;
  std::array<uint32_t, 4> local{};
  uint32_t fuel = kBackwardJumps;
  std::optional<uint32_t> jump{};
  uint64_t result = 0;

  uint64_t operator[](Register reg) const { return registers[reg.number]; }
  void set(Register reg, uint64_t value) {
    registers[reg.number] = reg.kind == kWide ? value : static_cast<uint32_t>(value);
  }
};

using Effect = std::function<void(Frame&)>;

struct Function {
  std::string body;
  std::vector<std::vector<Effect>> blocks;
  uint32_t registers = 0;
};

/// Every function starts with these.
constexpr Register kFirstWord{kWord, 0};
constexpr Register kFirstWide{kWide, 1};
constexpr Register kFirstPredicate{kPredicate, 2};

uint64_t call(const Function& function, Thread& thread, uint32_t depth, uint32_t word,
              uint64_t wide) {
  Frame frame{thread, depth, std::vector<uint64_t>(function.registers)};
  frame.set(kFirstWord, word);
  frame.set(kFirstWide, wide);
  frame.set(kFirstPredicate, word >> 31);
  frame.local.fill(word);
  for (uint32_t block = 0; block != kLeave; block = frame.jump.value_or(block + 1)) {
    frame.jump.reset();
    for (const Effect& effect : function.blocks[block]) {
      effect(frame);
      if (thread.exited) return 0;
      if (frame.jump) break;
    }
  }
  return frame.result;
}

/// How a block can end. A jump backwards is taken only while fuel lasts.
struct Ending {
  std::vector<uint32_t> targets;  // One for a branch, four for a switch.
  bool falls_through = true;
};

std::vector<Ending> random_graph(Random& random, uint32_t count) {
  std::vector<Ending> endings(count);
  for (uint32_t block = 0; block + 1 < count; ++block) {
    const auto ahead = [&] { return block + 1 + random.below(std::min(count - block - 1, 4U)); };
    switch (random.below(8)) {
      case 0: endings[block] = {{ahead()}, false}; break;
      case 1:
      case 2:
      case 3: endings[block] = {{ahead()}}; break;
      case 4:
      case 5: endings[block] = {{random.below(block + 1)}}; break;
      case 6: endings[block] = {{ahead(), ahead(), random.below(count), ahead()}, random.one_in(2)};
    }
  }
  endings.back().falls_through = false;
  return endings;
}

/// For each block, a bit for each block that every path to it passes.
std::vector<uint32_t> dominators(const std::vector<Ending>& endings) {
  std::vector<uint32_t> sets(endings.size(), ~uint32_t{0});
  sets[0] = 1;
  for (size_t round = 0; round < endings.size(); ++round) {
    for (uint32_t block = 0; block < endings.size(); ++block) {
      const auto reach = [&](uint32_t next) { sets[next] &= sets[block] | 1U << next; };
      for (const uint32_t target : endings[block].targets) reach(target);
      if (endings[block].falls_through) reach(block + 1);
    }
  }
  return sets;
}

/// Writes each instruction of a function twice: as PTX, and as its effect on a thread.
class Writer {
 public:
  Writer(Random& random, std::vector<Function>& functions, size_t index, std::string_view meeting)
      : random_(random),
        meeting_(meeting),
        functions_(functions),
        function_(functions[index]),
        kernel_(index == 0) {}

  void write() {
    const std::vector<Ending> endings = random_graph(random_, 2 + random_.below(12));
    const std::vector<uint32_t> dominating = dominators(endings);
    function_.registers = 3;
    for (uint32_t block = 0; block < endings.size(); ++block) {
      known_ = {{{kFirstWord}, {kFirstWide}, {kFirstPredicate}}};
      for (const unsigned earlier : SetBits(dominating[block] & ((1U << block) - 1))) {
        for (const Register reg : defined_[earlier]) known_[reg.kind].push_back(reg);
      }
      defined_.emplace_back();
      function_.blocks.emplace_back();
      function_.body += code("B{}:\n", block);
      for (unsigned count = random_.below(8); count > 0; --count) any_instruction();
      if (block + 1 < endings.size()) end_block(block, endings[block]);
    }
    for (const Register reg : known_[kWord]) observe(reg);
    leave();
  }

 private:
  struct Guard {
    Register predicate;
    bool negated;
  };

  Register source(Kind kind) { return random_.pick(known_[kind]); }

  /// New registers are written only once, which is what copy propagation looks for.
  Register target(Kind kind) {
    if (guard_ || random_.one_in(2)) return source(kind);
    const Register fresh{kind, function_.registers++};
    defined_.back().push_back(fresh);
    return known_[kind].emplace_back(fresh);
  }

  /// Only `instruction` gets the guard. `prelude` must write nothing but scratch registers.
  void add(const std::string& instruction, const Effect& effect, const std::string& prelude = "") {
    const std::string prefix =
        guard_ && !branching_ ? code("@{}{} ", guard_->negated ? "!" : "", guard_->predicate) : "";
    function_.body += code("  {}{}{};\n", prelude, prefix, instruction);
    function_.blocks.back().emplace_back([effect, guard = guard_](Frame& frame) {
      if (!guard || (frame[guard->predicate] != 0) != guard->negated) effect(frame);
    });
  }

  Register condition() {
    const Register value = source(kWord);
    const Register to = target(kPredicate);
    const uint32_t limit = random_.word();
    add(
        code("setp.lt.u32 {}, %x, {}", to, limit),
        [=](Frame& f) { f.set(to, static_cast<uint32_t>(f[value] * 0x9E3779B1) < limit ? 1 : 0); },
        code("mul.lo.u32 %x, {}, 0x9E3779B1; ", value));
    return to;
  }

  void copy(Register to, Register from) {
    add(code("mov.{} {}, {}", kTypes[to.kind], to, from), [=](Frame& f) { f.set(to, f[from]); });
  }

  void move() {
    const Kind kind = random_.pick({kWord, kWord, kWide, kPredicate});
    const Register a = source(kind);
    const Register b = source(kind);
    const Register c = target(kind);
    if (kind != kPredicate && a.number != b.number && random_.one_in(6)) {
      add(code("mov.v2.{0} {{{1}, {2}}}, {{{2}, {1}}}", kTypes[kind], a, b),
          [=](Frame& f) { std::swap(f.registers[a.number], f.registers[b.number]); });
    }
    copy(c, a);
    if (random_.one_in(2)) return;
    copy(a, b);
    copy(b, c);
  }

  void arithmetic() {
    const Register a = source(kWord);
    const Register b = source(kWord);
    const Register p = source(kPredicate);
    const Register to = target(kWord);
    const uint32_t literal = random_.word() | 1;
    switch (random_.below(5)) {
      case 0:
        return add(code("mov.b32 {}, {}", to, literal), [=](Frame& f) { f.set(to, literal); });
      case 1:
        return add(code("selp.b32 {}, {}, {}, {}", to, a, b, p),
                   [=](Frame& f) { f.set(to, f[p] != 0 ? f[a] : f[b]); });
      default:
        return add(code("mad.lo.u32 {}, {}, {}, {}", to, a, literal, b),
                   [=](Frame& f) { f.set(to, f[a] * literal + f[b]); });
    }
  }

  /// Two instructions that the passes can merge or fold, sometimes twice over.
  void pair() {
    using Rule = uint32_t (*)(uint32_t, uint32_t);
    static constexpr std::array<std::pair<std::string_view, Rule>, 5> kRules = {{
        {"add.s32", [](uint32_t a, uint32_t b) { return a + b; }},
        {"sub.s32", [](uint32_t a, uint32_t b) { return a - b; }},
        {"mul.lo.s32", [](uint32_t a, uint32_t b) { return a * b; }},
        {"xor.b32", [](uint32_t a, uint32_t b) { return a ^ b; }},
        {"shl.b32", [](uint32_t a, uint32_t b) { return b < 32 ? a << b : 0; }},
    }};
    const auto first = kRules[random_.below(kRules.size())];
    const auto second = kRules[random_.below(2)];
    const uint32_t literal = random_.below(34);
    const Register a = source(kWord);
    const Register b = source(kWord);
    for (unsigned times = 1 + random_.below(2); times > 0; --times) {
      const Register middle = target(kWord);
      add(code("{} {}, {}, {}", first.first, middle, a, literal),
          [=](Frame& f) { f.set(middle, first.second(f[a], literal)); });
      if (random_.one_in(4)) arithmetic();
      const Register to = target(kWord);
      add(code("{} {}, {}, {}", second.first, to, middle, b),
          [=](Frame& f) { f.set(to, second.second(f[middle], f[b])); });
    }
  }

  void constant_load() {
    const uint32_t index = random_.below(kTable.size());
    const Register to = target(kWord);
    add(
        code("ld.const.u32 {}, [%y + -8]", to), [=](Frame& f) { f.set(to, kTable[index]); },
        code("mov.u32 %x, table; add.u32 %y, %x, {}; ", 4 * index + 8));
  }

  /// An `if` with an `else`, either of which may be empty.
  void short_branch() {
    const size_t label = function_.body.size();
    guard_ = {source(kPredicate), true};
    branching_ = true;
    function_.body += code("  @{} bra S{};\n", guard_->predicate, label);
    for (const bool taken : {false, true}) {
      guard_->negated = !taken;
      for (unsigned count = random_.below(3); count > 0; --count) {
        (this->*random_.pick({&Writer::arithmetic, &Writer::pair, &Writer::local_access}))();
      }
      function_.body += code(taken ? "J{0}:\n" : "  bra J{0};\nS{0}:\n", label);
    }
    branching_ = false;
  }

  void wide_arithmetic() {
    const Register a = source(kWord);
    const Register b = source(kWord);
    const Register base = source(kWide);
    const Register product = target(kWide);
    add(code("mul.wide.u32 {}, {}, {}", product, a, b),
        [=](Frame& f) { f.set(product, f[a] * f[b]); });
    if (random_.one_in(3)) arithmetic();
    const Register sum = target(kWide);
    add(code("add.s64 {}, {}, {}", sum, base, product),
        [=](Frame& f) { f.set(sum, f[base] + f[product]); });
    const Register whole = source(kWide);
    const Register half = target(kWord);
    add(code("mov.b64 {{_, {}}}, {}", half, whole), [=](Frame& f) { f.set(half, f[whole] >> 32); });
  }

  void local_access() {
    const Register index = source(kWord);
    const std::string address =
        code("and.b32 %x, {}, 12; mov.u32 %y, depot; add.u32 %x, %x, %y; ", index);
    const auto slot = [=](Frame& f) -> uint32_t& { return f.local[f[index] / 4 % 4]; };
    if (random_.one_in(2)) {
      const Register from = source(kWord);
      return add(
          code("st.local.u32 [%x], {}", from),
          [=](Frame& f) { slot(f) = static_cast<uint32_t>(f[from]); }, address);
    }
    const Register to = target(kWord);
    add(
        code("ld.local.u32 {}, [%x]", to), [=](Frame& f) { f.set(to, slot(f)); }, address);
  }

  void observe(Register value) {
    add(
        "st.global.u32 [%out], %x",
        [=](Frame& f) { f.thread.trace = static_cast<uint32_t>(f.thread.trace * 33 + f[value]); },
        code("ld.global.u32 %x, [%out]; mad.lo.u32 %x, %x, 33, {}; ", value));
  }

  /// To `first` or `second`, by name if they are the same. It has a guard of its own.
  void call_function() {
    guard_.reset();
    const uint32_t first = 1 + random_.below(functions_.size() - 1);
    const uint32_t second = random_.one_in(2) ? first : 1 + random_.below(functions_.size() - 1);
    const Register choice = source(kPredicate);
    const Register word = source(kWord);
    const Register wide = source(kWide);
    const Register to = source(kWide);
    const std::string prelude = code(
        "setp.ne.u32 %go, %depth, 0; sub.u32 %x, %depth, 1; mov.u64 %one, f{}; "
        "mov.u64 %other, f{}; selp.b64 %one, %one, %other, {}; ",
        first, second, choice);
    const std::string callee = first == second ? code("f{}", first) : "%one";
    add(
        code("@%go call ({}), {}, (%x, {}, {}, %out){}", to, callee, word, wide,
             first == second ? "" : ", signature"),
        [=, &functions = functions_](Frame& f) {
          if (f.depth == 0) return;
          f.set(to, call(functions[f[choice] != 0 ? first : second], f.thread, f.depth - 1,
                         static_cast<uint32_t>(f[word]), f[wide]));
        },
        prelude);
    const Register low = target(kWord);
    add(code("cvt.u32.u64 {}, {}", low, to), [=](Frame& f) { f.set(low, f[to]); });
  }

  void leave() {
    const Register value = source(kWide);
    add(
        "ret",
        [=](Frame& f) {
          f.result = f[value];
          f.jump = kLeave;
        },
        kernel_ ? "" : code("mov.b64 %result, {}; ", value));
  }

  void leave_early() {
    guard_.reset();
    guard_ = {condition(), false};
    if (random_.one_in(4)) return add("exit", [](Frame& f) { f.thread.exited = true; });
    leave();
  }

  void any_instruction() {
    if (random_.one_in(4)) guard_ = {source(kPredicate), random_.one_in(2)};
    switch (random_.below(19)) {
      case 0:
      case 1:
      case 2: arithmetic(); break;
      case 3: wide_arithmetic(); break;
      case 4: condition(); break;
      case 5: local_access(); break;
      case 6:
      case 7: observe(source(kWord)); break;
      case 8:
        if (functions_.size() > 1) call_function();
        break;
      case 9:
        if (random_.one_in(3)) leave_early();
        break;
      case 10: add(meeting_, [](Frame&) {}); break;
      case 11:
      case 12: pair(); break;
      case 13: constant_load(); break;
      case 14: short_branch(); break;
      default: move();
    }
    guard_.reset();
  }

  void end_block(uint32_t block, const Ending& ending) {
    const std::vector<uint32_t>& targets = ending.targets;
    if (targets.empty()) return;
    // A loop that seems to depend on a volatile load gives the warp's other paths turns.
    const std::string poll =
        "ld.volatile.u32 %x, [%out]; and.b32 %x, %x, 0; add.s32 %fuel, %fuel, %x; ";
    const std::string burn =
        (random_.one_in(2) ? poll : "") + "sub.s32 %fuel, %fuel, 1; setp.ge.s32 %go, %fuel, 0; ";
    const auto has_fuel = [](Frame& f) { return static_cast<int32_t>(--f.fuel) >= 0; };
    if (targets.size() == 1 && targets[0] <= block) {
      const Register wanted = condition();
      return add(
          code("@%go bra B{}", targets[0]),
          [=](Frame& f) {
            if (has_fuel(f) && f[wanted] != 0) f.jump = targets[0];
          },
          code("{}and.pred %go, %go, {}; ", burn, wanted));
    }
    const Register index = source(kWord);
    if (targets.size() > 1) add(burn + "selp.b32 %y, 3, 1, %go", has_fuel);
    if (ending.falls_through) guard_ = {condition(), random_.one_in(2)};
    if (targets.size() == 1) {
      add(code("bra B{}", targets[0]), [=](Frame& f) { f.jump = targets[0]; });
    } else {
      // Without fuel, only the first two cases can be chosen, and they are ahead.
      add(
          code("brx.idx %x, T{}", block),
          [=](Frame& f) {
            f.jump = targets[f[index] & (static_cast<int32_t>(f.fuel) >= 0 ? 3 : 1)];
          },
          code("T{}: .branchtargets B{}, B{}, B{}, B{}; and.b32 %x, {}, %y; ", block, targets[0],
               targets[1], targets[2], targets[3], index));
    }
    guard_.reset();
  }

  Random& random_;
  std::string meeting_;
  const std::vector<Function>& functions_;
  Function& function_;
  bool kernel_;
  std::vector<std::vector<Register>> defined_;  // By each block.
  std::array<std::vector<Register>, 3> known_;  // Written on every path to here.
  std::optional<Guard> guard_;
  bool branching_ = false;  // A branch stands for the guard.
};

std::string whole_body(const Function& function, std::string_view arguments) {
  return text(R"(
  .reg .b32 %w<{0}>, %x, %y, %fuel, %depth; .reg .b64 %d<{0}>, %one, %other, %out;
  .reg .pred %q<{0}>, %go; .local .align 16 .b32 depot[4];
  signature: .callprototype (.reg .b64 _) _ (.reg .b32 _, .reg .b32 _, .reg .b64 _, .reg .b64 _);
  {1}
  setp.lt.s32 %q2, %w0, 0; st.local.v4.u32 [depot], {{%w0, %w0, %w0, %w0}}; mov.u32 %fuel, {2};
{3})",
              function.registers, arguments, kBackwardJumps, function.body);
}

}  // namespace

struct RandomProgram::Code {
  std::vector<Function> functions;  // The kernel is first.
};

RandomProgram::RandomProgram(uint64_t seed) : code_(std::make_unique<Code>()) {
  Random random(seed);
  code_->functions.resize(1 + random.below(4));
  // With only one kind, every thread comes to some meeting or exits, so none waits for ever.
  const char* const meeting = random.pick({"pmevent 0", "bar.warp.sync -1", "barrier.sync 0"});
  for (size_t index = 0; index < code_->functions.size(); ++index) {
    Writer(random, code_->functions, index, meeting).write();
  }
}

RandomProgram::~RandomProgram() = default;

std::string RandomProgram::ptx() const {
  std::string declarations = text(".const .b32 table[4] = {{{}, {}, {}, {}}};\n", kTable[0],
                                  kTable[1], kTable[2], kTable[3]);
  std::string definitions;
  for (size_t index = 1; index < code_->functions.size(); ++index) {
    const std::string head = text(
        ".func (.reg .b64 %result) f{}(.reg .b32 %i, .reg .b32 %j, .reg .b64 %k, .reg .b64 %l)",
        index);
    declarations += head + ";\n";
    definitions += text("{} {{{}}}\n", head,
                        whole_body(code_->functions[index],
                                   "mov.b32 %depth, %i; mov.b32 %w0, %j; mov.b64 %d1, %k; "
                                   "mov.b64 %out, %l;"));
  }
  const std::string start = text(
      "mad.wide.u32 %out, %g, 4, %a0; ld.global.u32 %w0, [%out]; cvt.u64.u32 %d1, %w0; "
      "mov.b32 %depth, {};",
      kCallDepth);
  return kernel_module(whole_body(code_->functions[0], start), declarations + definitions);
}

uint32_t RandomProgram::evaluate(uint32_t input) const {
  Thread thread{input};
  call(code_->functions[0], thread, kCallDepth, input, input);
  return thread.trace;
}

}  // namespace warpwise::test
