#include "cli/exports.h"

#include <exception>

#include "base/error.h"

namespace warpwise::cli {

void Exports::add(std::optional<OutputFile> file, Maker make) {
  if (!file) return;
  std::unique_ptr<report::Exporter> exporter = make();
  targets_.push_back({std::move(*file), std::move(make), std::move(exporter)});
}

void Exports::begin(const device::Options& options) {
  if (targets_.empty()) return;
  for (Target& target : targets_) {
    if (json_) {
      target.file.clear();
      target.exporter = target.make();
    }
    target.file.append(target.exporter->opening());
  }
  json_.emplace(options);
}

void Exports::launch_ended(const device::LaunchRecord& record) {
  if (!json_) return;
  const report::ParsedJson entry = report::parse_piece(json_->launch(record));
  for (Target& target : targets_) target.file.append(target.exporter->launch(record, *entry));
}

void Exports::code_listed(const device::PtxListing& listing) {
  for (Target& target : targets_) target.file.append(target.exporter->listing(listing));
}

void Exports::transferred(const device::TransferRecord& record) {
  for (Target& target : targets_) target.file.append(target.exporter->transfer(record));
}

void Exports::commit(const report::RunResult& result) {
  if (!json_) return;
  const report::ParsedJson run = report::parse_piece(json_->opening() + json_->closing(result));
  std::exception_ptr failure;
  for (Target& target : targets_) {
    try {
      target.file.append(target.exporter->closing(*run));
      target.file.commit();
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpwise::cli
