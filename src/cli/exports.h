#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cli/output_file.h"
#include "report/exporter.h"
#include "report/json_report.h"

namespace warpwise::cli {

/// The files of --html, --trace and --csv.
class Exports {
 public:
  using Maker = std::function<std::unique_ptr<report::Exporter>()>;

  /// Does nothing without a file. Throws the Error of `make` now, before the program starts.
  void add(std::optional<OutputFile> file, Maker make);

  /// Drops what an earlier run has left.
  void begin(const device::Options& options);
  void launch_ended(const device::LaunchRecord& record);
  void code_listed(const device::PtxListing& listing);
  void transferred(const device::TransferRecord& record);
  /// A file that cannot be written does not keep the others from it. Throws the first Error.
  void commit(const report::RunResult& result);

 private:
  struct Target {
    OutputFile file;
    Maker make;
    std::unique_ptr<report::Exporter> exporter;
  };

  std::vector<Target> targets_;
  std::optional<report::JsonReport> json_;  // Once a run with targets has begun.
};

}  // namespace warpwise::cli
