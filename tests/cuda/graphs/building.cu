// Graphs that are built node by node.

#include <algorithm>
#include <cstring>

#include "helpers.h"

__device__ int variable[2];

__global__ void choose(cudaGraphConditionalHandle handle, const int* value) {
  cudaGraphSetConditional(handle, *value);
}

__global__ void count_down(cudaGraphConditionalHandle handle, int* left) {
  cudaGraphSetConditional(handle, --*left);
}

__global__ void store(int* word, int value) { *word = value; }

void edges(int* word) {
  cudaGraph_t graph = new_graph();
  GIVES(cudaErrorInvalidValue, cudaGraphCreate(&graph, 1));
  const cudaGraphNode_t last = add_kernel(graph, {}, append, word, 3);
  const cudaGraphNode_t first = add_kernel(graph, {}, append, word, 1);
  const cudaGraphNode_t middle = add_kernel(graph, {first}, append, word, 2);
  OK(cudaGraphAddDependencies(graph, &middle, &last, nullptr, 1));
  GIVES(cudaErrorInvalidValue, cudaGraphAddDependencies(graph, &middle, &last, nullptr, 1));
  GIVES(cudaErrorInvalidValue, cudaGraphRemoveDependencies(graph, &first, &last, nullptr, 1));
  CHECK(digits_from(instantiate(graph), word) == 123);

  cudaGraphNode_t from[3] = {last, last, last};
  cudaGraphNode_t to[3];
  size_t count = 3;
  OK(cudaGraphGetEdges(graph, from, to, nullptr, &count));
  CHECK(count == 2 && from[0] == first && to[0] == middle && to[1] == last && from[2] == nullptr);
  OK(cudaGraphGetRootNodes(graph, from, &count));
  CHECK(count == 1 && from[0] == first);
  OK(cudaGraphNodeGetDependentNodes(middle, from, nullptr, &count));
  CHECK(from[0] == last);
  cudaGraphNode_t node = nullptr;
  const cudaGraphNode_t twice[] = {first, first};
  GIVES(cudaErrorInvalidValue, cudaGraphAddEmptyNode(&node, graph, twice, 2));
  GIVES(cudaErrorInvalidValue, cudaGraphAddEmptyNode(&node, new_graph(), twice, 1));

  cudaGraph_t twin = nullptr;
  OK(cudaGraphClone(&twin, graph));
  OK(cudaGraphNodeFindInClone(&node, middle, twin));
  OK(cudaGraphDestroyNode(node));
  CHECK(has_shape(twin, 2, 0) && has_shape(graph, 3, 2));
  GIVES(cudaErrorInvalidValue, cudaGraphNodeFindInClone(&node, middle, twin));

  const cudaGraphEdgeData early{cudaGraphKernelNodePortProgrammatic, 0,
                                cudaGraphDependencyTypeProgrammatic};
  OK(cudaGraphAddDependencies(graph, &last, &middle, &early, 1));
  GIVES(cudaErrorLossyQuery, cudaGraphGetEdges(graph, from, to, nullptr, &(count = 3)));
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams outcome{};
  GIVES(cudaErrorInvalidValue, cudaGraphInstantiateWithParams(&executable, graph, &outcome));
  CHECK(outcome.result_out == cudaGraphInstantiateInvalidStructure);
  CHECK(outcome.errNode_out == middle || outcome.errNode_out == last);
  OK(cudaGraphDestroy(graph));
  GIVES(cudaErrorInvalidValue, cudaGraphDestroy(graph));
  GIVES(cudaErrorInvalidValue, cudaGraphDestroyNode(first));
}

