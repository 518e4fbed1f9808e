#include "embedded/cuda_backend.h"

#include "base/error.h"
#include "embedded/address_log.h"
#include "embedded/calls.h"
#include "embedded/padding.h"
#include "ptx/names.h"

namespace warpwise::embedded {
namespace {

uint64_t version_of(const passes::Extent& extent) {
  return writes().latest(extent) + frees().latest(extent);
}

}  // namespace

std::optional<placer::Storage> CudaBackend::storage_at(uint64_t address) {
  const std::optional<Allocation> found = allocation_at(address);
  if (!found) return std::nullopt;
  const passes::Extent extent = padding().trimmed(found->extent);
  if (address - extent.base >= extent.bytes) return std::nullopt;
  return placer::Storage{extent, version_of(extent)};
}

// The new code keeps its own copy of a variable that has no address. That is wrong for one that the
// host can reach, so those throw instead.
std::optional<placer::Storage> CudaBackend::variable(std::string_view name) {
  const auto found = kernel_.module->variables.find(name);
  if (found == kernel_.module->variables.end()) return std::nullopt;
  if (kernel_.in_several_modules) {
    fail("several files hold the kernel, and each has its own {}", ptx::demangle(name));
  }
  const void* symbol = found->second.host;
  if (found->second.managed) symbol = *static_cast<const void* const*>(symbol);
  if (symbol == nullptr) fail("the managed variable {} has no address yet", ptx::demangle(name));
  void* address = nullptr;
  size_t bytes = 0;
  check(cudaGetSymbolAddress(&address, symbol), "finding a variable");
  check(cudaGetSymbolSize(&bytes, symbol), "finding a variable");
  const passes::Extent extent{address_of(address), bytes};
  return placer::Storage{extent, version_of(extent) + writes().latest({address_of(symbol), 1})};
}

bool CudaBackend::takes_texture(const passes::Extent& extent, uint32_t texel_bytes) {
  const int device = current_device();
  const std::optional<Allocation> found = allocation_at(extent.base);
  const uint64_t texels = extent.bytes / texel_bytes;
  const uint64_t most = device_attribute(cudaDevAttrMaxTexture1DLinearWidth, device);
  return found && found->device == device && texels != 0 && texels <= most &&
         extent.base % device_attribute(cudaDevAttrTextureAlignment, device) == 0;
}

std::shared_ptr<placer::Code> CudaBackend::build(const ptx::Module& module,
                                                 bool /*wants_registers*/) {
  return std::make_shared<LoadedCode>(module);
}

placer::ProbeResult CudaBackend::probe(placer::Code& code, passes::Binding binding, uint32_t blocks,
                                       size_t log_bytes) {
  const std::shared_ptr<void> log = resources_.log_buffer(log_bytes);
  binding.words.at(0) = address_of(log.get());
  cudaStream_t stream = config_.stream;
  check(cudaMemsetAsync(log.get(), 0, log_bytes, stream), "clearing the probe's log");
  placer::ProbeResult result{std::vector<std::byte>(log_bytes)};
  try {
    static_cast<LoadedCode&>(code).launch(
        {dim3(blocks), config_.blockDim, config_.dynamicSmemBytes, stream},
        arguments_with(binding.words).data());
    check(cudaMemcpyAsync(result.log.data(), log.get(), log_bytes, cudaMemcpyDeviceToHost, stream),
          "reading the probe's log");
  } catch (...) {
    cudaStreamSynchronize(stream);  // Another stream may get the log next.
    throw;
  }
  check(cudaStreamSynchronize(stream), "waiting for the probe");
  return result;
}

void CudaBackend::launch(const placer::Decision& decision, const Preferences& preferences) {
  auto& code = static_cast<LoadedCode&>(*decision.code);
  code.take_over(preferences);
  std::vector<Resources::Held> used = {decision.code};
  std::vector<uint64_t> words = decision.binding.words;
  for (const passes::Binding::Texture& wanted : decision.binding.textures) {
    const auto texture = resources_.texture(wanted);
    words.at(wanted.word) = *texture;
    used.push_back(texture);
  }
  try {
    for (const passes::Binding::Copy& copy : decision.binding.copies)
      code.copy(copy, config_.stream);
    code.launch(config_, arguments_with(words).data());
  } catch (...) {
    resources_.hold(used, config_.stream, launch_.stream);  // A copy may be under way.
    throw;
  }
  resources_.hold(used, config_.stream, launch_.stream);
}

std::vector<void*> CudaBackend::arguments_with(std::vector<uint64_t>& words) const {
  std::vector<void*> arguments;
  arguments.reserve(launch_.arguments.size() + words.size());
  for (const void* argument : launch_.arguments) arguments.push_back(const_cast<void*>(argument));
  for (uint64_t& word : words) arguments.push_back(&word);
  return arguments;
}

}  // namespace warpwise::embedded
