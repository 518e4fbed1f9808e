#include "link/defaults.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "base/bits.h"

namespace warpwise::link {

unsigned available_cores() {
  uint64_t cores = 1;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);

  // A container often sees all of its host's cores, but is given the time of only a few.
  uint64_t quota = 0;
  uint64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, divide_up(quota, period));
  }
  return static_cast<unsigned>(std::clamp<uint64_t>(cores, 1, kMaxThreads));
}

}  // namespace warpwise::link
