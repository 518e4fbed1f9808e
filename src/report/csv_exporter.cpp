// One row a launch, as RFC 4180 has it.

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "report/exporter.h"

namespace warpwise::report {
namespace {

/// Scripts may count on the order, so new columns go last.
constexpr std::pair<std::string_view, std::string_view> kCsvColumns[] = {
    {"name", "/name"},
    {"status", "/status"},
    {"device", "/device"},
    {"stream", "/stream"},
    {"grid_x", "/grid/0"},
    {"grid_y", "/grid/1"},
    {"grid_z", "/grid/2"},
    {"block_x", "/block/0"},
    {"block_y", "/block/1"},
    {"block_z", "/block/2"},
    {"registers", "/registers"},
    {"shared_bytes", "/shared_bytes"},
    {"start_ns", "/start_ns"},
    {"duration_ns", "/duration_ns"},
    {"cycles", "/cycles"},
    {"extrapolated", "/extrapolated"},
    {"warp_instructions", "/warp_instructions"},
    {"thread_instructions", "/thread_instructions"},
    {"tensor_operations", "/tensor_operations"},
    {"flops_fp16", "/flops/fp16"},
    {"flops_fp32", "/flops/fp32"},
    {"flops_fp64", "/flops/fp64"},
    {"ipc", "/ipc"},
    {"simt_efficiency", "/simt_efficiency"},
    {"theoretical_occupancy", "/theoretical_occupancy"},
    {"achieved_occupancy", "/achieved_occupancy"},
    {"wps", "/wps"},
    {"global_requests", "/memory/global_requests"},
    {"global_sectors", "/memory/global_sectors"},
    {"shared_requests", "/memory/shared_requests"},
    {"shared_bank_conflicts", "/memory/shared_bank_conflicts"},
    {"local_requests", "/memory/local_requests"},
    {"constant_requests", "/memory/constant_requests"},
    {"l1_hit_rate", "/memory/l1_hit_rate"},
    {"l2_hit_rate", "/memory/l2_hit_rate"},
    {"dram_read_bytes", "/memory/dram_read_bytes"},
    {"dram_write_bytes", "/memory/dram_write_bytes"},
    {"bound", "/bound/unit"},
    {"applied", "/applied"},
    {"stall_long_scoreboard", "/stalls/long_scoreboard"},
    {"stall_short_scoreboard", "/stalls/short_scoreboard"},
    {"stall_wait", "/stalls/wait"},
    {"stall_barrier", "/stalls/barrier"},
    {"stall_membar", "/stalls/membar"},
    {"stall_math_pipe_throttle", "/stalls/math_pipe_throttle"},
    {"stall_mio_throttle", "/stalls/mio_throttle"},
    {"stall_lg_throttle", "/stalls/lg_throttle"},
    {"stall_branch_resolving", "/stalls/branch_resolving"},
    {"stall_no_instruction", "/stalls/no_instruction"},
    {"stall_sleeping", "/stalls/sleeping"},
    {"stall_drain", "/stalls/drain"},
    {"stall_gmma", "/stalls/gmma"},
    {"stall_not_selected", "/stalls/not_selected"},
    {"sampling_method", "/sampling/method"},
    {"sampling_error", "/sampling/error"},
    {"timed_blocks", "/sampling/timed_blocks"},
};

/// Quotes alone do not keep a spreadsheet from taking a cell for a formula.
std::string text_cell(std::string_view value) {
  const size_t first = value.find_first_not_of(" \t\r\n");
  const bool like_formula =
      first != std::string_view::npos && std::string_view("=+-@").find(value[first]) != value.npos;
  std::string cell = like_formula ? "\"'" : "\"";
  for (const char character : value) cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

std::string cell_of(const Exporter::Json& value) {
  if (value.is_string()) return text_cell(value.get<std::string>());
  if (!value.is_array()) return value.is_null() ? "" : compact(value);
  std::string words;
  for (const auto& word : value) words += (words.empty() ? "" : " ") + word.get<std::string>();
  return text_cell(words);
}

class CsvExporter final : public Exporter {
 public:
  std::string opening() override {
    std::string header = "launch";
    for (const auto& [name, place] : kCsvColumns) {
      header += text(",{}", name);
      places_.emplace_back(std::string(place));
    }
    return header + "\r\n";
  }

  std::string launch(const device::LaunchRecord& /*record*/, const Json& entry) override {
    std::string row = std::to_string(rows_++);
    for (const Json::json_pointer& place : places_) {
      row += ',';
      if (entry.contains(place)) row += cell_of(entry.at(place));
    }
    return row + "\r\n";
  }

  std::string closing(const Json& /*run*/) override { return {}; }

 private:
  std::vector<Json::json_pointer> places_;
  uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> make_csv_exporter() { return std::make_unique<CsvExporter>(); }

}  // namespace warpwise::report
