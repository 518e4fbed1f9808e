#include "cuda/core/process.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <optional>
#include <string>

#include "base/environment.h"
#include "cuda/core/error_log.h"
#include "cuda/core/ptx_check.h"
#include "cuda/core/visible_devices.h"
#include "device/ptx_verdict.h"
#include "link/command_link.h"
#include "link/toolkit.h"
#include "tune/advice/counsellor.h"
#include "tune/optimizer.h"
#include "tune/reconverger.h"

namespace warpwise::cuda {
namespace {

std::atomic<int> default_ordinal = 0;
thread_local std::optional<int> current_ordinal;

std::string find_ptxas() {
  Dl_info self{};
  dladdr(&default_ordinal, &self);
  const std::string library = self.dli_fname;
  for (const std::string& folder : link::toolkit_folders(library.substr(0, library.rfind('/')))) {
    std::string path = folder + "/ptxas";
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::string cache_folder() {
  if (const std::string cache = environment_variable("XDG_CACHE_HOME"); cache.starts_with('/')) {
    return text("{}/warpwise/registers", cache);
  }
  const std::string home = environment_variable("HOME");
  return home.empty() ? "" : text("{}/.cache/warpwise/registers", home);
}

const device::Ptxas& the_ptxas() {
  static const device::Ptxas ptxas{find_ptxas(), cache_folder()};
  return ptxas;
}

/// Gives the first, or null if none is visible.
device::Device* make_devices() {
  link::CommandLink& link = link::CommandLink::instance();
  device::Host host;
  if (const char* list = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const device::Options& options = link.options();
    host.visible_devices = visible_devices(list, options.gpu, options.devices);
    if (host.visible_devices.empty()) {
      link.warning(
          text("CUDA_VISIBLE_DEVICES is '{}', which leaves the program no device of the {} "
               "simulated. Unset it, or raise --devices",
               list, options.devices));
      return nullptr;
    }
  }
  host.ptxas = the_ptxas();
  if (link.options().reconverge) host.tuner = std::make_shared<tune::Reconverger>();
  if (const auto& optimize = link.options().optimize) {
    host.tuner = std::make_shared<tune::Optimizer>(*optimize, link.options().gpu);
  }
  if (const device::Advice advice = link.options().advice; advice != device::Advice::kOff) {
    host.advisor =
        std::make_shared<tune::Counsellor>(link.options().gpu, advice == device::Advice::kFull);
  }
  host.on_failure = [&link](std::string_view message) { link.abort_run(message); };
  return new device::Device(link.options(), link, std::move(host));
}

}  // namespace

device::Device& the_device() { return device_at(current_ordinal.value_or(default_ordinal)); }

device::Device& device_at(int ordinal) {
  static const device::Device* const first = make_devices();
  if (first == nullptr) throw device::Refusal(device::Status::kNoDevice, "");
  return first->peer(ordinal);
}

void check_with_ptxas(std::string_view ptx, const ptx::Module& parsed, PtxRole role) {
  const std::string target = device::ptxas_target(parsed, the_device().gpu());
  const std::string mistakes = role == PtxRole::kModule
                                   ? device::mistakes_in_module(the_ptxas(), ptx, target)
                                   : device::mistakes_in_part(the_ptxas(), ptx, target);
  if (!mistakes.empty()) {
    device::refuse(device::Status::kInvalidPtx, "ptxas rejects {}: {}", parsed.origin, mistakes);
  }
}

void set_current_device(int ordinal) {
  device_at(ordinal);
  current_ordinal = ordinal;
}

void set_default_device(int ordinal) {
  device_at(ordinal);
  default_ordinal = ordinal;
}

device::Status report_exception(std::string_view call) {
  try {
    throw;
  } catch (const device::Refusal& refusal) {
    const std::string_view reason = refusal.what();
    if (refusal.status() == device::Status::kNotSupported) {
      report_unsupported(text("{} in this form: {}", call, reason));
    } else if (!reason.empty()) {
      const std::string message = text("{} failed: {}", call, reason);
      link::CommandLink::instance().warning(message);
      error_log::add(message);
    }
    return refusal.status();
  } catch (const Error& error) {
    link::CommandLink::instance().abort_run(error.what());
  } catch (const std::bad_alloc&) {
    link::CommandLink::instance().abort_run(text("the host ran out of memory in {}", call));
  } catch (const std::exception& error) {
    link::CommandLink::instance().abort_run(text("internal error in {}: {}", call, error.what()));
  }
  __builtin_unreachable();  // Compilers ignore [[noreturn]] on a virtual function.
}

void report_unsupported(std::string_view what) {
  link::CommandLink::instance().unsupported(text("warpwise does not support {}", what));
}

}  // namespace warpwise::cuda

/// Takes the place of the call that schedules a static object's destructor, in this library only.
/// Programs launch kernels and wait for them in exit handlers, which may run after those would.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
