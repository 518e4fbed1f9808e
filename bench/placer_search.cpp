// How long the placer's search over 16 arrays takes, and what its limit on nodes costs.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <numeric>

#include "base/error.h"
#include "placer/made_up_launch.h"
#include "placer/search.h"
#include "spec/load.h"

namespace {

using namespace warpwise;

constexpr uint32_t kArrays = 16;
constexpr uint32_t kLaunches = 50;
constexpr uint64_t kLongSearchNodes = 50 * placer::kMaxNodes;

std::string mean_and_most(const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return text("{:.1f}, {:.1f}", sum / kLaunches, std::ranges::max(values));
}

/// Half of the launches have only arrays that fit in every memory.
void measure(const char* name) {
  const spec::Gpu gpu = spec::load_gpu(name);
  test::Random random(1);
  std::vector<double> milliseconds;
  unsigned proved = 0;
  std::vector<double> losses;
  std::vector<double> greedy_losses;
  for (uint32_t launch = 0; launch < kLaunches; ++launch) {
    const uint32_t most_bytes = launch % 2 == 0 ? 1 << 13 : 1 << 22;
    const auto [profile, space] =
        test::make_up_launch(gpu, test::random_arrays(kArrays, most_bytes, random));
    const std::clock_t start = std::clock();
    const placer::Model model(gpu, profile, space);
    const placer::Found found = placer::branch_and_bound(model);
    milliseconds.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);

    const double greedy = placer::search_greedily(model).cycles;
    const double best =
        std::min({found.cycles, greedy, placer::branch_and_bound(model, kLongSearchNodes).cycles});
    proved += found.is_best ? 1 : 0;
    losses.push_back(100 * (found.cycles / best - 1));
    greedy_losses.push_back(100 * (greedy / best - 1));
  }
  std::printf("| %s | %s | %u of %u | %s | %s |\n", name, mean_and_most(milliseconds).c_str(),
              proved, kLaunches, mean_and_most(losses).c_str(),
              mean_and_most(greedy_losses).c_str());
}

}  // namespace

int main() {
  std::puts("Each pair is the mean and the most. Losses are against a search 50 times as long.\n");
  std::puts("| GPU | Host ms | Proved best | Loss, % | Greedy's loss, % |\n|---|--:|--:|--:|--:|");
  for (const char* name : {"k20c", "gtx480", "gtx1080ti", "h100"}) measure(name);
}
