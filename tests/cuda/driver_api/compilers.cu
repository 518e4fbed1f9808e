// Code from NVRTC and nvJitLink, made as NVIDIA's samples make it: with no line information.

#include <nvJitLink.h>
#include <nvrtc.h>

#include <string>

#include "expect.h"

namespace {

using Options = std::vector<const char*>;

const std::string kCallee =
    "__device__ int factor = 3; __device__ int scale(int x) { return factor * x; }\n";
const std::string kCaller =
    "extern __device__ int scale(int); extern \"C\" __global__ void k(int* p) { *p = scale(*p + "
    "5); }\n";

template <typename Size, typename Get>
std::string compile(const std::string& source, const Options& options, Size size, Get get) {
  nvrtcProgram program = nullptr;
  size_t bytes = 0;
  CHECK(nvrtcCreateProgram(&program, source.c_str(), "k.cu", 0, nullptr, nullptr) == 0);
  CHECK(nvrtcCompileProgram(program, options.size(), options.data()) == 0);
  CHECK(nvrtcGetProgramLogSize(program, &bytes) == 0 && bytes <= 1);
  CHECK(size(program, &bytes) == 0);
  std::string code(bytes, '\0');
  CHECK(get(program, code.data()) == 0 && nvrtcDestroyProgram(&program) == 0);
  return code;
}

template <typename Size, typename Get>
std::string link(Options options, nvJitLinkInputType type, const Options& each, Size size,
                 Get get) {
  nvJitLinkHandle link = nullptr;
  size_t bytes = 0;
  CHECK(nvJitLinkCreate(&link, options.size(), options.data()) == 0);
  for (const std::string& source : {kCaller, kCallee}) {
    const std::string code = compile(source, each, size, get);
    CHECK(nvJitLinkAddData(link, type, code.data(), code.size(), "part") == 0);
  }
  CHECK(nvJitLinkComplete(link) == 0 && nvJitLinkGetLinkedCubinSize(link, &bytes) == 0);
  std::string cubin(bytes, '\0');
  CHECK(nvJitLinkGetLinkedCubin(link, cubin.data()) == 0 && nvJitLinkDestroy(&link) == 0);
  return cubin;
}

void run(const std::string& image) {
  const CUdeviceptr word = zeros(4);
  OK(launch(find(load(image.data()), "k"), 1, nullptr, word));
  CHECK(read(word, 1) == Words{15});
}

}  // namespace

int main() {
  start();
  const char* const target = "-arch=sm_90";
  run(compile(kCallee + kCaller, {}, nvrtcGetPTXSize, nvrtcGetPTX));
  run(compile(kCallee + kCaller, {target}, nvrtcGetCUBINSize, nvrtcGetCUBIN));
  run(compile(kCallee + kCaller, {target, "-G"}, nvrtcGetCUBINSize, nvrtcGetCUBIN));
  run(link({target}, NVJITLINK_INPUT_PTX, {"-rdc=true"}, nvrtcGetPTXSize, nvrtcGetPTX));
  run(link({target}, NVJITLINK_INPUT_CUBIN, {target, "-rdc=true"}, nvrtcGetCUBINSize,
           nvrtcGetCUBIN));
  run(link({target, "-lto"}, NVJITLINK_INPUT_LTOIR, {target, "-rdc=true", "-dlto"},
           nvrtcGetLTOIRSize, nvrtcGetLTOIR));
  return failures != 0;
}
