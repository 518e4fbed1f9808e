#include "cuda/runtime/registry.h"

#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "cuda/front/wrapper.h"
#include "cuda/runtime/call.h"
#include "cuda/runtime/compiler_calls.h"
#include "cuda/runtime/libraries.h"

namespace warpwise::cuda {
namespace {

device::ModuleId add_module(const FatBinaryWrapper& wrapper) {
  device::ModuleSource source = source_of(wrapper);
  return the_device().add_fat_binary(source.fat_binary, std::move(source.objects),
                                     std::move(source.origin));
}

/// Registration runs before main, and must not make the device. That would leave freed memory on
/// the heap, and many programs count on their first malloc giving zeros.
class Module {
 public:
  explicit Module(const FatBinaryWrapper& wrapper) : wrapper_(wrapper) {}

  device::ModuleId id() {
    const std::scoped_lock lock(mutex_);
    if (!id_) id_ = add_module(wrapper_);
    return *id_;
  }

 private:
  const FatBinaryWrapper& wrapper_;
  std::mutex mutex_;
  std::optional<device::ModuleId> id_;
};

struct Entry {
  enum class Kind : uint8_t { kKernel, kVariable, kManagedPointer };

  Kind kind;
  Module* module;
  const char* name;
};

/// Never destroyed, since programs call CUDA from exit handlers.
struct Registry {
  std::mutex mutex;
  /// A kernel template has one host function however many modules hold it, so keys can repeat.
  std::multimap<const void*, Entry> entries;
  std::atomic<pid_t> user = getpid();  // The last process to ask for a kernel.
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Module* module_of(void** handle) { return reinterpret_cast<Module*>(handle); }

void add(const void* key, Entry::Kind kind, void** module, const char* name) {
  const std::scoped_lock lock(registry().mutex);
  registry().entries.emplace(key, Entry{kind, module_of(module), name});
}

Entry find(const void* key, Entry::Kind kind) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().entries.lower_bound(key);
  if (found != registry().entries.end() && found->first == key && found->second.kind == kind) {
    return found->second;
  }
  if (kind == Entry::Kind::kKernel) {
    refuse(Status::kInvalidKernel, "the function is not a __global__ one");
  }
  refuse(Status::kInvalidSymbol,
         "the symbol is not a __device__ or __constant__ variable. Pass the variable itself, not "
         "its address or its name in quotes");
}

/// The host reaches a __managed__ variable through a pointer, and so names it by its real address.
void place_managed_variables(Module* module) {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& [key, entry] : registry().entries) {
    if (entry.module != module || entry.kind != Entry::Kind::kManagedPointer) continue;
    void* address = as_pointer(the_device().variable({module->id(), entry.name}).address);
    *static_cast<void**>(const_cast<void*>(key)) = address;
    registry().entries.emplace(address, Entry{Entry::Kind::kVariable, module, entry.name});
  }
}

void remove_module(Module* module) {
  // A forked child that has launched nothing has only a copy of its parent's work.
  if (getpid() != registry().user) return;
  the_device().remove_module(module->id());
  const std::scoped_lock lock(registry().mutex);
  std::erase_if(registry().entries, [&](const auto& item) { return item.second.module == module; });
  delete module;
}

}  // namespace

device::Symbol kernel_at(const void* host_function) {
  registry().user = getpid();
  if (const device::Symbol* loaded = library_kernel_at(host_function)) return *loaded;
  const Entry entry = find(host_function, Entry::Kind::kKernel);
  return {entry.module->id(), entry.name};
}

device::Allocation variable_at(const void* host_variable) {
  const Entry entry = find(host_variable, Entry::Kind::kVariable);
  return the_device().variable({entry.module->id(), entry.name});
}

const char* kernel_name_at(const void* host_function) {
  if (const device::Symbol* loaded = library_kernel_at(host_function)) return loaded->name.c_str();
  return find(host_function, Entry::Kind::kKernel).name;
}

}  // namespace warpwise::cuda

using namespace warpwise::cuda;

// NOLINTBEGIN(bugprone-reserved-identifier)

void** __cudaRegisterFatBinary(void* wrapper) {
  void** module = nullptr;
  call(__func__, [&] {
    module =
        reinterpret_cast<void**>(new Module(at(static_cast<const FatBinaryWrapper*>(wrapper))));
  });
  return module;
}

// A module is read when it is first used, so the end of its registration calls for nothing.
void __cudaRegisterFatBinaryEnd(void** /*module*/) {}

// This runs at exit, and so does the work that the program never waited for.
void __cudaUnregisterFatBinary(void** module) {
  call(__func__, [&] { remove_module(module_of(module)); });
}

void __cudaRegisterFunction(void** module, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  add(host_function, Entry::Kind::kKernel, module, name);
}

void __cudaRegisterVar(void** module, char* host_variable, char*, const char* name, int, size_t,
                       int, int) {
  add(host_variable, Entry::Kind::kVariable, module, name);
}

void __cudaRegisterManagedVar(void** module, void** host_pointer, char*, const char* name, int,
                              size_t, int, int) {
  add(static_cast<void*>(host_pointer), Entry::Kind::kManagedPointer, module, name);
}

char __cudaInitModule(void** module) {
  return call(__func__, [&] { place_managed_variables(module_of(module)); }) == cudaSuccess ? 1 : 0;
}

// NOLINTEND(bugprone-reserved-identifier)
