#include "cuda/runtime/on_behalf.h"

#include <atomic>
#include <utility>

namespace warpwise::cuda {
namespace {

thread_local const char* running_driver_function = nullptr;
thread_local bool called_on_this_thread = false;
std::atomic<bool> called_on_any_thread = false;

}  // namespace

OnBehalfOfDriver::OnBehalfOfDriver(const char* function) : outer_(running_driver_function) {
  if (outer_ == nullptr) running_driver_function = function;
}

OnBehalfOfDriver::~OnBehalfOfDriver() { running_driver_function = outer_; }

const char* driver_function() { return running_driver_function; }

void note_call(const char* name) {
  if (running_driver_function != nullptr) return;
  // The calls that register nvcc's code before main start with "__", and initialise nothing.
  if (name[0] != '_' && !std::exchange(called_on_this_thread, true)) called_on_any_thread = true;
}

std::string_view name_for_user(const char* name) {
  if (running_driver_function == nullptr) return name;
  const std::string_view exported = running_driver_function;
  return exported.substr(0, exported.find('_'));
}

bool runtime_was_called() { return called_on_any_thread; }

bool runtime_was_called_again() { return std::exchange(called_on_this_thread, false); }

}  // namespace warpwise::cuda
