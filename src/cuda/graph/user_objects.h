#pragma once

#include "cuda/graph/graph.h"

// A user object's destructor runs when neither the program, nor a graph, nor a launch has it.

namespace warpwise::cuda::graph {

cudaUserObject_t create_user_object(void* data, cudaHostFn_t destructor, unsigned count);
void retain(cudaUserObject_t object, unsigned count);
void release(cudaUserObject_t object, unsigned count);
/// With `move`, the references are the program's, and not new ones.
void retain(Graph& graph, cudaUserObject_t object, unsigned count, bool move);
void release(Graph& graph, cudaUserObject_t object, unsigned count);

}  // namespace warpwise::cuda::graph
