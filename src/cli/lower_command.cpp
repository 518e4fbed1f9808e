#include "cli/lower_command.h"

#include "base/error.h"
#include "cli/console.h"
#include "cli/listing.h"
#include "cli/nvcc.h"
#include "cli/output_file.h"
#include "device/launch_selector.h"
#include "device/module.h"
#include "lower/program.h"

namespace warpwise::cli {
namespace {

std::string read_ptx(const std::string& path, const RunRequest& request) {
  std::string source = contents_of(path);
  if (!path.ends_with(".cu")) {
    if (!request.nvcc_flags.empty()) fail("--nvcc-flags is for a FILE.cu, and {} is not one", path);
    return source;
  }
  const TemporaryFile output(temporary_folder());
  Words arguments = {"-ptx", "-lineinfo", "-arch=" + request.options.gpu.compute.target};
  append(arguments, header_options());
  append(arguments, request.nvcc_flags);
  append(arguments, {"-o", output.path(), path.starts_with('-') ? "./" + path : path});
  const Captured compiled = run_and_capture(plain_nvcc(find_nvcc(), arguments));
  write_stderr(compiled.output);
  const std::optional<std::string> ptx = read_file(output.path());
  if (compiled.status != 0 || !ptx) fail("nvcc could not compile {}", path);
  return *ptx;
}

/// The ptxas beside nvcc. Without one the register count is our own, as it is in a run.
device::Ptxas ptxas_of_toolkit() {
  try {
    return {folder_of(find_nvcc()) + "/ptxas", ""};
  } catch (const Error&) {
    return {};
  }
}

std::vector<device::Kernel> lower_kernels(const device::ModuleSource& source,
                                          const device::Options& options) {
  device::ModuleCode code = device::load_code(source, options.gpu);
  device::LaunchSelector selector(options);
  Words names;
  for (const ptx::Function& function : code.ptx.functions) {
    if (!function.is_kernel || !function.has_body) continue;
    if (selector.selects_next(device::demangle(function.name))) names.push_back(function.name);
  }
  if (names.empty()) {
    fail("{} has no kernel{}", source.origin,
         options.kernel_pattern.empty() ? "" : " whose name matches --kernel");
  }
  device::Memory memory(options.gpu.dram.bytes);
  device::Module module(std::move(code), 0, options.gpu, memory);
  const device::Ptxas ptxas = ptxas_of_toolkit();
  std::vector<device::Kernel> kernels;
  for (const std::string& name : names) kernels.push_back(module.kernel(name, ptxas));
  return kernels;
}

}  // namespace

void lower_command(const std::string& path, RunArguments arguments) {
  arguments.program = {path};
  const RunRequest request = to_request(arguments);
  std::optional<OutputFile> json;
  if (const std::optional<std::string>& name = request.json_path; name && *name != "-") {
    if (name->ends_with(".cu") || name->ends_with(".ptx") ||
        (real_path(path) && real_path(*name) == real_path(path))) {
      fail("--json {} would overwrite a program. Give the listing a name of its own", *name);
    }
    json.emplace(*name);
  }

  const device::ModuleSource source{.origin = path, .ptx = read_ptx(path, request)};
  const std::vector<device::Kernel> kernels = lower_kernels(source, request.options);
  for (const device::Kernel& kernel : kernels) {
    for (const std::string& message : kernel.program->messages) {
      say(text("warning: {} stops if it reaches an unsupported {}", kernel.name, message));
    }
  }
  if (!request.json_path) return write_stdout(text_listing(kernels, source.ptx));
  const std::string listing =
      json_listing(kernels, device::architecture_of(request.options.gpu.compute.target));
  if (!json) return write_stdout(listing);
  json->append(listing);
  json->commit();
}

}  // namespace warpwise::cli
