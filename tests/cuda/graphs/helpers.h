#pragma once

#include <initializer_list>

#include "../check.h"

/// The digits of a word show which kernels ran, and in what order.
static __global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }

static __global__ void busy(int nanoseconds) { __nanosleep(nanoseconds); }

inline int* new_word() {
  int* word = nullptr;
  OK(cudaMalloc(&word, sizeof *word));
  OK(cudaMemset(word, 0, sizeof *word));
  return word;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreate(&event));
  return event;
}

inline cudaGraph_t new_graph() {
  cudaGraph_t graph = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  return graph;
}

using After = std::initializer_list<cudaGraphNode_t>;

template <typename... Args>
cudaGraphNode_t add_kernel(cudaGraph_t graph, After after, void (*kernel)(Args...),
                           Args... arguments) {
  void* pointers[] = {&arguments...};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(kernel), 1, 1, 0, pointers};
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddKernelNode(&node, graph, after.begin(), after.size(), &parameters));
  return node;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

/// What one launch makes of a word of 0.
inline int digits_from(cudaGraphExec_t executable, int* word) {
  OK(cudaMemset(word, 0, sizeof *word));
  OK(cudaGraphLaunch(executable, nullptr));
  return read(word);
}

template <typename Body>
cudaGraph_t captured(cudaStream_t stream, Body body) {
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  cudaGraph_t graph = nullptr;
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline bool has_shape(cudaGraph_t graph, size_t nodes, size_t edges) {
  size_t node_count = 0;
  size_t edge_count = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &node_count));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edge_count));
  return node_count == nodes && edge_count == edges;
}
