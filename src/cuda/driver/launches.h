#pragma once

#include <vector>

#include "cuda/driver/call.h"

namespace warpwise::cuda {

/// Pointers to a kernel's arguments, as the runtime takes them, from either of the driver's forms.
class KernelArguments {
 public:
  KernelArguments(CUfunction function, void** pointers, void** extra);
  KernelArguments(const KernelArguments&) = delete;
  KernelArguments& operator=(const KernelArguments&) = delete;

  void** pointers() const { return pointers_; }

 private:
  void** pointers_;
  std::vector<void*> into_buffer_;
};

}  // namespace warpwise::cuda
