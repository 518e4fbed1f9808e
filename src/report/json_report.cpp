#include "report/json_report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "device/architecture.h"
#include "report/bound.h"
#include "report/exporter.h"
#include "report/metrics.h"
#include "report/placement_text.h"
#include "report/quco_text.h"
#include "warpwise/quco/intensity.h"

namespace warpwise::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

/// The members of an object, one to a line, without the braces.
std::string dump_members(const Json& object) {
  std::string members;
  for (const auto& member : object.items()) {
    if (!members.empty()) members += ",\n";
    members += "  " + compact(member.key()) + ": " + compact(member.value());
  }
  return members;
}

Json to_json(const Dim3& size) { return Json::array({size.x, size.y, size.z}); }

void add_instructions(Json& json, const exec::Counts& counts) {
  json["warp_instructions"] = counts.warp_instructions;
  json["thread_instructions"] = counts.thread_instructions;
  if (counts.steering_warp_instructions == 0) return;
  json["steering_instructions"] = counts.steering_warp_instructions;
  json["steering_thread_instructions"] = counts.steering_thread_instructions;
}

void add_tensor_counts(Json& json, const exec::Counts& counts) {
  json["tensor_instructions"] = counts.tensor_instructions;
  json["tensor_operations"] = counts.tensor_operations;
}

/// Lines are most of a report, and most of their counts are zero, so those are left out.
Json to_json(const exec::LineProfile& profile, bool timed) {
  Json json;
  json["file"] = file_name(profile.file);
  json["line"] = profile.line;
  json["path"] = profile.file;
  add_instructions(json, profile.counts);
  if (profile.counts.tensor_instructions != 0) add_tensor_counts(json, profile.counts);
  for (const auto& [name, member] : kMemoryCounters) {
    if (profile.counts.*member != 0) json[name] = profile.counts.*member;
  }
  if (!timed) return json;

  Json& stalls = json["stalls"] = Json::object();
  for (size_t i = 0; i < exec::kStallCount; ++i) {
    if (profile.stalls[i] != 0) stalls[exec::kStallNames[i]] = profile.stalls[i];
  }
  return json;
}

Json memory_json(const exec::LaunchResult& result) {
  Json json;
  for (const auto& [name, member] : kMemoryCounters) json[name] = result.counts.*member;
  if (const auto& timing = result.timing) {
    json["l1_hit_rate"] = ratio(timing->l1_hits, timing->l1_sectors);
    json["l2_hit_rate"] = ratio(timing->l2_hits, timing->l2_sectors);
    json["l1_sectors"] = timing->l1_sectors;
    json["l2_sectors"] = timing->l2_sectors;
    json["dram_bytes"] = dram_bytes(*timing);
    json["dram_read_bytes"] = timing->dram_read_bytes;
    json["dram_write_bytes"] = timing->dram_write_bytes;
  }
  return json;
}

/// Three decimals keep a report of many launches small.
Json series_json(const std::vector<std::optional<float>>& values) {
  Json json = Json::array();
  for (const std::optional<float>& value : values) {
    json.push_back(value ? Json(std::round(*value * 1000.0) / 1000) : Json());
  }
  return json;
}

void add_scheduling_figures(Json& json, const exec::Counts& counts, const exec::Timing& timing) {
  json["wps"] = timing.progression.wps;
  Json& progress = json["progress"];
  progress["wps_by_sm"] = series_json(timing.progression.by_sm);
  progress["wps_over_time"] = series_json(timing.progression.over_time);
  progress["span_cycles"] = timing.progression.span_cycles;
  for (size_t index = 0; index < exec::kUnitCount; ++index) {
    Json& unit = json["units"][unit_name(index)];
    unit["conflicts"] = timing.units[index].conflicts;
    unit["conflict_cycles"] = timing.units[index].conflict_cycles;
    if (index != exec::kInstructionCache) unit["idle"] = idle_share(timing, index);
  }
  json["conflict_cycles_per_instruction"] = conflict_cycles_per_instruction(counts, timing);
  json["under_utilisation"] = idle_share(timing, exec::kIssueSlot);
  Json& counters = json["counters"] = Json::object();
  for (const auto& [name, count] : timing.counters) counters[name] = count;
}

void add_activity(Json& json, const timing::Activity& activity) {
  const auto& [fp16, fp32, fp64] = activity.flops;
  json["flops"] = {{"fp16", fp16}, {"fp32", fp32}, {"fp64", fp64}};
  const Bound found = bound_of(activity.utilisation);
  Json& bound = json["bound"];
  bound["unit"] = found.unit;
  bound["text"] = found.text;
  for (size_t unit = 0; unit < timing::kResourceCount; ++unit) {
    bound["utilisation"][timing::resource_name(unit)] =
        std::round(activity.utilisation[unit] * 1e4) / 1e4;
  }
}

