#pragma once

#include <concepts>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "device/observer.h"
#include "device/options.h"
#include "device/tuner.h"
#include "spec/load.h"

// A device's records as bytes, for another process of the same build on the same host.

namespace warpwise::device {

template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

// Each record lists its members once, for both directions. The bindings stop compiling when a
// record gains a member, so none can be forgotten.

void members(auto& archive, MaybeConst<exec::LineProfile> auto& profile) {
  auto& [file, line, counts, stalls] = profile;
  archive(file, line, counts, stalls);
}

void members(auto& archive, MaybeConst<exec::Progression> auto& progression) {
  auto& [wps, samples, by_sm, over_time, span_cycles] = progression;
  archive(wps, samples, by_sm, over_time, span_cycles);
}

void members(auto& archive, MaybeConst<exec::Timing> auto& timing) {
  auto& [cycles, occupancy, stalls, l1_sectors, l1_hits, l2_sectors, l2_hits, read, written,
         sampled, progression, units, subcore_cycles, counters] = timing;
  archive(cycles, occupancy, stalls, l1_sectors, l1_hits, l2_sectors, l2_hits, read, written,
          sampled, progression, units, subcore_cycles, counters);
}

void members(auto& archive, MaybeConst<exec::LaunchResult> auto& result) {
  auto& [outcome, message, file, line, counts, timing, lines, ptx_lines] = result;
  archive(outcome, message, file, line, counts, timing, lines, ptx_lines);
}

void members(auto& archive, MaybeConst<passes::BlockName> auto& name) {
  auto& [function, block] = name;
  archive(function, block);
}

void members(auto& archive, MaybeConst<passes::Prediction> auto& prediction) {
  auto& [start, point, hint, threshold, max_registers] = prediction;
  archive(start, point, hint, threshold, max_registers);
}

void members(auto& archive, MaybeConst<passes::Place> auto& place) {
  auto& [file, line] = place;
  archive(file, line);
}

void members(auto& archive, MaybeConst<passes::Remark> auto& remark) {
  auto& [pattern, start, point, callee, threshold, refusal, warning] = remark;
  archive(pattern, start, point, callee, threshold, refusal, warning);
}

void members(auto& archive, MaybeConst<passes::FunctionPrint> auto& print) {
  auto& [function, fingerprint] = print;
  archive(function, fingerprint);
}

void members(auto& archive, MaybeConst<passes::ArrayMove> auto& move) {
  auto& [array, memory] = move;
  archive(array, memory);
}

void members(auto& archive, MaybeConst<passes::PlanEntry> auto& entry) {
  auto& [kernel, target, file, code, reconverge, changes, speedup, placement, never_poll] = entry;
  archive(kernel, target, file, code, reconverge, changes, speedup, placement, never_poll);
}

void members(auto& archive, MaybeConst<Attempt> auto& attempt) {
  auto& [prediction, remark, name, before, after, thresholds, rejection] = attempt;
  archive(prediction, remark, name, before, after, thresholds, rejection);
}

void members(auto& archive, MaybeConst<Reconvergence> auto& reconvergence) {
  auto& [chosen, rejected, left_alone, plan] = reconvergence;
  archive(chosen, rejected, left_alone, plan);
}

void members(auto& archive, MaybeConst<Candidate> auto& candidate) {
  auto& [plan, predictions] = candidate;
  archive(plan, predictions);
}

void members(auto& archive, MaybeConst<OptimizationOptions> auto& options) {
  auto& [placer, candidates] = options;
  archive(placer, candidates);
}

void members(auto& archive, MaybeConst<CandidateTrial> auto& trial) {
  auto& [candidate, cycles, copy_cycles, failure] = trial;
  archive(candidate, cycles, copy_cycles, failure);
}

void members(auto& archive, MaybeConst<OptimizationRecord> auto& record) {
  auto& [kernel, cycles, obstacle, vary, trials, no_placement, no_reconvergence, schedulers] =
      record;
  archive(kernel, cycles, obstacle, vary, trials, no_placement, no_reconvergence, schedulers);
}

void members(auto& archive, MaybeConst<TuningRecord> auto& record) {
  auto& [reconvergence, reused, trials, trial_cycles, optimization] = record;
  archive(reconvergence, reused, trials, trial_cycles, optimization);
}

void members(auto& archive, MaybeConst<quco::Record> auto& record) {
  auto& [firmware, firmware_bytes, cycles, instructions, request, configuration] = record;
  archive(firmware, firmware_bytes, cycles, instructions, request, configuration);
}

void members(auto& archive, MaybeConst<quco::FirmwareFunction> auto& function) {
  auto& [name, address, bytes] = function;
  archive(name, address, bytes);
}

void members(auto& archive, MaybeConst<quco::Firmware> auto& firmware) {
  auto& [name, rom, entry, functions] = firmware;
  archive(name, rom, entry, functions);
}

void members(auto& archive, MaybeConst<placer::Forecast> auto& forecast) {
  auto& [cycles, bound] = forecast;
  archive(cycles, bound);
}

void members(auto& archive, MaybeConst<placer::Alternative> auto& alternative) {
  auto& [memory, cycles] = alternative;
  archive(memory, cycles);
}

void members(auto& archive, MaybeConst<placer::ArrayRecord> auto& array) {
  auto& [name, place, bytes, pattern, read_only, from, to, legal, note] = array;
  archive(name, place, bytes, pattern, read_only, from, to, legal, note);
}

void members(auto& archive, MaybeConst<placer::RankedPlacement> auto& placement) {
  auto& [memories, cycles, latency_sum] = placement;
  archive(memories, cycles, latency_sum);
}

void members(auto& archive, MaybeConst<placer::Record> auto& record) {
  auto& [arrays, left_alone, before, after, searched_cycles, occasion, effort, ranking,
         copy_cycles] = record;
  archive(arrays, left_alone, before, after, searched_cycles, occasion, effort, ranking,
          copy_cycles);
}

void members(auto& archive, MaybeConst<placer::Order> auto& order) {
  auto& [array, memory] = order;
  archive(array, memory);
}

void members(auto& archive, MaybeConst<placer::Options> auto& options) {
  auto& [policy, orders] = options;
  archive(policy, orders);
}

void members(auto& archive, MaybeConst<PtxListing::Row> auto& row) {
  auto& [words, ptx_line, file, line] = row;
  archive(words, ptx_line, file, line);
}

void members(auto& archive, MaybeConst<PtxListing> auto& listing) {
  auto& [id, files, rows] = listing;
  archive(id, files, rows);
}

void members(auto& archive, MaybeConst<check::Site> auto& site) {
  auto& [path, line, ptx_line, thread, block] = site;
  archive(path, line, ptx_line, thread, block);
}

void members(auto& archive, MaybeConst<check::Spot> auto& spot) {
  auto& [space, name, bytes, offset] = spot;
  archive(space, name, bytes, offset);
}

void members(auto& archive, MaybeConst<check::Finding> auto& finding) {
  auto& [kind, site, other, spot, message, count] = finding;
  archive(kind, site, other, spot, message, count);
}

void members(auto& archive, MaybeConst<timing::WhatIf> auto& what_if) {
  auto& [reliefs, roomy, sms, blocks, operations] = what_if;
  archive(reliefs, roomy, sms, blocks, operations);
}

void members(auto& archive, MaybeConst<TrialOptions> auto& options) {
  auto& [timed, profile, digest, max_waves, max_cycles, max_instructions, scheduler, just_copied,
         what_if] = options;
  archive(timed, profile, digest, max_waves, max_cycles, max_instructions, scheduler, just_copied,
          what_if);
}

void members(auto& archive, MaybeConst<Trial> auto& trial) {
  auto& [result, effects, spent_cycles, profiles] = trial;
  archive(result, effects, spent_cycles, profiles);
}

void members(auto& archive, MaybeConst<Tip> auto& tip) {
  auto& [cause, file, line, evidence, cure, technique, cycles_without] = tip;
  archive(cause, file, line, evidence, cure, technique, cycles_without);
}

void members(auto& archive, MaybeConst<AdviceRecord> auto& record) {
  auto& [tips, note, tried, trials] = record;
  archive(tips, note, tried, trials);
}

void members(auto& archive, MaybeConst<sampling::Record> auto& record) {
  auto& [method, error, timed_blocks, reason] = record;
  archive(method, error, timed_blocks, reason);
}

void members(auto& archive, MaybeConst<LaunchRecord> auto& record) {
  auto& [name, grid, block, cluster, registers, origin, shared, occupancy, limiter, stream, start,
         end, result, cpu, tuning, quco, placement, device, listing, findings, activity, advice,
         sampling, checked] = record;
  archive(name, grid, block, cluster, registers, origin, shared, occupancy, limiter, stream, start,
          end, result, cpu, tuning, quco, placement, device, listing, findings, activity, advice,
          sampling, checked);
}

void members(auto& archive, MaybeConst<Options> auto& options) {
  auto& [gpu, mode, threads, pattern, skip, count, max_cycles, max_waves, cache_control, advice,
         reconverge, firmware, placement, stress_seed, devices, list_ptx, record_transfers, check,
         optimize] = options;
  archive(gpu, mode, threads, pattern, skip, count, max_cycles, max_waves, cache_control, advice,
          reconverge, firmware, placement, stress_seed, devices, list_ptx, record_transfers, check,
          optimize);
}

class Writer {
 public:
  void operator()(const auto&... values) { (write(values), ...); }
  std::string take() { return std::move(bytes_); }

