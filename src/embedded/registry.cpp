#include "embedded/registry.h"

#include <algorithm>

namespace warpwise::embedded {

void Registry::add_module(void** handle, const void* wrapper) {
  const std::scoped_lock lock(mutex_);
  module_of(handle)->wrapper = static_cast<const cuda::FatBinaryWrapper*>(wrapper);
}

void Registry::remove_module(void** handle) {
  const std::scoped_lock lock(mutex_);
  const auto removed = modules_.extract(handle);
  if (!removed) return;
  removed.mapped()->unloaded = true;
  std::erase_if(kernels_, [](const auto& item) { return item.second.module->unloaded.load(); });
  std::erase_if(host_functions_, [&](const auto& item) { return !kernels_.contains(item.second); });
}

void Registry::add_kernel(void** handle, const void* host_function, const char* name,
                          bool needs_plan) {
  const std::scoped_lock lock(mutex_);
  kernels_.emplace(host_function,
                   RegisteredKernel{module_of(handle), host_function, name, false, needs_plan});
}

void Registry::pass_over(const RegisteredKernel& kernel) {
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = kernels_.equal_range(kernel.host_function);
  for (auto each = first; each != end; ++each) each->second.passed_over = true;
}

void Registry::add_variable(void** handle, const char* name, RegisteredVariable variable) {
  const std::scoped_lock lock(mutex_);
  module_of(handle)->variables.try_emplace(name, variable);
}

void Registry::add_handle(const void* handle, const void* host_function) {
  const std::scoped_lock lock(mutex_);
  host_functions_[handle] = host_function;
}

std::optional<RegisteredKernel> Registry::find_kernel(const void* function) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = host_functions_.find(function); known != host_functions_.end()) {
    function = known->second;
  }
  const auto [first, end] = kernels_.equal_range(function);
  if (first == end) return std::nullopt;
  RegisteredKernel kernel = first->second;
  kernel.in_several_modules = std::any_of(
      first, end, [&](const auto& item) { return item.second.module != kernel.module; });
  return kernel;
}

const std::shared_ptr<RegisteredModule>& Registry::module_of(void** handle) {
  std::shared_ptr<RegisteredModule>& module = modules_[handle];
  if (!module) module = std::make_shared<RegisteredModule>();
  return module;
}

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace warpwise::embedded
