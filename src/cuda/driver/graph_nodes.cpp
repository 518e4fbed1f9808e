// The nodes of graphs whose parameters differ from the runtime's.

#include "cuda/driver/context.h"
#include "cuda/driver/copies.h"
#include "cuda/driver/formats.h"
#include "cuda/runtime/libraries.h"

namespace warpwise::cuda {
namespace {

CUdevice device_for(CUcontext context) {
  return device_of(context != nullptr ? context : current_context());
}

/// A function runs in the context of its module. The one that is given counts only beside a
/// CUkernel.
template <typename Parameters>
CUdevice device_for_kernel(const Parameters& p) {
  if (p.func == nullptr) return device_for(p.ctx);
  return device_for(owner_of(Resource::kModule, number(library_holding(p.func))).value_or(nullptr));
}

/// Runs `body` on the device of `context`, or of the current one if that is null.
template <typename Body>
CUresult in_context(const char* name, CUcontext context, Body body) {
  return initialised_call(name, [&] {
    const UsingDevice scope(device_for(context));
    return body();
  });
}

template <typename Parameters>
cudaKernelNodeParams runtime_kernel(const Parameters& p) {
  return {p.func != nullptr ? static_cast<void*>(p.func) : p.kern,
          {p.gridDimX, p.gridDimY, p.gridDimZ},
          {p.blockDimX, p.blockDimY, p.blockDimZ},
          p.sharedMemBytes,
          p.kernelParams,
          p.extra};
}

template <typename Use>
CUresult with_kernel(const char* name, const CUDA_KERNEL_NODE_PARAMS* parameters, Use use) {
  return initialised_call(name, [&] {
    const UsingDevice scope(device_for_kernel(at(parameters)));
    const cudaKernelNodeParams converted = runtime_kernel(*parameters);
    return use(&converted);
  });
}

template <typename Use>
CUresult with_copy(const char* name, CUcontext context, const CUDA_MEMCPY3D* parameters, Use use) {
  return in_context(name, context, [&] {
    const cudaMemcpy3DParms converted = runtime_form(at(parameters));
    return use(&converted);
  });
}

/// What the runtime counts a copy's width in, at this end.
size_t unit_bytes(cudaArray_t array) { return array != nullptr ? texel_bytes_of(array) : 1; }

CUmemorytype memory_type_of(cudaArray_t array, cudaMemcpyKind kind, cudaMemcpyKind only_this_end) {
  if (array != nullptr) return CU_MEMORYTYPE_ARRAY;
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  const bool on_host = kind == cudaMemcpyHostToHost || kind == only_this_end;
  return on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

CUDA_MEMCPY3D driver_form(const cudaMemcpy3DParms& c) {
  const CUmemorytype from = memory_type_of(c.srcArray, c.kind, cudaMemcpyHostToDevice);
  const CUmemorytype to = memory_type_of(c.dstArray, c.kind, cudaMemcpyDeviceToHost);
  return {
      .srcXInBytes = c.srcPos.x * unit_bytes(c.srcArray),
      .srcY = c.srcPos.y,
      .srcZ = c.srcPos.z,
      .srcMemoryType = from,
      .srcHost = from == CU_MEMORYTYPE_HOST ? c.srcPtr.ptr : nullptr,
      .srcDevice = from == CU_MEMORYTYPE_HOST ? 0 : number(c.srcPtr.ptr),
      .srcArray = same_as<CUarray>(c.srcArray),
      .srcPitch = c.srcPtr.pitch,
      .srcHeight = c.srcPtr.ysize,
      .dstXInBytes = c.dstPos.x * unit_bytes(c.dstArray),
      .dstY = c.dstPos.y,
      .dstZ = c.dstPos.z,
      .dstMemoryType = to,
      .dstHost = to == CU_MEMORYTYPE_HOST ? c.dstPtr.ptr : nullptr,
      .dstDevice = to == CU_MEMORYTYPE_HOST ? 0 : number(c.dstPtr.ptr),
      .dstArray = same_as<CUarray>(c.dstArray),
      .dstPitch = c.dstPtr.pitch,
      .dstHeight = c.dstPtr.ysize,
      .WidthInBytes = c.extent.width * unit_bytes(c.dstArray != nullptr ? c.dstArray : c.srcArray),
      .Height = c.extent.height,
      .Depth = c.extent.depth,
  };
}

CUdevice device_for_node(const CUgraphNodeParams& parameters) {
  switch (parameters.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return device_for_kernel(parameters.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return device_for(parameters.memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET: return device_for(parameters.memset.ctx);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return device_for(parameters.conditional.ctx);
    default: return static_cast<CUdevice>(the_device().ordinal());  // It needs no context.
  }
}

/// But for kernels and copies, the runtime's structures are the starts of the driver's.
template <typename Use>
CUresult with_node(const char* name, CUgraphNodeParams* parameters, Use use) {
  return initialised_call(name, [&] {
    const UsingDevice scope(device_for_node(at(parameters)));
    const CUgraphNodeType type = parameters->type;
    auto converted = std::bit_cast<cudaGraphNodeParams>(*parameters);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      converted.kernel = std::bit_cast<cudaKernelNodeParamsV2>(runtime_kernel(parameters->kernel));
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      converted.memcpy = {
          parameters->memcpy.flags, {}, runtime_form(parameters->memcpy.copyParams)};
    } else if (type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) {
      refuse(Status::kNotSupported, "a node for a batch of memory operations");
    }
    const cudaError_t error = use(&converted);
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) parameters->alloc.dptr = number(converted.alloc.dptr);
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      parameters->conditional.phGraph_out = converted.conditional.phGraph_out;
    }
    return error;
  });
}

}  // namespace
}  // namespace warpwise::cuda

