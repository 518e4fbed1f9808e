#include "quco/unit.h"

#include <utility>

#include "alu/float_mode.h"
#include "base/error.h"
#include "quco/checks.h"
#include "quco/core.h"

namespace warpwise::quco {
namespace {

std::optional<std::string> problem_with_answer(const Record& record, const Table& table) {
  const Status status = record.configuration.status;
  if (status == Status::kUnanswered) return "no answer: it must set the configuration's status";
  if (status > Status::kBadRequest)
    return text("the unknown status {}", static_cast<uint32_t>(status));
  if (status != Status::kConfigured) return std::nullopt;
  const auto problem = problem_with(record.configuration, record.request, table);
  if (!problem) return std::nullopt;
  return "an unsafe configuration: " + *problem;
}

}  // namespace

Unit::Unit(Firmware firmware, const Table& table)
    : firmware_(std::move(firmware)), bus_(firmware_.rom, table) {}

Record Unit::run(const Request& request) {
  const alu::FloatModeGuard float_mode;
  bus_.request = request;
  bus_.configuration = {};
  Core core(bus_, firmware_.entry);
  try {
    core.run(kMaxFirmwareCycles);
  } catch (const Error& cause) {
    fail("the QuCo firmware ({}) stopped at {}: {}", firmware_.name, firmware_.place_of(core.pc()),
         cause.what());
  }
  last_pc_ = core.pc();
  return {.firmware = firmware_.name,
          .firmware_bytes = static_cast<uint32_t>(firmware_.rom.size()),
          .cycles = core.pipeline().cycles(),
          .instructions = core.pipeline().instructions(),
          .request = request,
          .configuration = bus_.configuration};
}

Record Unit::configure(const Request& request) {
  Record record = run(request);
  if (const auto problem = problem_with_answer(record, bus_.table())) {
    fail("the QuCo firmware ({}) ended at {} with {}", firmware_.name, firmware_.place_of(last_pc_),
         *problem);
  }
  return record;
}

}  // namespace warpwise::quco
