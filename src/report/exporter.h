#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/observer.h"

// The reports that are made from the JSON one. docs/html.md describes them.

namespace warpwise::report {

/// Makes a file in pieces, so that launches need not be kept. Each call gives the next piece.
class Exporter {
 public:
  using Json = nlohmann::ordered_json;

  virtual ~Exporter() = default;

  virtual std::string opening() = 0;
  /// `entry` is the launch's in the JSON report.
  virtual std::string launch(const device::LaunchRecord& record, const Json& entry) = 0;
  virtual std::string listing(const device::PtxListing& /*code*/) { return {}; }
  virtual std::string transfer(const device::TransferRecord& /*record*/) { return {}; }
  /// `run` is the JSON report without its launches.
  virtual std::string closing(const Json& run) = 0;
};

/// An earlier JSON report.
struct Baseline {
  std::string path;
  std::string json;
};

std::unique_ptr<Exporter> make_csv_exporter();
std::unique_ptr<Exporter> make_trace_exporter();
/// `program` comes with its arguments. Throws an Error if the baseline is no report.
std::unique_ptr<Exporter> make_html_exporter(std::vector<std::string> program,
                                             const std::optional<Baseline>& baseline);

/// A pointer, so that callers need not compile the JSON library.
using ParsedJson = std::shared_ptr<const Exporter::Json>;

/// Reads an object that JsonReport has made, after any separator.
ParsedJson parse_piece(std::string_view piece);

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string compact(const Exporter::Json& value);

std::string_view name_of(device::TransferRecord::Kind kind);

}  // namespace warpwise::report