using namespace warpwise::cuda;

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters, [&](auto* converted) {
    return cudaGraphAddNode(node, graph, after, same_as<const cudaGraphEdgeData*>(data), count,
                            converted);
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters,
                   [&](auto* converted) { return cudaGraphNodeSetParams(node, converted); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters, [&](auto* converted) {
    return cudaGraphExecNodeSetParams(executable, node, converted);
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(__func__, parameters, [&](auto* converted) {
    return cudaGraphAddKernelNode(node, graph, after, count, converted);
  });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(__func__, parameters, [&](auto* converted) {
    return cudaGraphKernelNodeSetParams(node, converted);
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(__func__, parameters, [&](auto* converted) {
    return cudaGraphExecKernelNodeSetParams(executable, node, converted);
  });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return initialised_call(__func__, [&] {
    cudaKernelNodeParams p{};
    runtime(cudaGraphKernelNodeGetParams, node, &p);
    at(parameters) = {static_cast<CUfunction>(p.func),
                      p.gridDim.x,
                      p.gridDim.y,
                      p.gridDim.z,
                      p.blockDim.x,
                      p.blockDim.y,
                      p.blockDim.z,
                      p.sharedMemBytes,
                      p.kernelParams,
                      p.extra};
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* parameters, CUcontext context) {
  return with_copy(__func__, context, parameters, [&](auto* converted) {
    return cudaGraphAddMemcpyNode(node, graph, after, count, converted);
  });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* parameters) {
  return initialised_call(__func__, [&] {
    const cudaMemcpy3DParms converted = runtime_form(at(parameters));
    return cudaGraphMemcpyNodeSetParams(node, &converted);
  });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* parameters, CUcontext context) {
  return with_copy(__func__, context, parameters, [&](auto* converted) {
    return cudaGraphExecMemcpyNodeSetParams(executable, node, converted);
  });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* parameters) {
  return initialised_call(__func__, [&] {
    cudaMemcpy3DParms copy{};
    runtime(cudaGraphMemcpyNodeGetParams, node, &copy);
    at(parameters) = driver_form(copy);
  });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* parameters,
                              CUcontext context) {
  return in_context(__func__, context, [&] {
    runtime(cudaGraphAddMemsetNode, node, graph, after, count, parameters);
  });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* parameters,
                                        CUcontext context) {
  return in_context(__func__, context, [&] {
    runtime(cudaGraphExecMemsetNodeSetParams, executable, node, parameters);
  });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph,
                                        CUcontext context, unsigned value, unsigned flags) {
  return in_context(__func__, context, [&] {
    runtime(cudaGraphConditionalHandleCreate, handle, graph, value, flags);
  });
}
