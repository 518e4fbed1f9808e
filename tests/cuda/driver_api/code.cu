// Modules, libraries, links, kernels' attributes and launches.

#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include "expect.h"

namespace {

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = -1;
  OK(cuFuncGetAttribute(&value, which, function));
  return value;
}

void modules_and_libraries() {
  CUmodule module = load(kAddPtx);
  CUfunction function = nullptr;
  CUmodule holder = nullptr;
  CUdeviceptr counter = 0;
  size_t bytes = 0;
  FAILS(NOT_FOUND, cuModuleGetFunction(&function, module, "counter"));
  FAILS(NOT_FOUND, cuModuleGetGlobal(&counter, &bytes, module, "add"));
  OK(cuModuleGetGlobal(&counter, &bytes, module, "counter"));
  OK(cuModuleEnumerateFunctions(&function, 1, module));
  OK(cuFuncGetModule(&holder, function));
  OK(launch(function, 1, nullptr, 1, counter));
  CHECK(bytes == 4 && holder == module && read(counter, 1) == Words{42});
  OK(cuModuleUnload(module));
  FAILS(INVALID_HANDLE, launch(function, 1, nullptr, 1, counter));

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  OK(cuLibraryLoadData(&library, kAddPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, "add"));
  OK(cuLibraryGetGlobal(&counter, nullptr, library, "counter"));
  OK(launch(reinterpret_cast<CUfunction>(kernel), 1, nullptr, 2, counter));
  CHECK(read(counter, 1) == Words{43});
  OK(cuLibraryGetModule(&module, library));
  FAILS(NOT_PERMITTED, cuModuleUnload(module));
  OK(cuLibraryUnload(library));
}

void bad_code() {
  CUmodule module = nullptr;
  char log[200] = "";
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
  void* values[] = {reinterpret_cast<void*>(sizeof log), log};
  std::string newer = kAddPtx;
  newer.replace(newer.find("sm_75"), 5, "sm_100");
  FAILS(INVALID_PTX, cuModuleLoadDataEx(&module, newer.c_str(), 2, names, values));
  CHECK(std::strstr(log, "PTX for sm_100") != nullptr);
  CHECK(values[0] == reinterpret_cast<void*>(std::strlen(log)));
  FAILS(INVALID_PTX, cuModuleLoadData(&module, "nonsense"));
  FAILS(INVALID_VALUE, cuModuleLoadData(&module, nullptr));
  FAILS(FILE_NOT_FOUND, cuModuleLoad(&module, "/no/such.ptx"));
}

/// Each parses, and only ptxas or the version says that it is wrong.
void code_that_does_not_compile() {
  const auto module_of = [](const std::string& version, const std::string& body) {
    return ".version " + version + "\n.target sm_90\n.address_size 64\n.entry k() {" + body + "}";
  };
  char log[400] = "";
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER,
                          CU_JIT_MAX_REGISTERS};
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  const auto is_refused = [&](CUresult code, std::string ptx, const char* reason, bool by_link) {
    for (int way = 0; way < (by_link ? 4 : 3); ++way) {
      void* values[] = {reinterpret_cast<void*>(sizeof log), log, reinterpret_cast<void*>(32)};
      if (way < 2) CHECK(cuModuleLoadDataEx(&module, ptx.c_str(), 2 + way, names, values) == code);
      if (way == 2) {
        CHECK(cuLibraryLoadData(&library, ptx.c_str(), names, values, 2, nullptr, nullptr, 0) ==
              code);
      }
      if (way == 3) {
        CUlinkState link = nullptr;
        OK(cuLinkCreate(2, names, values, &link));
        CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size(), "part", 0, nullptr,
                            nullptr) == code);
        OK(cuLinkDestroy(link));
      }
      CHECK(std::strstr(log, reason) != nullptr);
    }
  };
  const char* const mistakes[][2] = {
      {".reg .b32 a; ad.s32 a, a, 1;", "line 4: Not a name of any known instruction: 'ad'"},
      {".reg .b32 a; add.s32 a, b, 1;", "line 4: Unknown symbol 'b'"},
      {".reg .b64 a; add.s32 a, a, 1;", "line 4: Arguments mismatch"},
      {"wgmma.fence.sync.aligned;", "not supported on .target 'sm_90'"},
  };
  for (const auto& [body, reason] : mistakes) {
    is_refused(CUDA_ERROR_INVALID_PTX, module_of("8.0", body), reason, true);
  }
  is_refused(CUDA_ERROR_INVALID_PTX,
             module_of("8.0", ".shared .b8 s[60000]; st.volatile.shared.b8 [s+59999], 1;"),
             "too much shared data", false);
  is_refused(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, module_of("99.0", "ret;"), "version 99.0", true);

  // What is later than ptxas may have instructions that it does not know.
  OK(launch(find(load(module_of("9.9", "ret;").c_str()), "k"), 1, nullptr));
  load(module_of("9.9", "invented.later;").c_str());
  load((module_of("8.0", "ret;") + ".extern .func f(); .entry calls() { call f; }").c_str());
}

