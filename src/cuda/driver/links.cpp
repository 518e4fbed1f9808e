// Linking as the program runs. What comes out is PTX text, which loads wherever a cubin would.

#include <map>
#include <memory>
#include <mutex>

#include "cuda/driver/call.h"
#include "cuda/runtime/code_images.h"

namespace warpwise::cuda {
namespace {

struct Link {
  JitOptions options;
  std::vector<std::string> texts;
  std::string linked;
};

struct Links {
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Link>> open;
  uint64_t last_handle = 0;
};

Links& links() {
  static auto* const instance = new Links;
  return *instance;
}

std::shared_ptr<Link> link_of(CUlinkState handle) {
  const std::scoped_lock lock(links().mutex);
  const auto found = links().open.find(number(handle));
  if (found == links().open.end()) {
    refuse(Status::kInvalidHandle, "the link was destroyed or never created");
  }
  return found->second;
}

JitOptions jit_options(unsigned count, CUjit_option* names, void** values) {
  return {same_as<cudaJitOption*>(names), values, count};
}

void add_input(Link& link, CUjitInputType type, std::string_view input, const std::string& origin,
               const JitOptions& options) {
  check_range("the type of input", type, 0, CU_JIT_NUM_INPUT_TYPES - 1);
  if (type == CU_JIT_INPUT_NVVM) {
    refuse(Status::kNotSupported, "NVVM input. Link it with nvJitLink");
  }
  const bool for_host = type == CU_JIT_INPUT_OBJECT || type == CU_JIT_INPUT_LIBRARY;
  const auto code = for_host ? read_host_objects(input, origin) : read_image(input, origin);
  // Each is read now, so that a mistake is reported with its own name.
  check_parts(code, origin);
  for (const std::string& text : code.texts) {
    link.texts.push_back(link_ptx({text}, origin, options.limits()));
  }
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuLinkCreate(unsigned count, CUjit_option* names, void** values, CUlinkState* handle) {
  return context_call(__func__, [&] {
    auto link = std::make_shared<Link>(Link{jit_options(count, names, values)});
    const std::scoped_lock lock(links().mutex);
    at(handle) = as_pointer<CUlinkState>(++links().last_handle);
    links().open.emplace(links().last_handle, std::move(link));
  });
}

CUresult cuLinkAddData(CUlinkState handle, CUjitInputType type, void* data, size_t bytes,
                       const char* name, unsigned count, CUjit_option* names, void** values) {
  return initialised_call(__func__, [&] {
    const auto link = link_of(handle);
    link->options.logging([&] {
      add_input(*link, type, {&at(static_cast<char*>(data)), bytes},
                name != nullptr ? name : "the input", jit_options(count, names, values));
    });
  });
}

CUresult cuLinkAddFile(CUlinkState handle, CUjitInputType type, const char* path, unsigned count,
                       CUjit_option* names, void** values) {
  return initialised_call(__func__, [&] {
    const auto link = link_of(handle);
    link->options.logging([&] {
      const std::string input = read_image_file(path);
      add_input(*link, type, input, path, jit_options(count, names, values));
    });
  });
}

CUresult cuLinkComplete(CUlinkState handle, void** image, size_t* bytes) {
  return initialised_call(__func__, [&] {
    const auto link = link_of(handle);
    link->options.logging([&] {
      if (link->texts.empty()) refuse(Status::kInvalidValue, "there is nothing to link");
      link->linked = link_ptx(link->texts, "the linked code", link->options.limits());
    });
    at(image) = link->linked.data();
    if (bytes != nullptr) *bytes = link->linked.size() + 1;
  });
}

CUresult cuLinkDestroy(CUlinkState handle) {
  return initialised_call(__func__, [&] {
    link_of(handle);
    const std::scoped_lock lock(links().mutex);
    links().open.erase(number(handle));
  });
}