void copies_and_host_calls() {
  unsigned short* rows = nullptr;
  OK(cudaMalloc(&rows, 16));
  OK(cudaMemset(rows, 0, 16));
  static unsigned short back[8];
  static int sum = 0;
  int source = 1;
  const cudaGraph_t graph = new_graph();
  cudaGraphNode_t set, copy, call, in, out;
  cudaMemsetParams fill{rows, 8, 0x1234, 3, 3, 2};
  GIVES(cudaErrorInvalidValue, cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
  fill.elementSize = 2;
  OK(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
  GIVES(cudaErrorInvalidValue,
        cudaGraphAddMemcpyNode1D(&copy, graph, &set, 1, back, rows, 17, cudaMemcpyDefault));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &set, 1, back, rows, 16, cudaMemcpyDefault));
  const cudaHostNodeParams host{[](void*) { sum += back[0] + back[3] + back[6]; }, &sum};
  OK(cudaGraphAddHostNode(&call, graph, &copy, 1, &host));
  OK(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, variable, &source, 4, 4,
                                    cudaMemcpyHostToDevice));
  int result[2] = {};
  OK(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, result, variable, 8, 0,
                                      cudaMemcpyDeviceToHost));
  const cudaGraphExec_t executable = instantiate(graph);
  source = 7;  // A node reads host memory when it runs.
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaDeviceSynchronize());
  CHECK(sum == 4 * 0x1234 && result[1] == 7);

  cudaMemsetParams got_fill{};
  cudaMemcpy3DParms got_copy{};
  cudaHostNodeParams got_host{};
  OK(cudaGraphMemsetNodeGetParams(set, &got_fill));
  OK(cudaGraphMemcpyNodeGetParams(copy, &got_copy));
  OK(cudaGraphHostNodeGetParams(call, &got_host));
  CHECK(std::memcmp(&fill, &got_fill, sizeof fill) == 0 && got_host.userData == &sum);
  CHECK(got_copy.srcPtr.ptr == rows && got_copy.extent.width == 16);
  GIVES(cudaErrorInvalidValue, cudaGraphHostNodeGetParams(set, &got_host));
  GIVES(cudaErrorInvalidValue, cudaGraphHostNodeSetParams(set, &host));
  fill.width = 2;
  GIVES(cudaErrorInvalidValue, cudaGraphExecMemsetNodeSetParams(executable, set, &fill));
  GIVES(cudaErrorInvalidValue,
        cudaGraphExecMemcpyNodeSetParams1D(executable, copy, rows, back, 16, cudaMemcpyDefault));
  OK(cudaFree(rows));
  GIVES(cudaErrorInvalidValue, cudaGraphLaunch(executable, nullptr));
}

void changes(int* word) {
  const cudaGraph_t child = new_graph();
  add_kernel(child, {}, append, word, 2);
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = add_kernel(graph, {}, append, word, 1);
  cudaGraphNode_t holder = nullptr;
  OK(cudaGraphAddChildGraphNode(&holder, graph, &first, 1, child));
  add_kernel(child, {}, append, word, 9);  // The node has a clone.
  const cudaGraphExec_t executable = instantiate(graph);
  CHECK(digits_from(executable, word) == 12);

  cudaKernelNodeParams parameters{};
  OK(cudaGraphKernelNodeGetParams(first, &parameters));
  CHECK(parameters.func == (void*)append && *static_cast<int*>(parameters.kernelParams[1]) == 1);
  int digit = 5;
  void* arguments[] = {&word, &digit};
  parameters.kernelParams = arguments;
  OK(cudaGraphLaunch(executable, nullptr));  // A change is only for later launches.
  OK(cudaGraphExecKernelNodeSetParams(executable, first, &parameters));
  OK(cudaGraphLaunch(executable, nullptr));
  CHECK(read(word) == 121252);
  OK(cudaGraphNodeSetEnabled(executable, first, 0));
  CHECK(digits_from(executable, word) == 2);
  OK(cudaGraphNodeSetEnabled(executable, first, 1));
  GIVES(cudaErrorInvalidValue, cudaGraphNodeSetEnabled(executable, holder, 0));
  GIVES(cudaErrorInvalidValue, cudaGraphExecChildGraphNodeSetParams(executable, holder, child));
  const cudaGraph_t other = new_graph();
  add_kernel(other, {}, append, word, 8);
  OK(cudaGraphExecChildGraphNodeSetParams(executable, holder, other));
  CHECK(digits_from(executable, word) == 58);

  struct {
    int* word;
    int digit;
  } packed{word, 4};
  size_t bytes = sizeof packed;
  void* extra[] = {(void*)1, &packed, (void*)2, &bytes, nullptr};
  parameters.extra = extra;
  GIVES(cudaErrorInvalidValue, cudaGraphKernelNodeSetParams(first, &parameters));
  parameters.kernelParams = nullptr;
  OK(cudaGraphKernelNodeSetParams(first, &parameters));
  cudaGraphExecUpdateResultInfo outcome{};
  OK(cudaGraphExecUpdate(executable, graph, &outcome));
  CHECK(outcome.result == cudaGraphExecUpdateSuccess && digits_from(executable, word) == 42);
}

