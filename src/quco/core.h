#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "quco/bus.h"
#include "quco/float_unit.h"
#include "quco/instruction.h"
#include "quco/pipeline.h"

namespace warpwise::quco {

/// An RV32IMF core, for one run of the firmware.
class Core {
 public:
  /// a0, a1 and a2 point to the table, the request and the configuration. Other registers are 0.
  Core(Bus& bus, uint32_t entry);

  /// Runs until an `ecall`. A fault or the limit throws an Error with the cause.
  void run(uint64_t max_cycles);

  /// Of the last instruction that began.
  uint32_t pc() const { return pc_; }
  const Pipeline& pipeline() const { return pipeline_; }

 private:
  /// The floating-point registers follow the integer ones.
  static constexpr uint32_t kFloats = 32;

  uint32_t read(uint32_t number);
  /// Ends the instruction. Register 0 takes no value.
  void retire(uint32_t number, uint32_t value, Cost cost = kSimpleCost);
  [[noreturn]] void illegal(std::string_view kind = "an illegal instruction") const;

  void execute();
  void jump(uint32_t target, Cost cost);
  void branch();
  uint32_t address(uint32_t offset);
  void load();
  void store();
  void compute(uint32_t operand, bool is_immediate);
  void multiply_or_divide();
  void system();
  uint32_t read_csr(uint32_t csr) const;
  void write_csr(uint32_t csr, uint32_t value);

  // In core_float.cpp.
  void check_single(bool is_single) const;
  alu::Rounding rounding() const;
  void transfer_float();
  void multiply_add();
  void compute_float();
  void inject_sign(uint32_t a, uint32_t b);
  void convert_or_move();

  Bus& bus_;
  std::array<uint32_t, 2 * kFloats> registers_{};
  uint32_t pc_;
  uint32_t next_pc_;
  Instruction instruction_;
  bool halted_ = false;
  FloatUnit float_unit_;
  uint32_t frm_ = 0;
  Pipeline pipeline_;
};

}  // namespace warpwise::quco
