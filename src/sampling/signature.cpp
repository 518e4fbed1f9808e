#include "sampling/signature.h"

#include <algorithm>
#include <cmath>

#include "sampling/measurement.h"

namespace warpwise::sampling {
namespace {

constexpr double kLooseTolerance = 0.05;

/// `slack` is a difference too small to matter.
bool close(double a, double b, double tolerance, double slack = 0) {
  return std::abs(a - b) <= tolerance * std::max(a, b) + slack;
}

bool loosely_close(std::optional<double> a, std::optional<double> b, double slack) {
  return !a || !b || close(*a, *b, kLooseTolerance, slack);
}

/// How many executions one has that the other lacks, or the reverse.
double distance(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (size_t op = 0; op < std::min(a.size(), b.size()); ++op) sum += std::abs(a[op] - b[op]);
  return sum;
}

}  // namespace

Signature::Signature(const OpCounts& by_operation) : counts(sum_of(by_operation)) {
  executions.reserve(by_operation.size());
  for (const exec::Counts& op : by_operation) {
    executions.push_back(static_cast<float>(op.warp_instructions));
  }
}

Signature::Signature(const OpCounts& by_operation, const L2Shadow& shadow)
    : Signature(by_operation) {
  traffic = shadow.traffic();
  busiest_unit = std::ranges::max(shadow.loads());
}

bool resembles(const Signature& a, const Signature& b, double tolerance) {
  using exec::Counts;
  const double operations = real(a.counts.warp_instructions);
  for (const auto count :
       {&Counts::warp_instructions, &Counts::thread_instructions, &Counts::global_requests,
        &Counts::global_sectors, &Counts::shared_requests, &Counts::local_requests,
        &Counts::constant_requests, &Counts::tensor_operations}) {
    if (!close(real(a.counts.*count), real(b.counts.*count), tolerance)) return false;
  }
  if (distance(a.executions, b.executions) > 2 * tolerance * operations) return false;
  if (!close(real(a.counts.shared_bank_conflicts), real(b.counts.shared_bank_conflicts), tolerance,
             tolerance * real(a.counts.shared_requests))) {
    return false;
  }
  const auto moves_alike = [&](uint64_t Traffic::*kind, double share_of_sectors) {
    return loosely_close(real(a.traffic.*kind), real(b.traffic.*kind),
                         share_of_sectors * real(a.counts.global_sectors));
  };
  if (!moves_alike(&Traffic::dram_reads, 0.005) || !moves_alike(&Traffic::dram_writes, 0.005) ||
      !moves_alike(&Traffic::crossed, 0.03)) {
    return false;
  }
  return loosely_close(a.busiest_unit, b.busiest_unit, operations / 10'000) &&
         loosely_close(a.touches_per_operation, b.touches_per_operation, 0.001) &&
         loosely_close(a.longest_warp, b.longest_warp, 0) && loosely_close(a.slept, b.slept, 0);
}

}  // namespace warpwise::sampling
