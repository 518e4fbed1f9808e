#include "device/process_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "base/bits.h"
#include "device/status.h"

namespace warpwise::device {
namespace {

constexpr uint64_t kFilePageBytes = exec::GlobalMemory::kPageBytes;

[[noreturn]] void refuse_sharing() {
  refuse(Status::kMapFailed, "the host cannot share the memory: {}",
         std::generic_category().message(errno));
}

bool map_file(uint64_t address, uint64_t bytes, int file, uint64_t offset) {
  return mmap(exec::host_pointer(address), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
              file, static_cast<off_t>(offset)) != MAP_FAILED;
}

bool is_zero(const std::byte* page) {
  return page[0] == std::byte{0} && std::memcmp(page, page + 1, kFilePageBytes - 1) == 0;
}

}  // namespace

ProcessPages::~ProcessPages() {
  if (file_ >= 0) close(file_);
}

uint64_t ProcessPages::bytes_of_pages(const SharedAllocation& shared) {
  return round_up(shared.offset % kFilePageBytes + shared.bytes, kFilePageBytes);
}

void ProcessPages::open_file() {
  // The limit holds for files in memory too, and passing it would kill the process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < arena_.size()) {
    refuse(Status::kMapFailed,
           "sharing needs a sparse file of {} bytes in memory, and the limit on a file's size is "
           "{}. Run `ulimit -f unlimited`",
           arena_.size(), limit.rlim_cur);
  }
  if (file_ < 0) file_ = memfd_create("warpwise-device-memory", MFD_CLOEXEC);
  if (file_ < 0 || ftruncate(file_, static_cast<off_t>(arena_.size())) != 0) refuse_sharing();
}

SharedAllocation ProcessPages::export_allocation(const Allocation& allocation) {
  open_file();
  for (uint64_t page = allocation.address / kFilePageBytes * kFilePageBytes;
       page < allocation.end(); page += kFilePageBytes) {
    if (pages_.contains(page)) continue;
    const uint64_t offset = page - arena_.base();
    const std::byte* const bytes = exec::host_pointer(page);
    const bool copied =
        is_zero(bytes) || pwrite(file_, bytes, kFilePageBytes, static_cast<off_t>(offset)) ==
                              static_cast<ssize_t>(kFilePageBytes);
    if (!copied || !map_file(page, kFilePageBytes, file_, offset)) refuse_sharing();
    pages_[page] = Role::kExported;
  }
  struct stat file {};
  if (fstat(file_, &file) != 0) refuse_sharing();
  return {getpid(), file_, file.st_ino, allocation.address - arena_.base(), allocation.bytes};
}

void ProcessPages::import_allocation(const SharedAllocation& shared, uint64_t address) {
  const std::string path = text("/proc/{}/fd/{}", shared.process, shared.descriptor);
  const uint64_t offset = shared.offset / kFilePageBytes * kFilePageBytes;
  const uint64_t bytes = bytes_of_pages(shared);
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || file.st_ino != shared.inode ||
      offset + bytes > static_cast<uint64_t>(file.st_size)) {
    refuse(Status::kInvalidHandle, "the handle is not from a running process of this user");
  }
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) refuse_sharing();
  const bool mapped = map_file(address, bytes, descriptor, offset);
  close(descriptor);
  if (!mapped) refuse_sharing();
  for (uint64_t page = address; page < address + bytes; page += kFilePageBytes) {
    pages_[page] = Role::kImported;
  }
}

void ProcessPages::forget(uint64_t address, uint64_t bytes) {
  auto next = pages_.lower_bound(address);
  for (; next != pages_.end() && next->first < address + bytes; next = pages_.erase(next)) {
    const auto [page, role] = *next;
    if (role == Role::kExported) madvise(exec::host_pointer(page), kFilePageBytes, MADV_REMOVE);
    if (mmap(exec::host_pointer(page), kFilePageBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
      fail("the host refused to take back a page of shared device memory");
    }
  }
}

}  // namespace warpwise::device
