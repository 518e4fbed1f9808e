#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/run_arguments.h"
#include "link/defaults.h"
#include "report/format.h"
#include "spec/load.h"

namespace warpwise::cli {
namespace {

std::string list_of_gpus() {
  std::string list;
  for (const std::string& name : spec::builtin_gpus()) {
    const spec::Gpu gpu = spec::load_gpu(name);
    list += text("{:<10} {}: {}, {} SMs at {:g} MHz, {}{}\n", name, gpu.product, gpu.compute.target,
                 gpu.sm.count, gpu.compute.clock_mhz,
                 report::format_bandwidth(gpu.dram_peak_bytes_per_second()),
                 name == link::kDefaultGpu ? " (default)" : "");
  }
  return list;
}

}  // namespace

void gpus_command(const std::optional<std::string>& name, const Words& overrides) {
  if (!name && overrides.empty()) return write_stdout(list_of_gpus());

  // As written if we can, since the comments give each value's source.
  if (name && overrides.empty()) {
    if (const auto written = spec::builtin_text(*name)) {
      return write_stdout(text("{}\n{}", *written, spec::standard_memory_text()));
    }
  }
  write_stdout(spec::to_toml(chosen_gpu(name, overrides)));
}

}  // namespace warpwise::cli