/// (1 + 2^-12)^2 - 1 keeps its last bit only if the product is not rounded.
void old_ptx() {
  const CUdeviceptr word = zeros(4);
  OK(launch(find(load(R"(.version 2.3
.target sm_20
.address_size 64
.entry k(.param .u64 out) {
  .reg .u64 %rd;
  .reg .f32 %f;
  ld.param.u64 %rd, [out];
  mov.f32 %f, 0f3F800800;
  mad.f32 %f, %f, %f, 0fBF800000;
  st.global.f32 [%rd], %f;
  exit;
})"),
                 "k"),
            1, nullptr, word));
  CHECK(read<float>(word, 1)[0] == 0x1p-11F + 0x1p-24F);

  // A limit on registers has it rewritten, with modifiers that its own version lacks.
  CUjit_option limit = CU_JIT_MAX_REGISTERS;
  void* registers = reinterpret_cast<void*>(32);
  CUmodule oldest = nullptr;
  OK(cuModuleLoadDataEx(&oldest, R"(.version 1.4
.target sm_10
.tex .u32 picture;
.entry k() { .reg .f32 %f; mad.f32 %f, %f, %f, %f; exit; })",
                        1, &limit, &registers));

  CHECK(cuModuleLoadData(&oldest, R"(.version 2.3
.target sm_20
.address_size 64
.entry k() { .reg .f32 %f; add.u64 %f, %f, %f; exit; })") == CUDA_ERROR_INVALID_PTX);
}

void launches() {
  const CUfunction add = find(load(kAddPtx), "add");
  struct {
    uint32_t step;
    CUdeviceptr words;
  } packed{3, zeros(8)};
  size_t bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  void* pointers[] = {&packed.step, &packed.words};
  OK(cuLaunchKernel(add, 2, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));
  OK(cuLaunchCooperativeKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers));
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {2, 1, 1};
  CUlaunchConfig config{4, 1, 1, 1, 1, 1, 0, nullptr, &cluster, 1};
  OK(cuLaunchKernelEx(&config, add, pointers, nullptr));
  CHECK(read(packed.words, 2) == Words{21, 6});

  config.gridDimX = 3;
  FAILS(INVALID_CLUSTER_SIZE, cuLaunchKernelEx(&config, add, pointers, nullptr));
  FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, extra));
  FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  FAILS(INVALID_VALUE, cuLaunchKernel(add, 0, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  FAILS(INVALID_VALUE, launch(add, 1025, nullptr, 1, packed.words));
  FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 49153, nullptr, pointers, nullptr));
  FAILS(COOPERATIVE_LAUNCH_TOO_LARGE,
        cuLaunchCooperativeKernel(add, 1000, 1, 1, 1024, 1, 1, 0, nullptr, pointers));
  bytes = 12;
  FAILS(INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
}

/// An H100 has 132 SMs, each with 2,048 threads and 228 KiB of shared memory.
void attributes_and_occupancy() {
  const CUfunction add = find(load(kAddPtx), "add");
  size_t offset = 0;
  size_t bytes = 0;
  OK(cuFuncGetParamInfo(add, 1, &offset, &bytes));
  CHECK(offset == 8 && bytes == 8);
  CHECK(attribute(add, CU_FUNC_ATTRIBUTE_PTX_VERSION) == 75);
  CHECK(attribute(add, CU_FUNC_ATTRIBUTE_BINARY_VERSION) == 90);
  FAILS(INVALID_VALUE, cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_NUM_REGS, 32));
  OK(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000));
  CHECK(attribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) == 100000);

  int grid = 0;
  int threads = 0;
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, add, nullptr, 0, 0));
  CHECK(grid == 2 * 132 && threads == 1024);
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, add, nullptr, 0, 300));
  CHECK(grid == 8 * 132 && threads == 256);
  const auto too_much_past_64 = [](int block) -> size_t { return block > 64 ? 200000 : 0; };
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, add, too_much_past_64, 0, 0));
  CHECK(grid == 32 * 132 && threads == 64);

  CUmodule bounded = nullptr;
  CUjit_option name = CU_JIT_MAX_THREADS_PER_BLOCK;
  void* value = reinterpret_cast<void*>(96);
  OK(cuModuleLoadDataEx(&bounded, kAddPtx, 1, &name, &value));
  CHECK(attribute(find(bounded, "add"), CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 96);
}

/// `caller` has k(int* p), which sets *p to triple(*p + 5). `callee` is a file that has `triple`.
void link(const char* caller, CUjitInputType type, const char* callee) {
  CUlinkState link = nullptr;
  void* image = nullptr;
  size_t bytes = 0;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  FAILS(INVALID_PTX, cuLinkAddData(link, CU_JIT_INPUT_PTX, &link, 1, "bad", 0, nullptr, nullptr));
  OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, caller, 0, nullptr, nullptr));
  OK(cuLinkAddFile(link, type, callee, 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &image, &bytes));
  const CUfunction kernel = find(load(image), "k");
  OK(cuLinkDestroy(link));
  FAILS(INVALID_HANDLE, cuLinkDestroy(link));
  const CUdeviceptr word = zeros(4);
  OK(launch(kernel, 1, nullptr, word));
  CHECK(read(word, 1) == Words{15});
}

void fat_binary(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  CHECK(ask(cuModuleGetFunctionCount, ask(cuModuleLoadFatBinary, image.data())) == 0);
}

}  // namespace

/// Its arguments are the caller's PTX, and the callee as each type of input in turn.
int main(int argc, char** argv) {
  start();
  modules_and_libraries();
  bad_code();
  code_that_does_not_compile();
  old_ptx();
  launches();
  attributes_and_occupancy();
  for (int type = 0; type + 2 < argc; ++type) link(argv[1], CUjitInputType(type), argv[type + 2]);
  fat_binary(argv[2 + CU_JIT_INPUT_FATBINARY]);
  OK(launch(find(load(kAddPtx), "add"), 7, nullptr, 1, zeros(28)));  // It runs at exit.
  return failures != 0;
}
