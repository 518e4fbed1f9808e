// How long the placer's search over 16 arrays takes, and what its limit on nodes costs.

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "placer/made_up_launch.h"
#include "placer/search.h"
#include "spec/load.h"

namespace {

using namespace warpwise;

constexpr uint32_t kArrays = 16;
constexpr uint32_t kLaunches = 50;
constexpr uint64_t kLongSearchNodes = 200 * placer::kMaxNodes;

/// Half of the launches have only arrays that fit in every memory.
void measure(const char* name) {
  const spec::Gpu gpu = spec::load_gpu(name);
  test::Random random(1);
  std::vector<double> milliseconds;
  unsigned proved = 0;
  double worst = 1;
  double worst_greedy = 1;
  for (uint32_t launch = 0; launch < kLaunches; ++launch) {
    const uint32_t most_bytes = launch % 2 == 0 ? 1 << 13 : 1 << 22;
    const auto [profile, space] =
        test::make_up_launch(gpu, test::random_arrays(kArrays, most_bytes, random));
    const std::clock_t start = std::clock();
    const placer::Model model(gpu, profile, space);
    const placer::Found found = placer::branch_and_bound(model);
    milliseconds.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);

    const double best = placer::branch_and_bound(model, kLongSearchNodes).cycles;
    proved += found.is_best ? 1 : 0;
    worst = std::max(worst, found.cycles / best);
    worst_greedy = std::max(worst_greedy, placer::search_greedily(model).cycles / best);
  }
  std::ranges::sort(milliseconds);
  std::printf("| %s | %.1f | %.1f | %u of %u | %.1f%% | %.1f%% |\n", name,
              milliseconds[kLaunches / 2], milliseconds.back(), proved, kLaunches,
              100 * (worst - 1), 100 * (worst_greedy - 1));
}

}  // namespace

int main() {
  std::puts("| GPU | Median ms | Most ms | Proved best | Worst behind a long search | Greedy |");
  std::puts("|---|--:|--:|--:|--:|--:|");
  for (const char* name : {"k20c", "gtx480", "gtx1080ti", "h100"}) measure(name);
}
