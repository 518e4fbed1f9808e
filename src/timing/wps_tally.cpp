#include "timing/wps_tally.h"

namespace warpwise::timing {
namespace {

void add_to_entry(std::vector<Similarities>& entries, size_t index, const Similarities& more) {
  if (index >= entries.size()) [[unlikely]] {
    entries.resize(index + 1);
  }
  entries[index] += more;
}

std::vector<std::optional<float>> means_of(const std::vector<Similarities>& entries) {
  std::vector<std::optional<float>> means(entries.size());
  for (size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].samples != 0) means[index] = static_cast<float>(entries[index].mean());
  }
  return means;
}

}  // namespace

void WpsTally::double_spans() {
  std::vector<Similarities> wider;
  for (size_t span = 0; span < by_span_.size(); ++span) {
    add_to_entry(wider, span / 2, by_span_[span]);
  }
  by_span_ = std::move(wider);
  ++span_bits_;
}

void WpsTally::add_at(Cycle elapsed, const Similarities& similarities) {
  while (elapsed >> span_bits_ >= kMaxSpans) double_spans();
  add_to_entry(by_span_, elapsed >> span_bits_, similarities);
}

void WpsTally::add(uint32_t sm, Cycle elapsed, const Similarities& similarities) {
  if (similarities.samples == 0) return;
  add_to_entry(by_sm_, sm, similarities);
  add_at(elapsed, similarities);
}

WpsTally& WpsTally::operator+=(const WpsTally& more) {
  for (size_t sm = 0; sm < more.by_sm_.size(); ++sm) add_to_entry(by_sm_, sm, more.by_sm_[sm]);
  while (span_bits_ < more.span_bits_) double_spans();
  for (Cycle span = 0; span < more.by_span_.size(); ++span) {
    add_at(span << more.span_bits_, more.by_span_[span]);
  }
  return *this;
}

exec::Progression WpsTally::result() const {
  Similarities all;
  for (const Similarities& each : by_sm_) all += each;
  return {.wps = all.samples == 0 ? 1 : all.mean(),
          .samples = all.samples,
          .by_sm = means_of(by_sm_),
          .over_time = means_of(by_span_),
          .span_cycles = Cycle{1} << span_bits_};
}

}  // namespace warpwise::timing
