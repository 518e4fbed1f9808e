#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "cuda/front/wrapper.h"

namespace warpwise::embedded {

struct RegisteredVariable {
  const void* host = nullptr;
  bool managed = false;  // `host` then leads to a pointer to it.
};

/// Complete before any of its kernels can be launched. It points into the program.
struct RegisteredModule {
  /// Null if it was registered by a device link without --apply placement.
  const cuda::FatBinaryWrapper* wrapper = nullptr;
  std::map<std::string_view, RegisteredVariable> variables;
  std::atomic<bool> unloaded = false;
};

struct RegisteredKernel {
  std::shared_ptr<const RegisteredModule> module;
  const void* host_function = nullptr;
  const char* name = nullptr;
  /// Each has variables of its own, and only the runtime knows whose the kernel would use.
  bool in_several_modules = false;
  bool needs_plan = false;   // It was built with --plan, and without --apply placement.
  bool passed_over = false;  // The plan has turned out not to place it.
};

/// What nvcc's code has told the runtime. It is filled before main, and frees nothing then: many
/// programs count on their first malloc giving zeros.
class Registry {
 public:
  void add_module(void** handle, const void* wrapper);
  void remove_module(void** handle);
  void add_kernel(void** handle, const void* host_function, const char* name, bool needs_plan);
  /// So that its launches cost nothing more.
  void pass_over(const RegisteredKernel& kernel);
  void add_variable(void** handle, const char* name, RegisteredVariable variable);
  /// The runtime has given out `handle` for a host function.
  void add_handle(const void* handle, const void* host_function);

  /// By its host function or its handle.
  std::optional<RegisteredKernel> find_kernel(const void* function);

 private:
  const std::shared_ptr<RegisteredModule>& module_of(void** handle);

  std::mutex mutex_;
  std::map<void**, std::shared_ptr<RegisteredModule>> modules_;
  /// A kernel template has one host function however many modules hold it.
  std::multimap<const void*, RegisteredKernel> kernels_;
  std::map<const void*, const void*> host_functions_;
};

Registry& registry();

}  // namespace warpwise::embedded