void add_advice(Json& json, const device::AdviceRecord& advice, uint64_t cycles) {
  json["advice_trials"] = advice.trials;
  if (!advice.note.empty()) json["advice_note"] = advice.note;
  if (!advice.tried) return;
  Json& tips = json["advice"] = Json::array();
  for (const device::Tip& tip : advice.tips) {
    Json& entry = tips.emplace_back();
    entry["cause"] = names_of(tip.cause).key;
    entry["file"] = file_name(tip.file);
    entry["path"] = tip.file;
    entry["line"] = tip.line;
    entry["evidence"] = tip.evidence;
    entry["cure"] = tip.cure;
    entry["technique"] = tip.technique;
    entry["cycles_without"] = tip.cycles_without;
    entry["speedup"] = ratio(cycles, tip.cycles_without);
  }
}

Json to_json(const Peaks& peaks) {
  Json json;
  json["fp16_gflops"] = peaks.fp16_gflops;
  json["fp32_gflops"] = peaks.fp32_gflops;
  json["fp64_gflops"] = peaks.fp64_gflops;
  json["tensor_gflops"] = peaks.tensor_gflops;
  json["dram_gb_per_s"] = peaks.dram_gb_per_s;
  json["l2_gb_per_s"] = peaks.l2_gb_per_s;
  return json;
}

Json to_json(const sampling::Record& record) {
  Json json;
  json["method"] = name_of(record.method);
  json["error"] = record.error;
  json["timed_blocks"] = record.timed_blocks;
  if (!record.reason.empty()) json["reason"] = record.reason;
  return json;
}

void add_timing(Json& json, const device::LaunchRecord& record, const exec::Timing& timing,
                const spec::Gpu& gpu) {
  json["extrapolated"] = extrapolated(record.result);
  if (extrapolated(record.result)) json["sampled_blocks"] = timing.sampled_blocks;
  if (record.sampling) json["sampling"] = to_json(*record.sampling);
  json["start_ns"] = record.start_ns;
  json["end_ns"] = record.end_ns;
  json["cycles"] = timing.cycles;
  json["duration_ns"] = gpu.cycles_to_ns(timing.cycles);
  json["ipc"] = ipc(record.result.counts, timing, gpu);
  json["achieved_occupancy"] = timing.achieved_occupancy;
  json["tensor_utilisation"] = tensor_utilisation(timing);
  Json& stalls = json["stalls"];
  for (size_t i = 0; i < exec::kStallCount; ++i) stalls[exec::kStallNames[i]] = timing.stalls[i];
  add_scheduling_figures(json, record.result.counts, timing);
  add_activity(json, record.activity);
  if (record.advice) add_advice(json, *record.advice, timing.cycles);
}

Json to_json(const passes::Place& place) {
  Json json;
  json["file"] = file_name(place.file);
  json["line"] = place.line;
  json["path"] = place.file;
  return json;
}

void add_measurement(Json& json, const device::Measurement& measured) {
  json["cycles"] = measured.cycles;
  json["simt_efficiency"] = measured.simt_efficiency;
}

Json to_json(const device::Attempt& attempt) {
  const passes::Remark& remark = attempt.remark;
  Json json;
  json["pattern"] = name_of(remark.pattern);
  json["name"] = attempt.name;
  json["hinted"] = !attempt.prediction.hint.empty();
  json["start"] = to_json(remark.start);
  json["point"] = to_json(remark.point);
  if (!attempt.rejection.empty()) json["reason"] = attempt.rejection;
  if (attempt.after.cycles != 0) {
    json["threshold"] = remark.threshold;
    if (attempt.prediction.max_registers != 0) {
      json["max_registers"] = attempt.prediction.max_registers;
    }
    add_measurement(json["before"], attempt.before);
    add_measurement(json["after"], attempt.after);
  }
  Json& thresholds = json["thresholds"] = Json::array();
  for (const device::ThresholdTrial& trial : attempt.thresholds) {
    Json& entry = thresholds.emplace_back();
    entry["threshold"] = trial.threshold;
    if (trial.measured) add_measurement(entry, *trial.measured);
  }
  return json;
}

Json to_json(const device::TuningRecord& record) {
  const device::Reconvergence& decision = record.reconvergence;
  Json json;
  json["reused"] = record.reused;
  json["trials"] = record.trials;
  json["trial_cycles"] = record.trial_cycles;
  if (decision.chosen.empty()) json["left_alone"] = decision.left_alone;
  json["predictions"] = Json::array();
  json["rejected"] = Json::array();
  for (const device::Attempt& each : decision.chosen) json["predictions"].push_back(to_json(each));
  for (const device::Attempt& each : decision.rejected) json["rejected"].push_back(to_json(each));
  return json;
}

