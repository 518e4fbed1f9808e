#include "embedded/measurement.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "base/bits.h"
#include "base/environment.h"
#include "base/error.h"
#include "embedded/calls.h"
#include "embedded/measurement_variables.h"
#include "embedded/unnoticed.h"
#include "passes/fingerprint.h"

namespace warpwise::embedded {
namespace {

/// Time enough for the host to queue an event, a launch with its copies, and another event.
constexpr std::chrono::microseconds kHeadStart{300};
constexpr size_t kDigestChunkBytes = size_t{16} << 20;

struct Session {
  struct Watched {
    uint64_t serial = 0;  // Addresses differ from run to run, and this does not.
    size_t bytes = 0;
  };

  const std::string log = environment_variable(kMeasureLogVariable);
  const std::string kernels = text(" {} ", environment_variable(kMeasureKernelsVariable));
  const bool checks = !log.empty() && !environment_variable(kMeasureChecksVariable).empty();

  std::mutex mutex;  // For the rest. It is held through a measured launch.
  std::map<const void*, Watched> allocations;
  uint64_t serials = 0;
};

Session& session() {
  static Session instance;
  return instance;
}

thread_local Measurement* current_measurement = nullptr;

uint64_t digest_of_range(const void* pointer, size_t bytes) {
  uint64_t digest = 0;
  std::string chunk;
  for (size_t done = 0; done < bytes; done += chunk.size()) {
    chunk.resize(std::min(kDigestChunkBytes, bytes - done));
    check(cudaMemcpy(chunk.data(), pointer_to(address_of(pointer) + done), chunk.size(),
                     cudaMemcpyDefault),
          "reading memory");
    digest = mix_bits(digest + std::hash<std::string>()(chunk));
  }
  return digest;
}

/// Of each allocation, and each variable of the kernel's module, by keys that every run shares.
std::map<uint64_t, uint64_t> digests_of_memory(const RegisteredKernel& kernel) {
  check(cudaDeviceSynchronize(), "waiting for the device");
  std::map<uint64_t, uint64_t> digests;
  for (const auto& [pointer, watched] : session().allocations) {
    digests[watched.serial] = digest_of_range(pointer, watched.bytes);
  }
  for (const auto& [name, variable] : kernel.module->variables) {
    const void* symbol = variable.host;
    if (variable.managed) symbol = *static_cast<const void* const*>(symbol);
    void* address = nullptr;
    size_t bytes = 0;
    // The linker drops a variable that no code uses.
    if (cudaGetSymbolAddress(&address, symbol) != cudaSuccess) continue;
    check(cudaGetSymbolSize(&bytes, symbol), "finding a variable");
    digests[std::hash<std::string>()(passes::stable_name(name))] += digest_of_range(address, bytes);
  }
  return digests;
}

void log_launch(const RegisteredKernel& kernel, const std::string& figures) {
  FILE* const file = std::fopen(session().log.c_str(), "ae");
  if (file == nullptr) return;
  const std::string line = text("{}{}\n", passes::stable_name(kernel.name), figures);
  static_cast<void>(std::fputs(line.c_str(), file));
  static_cast<void>(std::fclose(file));
}

bool is_being_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return cudaStreamIsCapturing(stream, &status) != cudaSuccess ||
         status != cudaStreamCaptureStatusNone;
}

}  // namespace

Measurement::Measurement(const void* function, cudaStream_t stream,
                         cudaStream_t null_stream) noexcept
    : stream_(stream != nullptr ? stream : null_stream) {
  if (session().log.empty()) return;
  const std::optional<RegisteredKernel> kernel = registry().find_kernel(function);
  if (!kernel || session().kernels.find(text(" {} ", passes::stable_name(kernel->name))) ==
                     std::string::npos) {
    return;
  }
  const Unnoticed unnoticed;
  turn_ = std::unique_lock(session().mutex);
  try {
    if (is_being_captured(stream_)) fail("the launch is being captured");
    if (session().checks) {
      digests_before_ = digests_of_memory(*kernel);
    } else {
      check(cudaEventCreate(&start_), "making an event");
      check(cudaEventCreate(&stop_), "making an event");
      start_clock();
      current_measurement = this;
    }
    kernel_ = kernel;
  } catch (const std::exception&) {
    log_launch(*kernel, "");
  }
}

Measurement::~Measurement() {
  if (!kernel_) return;
  current_measurement = nullptr;
  const Unnoticed unnoticed;
  try {
    log_launch(*kernel_, session().checks ? text(" 0 {}", effects()) : text(" {} 0", stop_clock()));
  } catch (const std::exception&) {
    log_launch(*kernel_, "");
  }
}

void Measurement::restart_clock() noexcept try {
  if (current_measurement != nullptr) current_measurement->start_clock();
} catch (const std::exception&) {
  return;  // Stopping the clock will fail too, and log the launch as not measured.
}

/// On an idle GPU, the events would also time the host's work in the launch call.
void Measurement::start_clock() {
  check(cudaDeviceSynchronize(), "waiting for the device");
  const auto wait = [](void*) { std::this_thread::sleep_for(kHeadStart); };
  check(cudaLaunchHostFunc(stream_, wait, nullptr), "holding the stream");
  check(cudaEventRecord(start_, stream_), "recording an event");
}

double Measurement::stop_clock() {
  check(cudaEventRecord(stop_, stream_), "recording an event");
  check(cudaEventSynchronize(stop_), "waiting for the launch");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start_, stop_), "reading the clock");
  cudaEventDestroy(start_);
  cudaEventDestroy(stop_);
  return milliseconds * 1e6;
}

/// Only what changed counts, so that an earlier kernel whose results vary spoils no other's check.
uint64_t Measurement::effects() const {
  uint64_t sum = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  for (const auto& [key, digest] : digests_of_memory(*kernel_)) {
    const auto before = digests_before_.find(key);
    if (before == digests_before_.end() || before->second != digest) {
      sum += mix_bits(mix_bits(key) + digest);
    }
  }
  return sum;
}

cudaError_t watch_allocation(cudaError_t result, void** pointer, size_t bytes,
                             std::optional<cudaStream_t> stream) {
  if (!session().checks || result != cudaSuccess || bytes == 0) return result;
  const Unnoticed unnoticed;
  if (stream && is_being_captured(*stream)) return result;
  cudaStream_t clearing = stream.value_or(cudaStreamPerThread);
  cudaMemsetAsync(*pointer, 0, bytes, clearing);
  cudaStreamSynchronize(clearing);
  const std::scoped_lock lock(session().mutex);
  session().allocations[*pointer] = {++session().serials, bytes};
  return result;
}

void unwatch_allocation(const void* pointer) {
  if (!session().checks) return;
  const std::scoped_lock lock(session().mutex);
  session().allocations.erase(pointer);
}

void unwatch_all_allocations() {
  const std::scoped_lock lock(session().mutex);
  session().allocations.clear();
}

}  // namespace warpwise::embedded