 private:
  void write(std::string_view value) {
    write(value.size());
    bytes_ += value;
  }
  void write(const std::string& value) { write(std::string_view(value)); }
  void write(const spec::Gpu& gpu) { write(spec::to_toml(gpu)); }

  template <typename T>
  void write(const std::optional<T>& value) {
    write(static_cast<uint8_t>(value.has_value()));
    if (value) write(*value);
  }

  template <typename T>
  void write(const std::vector<T>& values) {
    write(values.size());
    for (const T& value : values) write(value);
  }

  template <typename Key, typename T>
  void write(const std::map<Key, T>& values) {
    write(values.size());
    for (const auto& [key, value] : values) (*this)(key, value);
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else {
      members(*this, value);
    }
  }

  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  void operator()(auto&... values) { (read(values), ...); }
  void expect_end() const {
    if (!bytes_.empty()) fail("a record has {} bytes too many", bytes_.size());
  }

 private:
  std::string_view take(size_t count) {
    if (count > bytes_.size()) fail("a record is cut short");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  void read(std::string_view& value) { value = take(next<size_t>()); }
  void read(std::string& value) { value = next<std::string_view>(); }
  void read(spec::Gpu& gpu) { gpu = spec::parse_gpu(next<std::string_view>(), "the run's GPU"); }

  template <typename T>
  void read(std::optional<T>& value) {
    if (next<uint8_t>() != 0) value = next<T>();
  }

  template <typename T>
  void read(std::vector<T>& values) {
    for (auto left = next<size_t>(); left > 0; --left) values.push_back(next<T>());
  }

  template <typename Key, typename T>
  void read(std::map<Key, T>& values) {
    for (auto left = next<size_t>(); left > 0; --left) read(values[next<Key>()]);
  }

  template <typename T>
  void read(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    } else {
      members(*this, value);
    }
  }

  std::string_view bytes_;
};

std::string encode_all(const auto&... values) {
  Writer writer;
  writer(values...);
  return writer.take();
}

void decode_all(std::string_view payload, auto&... values) {
  Reader reader(payload);
  reader(values...);
  reader.expect_end();
}

}  // namespace warpwise::device