void refused_updates(int* word) {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t node = add_kernel(graph, {}, append, word, 1);
  const cudaGraphExec_t executable = instantiate(graph, cudaGraphInstantiateFlagUseNodePriority);
  const auto fails = [&](cudaGraph_t with, cudaGraphExecUpdateResult why, cudaGraphNode_t where) {
    cudaGraphExecUpdateResultInfo outcome{};
    GIVES(cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdate(executable, with, &outcome));
    return outcome.result == why && outcome.errorNode == where &&
           digits_from(executable, word) == 1;
  };
  const cudaGraph_t other = new_graph();
  CHECK(fails(other, cudaGraphExecUpdateErrorTopologyChanged, nullptr));
  cudaGraphNode_t empty = nullptr;
  OK(cudaGraphAddEmptyNode(&empty, other, nullptr, 0));
  CHECK(fails(other, cudaGraphExecUpdateErrorNodeTypeChanged, empty));
  cudaLaunchAttributeValue value{};
  value.priority = -1;
  OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
  CHECK(fails(graph, cudaGraphExecUpdateErrorAttributesChanged, node));
  const cudaGraphNode_t second = add_kernel(graph, {}, busy, 0);
  OK(cudaGraphKernelNodeCopyAttributes(second, node));
  OK(cudaGraphKernelNodeGetAttribute(second, cudaLaunchAttributePriority, &(value = {})));
  CHECK(value.priority == -1);
  GIVES(cudaErrorInvalidValue,
        cudaGraphKernelNodeGetAttribute(second, cudaLaunchAttributeSynchronizationPolicy, &value));
}

void moved_children_and_flags(int* word) {
  const cudaGraph_t graph = new_graph(), child = new_graph();
  const cudaGraphNode_t inner = add_kernel(child, {}, append, word, 6);
  cudaGraphNodeParams parameters{cudaGraphNodeTypeGraph};
  parameters.graph = {child, cudaGraphChildGraphOwnershipMove};
  cudaGraphNode_t holder, record;
  OK(cudaGraphAddNode(&holder, graph, nullptr, nullptr, 0, &parameters));
  GIVES(cudaErrorInvalidValue, cudaGraphDestroy(child));
  const cudaEvent_t old_event = new_event(), event = new_event();
  OK(cudaGraphAddEventRecordNode(&record, graph, &holder, 1, old_event));

  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams request{cudaGraphInstantiateFlagDeviceLaunch};
  GIVES(cudaErrorInvalidValue, cudaGraphInstantiateWithParams(&executable, graph, &request));
  CHECK(request.result_out == cudaGraphInstantiateNodeOperationNotSupported);
  CHECK(request.errNode_out == record);
  request = {cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagUseNodePriority};
  GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph, request.flags));
  OK(cudaGraphInstantiateWithParams(&executable, graph, &request));
  OK(cudaGraphExecGetFlags(executable, &request.flags));
  CHECK(request.flags == cudaGraphInstantiateFlagUseNodePriority);

  OK(cudaGraphExecEventRecordNodeSetEvent(executable, record, event));
  CHECK(digits_from(executable, word) == 6);
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, event, event));
  GIVES(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, old_event, event));
  OK(cudaGraphNodeSetEnabled(executable, inner, 0));
  CHECK(digits_from(executable, word) == 0);
}

struct Conditional {
  cudaGraphNode_t node;
  cudaGraph_t* bodies;
};

Conditional add_conditional(cudaGraph_t graph, After after, cudaGraphConditionalHandle handle,
                            cudaGraphConditionalNodeType type, unsigned size) {
  cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, size};
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddNode(&node, graph, after.begin(), nullptr, after.size(), &parameters));
  return {node, parameters.conditional.phGraph_out};
}

/// The digits for the values from 0 to 3. Body number i appends i + 1, and 9 comes after it.
void branches(int* word, cudaGraphConditionalNodeType type, unsigned size,
              std::initializer_list<int> expected) {
  int* value = new_word();
  const cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handle = 0;
  OK(cudaGraphConditionalHandleCreate(&handle, graph));
  cudaGraphExec_t executable = nullptr;
  GIVES(cudaErrorInvalidValue, cudaGraphInstantiate(&executable, graph));
  const cudaGraphNode_t first = add_kernel(graph, {}, choose, handle, (const int*)value);
  const auto [node, bodies] = add_conditional(graph, {first}, handle, type, size);
  for (int body = 0; body < size; ++body) add_kernel(bodies[body], {}, append, word, body + 1);
  add_kernel(graph, {node}, append, word, 9);
  executable = instantiate(graph);
  for (int index = 0; index < 4; ++index) {
    store<<<1, 1>>>(value, index);
    CHECK(digits_from(executable, word) == expected.begin()[index]);
  }
  cudaGraph_t twin = nullptr;
  cudaGraphNode_t host = nullptr;
  const cudaHostNodeParams call{[](void*) {}};
  GIVES(cudaErrorNotSupported, cudaGraphClone(&twin, graph));
  GIVES(cudaErrorNotSupported, cudaGraphAddHostNode(&host, bodies[0], nullptr, 0, &call));
  GIVES(cudaErrorInvalidValue, cudaGraphDestroy(bodies[0]));
}

