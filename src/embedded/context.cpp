#include "embedded/context.h"

#include <utility>

#include "base/error.h"
#include "embedded/calls.h"
#include "embedded/description.h"
#include "embedded/settings.h"
#include "passes/plan_orders.h"

namespace warpwise::embedded {
namespace {

/// By their ids. One that ends where we cannot see it stays here, and is never found again.
struct Contexts {
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Context>> by_id;
};

Contexts& contexts() {
  static Contexts instance;
  return instance;
}

/// Which PTX can run is a matter of the device, whatever describes its memories.
spec::Gpu as_compile_target(const spec::Gpu& description, int device) {
  spec::Gpu gpu = description;
  gpu.compute.major = device_attribute(cudaDevAttrComputeCapabilityMajor, device);
  gpu.compute.minor = device_attribute(cudaDevAttrComputeCapabilityMinor, device);
  gpu.compute.target = "sm_75";  // The oldest that nvcc has, which older simulated GPUs run too.
  return gpu;
}

std::optional<uint64_t> id_if_any_context_is_known() try {
  const std::scoped_lock lock(contexts().mutex);
  return contexts().by_id.empty() ? std::nullopt : current_context_id();
} catch (const Error&) {
  return std::nullopt;
}

/// WARPWISE_PLACE comes before a plan, and a plan before the policy.
placer::Options options_for(const RegisteredKernel& registered, const ptx::Function& function) {
  const std::vector<passes::ArrayMove> planned = passes::read_orders(function);
  if (planned.empty() && registered.needs_plan) {
    registry().pass_over(registered);
    fail("the plan moves none of its arrays");
  }
  placer::Options options = settings().options;
  if (planned.empty() || !options.orders.empty()) return options;
  options.policy = placer::Policy::kPlanned;
  for (const auto& [array, memory] : planned) options.orders.push_back({array, memory});
  return options;
}

}  // namespace

Context::Context(int device) : device_(device) {
  try {
    Description description = describe_device(device);
    if (settings().logs) say(text("device {} has {}", device, description.source));
    gpu_ = std::move(description.gpu);
  } catch (const Error& error) {
    give_up(error.what());
  }
}

std::shared_ptr<PlacedKernel> Context::kernel(const RegisteredKernel& registered) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<PlacedKernel>& kernel = module_of(registered).kernels[registered.host_function];
  if (!kernel) kernel = std::make_shared<PlacedKernel>();
  return kernel;
}

void Context::prepare(PlacedKernel& kernel, const RegisteredKernel& registered) {
  if (kernel.placer) return;
  if (!kernel.refusal.empty()) throw Error(kernel.refusal);
  try {
    const ptx::Module& code = code_of(registered);
    const ptx::Function* const function = code.find_function(registered.name);
    if (function == nullptr || !function->has_body) fail("the program has no PTX for it");
    kernel.parameters = function->parameters.size();
    const placer::Options options = options_for(registered, *function);
    kernel.orders = options.orders;
    kernel.placer = std::make_unique<placer::Placer>(gpu(), options, code, registered.name);
  } catch (const std::exception& error) {
    kernel.refusal = error.what();
    throw;
  }
}

Context::Module& Context::module_of(const RegisteredKernel& registered) {
  if (!modules_.contains(registered.module)) {
    std::erase_if(modules_, [](const auto& item) { return item.first->unloaded.load(); });
  }
  return modules_[registered.module];
}

const ptx::Module& Context::code_of(const RegisteredKernel& registered) {
  if (registered.module->wrapper == nullptr) {
    fail("its device code was linked without --apply placement");
  }
  const std::scoped_lock lock(mutex_);
  std::optional<device::ModuleCode>& code = module_of(registered).code;
  if (!code) {
    code = device::load_code(cuda::source_of(*registered.module->wrapper),
                             as_compile_target(gpu(), device_));
  }
  return code->ptx;
}

std::shared_ptr<Context> current_context() {
  const std::optional<uint64_t> id = current_context_id();
  if (!id) fail("the thread has no context");
  const std::scoped_lock lock(contexts().mutex);
  std::shared_ptr<Context>& context = contexts().by_id[*id];
  if (!context) context = std::make_shared<Context>(current_device());
  return context;
}

cudaError_t reset_device() {
  const std::optional<uint64_t> id = id_if_any_context_is_known();
  const cudaError_t result = cudaDeviceReset();
  if (id && result == cudaSuccess) {
    const std::scoped_lock lock(contexts().mutex);
    contexts().by_id.erase(*id);
  }
  return result;
}

}  // namespace warpwise::embedded
