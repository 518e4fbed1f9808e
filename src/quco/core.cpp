// The I and M extensions, and the control registers.

#include "quco/core.h"

#include "base/error.h"

namespace warpwise::quco {
namespace {

constexpr uint32_t kStackPointer = 2;
constexpr uint32_t kFirstArgument = 10;

// Values of funct7.
constexpr uint32_t kMultiplyOrDivide = 0x01;
constexpr uint32_t kSubtractOrSignedShift = 0x20;

constexpr uint32_t kEcall = 0x00000073;
constexpr uint32_t kEbreak = 0x00100073;
constexpr uint32_t kUnimp = 0xc0001073;  // What __builtin_trap compiles to.

enum Csr : uint32_t {
  kFflags = 0x001,
  kFrm = 0x002,
  kFcsr = 0x003,
  kCycle = 0xc00,
  kInstret = 0xc02,
  kCycleHigh = 0xc80,
  kInstretHigh = 0xc82,
};

int64_t as_signed(uint32_t value) { return static_cast<int32_t>(value); }

}  // namespace

Core::Core(Bus& bus, uint32_t entry) : bus_(bus), pc_(entry), next_pc_(entry) {
  registers_[kFirstArgument] = kTable.start;
  registers_[kFirstArgument + 1] = kRequest.start;
  registers_[kFirstArgument + 2] = kConfiguration.start;
}

void Core::run(uint64_t max_cycles) {
  while (!halted_) {
    if (pipeline_.cycles() >= max_cycles) fail("it has not ended after {} cycles", max_cycles);
    // A wild jump is then blamed on the instruction that made it.
    instruction_.word = bus_.fetch(next_pc_);
    pc_ = next_pc_;
    next_pc_ += sizeof instruction_.word;
    execute();
  }
}

uint32_t Core::read(uint32_t number) {
  pipeline_.wait_for(number);
  return registers_[number];
}

void Core::retire(uint32_t number, uint32_t value, Cost cost) {
  if (number != 0) registers_[number] = value;
  pipeline_.issue(cost, number);
}

void Core::illegal(std::string_view kind) const { fail("{} ({:#010x})", kind, instruction_.word); }

void Core::execute() {
  const Instruction in = instruction_;
  switch (in.opcode()) {
    case Opcode::kLui: return retire(in.rd(), in.u_immediate());
    case Opcode::kAuipc: return retire(in.rd(), pc_ + in.u_immediate());
    case Opcode::kJal: return jump(pc_ + in.j_immediate(), kJumpCost);
    case Opcode::kJalr:
      if (in.funct3() != 0) illegal();
      return jump((read(in.rs1()) + in.i_immediate()) & ~1U, kTakenBranchCost);
    case Opcode::kBranch: return branch();
    case Opcode::kLoad: return load();
    case Opcode::kStore: return store();
    case Opcode::kOpImm: return compute(in.i_immediate(), true);
    case Opcode::kOp:
      if (in.funct7() == kMultiplyOrDivide) return multiply_or_divide();
      return compute(read(in.rs2()), false);
    case Opcode::kMiscMem:
      if (in.funct3() != 0) illegal();
      return retire(0, 0);  // A fence: every access is in order already.
    case Opcode::kSystem: return system();
    case Opcode::kLoadFp:
    case Opcode::kStoreFp: return transfer_float();
    case Opcode::kMadd:
    case Opcode::kMsub:
    case Opcode::kNmsub:
    case Opcode::kNmadd: return multiply_add();
    case Opcode::kOpFp: return compute_float();
  }
  if (in.bits(1, 0) != 3 && in.bits(15, 0) != 0) {
    illegal("a compressed instruction, which the unit lacks");
  }
  illegal();
}

void Core::jump(uint32_t target, Cost cost) {
  retire(instruction_.rd(), next_pc_, cost);
  next_pc_ = target;
}

void Core::branch() {
  const Instruction in = instruction_;
  const uint32_t a = read(in.rs1());
  const uint32_t b = read(in.rs2());
  bool holds = false;
  switch (in.funct3() / 2) {
    case 0: holds = a == b; break;
    case 2: holds = as_signed(a) < as_signed(b); break;
    case 3: holds = a < b; break;
    default: illegal();
  }
  const bool taken = holds != (in.funct3() % 2 != 0);
  if (taken) next_pc_ = pc_ + in.b_immediate();
  retire(0, 0, taken ? kTakenBranchCost : kSimpleCost);
}

uint32_t Core::address(uint32_t offset) {
  const uint32_t target = read(instruction_.rs1()) + offset;
  const uint32_t stack = registers_[kStackPointer];
  if (stack != 0 && target >= stack && target < kData.start) {
    fail("a stack overflow, {} bytes past the {} that the stack shares with the variables",
         kData.start - stack, kData.bytes);
  }
  return target;
}

void Core::load() {
  const Instruction in = instruction_;
  if (in.funct3() == 3 || in.funct3() > 5) illegal();
  const uint32_t bytes = 1U << in.funct3() % 4;
  const uint32_t value = bus_.load(address(in.i_immediate()), bytes);
  const uint32_t sign = in.funct3() < 4 ? 1U << (8 * bytes - 1) : 0;
  retire(in.rd(), (value ^ sign) - sign, kLoadCost);
}

void Core::store() {
  const Instruction in = instruction_;
  if (in.funct3() > 2) illegal();
  bus_.store(address(in.s_immediate()), 1U << in.funct3(), read(in.rs2()));
  retire(0, 0);
}

void Core::compute(uint32_t operand, bool is_immediate) {
  const Instruction in = instruction_;
  const bool has_funct7 = !is_immediate || in.funct3() % 4 == 1;
  const bool other_form = has_funct7 && in.funct7() != 0;
  if (other_form && (in.funct7() != kSubtractOrSignedShift || in.funct3() % 5 != 0)) illegal();

  const uint32_t a = read(in.rs1());
  const uint32_t shift = operand % 32;
  switch (in.funct3()) {
    case 0: return retire(in.rd(), other_form ? a - operand : a + operand);
    case 1: return retire(in.rd(), a << shift);
    case 2: return retire(in.rd(), as_signed(a) < as_signed(operand));
    case 3: return retire(in.rd(), a < operand);
    case 4: return retire(in.rd(), a ^ operand);
    case 5: return retire(in.rd(), other_form ? as_signed(a) >> shift : a >> shift);
    case 6: return retire(in.rd(), a | operand);
    default: return retire(in.rd(), a & operand);
  }
}

void Core::multiply_or_divide() {
  const Instruction in = instruction_;
  const uint32_t a = read(in.rs1());
  const uint32_t b = read(in.rs2());
  // In 64 bits, the least number divided by -1 gives what RISC-V asks for.
  const int64_t x = as_signed(a);
  const int64_t y = as_signed(b);
  switch (in.funct3()) {
    case 0: return retire(in.rd(), a * b, kMultiplyCost);
    case 1: return retire(in.rd(), x * y >> 32, kMultiplyCost);
    case 2: return retire(in.rd(), x * b >> 32, kMultiplyCost);
    case 3: return retire(in.rd(), uint64_t{a} * b >> 32, kMultiplyCost);
    case 4: return retire(in.rd(), b == 0 ? -1 : x / y, kDivideCost);
    case 5: return retire(in.rd(), b == 0 ? UINT32_MAX : a / b, kDivideCost);
    case 6: return retire(in.rd(), b == 0 ? x : x % y, kDivideCost);
    default: return retire(in.rd(), b == 0 ? a : a % b, kDivideCost);
  }
}

void Core::system() {
  const Instruction in = instruction_;
  if (in.word == kEcall) {
    halted_ = true;
    return retire(0, 0);
  }
  if (in.word == kEbreak || in.word == kUnimp) illegal("a trap");

  enum : uint32_t { kWrite = 1, kSet, kClear };
  const uint32_t operation = in.funct3() % 4;
  if (operation == 0) illegal();
  const uint32_t csr = in.bits(31, 20);
  const uint32_t operand = in.funct3() > 4 ? in.rs1() : read(in.rs1());
  const uint32_t old = read_csr(csr);
  if (operation == kWrite) {
    write_csr(csr, operand);
  } else if (in.rs1() != 0) {
    write_csr(csr, operation == kSet ? old | operand : old & ~operand);
  }
  retire(in.rd(), old);
}

uint32_t Core::read_csr(uint32_t csr) const {
  switch (csr) {
    case kFflags: return float_unit_.flags;
    case kFrm: return frm_;
    case kFcsr: return frm_ << 5 | float_unit_.flags;
    case kCycle: return pipeline_.cycles();
    case kInstret: return pipeline_.instructions();
    case kCycleHigh: return pipeline_.cycles() >> 32;
    case kInstretHigh: return pipeline_.instructions() >> 32;
    default: illegal("an unknown control register");
  }
}

void Core::write_csr(uint32_t csr, uint32_t value) {
  if (csr > kFcsr) illegal("a write to a read-only control register");
  if (csr != kFrm) float_unit_.flags = value % 32;
  if (csr != kFflags) frm_ = (csr == kFcsr ? value >> 5 : value) % 8;
}

}  // namespace warpwise::quco
