#pragma once

#include <string_view>

// The driver does its work through the runtime's calls, so that each rule is written once.

namespace warpwise::cuda {

/// While it lives, this thread's runtime calls are the driver's: their messages give the name of
/// the driver's function, and they leave the runtime's last error alone. The outermost one counts.
class OnBehalfOfDriver {
 public:
  explicit OnBehalfOfDriver(const char* function);
  ~OnBehalfOfDriver();
  OnBehalfOfDriver(const OnBehalfOfDriver&) = delete;
  OnBehalfOfDriver& operator=(const OnBehalfOfDriver&) = delete;

 private:
  const char* outer_;
};

/// The function of the driver that this thread is in, or null.
const char* driver_function();

/// Each runtime call starts with this.
void note_call(const char* name);

/// What the program called, as it wrote it: the function `name`, or the driver's that called it.
std::string_view name_for_user(const char* name);

/// Whether the program has called the runtime itself, which initialises the driver too.
bool runtime_was_called();

/// Whether this thread has since it last asked. Such a call makes a primary context current.
bool runtime_was_called_again();

}  // namespace warpwise::cuda