Json to_json(const placer::Forecast& forecast) {
  Json json;
  json["cycles"] = forecast.cycles;
  json["bound"] = forecast.bound;
  return json;
}

Json to_json(const placer::Effort& effort) {
  Json json;
  json["builds"] = effort.builds;
  json["probed_warps"] = effort.probed_warps;
  json["probe_cycles"] = effort.probe_cycles;
  json["logged_accesses"] = effort.logged_accesses;
  json["search_nodes"] = effort.search_nodes;
  return json;
}

Json to_json(const placer::ArrayRecord& array) {
  Json json;
  json["name"] = array.name;
  json.update(to_json(array.place));
  json["bytes"] = array.bytes;
  json["pattern"] = array.pattern;
  json["read_only"] = array.read_only;
  json["from"] = array.from;
  json["to"] = array.to;
  json["note"] = array.note;
  Json& legal = json["legal"] = Json::object();
  for (const placer::Alternative& each : array.legal) legal[each.memory] = each.cycles;
  return json;
}

Json to_json(const placer::Record& record) {
  Json json;
  json["left_alone"] = record.left_alone;
  json["occasion"] = record.occasion;
  json["copy_cycles"] = record.copy_cycles;
  json["before"] = to_json(record.before);
  json["after"] = to_json(record.after);
  json["searched_cycles"] = record.searched_cycles;
  json["effort"] = to_json(record.effort);
  Json& arrays = json["arrays"] = Json::array();
  for (const placer::ArrayRecord& array : record.arrays) arrays.push_back(to_json(array));
  Json& ranking = json["ranking"] = Json::array();
  for (const placer::RankedPlacement& placement : record.ranking) {
    Json& entry = ranking.emplace_back();
    entry["memories"] = placement.memories;
    entry["cycles"] = placement.cycles;
    entry["latency_sum"] = placement.latency_sum;
  }
  return json;
}

Json to_json(const quco::Work& work) {
  Json json;
  json["operations"] = work.operations;
  json["instructions"] = work.instructions;
  json["shared_bytes"] = work.shared_bytes;
  json["stored_bytes"] = work.stored_bytes;
  return json;
}

Json to_json(const quco::QueueRequest& asked, const quco::Descriptor& queue) {
  Json json;
  json["kind"] = name_of(asked.kind);
  json["slots"] = queue.slots;
  json["reason"] = words_for(queue.reason);
  json["slot_bytes"] = queue.slot_bytes;
  json["data_offset"] = queue.data_offset;
  json["barrier_offset"] = queue.barrier_offset;
  return json;
}

Json to_json(const quco::Record& record, const spec::Gpu& gpu) {
  const quco::Request& request = record.request;
  const quco::Configuration& chosen = record.configuration;
  Json json;
  json["firmware"] = record.firmware;
  json["firmware_bytes"] = record.firmware_bytes;
  json["firmware_instructions"] = record.instructions;
  json["firmware_cycles"] = record.cycles;
  json["firmware_sm_cycles"] = as_sm_cycles(record.cycles, gpu);
  json["policy"] = name_of(request.policy);
  json["transport"] = name_of(request.transport);
  json["intensity"] = quco::intensity_of(request).value();
  json["intensity_from"] = intensity_source(request);
  json["work_per_column"] = to_json(request.work);
  json["tile"] = chosen.tile;
  json["tile_reason"] = words_for(chosen.tile_reason);
  json["blocks"] = chosen.blocks;
  json["blocks_per_sm"] = chosen.blocks_per_sm;
  json["shared_bytes"] = chosen.shared_bytes;
  json["bound"] = name_of(chosen.bound);
  if (chosen.predicted_cycles != 0) json["predicted_cycles"] = chosen.predicted_cycles;
  for (uint32_t index = 0; index < request.queue_count; ++index) {
    json["queues"].push_back(to_json(request.queues[index], chosen.queues[index]));
  }
  return json;
}

