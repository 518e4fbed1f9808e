#include "cli/nvcc.h"

#include <algorithm>

#include "base/error.h"
#include "cli/files.h"
#include "cli/installation.h"
#include "link/libraries.h"
#include "link/toolkit.h"

namespace warpwise::cli {
namespace {

// The nvccs that our callers chose. One of them may be a script that leads back to us.
constexpr const char* kCallersVariable = "WARPWISE_NVCC_CALLERS";

bool leads_back_to_us(const std::string& nvcc) {
  const Words callers = split(environment_variable(kCallersVariable), ':');
  return is_our_executable(nvcc) || std::ranges::find(callers, nvcc) != callers.end();
}

/// The letters and digits after each occurrence of `prefix`.
Words words_after(std::string_view prefix, std::string_view lines) {
  Words found;
  for (size_t at = lines.find(prefix); at != std::string_view::npos; at = lines.find(prefix, at)) {
    at += prefix.size();
    const size_t end = lines.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz", at);
    found.emplace_back(lines.substr(at, end - at));
  }
  return found;
}

/// NVIDIA's wheels keep the runtime in a folder that their own nvcc does not search.
std::optional<std::string> find_runtime_folder(const std::string& toolkit,
                                               std::string_view runtime) {
  for (const char* folder : {"lib64", "lib"}) {
    const std::string path = text("{}/{}", toolkit, folder);
    if (is_regular_file(text("{}/{}", path, runtime))) return real_path(path);
  }
  return std::nullopt;
}

Words shared_runtime_options(const NvccPlan& plan, const Words& arguments) {
  // Linker scripts there lead both -lcudart and -lcudart_static to the shared library. That also
  // serves CMake, which links with the host compiler but copies nvcc's -L options.
  const bool twelve = plan.cuda_major == "12";
  Words options;
  if (twelve) options.push_back("-L" + folder_of(installed_file("lib/link/12/libcudart.so")));
  options.push_back("-L" + folder_of(installed_file("lib/link/libcudart.so")));
  if (!has_option(arguments, {"-cudart", "--cudart"})) options.emplace_back("--cudart=shared");
  const std::string_view runtime = twelve ? link::kRuntime12Library : link::kRuntimeLibrary;
  if (const std::optional<std::string> folder = find_runtime_folder(plan.toolkit, runtime)) {
    append(options, {"-L" + *folder, "-Xlinker", text("-rpath,\"{}\"", *folder)});
  }
  return options;
}

void add_setting(const std::string& name, const std::string& value, NvccPlan& plan) {
  if (name == "TOP") plan.toolkit = value;
  if (name == "CICC_PATH") plan.cicc_folder = value;
  std::erase_if(plan.profile, [&](const std::string& old) { return old.starts_with(name + "="); });
  plan.profile.push_back(text("{}={}", name, value));
}

void add_step(const std::string& step, std::string_view dry_run, NvccPlan& plan) {
  const Words words = split(step, ' ');
  if (words.empty()) return;
  const bool is_cicc = words[0] == "cicc" || words[0].ends_with("/cicc\"");
  plan.runs_cicc |= is_cicc;
  if ((is_cicc || words[0] == "nvlink") && has_option(words, {"-lto", "-olto", "-dlto"})) {
    plan.skips_ptx_by = "link-time optimisation (-dlto)";
  }
  if (is_cicc && has_option(words, {"--emit-optix-ir"})) plan.skips_ptx_by = "--optix-ir";
  if (const size_t end = step.find(".ptx\" "); words[0] == "ptxas" && end != std::string::npos) {
    const size_t start = step.rfind(" \"", end) + 1;
    const std::string made_by_a_step = text("-o {}.ptx\"", step.substr(start, end - start));
    plan.assembles_given_ptx |= dry_run.find(made_by_a_step) == std::string_view::npos;
  }
}

/// With no GPU to ask, nvcc would take `native` for its oldest architecture.
Words native_as_default_gpu(Words arguments) {
  constexpr std::string_view kDefaultGpu = "sm_90";
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_one_of(arguments[i], {"-arch=native", "--gpu-architecture=native"})) {
      arguments[i] = text("-arch={}", kDefaultGpu);
    } else if (arguments[i] == "native" && i > 0 &&
               is_one_of(arguments[i - 1], {"-arch", "--gpu-architecture"})) {
      arguments[i] = kDefaultGpu;
    }
  }
  return arguments;
}

}  // namespace

