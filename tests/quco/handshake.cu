// Configures and launches a kernel as a library of queues would. The argument names a scenario.

#include <warpwise/quco/unit.h>

#include <cstdio>
#include <string>
#include <thread>

using namespace warpwise::quco;

__global__ void consumer() {}
__global__ void other() {}

const void* const kKernel = reinterpret_cast<const void*>(consumer);

Request usual_request() {
  Request request{};
  request.version = kInterfaceVersion;
  request.policy = Policy::kPaper;
  request.transport = Transport::kTma;
  request.jobs = 4;
  request.length = 1 << 16;
  request.min_tile = 64;
  request.max_tile = 8192;
  request.consumer_warps = 4;
  request.producer_warps = 1;
  request.registers = 32;
  request.intensity = 0.5F;
  request.queue_count = 2;
  request.queues[0] = request.queues[1] = {QueueKind::kStreaming, 4, 1, 0, 1, 1};
  return request;
}

Configuration configured(Request request) {
  Configuration configuration;
  const cudaError_t error = configure_launch(kKernel, request, configuration);
  std::printf("%s %u %u %u\n", cudaGetErrorName(error), configuration.tile,
              configuration.queues[0].slots, configuration.shared_bytes);
  return configuration;
}

void timed_launch() {
  cudaEvent_t start, end;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventRecord(start);
  const Configuration configuration = configured(usual_request());
  cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       configuration.shared_bytes);
  consumer<<<configuration.blocks, 160, configuration.shared_bytes>>>();
  cudaEventRecord(end);
  cudaEventSynchronize(end);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, end);
  std::printf("%.0f\n", milliseconds * 1e6);
}

void launch_others_first() {
  configured(usual_request());
  other<<<1, 1>>>();
  std::thread([] { consumer<<<1, 1>>>(); }).join();
  consumer<<<1, 1>>>();
  consumer<<<1, 1>>>();
}

void ask_for_too_much() {
  Request request = usual_request();
  request.queues[0].rows = 1024;
  configured(request);
  request.min_tile = 48;
  configured(request);
}

void call_wrongly() {
  const detail::UnitCall unit = detail::find_unit();
  Request request = usual_request();
  Configuration configuration;
  std::printf("%d ", unit(kKernel, nullptr, &configuration));
  std::printf("%d ", unit(kKernel, &request, reinterpret_cast<Configuration*>(64)));
  std::printf("%d ", unit(&request, &request, &configuration));
  request.version = 99;
  std::printf("%d\n", unit(kKernel, &request, &configuration));
}

/// The firmware answers with the word of its table that `jobs` names.
void print_both_tables() {
  Table table;
  host_table(table);
  Request request = usual_request();
  for (request.jobs = 0; request.jobs < sizeof table / 4; ++request.jobs) {
    Configuration configuration;
    configure_launch(kKernel, request, configuration);
    std::printf("%u %u\n", reinterpret_cast<const uint32_t*>(&table)[request.jobs],
                configuration.predicted_cycles);
  }
}

int main(int /*count*/, char** arguments) {
  const std::string scenario = arguments[1];
  if (scenario == "twice") {
    timed_launch();
    timed_launch();
  }
  if (scenario == "others") launch_others_first();
  if (scenario == "refused") ask_for_too_much();
  if (scenario == "wrong") call_wrongly();
  if (scenario == "tables") print_both_tables();
  return cudaDeviceSynchronize();
}