Json to_json(const device::LaunchRecord& record, const spec::Gpu& gpu) {
  const exec::LaunchResult& result = record.result;
  Json json;
  json["name"] = record.name;
  json["status"] = name_of(result.outcome);
  json["device"] = record.device;
  json["stream"] = record.stream;
  json["grid"] = to_json(record.grid);
  json["block"] = to_json(record.block);
  if (record.cluster) json["cluster"] = to_json(*record.cluster);
  json["registers"] = record.registers;
  json["registers_from"] = record.registers_from;
  json["shared_bytes"] = record.shared_bytes;
  json["theoretical_occupancy"] = record.theoretical_occupancy;
  json["occupancy_limiter"] = record.occupancy_limiter;
  add_instructions(json, result.counts);
  add_tensor_counts(json, result.counts);
  json["simt_efficiency"] = result.counts.simt_efficiency();
  if (result.timing) add_timing(json, record, *result.timing, gpu);
  json["memory"] = memory_json(result);
  json["applied"] = Json::array();
  if (record.placement) {
    if (moves_arrays(*record.placement)) json["applied"].push_back("placement");
    json["placement"] = to_json(*record.placement);
  }
  if (record.tuning && !record.tuning->optimization) {
    if (!record.tuning->reconvergence.chosen.empty()) json["applied"].push_back("reconverge");
    json["reconvergence"] = to_json(*record.tuning);
  }
  if (record.quco) json["quco"] = to_json(*record.quco, gpu);
  Json& lines = json["lines"] = Json::array();
  for (const exec::LineProfile& line : result.lines) {
    lines.push_back(to_json(line, result.timing.has_value()));
  }
  return json;
}

void add_site(Json& json, const check::Site& site) {
  json["file"] = file_name(site.path);
  json["line"] = site.line;
  json["path"] = site.path;
  json["ptx_line"] = site.ptx_line;
  json["thread"] = {site.thread.x, site.thread.y, site.thread.z};
  json["block"] = {site.block.x, site.block.y, site.block.z};
}

void add_details(Json& json, const check::Finding& details) {
  add_site(json, details.site);
  json["count"] = details.count;
  if (details.other) add_site(json["other"], *details.other);
  if (!details.spot) return;
  Json& allocation = json["allocation"];
  allocation["space"] = details.spot->space;
  allocation["name"] = details.spot->name;
  allocation["bytes"] = details.spot->bytes;
  allocation["offset"] = details.spot->offset;
}

Json to_json(const Finding& finding) {
  Json json;
  json["kind"] = finding.kind;
  json["kernel"] = finding.kernel;
  json["file"] = file_name(finding.path);
  json["line"] = finding.line;
  json["path"] = finding.path;
  json["message"] = finding.message;
  if (finding.details) add_details(json, *finding.details);
  return json;
}

Json host_json(const RunResult& result, unsigned threads) {
  Json json;
  json["seconds"] = result.seconds;
  json["cpu_seconds"] = result.cpu_seconds;
  json["kernel_cpu_seconds"] = result.kernel_cpu_seconds;
  json["peak_rss_bytes"] = result.peak_rss_bytes;
  json["threads"] = threads;
  json["deterministic"] = result.nondeterminism.empty();
  json["nondeterminism"] = result.nondeterminism;
  return json;
}

}  // namespace

std::string JsonReport::opening() const {
  Json json;
  json["schema"] = kSchema;
  json["gpu"] = options_.gpu.name;
  json["mode"] = name_of(options_.mode);
  json["scheduler"] = spec::plugin_label(options_.gpu.sm.scheduler);
  json["sm_count"] = options_.gpu.sm.count;
  json["clock_mhz"] = options_.gpu.compute.clock_mhz;
  const spec::Gpu::Compute& compute = options_.gpu.compute;
  json["compute_capability"] = text("{}.{}", compute.major, compute.minor);
  json["code_target"] = compute.target;
  json["code_newer_than_gpu"] = device::runs_newer_code(options_.gpu);
  json["peaks"] = to_json(peaks_of(options_.gpu));
  json["cache_control"] = name_of(options_.cache_control);
  if (options_.max_waves != 0) json["max_waves"] = options_.max_waves;
  if (options_.stress_seed) json["stress_seed"] = *options_.stress_seed;
  return "{\n" + dump_members(json) + ",\n  \"kernels\": [";
}

std::string JsonReport::launch(const device::LaunchRecord& record) {
  const char* separator = has_launches_ ? ",\n    " : "\n    ";
  has_launches_ = true;
  skipped_blocks_ |= extrapolated(record.result);
  return separator + compact(to_json(record, options_.gpu));
}

std::string JsonReport::closing(const RunResult& result, std::string_view member) const {
  Json json;
  json["status"] = name_of(result.status);
  json["exit_status"] = result.exit_status;
  json["output_valid"] = !skipped_blocks_;
  Json& findings = json["findings"] = Json::array();
  for (const Finding& finding : result.findings) findings.push_back(to_json(finding));
  json["warnings"] = result.warnings;
  json["host"] = host_json(result, options_.threads);
  return "\n  ],\n" + (member.empty() ? "" : text("  {},\n", member)) + dump_members(json) +
         "\n}\n";
}

}  // namespace warpwise::report