std::string find_nvcc() {
  Words candidates;
  if (const std::string chosen = environment_variable("WARPWISE_NVCC"); !chosen.empty()) {
    candidates = chosen.find('/') == std::string::npos ? find_on_path(chosen) : Words{chosen};
    if (candidates.empty() || !is_executable_file(candidates[0])) {
      fail("WARPWISE_NVCC is {}, which is not an executable file", chosen);
    }
  }
  for (const std::string& folder : link::toolkit_folders(installed_path("lib"))) {
    candidates.push_back(folder + "/nvcc");
  }
  for (const std::string& nvcc : candidates) {
    if (!is_executable_file(nvcc) || leads_back_to_us(nvcc)) continue;
    // nvcc looks for its toolkit beside the path that it was started by, even if that is a link.
    std::string target = real_path(nvcc).value_or(nvcc);
    if (!target.ends_with("/nvcc")) return nvcc;
    if (!leads_back_to_us(target)) return target;
  }
  fail(
      "cannot find nvcc. Put CUDA {0}'s on PATH, set CUDA_HOME or WARPWISE_NVCC, or install it in "
      "a virtual environment: pip install 'cuda-toolkit[nvcc,cccl]=={0}.0.*'",
      link::kCudaMajor);
}

Command plain_nvcc(const std::string& nvcc, const Words& arguments) {
  Command command{
      nvcc,
      {nvcc},
      {text("{}={}:{}", kCallersVariable, nvcc, environment_variable(kCallersVariable))}};
  append(command.arguments, arguments);
  return command;
}

Words header_options() {
  const std::string header = installed_file("include/warpwise/reconverge.cuh");
  return {"-D__WARPWISE__", "-I" + folder_of(folder_of(header))};
}

NvccPlan parse_nvcc_plan(std::string_view dry_run) {
  constexpr std::string_view kLineStart = "#$ ";
  NvccPlan plan;
  for (const std::string& line : split(dry_run, '\n')) {
    if (!line.starts_with(kLineStart)) continue;
    const std::string rest = line.substr(kLineStart.size());
    const size_t name_end = rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (name_end != std::string::npos && rest[name_end] == '=') {
      add_setting(rest.substr(0, name_end), rest.substr(name_end + 1), plan);
    } else {
      add_step(rest, dry_run, plan);
    }
  }
  const Words versions = words_after("-D__CUDACC_VER_MAJOR__=", dry_run);
  if (!versions.empty()) plan.cuda_major = versions[0];

  // -cubin and -ptx make no fat binary, and allow only one architecture.
  if (dry_run.find("--image3=") == std::string_view::npos) return plan;
  Words covered = words_after("kind=ptx,sm=", dry_run);
  for (const std::string& architecture : words_after(" -arch compute_", dry_run)) {
    if (std::ranges::find(covered, architecture) != covered.end()) continue;
    covered.push_back(architecture);
    plan.missing_ptx.push_back(architecture);
  }
  return plan;
}

NvccPlan ask_nvcc(const std::string& nvcc, const Words& arguments) {
  Words dry_run = {"--dryrun"};
  append(dry_run, arguments);
  const Captured answer = run_and_capture(plain_nvcc(nvcc, dry_run));
  if (answer.status != 0) return {};
  if (answer.output.find("Cannot find valid GPU") != std::string::npos) {
    if (const Words named = native_as_default_gpu(arguments); named != arguments) {
      NvccPlan plan = ask_nvcc(nvcc, named);
      plan.found_no_native_gpu = true;
      return plan;
    }
  }
  return parse_nvcc_plan(answer.output);
}

Command simulable_nvcc(const std::string& nvcc, const Words& arguments, const NvccPlan& plan) {
  // nvcc's own words are best for --version, --help and mistakes.
  if (plan.toolkit.empty()) return plain_nvcc(nvcc, arguments);
  if (!plan.cuda_major.empty() && !is_one_of(plan.cuda_major, {"12", link::kCudaMajor})) {
    fail(
        "{} belongs to CUDA {}, but warpwise stands in for CUDA 12 and {}. Set WARPWISE_NVCC to "
        "the nvcc of one of those",
        nvcc, plan.cuda_major, link::kCudaMajor);
  }

  Words all = shared_runtime_options(plan, arguments);
  append(all, header_options());
  for (const std::string& architecture : plan.missing_ptx) {
    all.push_back(text("--generate-code=arch=compute_{0},code=compute_{0}", architecture));
  }
  append(all, plan.found_no_native_gpu ? native_as_default_gpu(arguments) : arguments);
  return plain_nvcc(nvcc, all);
}

Command simulable_nvcc(const std::string& nvcc, const Words& arguments) {
  return simulable_nvcc(nvcc, arguments, ask_nvcc(nvcc, arguments));
}

}  // namespace warpwise::cli
