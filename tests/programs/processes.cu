// Two processes that share device memory. The child is forked before either has called CUDA.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "cases.h"

#define REQUIRE(condition) \
  ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))
#define OK(call) REQUIRE((call) == cudaSuccess)

// One shares its page with a neighbour, and one spans several.
constexpr unsigned kCounts[] = {100, 600'000, 1000};
constexpr unsigned kFromPool = 2;
constexpr auto kPoolHandle = cudaMemHandleTypePosixFileDescriptor;

struct Handles {
  cudaIpcMemHandle_t memory[2];
  cudaMemPoolPtrExportData pooled;
  int pools[2];  // The owner's descriptors. The pointer is from the second.
  cudaIpcEventHandle_t event;
};

/// One end of a conversation, in which the two take turns.
struct Line {
  int in, out;

  void pass() const { REQUIRE(write(out, "", 1) == 1); }
  void wait() const {
    char byte;
    REQUIRE(read(in, &byte, 1) == 1);
  }
};

/// Changes the first and last words.
__global__ void append(unsigned* words, unsigned count, unsigned digit) {
  unsigned& word = words[threadIdx.x * (count - 1)];
  word = 10 * word + digit;
}

void append_to_all(unsigned* const* arrays, unsigned digit) {
  for (unsigned each = 0; each < 3; ++each) append<<<1, 2>>>(arrays[each], kCounts[each], digit);
}

bool ends_are(const unsigned* words, unsigned count, unsigned wanted) {
  std::vector<unsigned> copy(count);
  OK(cudaMemcpy(copy.data(), words, count * sizeof *words, cudaMemcpyDefault));
  return copy.front() == wanted && copy.back() == wanted;
}

cudaMemPool_t shareable_pool() {
  int types = 0;
  OK(cudaDeviceGetAttribute(&types, cudaDevAttrMemoryPoolSupportedHandleTypes, 0));
  REQUIRE(types == cudaMemHandleTypePosixFileDescriptor);
  cudaMemPoolProps properties{cudaMemAllocationTypePinned,
                              cudaMemHandleTypePosixFileDescriptor,
                              {cudaMemLocationTypeDevice, 0}};
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

void owner(Handles& handles, Line line) {
  unsigned *neighbour, *arrays[3];
  OK(cudaMalloc(&neighbour, 4));
  for (unsigned each = 0; each < 2; ++each) OK(cudaMalloc(&arrays[each], 4 * kCounts[each]));
  cudaMemPool_t pool;
  for (int& descriptor : handles.pools) {
    pool = shareable_pool();
    OK(cudaMemPoolExportToShareableHandle(&descriptor, pool, kPoolHandle, 0));
  }
  OK(cudaMallocAsync(&arrays[kFromPool], 4 * kCounts[kFromPool], pool, nullptr));
  append_to_all(arrays, 1);
  OK(cudaDeviceSynchronize());
  for (unsigned each = 0; each < 2; ++each) {
    OK(cudaIpcGetMemHandle(&handles.memory[each], arrays[each]));
  }
  OK(cudaMemPoolExportPointer(&handles.pooled, arrays[kFromPool]));
  cudaEvent_t event;
  OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  OK(cudaIpcGetEventHandle(&handles.event, event));
  append_to_all(arrays, 2);
  OK(cudaEventRecord(event));
  line.pass();

  line.wait();
  OK(cudaStreamWaitEvent(nullptr, event));
  for (unsigned each = 0; each < 3; ++each) REQUIRE(ends_are(arrays[each], kCounts[each], 123));
  line.pass();

  line.wait();
  REQUIRE(ends_are(arrays[1], kCounts[1], 123));
  REQUIRE(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&neighbour), handles.memory[0], 1) ==
          cudaErrorDeviceUninitialized);
  cudaIpcMemHandle_t unused;
  REQUIRE(cudaIpcGetMemHandle(&unused, managed<unsigned>()) == cudaErrorInvalidValue);
  OK(cudaFree(arrays[1]));
  OK(cudaMalloc(&arrays[1], 4 * kCounts[1]));
  REQUIRE(ends_are(arrays[1], kCounts[1], 0));
}

/// A real program would be sent the descriptor through a socket.
cudaMemPool_t imported_pool(int in_parent) {
  const std::string path =
      "/proc/" + std::to_string(getppid()) + "/fd/" + std::to_string(in_parent);
  const intptr_t descriptor = open(path.c_str(), O_RDONLY);
  cudaMemPool_t pool;
  OK(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(descriptor), kPoolHandle,
                                          0));
  return pool;
}

void guest(Handles& handles, Line line) {
  line.wait();
  void *arrays[3], *again;
  for (unsigned each = 0; each < 2; ++each) {
    OK(cudaIpcOpenMemHandle(&arrays[each], handles.memory[each], cudaIpcMemLazyEnablePeerAccess));
  }
  OK(cudaIpcOpenMemHandle(&again, handles.memory[0], cudaIpcMemLazyEnablePeerAccess));
  REQUIRE(again == arrays[0]);
  OK(cudaIpcCloseMemHandle(again));
  REQUIRE(cudaMemPoolImportPointer(&again, imported_pool(handles.pools[0]), &handles.pooled) ==
          cudaErrorInvalidValue);
  OK(cudaMemPoolImportPointer(&arrays[kFromPool], imported_pool(handles.pools[1]),
                              &handles.pooled));
  cudaEvent_t event;
  OK(cudaIpcOpenEventHandle(&event, handles.event));
  OK(cudaStreamWaitEvent(nullptr, event));
  append_to_all(reinterpret_cast<unsigned**>(arrays), 3);
  OK(cudaEventRecord(event));
  line.pass();

  line.wait();
  for (unsigned each = 0; each < 2; ++each) OK(cudaIpcCloseMemHandle(arrays[each]));
  OK(cudaFreeAsync(arrays[kFromPool], nullptr));
  OK(cudaDeviceSynchronize());
  REQUIRE(cudaIpcCloseMemHandle(arrays[0]) == cudaErrorInvalidValue);
  REQUIRE(cudaIpcOpenMemHandle(&again, {}, 1) == cudaErrorInvalidResourceHandle);
  line.pass();
}

int main() {
  auto* const handles = static_cast<Handles*>(
      mmap(nullptr, sizeof(Handles), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  int to_guest[2], to_owner[2];
  REQUIRE(pipe(to_guest) == 0 && pipe(to_owner) == 0);
  const bool is_guest = fork() == 0;
  close(is_guest ? to_guest[1] : to_owner[1]);
  if (is_guest) {
    guest(*handles, {to_guest[0], to_owner[1]});
    return 0;
  }
  owner(*handles, {to_owner[0], to_guest[1]});
  int status = 1;
  wait(&status);
  std::puts(status == 0 ? "PASS" : "FAIL");
}
