#include "device/runtime_stubs.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/bits.h"
#include "base/error.h"
#include "exec/runtime_call.h"
#include "lower/op.h"
#include "ptx/parser.h"

namespace warpwise::device {
namespace {

/// What a function does with the value of its answer.
enum class Delivery : uint8_t {
  kNone,  // It returns the error, as the next two do.
  kStoresWord,
  kStoresWide,  // Through its first argument, if there is no error.
  kReturned,
};

struct Stub {
  std::string_view name;  // Without the prefix, and without "_ptsz".
  RuntimeFunction function;
  Delivery delivery = Delivery::kNone;
};

constexpr std::string_view kStubPrefix = "__cudaCDP2";

constexpr auto kStubs = std::to_array<Stub>({
    {"GetLastError", RuntimeFunction::kGetLastError},
    {"PeekAtLastError", RuntimeFunction::kPeekAtLastError},
    {"GetErrorString", RuntimeFunction::kGetErrorString, Delivery::kReturned},
    {"GetErrorName", RuntimeFunction::kGetErrorName, Delivery::kReturned},
    {"GetDevice", RuntimeFunction::kGetDevice, Delivery::kStoresWord},
    {"GetDeviceCount", RuntimeFunction::kGetDeviceCount, Delivery::kStoresWord},
    {"DeviceGetLimit", RuntimeFunction::kGetLimit, Delivery::kStoresWide},
    {"Malloc", RuntimeFunction::kMalloc, Delivery::kStoresWide},
    {"Free", RuntimeFunction::kFree},
    {"StreamCreateWithFlags", RuntimeFunction::kCreateStream, Delivery::kStoresWide},
    {"StreamDestroy", RuntimeFunction::kDestroyStream},
    {"EventCreateWithFlags", RuntimeFunction::kCreateEvent, Delivery::kStoresWide},
    {"EventDestroy", RuntimeFunction::kDestroyEvent},
    {"EventRecord", RuntimeFunction::kRecordEvent},
    {"EventRecordWithFlags", RuntimeFunction::kRecordEvent},
    {"StreamWaitEvent", RuntimeFunction::kAwaitEvent},
    {"MemcpyAsync", RuntimeFunction::kCopy},
    {"Memcpy2DAsync", RuntimeFunction::kCopy2D},
    {"MemsetAsync", RuntimeFunction::kFill},
    {"Memset2DAsync", RuntimeFunction::kFill2D},
    {"GetParameterBuffer", RuntimeFunction::kGetPlainBuffer, Delivery::kReturned},
    {"LaunchDevice", RuntimeFunction::kLaunchPlain},
    {"GetParameterBufferV2", RuntimeFunction::kGetBuffer, Delivery::kReturned},
    {"LaunchDeviceV2", RuntimeFunction::kLaunch},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", RuntimeFunction::kOccupancy,
     Delivery::kStoresWord},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", RuntimeFunction::kOccupancy,
     Delivery::kStoresWord},
});

const Stub* stub_named(std::string_view name) {
  if (!name.starts_with(kStubPrefix)) return nullptr;
  name.remove_prefix(kStubPrefix.size());
  const auto* stub = std::ranges::find(kStubs, name.substr(0, name.find("_ptsz")), &Stub::name);
  return stub != kStubs.end() ? stub : nullptr;
}

std::string ending_of(Delivery delivery) {
  if (delivery == Delivery::kReturned) return "st.param.b64 [result], %value;";
  std::string ending = "st.param.b32 [result], %error;";
  if (delivery == Delivery::kNone) return ending;
  return text(
      "{} ld.param.b64 %address, [p0]; setp.eq.b32 %fine, %error, 0;"
      "@%fine st.b{} [%address], %value;",
      ending, delivery == Delivery::kStoresWord ? 32 : 64);
}

/// A module of the service's declaration, and then the stub.
ptx::Module write_stub(const Stub& stub, const ptx::Function& declared) {
  std::string parameters;
  std::string stores;
  uint64_t end = 0;
  for (size_t index = 0; index < declared.parameters.size(); ++index) {
    const uint64_t bytes = round_up(declared.parameters[index].size(), 4);
    if (end + bytes > sizeof(exec::RuntimeCall::arguments)) {
      fail("{} is declared with more parameters than it has", declared.name);
    }
    parameters += text("{}.param .align 8 .b8 p{}[{}]", index == 0 ? "" : ", ", index, bytes);
    for (uint64_t at = 0; at < round_up(bytes, 8); at += 4, end += 4) {
      stores += at < bytes ? text("ld.param.b32 %word, [p{}+{}];", index, at) : "mov.b32 %word, 0;";
      stores += text("st.local.b32 [slots+{}], %word;", end);
    }
  }
  return ptx::parse(text(R"(.version 8.0 .target sm_75
      .extern .func (.param .align 8 .b8 answer[12]) {0}(.param .b32 function, .param .b64 slots);
      .func (.param .b{1} result) {2}({3}) {{
        .local .align 8 .b8 slots[{4}]; .param .align 8 .b8 answer[12];
        .reg .b32 %word, %error; .reg .b64 %address, %value; .reg .pred %fine;
        {5} cvta.local.u64 %address, slots; call (answer), {0}, ({6}, %address);
        ld.param.b64 %value, [answer]; ld.param.b32 %error, [answer+8]; {7} ret;
      }})",
                         lower::kRuntimeService, stub.delivery == Delivery::kReturned ? 64 : 32,
                         declared.name, parameters, sizeof(exec::RuntimeCall::arguments), stores,
                         static_cast<unsigned>(stub.function), ending_of(stub.delivery)),
                    "the device runtime");
}

}  // namespace

void define_runtime_stubs(ptx::Module& module) {
  std::optional<ptx::Function> service;
  for (ptx::Function& function : module.functions) {
    const Stub* stub = function.has_body ? nullptr : stub_named(function.name);
    if (stub == nullptr) continue;
    ptx::Module written = write_stub(*stub, function);
    written.functions[1].position = function.position;
    function = std::move(written.functions[1]);
    service = std::move(written.functions[0]);
  }
  if (service) module.functions.push_back(std::move(*service));
}

}  // namespace warpwise::device
