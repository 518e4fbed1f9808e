// The log of failed calls, and notices from the driver.

#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "cuda/core/error_log.h"
#include "cuda/runtime/call.h"

namespace warpwise::cuda {
namespace {

/// As many of the newest lines as fit, after a note if that is not all of them.
std::string newest_lines(const error_log::Excerpt& excerpt, size_t room) {
  constexpr std::string_view kNote = "Earlier messages are left out.\n";
  std::string all;
  for (const std::string& line : excerpt.lines) all += line;
  if (!excerpt.lost_some && all.size() <= room) return all;
  size_t start = 0;
  for (const std::string& line : excerpt.lines) {
    if (kNote.size() + all.size() - start <= room) return std::string(kNote) + all.substr(start);
    start += line.size();
  }
  return "";
}

error_log::Excerpt unread(const cudaLogIterator* iterator, unsigned flags) {
  check_flags(flags, 0);
  return error_log::since(iterator != nullptr ? *iterator : 0);
}

/// Who would hear that a device is over its memory budget. A simulated one has no such budget.
struct Subscribers {
  std::mutex mutex;
  std::map<uint64_t, int> device_by_handle;
  uint64_t last_handle = 0;
};

Subscribers& subscribers() {
  static auto* const instance = new Subscribers;
  return *instance;
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

cudaError_t cudaLogsRegisterCallback(cudaLogsCallback_t callback, void* data,
                                     cudaLogsCallbackHandle* handle) {
  return call(__func__, [&] {
    at(callback);
    const uint64_t added = error_log::add_listener([=](std::string message) {
      callback(data, cudaLogLevelError, message.data(), message.size());
    });
    if (handle != nullptr) *handle = as_pointer<cudaLogsCallbackHandle>(added);
  });
}

cudaError_t cudaLogsUnregisterCallback(cudaLogsCallbackHandle handle) {
  return call(__func__, [&] {
    if (!error_log::remove_listener(number(handle))) {
      refuse(Status::kInvalidValue, "the callback is not registered");
    }
  });
}

cudaError_t cudaLogsCurrent(cudaLogIterator* iterator, unsigned flags) {
  return call(__func__, [&] { at(iterator) = unread(nullptr, flags).end; });
}

cudaError_t cudaLogsDumpToFile(cudaLogIterator* iterator, const char* path, unsigned flags) {
  return call(__func__, [&] {
    const error_log::Excerpt excerpt = unread(iterator, flags);
    std::ofstream file(&at(path));
    if (!(file << newest_lines(excerpt, SIZE_MAX) << std::flush)) {
      refuse(Status::kInvalidValue, "cannot write {}", path);
    }
    if (iterator != nullptr) *iterator = excerpt.end;
  });
}

cudaError_t cudaLogsDumpToMemory(cudaLogIterator* iterator, char* buffer, size_t* size,
                                 unsigned flags) {
  return call(__func__, [&] {
    const error_log::Excerpt excerpt = unread(iterator, flags);
    check_range("the buffer's size", static_cast<int64_t>(at(size)), 1, INT64_MAX);
    const std::string lines = newest_lines(excerpt, *size - 1);
    std::memcpy(&at(buffer), lines.c_str(), lines.size() + 1);
    *size = lines.size();
    if (lines.empty() && !excerpt.lines.empty()) {
      refuse(Status::kInvalidValue, "the buffer is too small for any message");
    }
    if (iterator != nullptr) *iterator = excerpt.end;
  });
}

cudaError_t cudaDeviceRegisterAsyncNotification(int ordinal, cudaAsyncCallback callback,
                                                void* /*data*/, cudaAsyncCallbackHandle_t* handle) {
  return call(__func__, [&] {
    check_device(ordinal);
    at(callback);
    Subscribers& all = subscribers();
    const std::scoped_lock lock(all.mutex);
    at(handle) = as_pointer<cudaAsyncCallbackHandle_t>(++all.last_handle);
    all.device_by_handle[all.last_handle] = ordinal;
  });
}

cudaError_t cudaDeviceUnregisterAsyncNotification(int ordinal, cudaAsyncCallbackHandle_t handle) {
  return call(__func__, [&] {
    check_device(ordinal);
    Subscribers& all = subscribers();
    const std::scoped_lock lock(all.mutex);
    const auto found = all.device_by_handle.find(number(handle));
    if (found == all.device_by_handle.end() || found->second != ordinal) {
      refuse(Status::kInvalidValue, "the callback is not registered with device {}", ordinal);
    }
    all.device_by_handle.erase(found);
  });
}