/// Twice: 1, and then 2 three times. At the end, 9.
cudaGraph_t nested_loops(int* word) {
  int* outer_left = new_word();
  int* inner_left = new_word();
  const cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle outer, inner;
  OK(cudaGraphConditionalHandleCreate(&outer, graph, 1, cudaGraphCondAssignDefault));
  OK(cudaGraphConditionalHandleCreate(&inner, graph));
  const Conditional big = add_conditional(graph, {add_kernel(graph, {}, store, outer_left, 2)},
                                          outer, cudaGraphCondTypeWhile, 1);
  const cudaGraph_t body = big.bodies[0];
  cudaGraphNode_t last = add_kernel(body, {}, store, inner_left, 3);
  last = add_kernel(body, {last}, choose, inner, (const int*)inner_left);
  last = add_kernel(body, {last}, append, word, 1);
  const Conditional small = add_conditional(body, {last}, inner, cudaGraphCondTypeWhile, 1);
  add_kernel(small.bodies[0], {}, append, word, 2);
  add_kernel(small.bodies[0], {}, count_down, inner, inner_left);
  add_kernel(body, {small.node}, count_down, outer, outer_left);
  add_kernel(graph, {big.node}, append, word, 9);
  return graph;
}

void loops(int* word) {
  const cudaGraphExec_t executable = instantiate(nested_loops(word));
  CHECK(digits_from(executable, word) == 122212229);
  // Newer work that nobody waits for must not hold up the bodies.
  const cudaStream_t stream = new_stream();
  OK(cudaMemset(word, 0, 4));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaLaunchHostFunc(
      new_stream(), [](void*) {}, nullptr));
  OK(cudaStreamSynchronize(stream));
  CHECK(read(word) == 122212229);
}

void events_and_order(int* word) {
  const cudaEvent_t before = new_event(), after = new_event();
  const cudaStream_t first = new_stream(), second = new_stream();
  const cudaGraph_t graph = new_graph();
  cudaGraphNode_t wait, record;
  OK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, before));
  const cudaGraphNode_t kernel = add_kernel(graph, {wait}, append, word, 2);
  OK(cudaGraphAddEventRecordNode(&record, graph, &kernel, 1, after));
  add_kernel(graph, {record}, busy, 50000);
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaMemset(word, 0, 4));
  busy<<<1, 1, 0, first>>>(20000);
  append<<<1, 1, 0, first>>>(word, 1);
  OK(cudaEventRecord(before, first));
  OK(cudaGraphLaunch(executable, second));
  OK(cudaStreamWaitEvent(first, after));
  append<<<1, 1, 0, first>>>(word, 3);
  // Launches of one executable graph take turns, whatever their streams.
  OK(cudaGraphLaunch(executable, new_stream()));
  OK(cudaGraphExecDestroy(executable));
  CHECK(read(word) == 1232);
  GIVES(cudaErrorInvalidValue, cudaGraphLaunch(executable, second));
}

void user_objects() {
  static int destroyed = 0;
  const cudaHostFn_t count = [](void* counter) { ++*static_cast<int*>(counter); };
  cudaUserObject_t object = nullptr;
  GIVES(cudaErrorInvalidValue, cudaUserObjectCreate(&object, &destroyed, count, 1, 0));
  OK(cudaUserObjectCreate(&object, &destroyed, count, 2, cudaUserObjectNoDestructorSync));
  const cudaGraph_t graph = new_graph();
  add_kernel(graph, {}, busy, 1000);
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  GIVES(cudaErrorInvalidValue, cudaUserObjectRelease(object, 2));
  OK(cudaUserObjectRelease(object));
  const cudaGraphExec_t executable = instantiate(graph);
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(executable, nullptr));
  OK(cudaGraphExecDestroy(executable));
  CHECK(destroyed == 0);
  OK(cudaDeviceSynchronize());
  CHECK(destroyed == 1);
}

/// For the test of the report.
void show() {
  int* word = new_word();
  const cudaGraph_t graph = nested_loops(word);
  OK(cudaGraphDebugDotPrint(graph, "loops.dot", cudaGraphDebugDotFlagsVerbose));
  GIVES(cudaErrorOperatingSystem, cudaGraphDebugDotPrint(graph, "no/such/folder", 0));
  OK(cudaGraphLaunch(instantiate(graph), nullptr));
  busy<<<1, 1>>>(0);
  OK(cudaDeviceSynchronize());
}

int main(int count, char**) {
  if (count > 1) return show(), failures;
  int* word = new_word();
  edges(word);
  copies_and_host_calls();
  changes(word);
  refused_updates(word);
  moved_children_and_flags(word);
  branches(word, cudaGraphCondTypeIf, 1, {9, 19, 19, 19});
  branches(word, cudaGraphCondTypeIf, 2, {29, 19, 19, 19});
  branches(word, cudaGraphCondTypeSwitch, 3, {19, 29, 39, 9});
  loops(word);
  events_and_order(word);
  user_objects();
  return failures;
}
