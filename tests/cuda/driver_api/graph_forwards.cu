// The driver's calls for graphs, on two GPUs. An older signature also runs the current one.

#include <fstream>
#include <string>

#include "expect.h"

namespace {

CUcontext context;

CUgraph new_graph() { return ask(cuGraphCreate, 0); }
CUgraphExec instance_of(CUgraph graph) { return ask(cuGraphInstantiateWithFlags, graph, 0); }

void run(CUgraphExec executable) {
  OK(cuGraphLaunch(executable, nullptr));
  OK(cuCtxSynchronize());
}

CUDA_MEMSET_NODE_PARAMS fill(CUdeviceptr word, unsigned value) { return {word, 0, value, 4, 1, 1}; }

CUgraph filling(CUdeviceptr word, unsigned value) {
  const CUgraph graph = new_graph();
  const auto parameters = fill(word, value);
  ask(cuGraphAddMemsetNode, graph, nullptr, 0, &parameters, context);
  return graph;
}

void structure() {
  const CUgraph graph = new_graph();
  const CUgraphNode first = ask(cuGraphAddEmptyNode, graph, nullptr, 0);
  CUgraphNode second = nullptr, from = nullptr, to = nullptr;
  CUgraphNodeParams empty{CU_GRAPH_NODE_TYPE_EMPTY};
  OK(cuCtxSetCurrent(nullptr));
  OK(as_of(12020, "cuGraphAddNode", &second, graph, nullptr, size_t{0}, &empty));
  OK(cuCtxSetCurrent(context));
  CHECK(ask_of(cuGraphNodeGetType, second) == CU_GRAPH_NODE_TYPE_EMPTY);
  size_t count = 1;
  OK(as_of(10000, "cuGraphAddDependencies", graph, &first, &second, count));
  FAILS(INVALID_VALUE, cuGraphAddDependencies(graph, &first, &second, nullptr, 1));
  OK(as_of(10000, "cuGraphGetEdges", graph, &from, &to, &count));
  CHECK(from == first && to == second);
  OK(as_of(10000, "cuGraphNodeGetDependencies", second, &to, &count));
  OK(as_of(10000, "cuGraphNodeGetDependentNodes", first, &from, &count));
  CHECK(to == first && from == second);
  const CUgraph twin = ask(cuGraphClone, graph);
  OK(cuGraphDestroyNode(ask(cuGraphNodeFindInClone, first, twin)));
  OK(cuGraphGetNodes(twin, nullptr, &count));
  CHECK(count == 1);
  OK(as_of(10000, "cuGraphRemoveDependencies", graph, &first, &second, count));
  OK(cuGraphGetRootNodes(graph, nullptr, &count));
  CHECK(count == 2);
  OK(cuGraphDebugDotPrint(graph, "graph.dot", 0));
  std::string word;
  std::ifstream("graph.dot") >> word;
  CHECK(word == "digraph");
  OK(cuGraphDestroy(graph));
  FAILS(INVALID_VALUE, cuGraphDestroy(graph));
}

/// The nodes are made with no current context: their function has one, on the second device.
void kernel_nodes() {
  const CUcontext other = start(1);
  CUdeviceptr word = zeros(4);
  unsigned step = 1;
  void* arguments[] = {&step, &word};
  CUDA_KERNEL_NODE_PARAMS_v1 launch{find(load(kAddPtx), "add"), 1, 1, 1, 1, 1, 1, 0, arguments};
  CUDA_KERNEL_NODE_PARAMS_v1 told{};
  OK(cuCtxPopCurrent(nullptr));
  OK(cuCtxPopCurrent(nullptr));
  const CUgraph graph = new_graph();
  CUgraphNode nodes[2];
  for (auto& node : nodes) {
    OK(as_of(10000, "cuGraphAddKernelNode", &node, graph, nullptr, size_t{0}, &launch));
  }
  OK(cuCtxPushCurrent(context));
  OK(cuCtxPushCurrent(other));
  step = 10;
  OK(as_of(10000, "cuGraphKernelNodeSetParams", nodes[1], &launch));
  OK(as_of(10000, "cuGraphKernelNodeGetParams", nodes[1], &told));
  CHECK(told.func == launch.func && *static_cast<unsigned*>(told.kernelParams[0]) == 10);
  CUkernelNodeAttrValue value{};
  value.priority = -1;
  OK(cuGraphKernelNodeSetAttribute(nodes[0], CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &value));
  OK(cuGraphKernelNodeCopyAttributes(nodes[1], nodes[0]));
  OK(cuGraphKernelNodeGetAttribute(nodes[1], CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &(value = {})));
  CHECK(value.priority == -1);

  CUgraphExec executable = nullptr;
  OK(as_of(10000, "cuGraphInstantiate", &executable, graph, nullptr, nullptr, size_t{0}));
  run(executable);
  step = 100;
  OK(as_of(10010, "cuGraphExecKernelNodeSetParams", executable, nodes[1], &launch));
  OK(cuGraphNodeSetEnabled(executable, nodes[0], 0));
  unsigned enabled = 1;
  OK(cuGraphNodeGetEnabled(executable, nodes[0], &enabled));
  run(executable);
  CHECK(enabled == 0 && read(word, 1) == Words{111});
  OK(cuGraphExecDestroy(executable));
  OK(cuCtxPopCurrent(nullptr));
}

void fills_and_copies() {
  const CUdeviceptr words = zeros(16);
  const CUgraph graph = new_graph();
  auto set = fill(words, 1);
  const CUgraphNode setter = ask(cuGraphAddMemsetNode, graph, nullptr, 0, &set, context);
  OK(cuGraphMemsetNodeSetParams(setter, &(set = fill(words, 2))));
  CHECK(ask_of(cuGraphMemsetNodeGetParams, setter).value == 2);
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = words;
  copy.dstDevice = words + 12;
  copy.WidthInBytes = 4;
  copy.Height = copy.Depth = 1;
  const CUgraphNode copier = ask(cuGraphAddMemcpyNode, graph, &setter, 1, &copy, context);
  copy.dstDevice = words + 4;
  OK(cuCtxSetCurrent(nullptr));
  OK(cuGraphMemcpyNodeSetParams(copier, &copy));
  OK(cuCtxSetCurrent(context));
  const CUgraphExec executable = instance_of(graph);
  run(executable);
  copy.dstDevice = words + 8;
  OK(cuGraphExecMemcpyNodeSetParams(executable, copier, &copy, context));
  OK(cuGraphExecMemsetNodeSetParams(executable, setter, &(set = fill(words, 3)), context));
  run(executable);
  CHECK(read(words, 4) == Words{3, 2, 3, 0});

  CUgraphNodeParams any{CU_GRAPH_NODE_TYPE_MEMSET};
  any.memset = {words, 0, 4, 4, 1, 1, context};
  OK(cuGraphExecNodeSetParams(executable, setter, &any));
  run(executable);
  any.memset.value = 5;
  OK(cuGraphNodeSetParams(setter, &any));
  CUgraphExecUpdateResult why = CU_GRAPH_EXEC_UPDATE_ERROR;
  OK(as_of(10020, "cuGraphExecUpdate", executable, graph, nullptr, &why));
  run(executable);
  CHECK(why == CU_GRAPH_EXEC_UPDATE_SUCCESS && read(words, 4) == Words{5, 5, 4, 0});
  CUgraphExecUpdateResultInfo outcome{};
  FAILS(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(executable, new_graph(), &outcome));
  CHECK(outcome.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

void increment(void* count) { ++*static_cast<int*>(count); }

void hosts_and_children() {
  int counts[3] = {};
  const CUdeviceptr word = zeros(4);
  const CUgraph graph = new_graph();
  CUDA_HOST_NODE_PARAMS call{increment, &counts[0]};
  const CUgraphNode host = ask(cuGraphAddHostNode, graph, nullptr, 0, &call);
  OK(cuGraphHostNodeSetParams(host, &(call = {increment, &counts[1]})));
  CHECK(ask_of(cuGraphHostNodeGetParams, host).userData == &counts[1]);
  const CUgraphNode child = ask(cuGraphAddChildGraphNode, graph, nullptr, 0, filling(word, 1));
  size_t count = 0;
  OK(cuGraphGetNodes(ask_of(cuGraphChildGraphNodeGetGraph, child), nullptr, &count));
  CUDA_GRAPH_INSTANTIATE_PARAMS how{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                                    CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
  const CUgraphExec executable = ask(cuGraphInstantiateWithParams, graph, &how);
  CHECK(ask_of(cuGraphExecGetFlags, executable) == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  OK(cuGraphUpload(executable, nullptr));
  run(executable);
  CHECK(count == 1 && read(word, 1) == Words{1});
  OK(cuGraphExecHostNodeSetParams(executable, host, &(call = {increment, &counts[2]})));
  OK(cuGraphExecChildGraphNodeSetParams(executable, child, filling(word, 2)));
  run(executable);
  CHECK(counts[0] == 0 && counts[1] == 1 && counts[2] == 1 && read(word, 1) == Words{2});
}

void event_nodes() {
  const CUevent unused = new_event(), early = new_event(), late = new_event();
  const CUgraph graph = new_graph();
  const CUgraphNode record = ask(cuGraphAddEventRecordNode, graph, nullptr, 0, unused);
  const CUgraphNode wait = ask(cuGraphAddEventWaitNode, graph, &record, 1, unused);
  OK(cuGraphEventRecordNodeSetEvent(record, early));
  OK(cuGraphEventWaitNodeSetEvent(wait, late));
  CHECK(ask_of(cuGraphEventRecordNodeGetEvent, record) == early);
  CHECK(ask_of(cuGraphEventWaitNodeGetEvent, wait) == late);
  const CUgraphExec executable = instance_of(graph);
  run(executable);
  float milliseconds = -1;
  FAILS(INVALID_HANDLE, cuEventElapsedTime(&milliseconds, early, late));
  OK(cuGraphExecEventRecordNodeSetEvent(executable, record, late));
  OK(cuGraphExecEventWaitNodeSetEvent(executable, wait, early));
  FAILS(INVALID_VALUE, cuGraphExecEventWaitNodeSetEvent(executable, record, early));
  run(executable);
  OK(as_of(2000, "cuEventElapsedTime", &milliseconds, early, late));
  CHECK(milliseconds >= 0);
}

cuuint64_t graph_bytes(CUgraphMem_attribute which) {
  cuuint64_t bytes = 1;
  OK(cuDeviceGetGraphMemAttribute(0, which, &bytes));
  return bytes;
}

void memory_nodes() {
  const CUgraph graph = new_graph();
  CUDA_MEM_ALLOC_NODE_PARAMS wanted{
      {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}}, nullptr, 0, 100};
  const CUgraphNode made = ask(cuGraphAddMemAllocNode, graph, nullptr, 0, &wanted);
  const CUgraphNode freed = ask(cuGraphAddMemFreeNode, graph, &made, 1, wanted.dptr);
  CHECK(wanted.dptr != 0 && ask_of(cuGraphMemFreeNodeGetParams, freed) == wanted.dptr);
  CHECK(ask_of(cuGraphMemAllocNodeGetParams, made).bytesize == 100);
  run(instance_of(graph));
  CHECK(graph_bytes(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) >= 100);
  OK(cuDeviceGraphMemTrim(0));
  cuuint64_t zero = 0;
  OK(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero));
  CHECK(graph_bytes(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) == 0);
}

void user_objects() {
  int destroyed = 0;
  const CUuserObject object =
      ask(cuUserObjectCreate, &destroyed, increment, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  const CUgraph graph = new_graph();
  OK(cuUserObjectRetain(object, 1));
  OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  OK(cuUserObjectRelease(object, 1));
  CHECK(destroyed == 0);
  OK(cuGraphReleaseUserObject(graph, object, 1));
  CHECK(destroyed == 1);
}

void capture() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  OK(cuThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
  const CUstream stream = new_stream();
  CUgraph graph = new_graph(), told = nullptr;
  CUgraphNode root = ask(cuGraphAddEmptyNode, graph, nullptr, 0);
  OK(cuStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, mode));
  CHECK(ask_of(cuStreamIsCapturing, stream) == CU_STREAM_CAPTURE_STATUS_ACTIVE);
  OK(as_of(11030, "cuStreamUpdateCaptureDependencies", stream, &root, size_t{1}, 0U));
  OK(cuEventRecordWithFlags(new_event(), stream, CU_EVENT_RECORD_EXTERNAL));
  CUstreamCaptureStatus status{};
  const CUgraphNode* tips = nullptr;
  size_t count = 0;
  OK(as_of(11030, "cuStreamGetCaptureInfo", stream, &status, nullptr, &told, &tips, &count));
  CHECK(told == graph && count == 1);
  CHECK(ask_of(cuGraphNodeGetType, tips[0]) == CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  OK(cuStreamEndCapture(stream, &told));
  OK(as_of(10010, "cuStreamGetCaptureInfo", stream, &status, nullptr));
  CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE);
  OK(as_of(10000, "cuStreamBeginCapture", stream));
  CHECK(ask_of(cuStreamEndCapture, stream) != graph);
}

}  // namespace

int main() {
  context = start();
  structure();
  kernel_nodes();
  fills_and_copies();
  hosts_and_children();
  event_nodes();
  memory_nodes();
  user_objects();
  capture();
  return failures != 0;
}
