#include "device/quco_port.h"

#include "alu/float_mode.h"
#include "passes/column_work.h"
#include "quco/checks.h"
#include "quco/table.h"

namespace warpwise::device {
namespace {

void refuse_unless_configured(const quco::Record& record, std::string_view kernel) {
  const quco::Configuration& answer = record.configuration;
  if (answer.status == quco::Status::kTooLarge) {
    refuse(Status::kOutOfResources,
           "the queues of {} need {} bytes of shared memory, and a block has room for {} beside "
           "the kernel's own {}. Use fewer queues, rows or slots, or smaller tiles",
           kernel, answer.shared_bytes, answer.room_bytes, record.request.shared_bytes);
  }
  if (answer.status == quco::Status::kBadRequest) {
    refuse(Status::kInvalidValue, "the QuCo firmware ({}) refused the request for {}",
           record.firmware, kernel);
  }
}

}  // namespace

void QucoPort::configure(const Symbol& kernel, const Module& module, std::string_view shown_name,
                         quco::Request& request, quco::Configuration& configuration) {
  const alu::FloatModeGuard float_mode;
  if (const auto& work = work_of(kernel, module)) request.work = *work;
  configuration = {.status = quco::Status::kBadRequest};
  if (const auto problem = quco::problem_with(request)) {
    refuse(Status::kInvalidValue, "the request for {} is bad: {}", shown_name, *problem);
  }
  quco::Record record = unit().configure(request);
  configuration = record.configuration;
  refuse_unless_configured(record, shown_name);

  // An answer that no launch followed still took its time.
  quco::Record& waiting = waiting_[{std::this_thread::get_id(), {kernel.module, kernel.name}}];
  record.cycles += waiting.cycles;
  record.instructions += waiting.instructions;
  waiting = std::move(record);
}

std::shared_ptr<const quco::Record> QucoPort::take(const Symbol& kernel) {
  if (waiting_.empty()) return nullptr;
  const auto entry = waiting_.extract({std::this_thread::get_id(), {kernel.module, kernel.name}});
  return entry ? std::make_shared<const quco::Record>(std::move(entry.mapped())) : nullptr;
}

void QucoPort::reset() {
  unit_.reset();
  waiting_.clear();
}

const std::optional<quco::Work>& QucoPort::work_of(const Symbol& kernel, const Module& module) {
  const auto [entry, is_new] = work_.try_emplace({kernel.module, kernel.name});
  if (is_new) {
    entry->second =
        passes::work_per_column(module.code(), *module.code().find_function(kernel.name));
  }
  return entry->second;
}

quco::Unit& QucoPort::unit() {
  if (!unit_) {
    unit_ = std::make_unique<quco::Unit>(
        options_.firmware ? *options_.firmware : quco::builtin_firmware(),
        quco::table_of(options_.gpu));
  }
  return *unit_;
}

}  // namespace warpwise::device
