#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cuda/runtime/jit_options.h"
#include "device/module_code.h"

// The forms in which a program hands over device code: PTX text, a cubin or a fat binary. All of
// these throw the Refusal that CUDA would give, or one for machine code that comes without its PTX.

namespace warpwise::cuda {

/// At least one text. `origin` names the image in messages.
device::DeviceCode read_image(std::string_view image, const std::string& origin);
/// The same for an image that says how long it is.
device::DeviceCode read_image(const void* start, const std::string& origin);
/// The same for what the host's linker takes: an object file, or an archive of them. It passes over
/// members that have no PTX for this GPU.
device::DeviceCode read_host_objects(std::string_view file, const std::string& origin);

std::string read_image_file(const char* path);

/// From now on, a cubin with the same contents stands for `ptx`.
void remember_ptx(std::string_view cubin, std::string ptx);

/// That the GPU can run it, and that its version exists.
void check_target(const ptx::Module& module);

/// That ptxas takes each text as an input of a link. What has a cubin has been through ptxas.
void check_parts(const device::DeviceCode& code, const std::string& origin);

/// One text that holds all of them.
std::string link_ptx(const std::vector<std::string>& texts, const std::string& origin,
                     const RegisterLimits& limits);

}  // namespace warpwise::cuda
