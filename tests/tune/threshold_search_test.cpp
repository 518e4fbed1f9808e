#include "tune/threshold_search.h"

#include <doctest/doctest.h>

#include <cmath>
#include <set>

namespace warpwise::tune {
namespace {

struct Searched {
  uint32_t best = 0;
  std::set<uint32_t> tried;
};

Searched search(const CyclesAt& curve, uint64_t to_beat = kTooSlow) {
  Searched searched;
  const auto noting = [&](uint32_t threshold) {
    CHECK((threshold >= 1 && threshold <= 32));
    CHECK(searched.tried.insert(threshold).second);
    return curve(threshold);
  };
  searched.best = search_threshold(noting, to_beat);
  return searched;
}

TEST_CASE("the search comes within two percent of any valley, in few trials") {
  for (const double power : {1.0, 2.0}) {
    for (const double steepness : {0.001, 0.01, 0.1}) {
      for (int bottom = 1; bottom <= 32; ++bottom) {
        const auto curve = [&](uint32_t threshold) {
          const double distance = std::abs(static_cast<int>(threshold) - bottom);
          return static_cast<uint64_t>(1e6 * (1 + steepness * std::pow(distance, power)));
        };
        const Searched searched = search(curve);
        INFO(power, " ", steepness, " ", bottom);
        CHECK(curve(searched.best) <= 1'020'000);
        CHECK(searched.tried.size() <= 12);
      }
    }
  }
}

TEST_CASE("a flat curve is not searched finely") {
  CHECK(search([](uint32_t) { return 1000; }).tried == std::set<uint32_t>{8, 12, 16, 20, 24, 32});
}

TEST_CASE("a candidate that is far behind gets only the coarse trials") {
  CHECK(search([](uint32_t threshold) { return 2000 + threshold; }, 1000).tried.size() == 4);
}

TEST_CASE("a full warp is tried even if the valley is elsewhere") {
  CHECK(search([](uint32_t threshold) { return threshold == 32 ? 500 : 1000 + threshold; }).best ==
        32);
}

TEST_CASE("trials that were stopped count as slow") {
  CHECK(search([](uint32_t threshold) {
          return threshold > 8 ? kTooSlow : 1000 - threshold;
        }).best == 8);
}

}  // namespace
}  // namespace warpwise::tune
