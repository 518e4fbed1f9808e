#pragma once

#include "lower/address.h"
#include "lower/builder.h"
#include "ptx/marker.h"

namespace warpwise::lower {

/// Each emits the operations for the builder's instruction, and takes the modifiers it understands.
/// One that ends a block must not throw Unsupported after that.
using Decoder = void (*)(Builder& builder, Modifiers& modifiers);

// decode_data.cpp
void decode_alu(Builder& builder, Modifiers& modifiers);
void decode_mov(Builder& builder, Modifiers& modifiers);
void decode_cvta(Builder& builder, Modifiers& modifiers);
void decode_isspacep(Builder& builder, Modifiers& modifiers);

// decode_video.cpp
void decode_video(Builder& builder, Modifiers& modifiers);

// decode_memory.cpp
void decode_load(Builder& builder, Modifiers& modifiers);
void decode_store(Builder& builder, Modifiers& modifiers);
void decode_atomic(Builder& builder, Modifiers& modifiers);
void decode_fence(Builder& builder, Modifiers& modifiers);
void decode_hint(Builder& builder, Modifiers& modifiers);
void decode_createpolicy(Builder& builder, Modifiers& modifiers);
/// Fence::kCluster is the half of a barrier operation that orders memory, and takes no issue slot.
void emit_fence(Builder& builder, Fence fence, const Access& orders);

// decode_texture.cpp
void decode_texture(Builder& builder, Modifiers& modifiers);
void decode_texture_query(Builder& builder, Modifiers& modifiers);
void decode_istypep(Builder& builder, Modifiers& modifiers);
void decode_surface(Builder& builder, Modifiers& modifiers);
void decode_surface_reduction(Builder& builder, Modifiers& modifiers);

// decode_async.cpp
void decode_copy(Builder& builder, Modifiers& modifiers);
void decode_mbarrier(Builder& builder, Modifiers& modifiers);
void decode_setmaxnreg(Builder& builder, Modifiers& modifiers);

// decode_cluster.cpp
void decode_mapa(Builder& builder, Modifiers& modifiers);
void decode_getctarank(Builder& builder, Modifiers& modifiers);
void decode_cluster_barrier(Builder& builder, Modifiers& modifiers);
/// A bulk load's mbarrier as a source, with the ranks in `mask` if it is a multicast.
Value bulk_barrier(Builder& builder, const ptx::Operand& barrier, const ptx::Operand* mask);
/// Follows the write of st.async or red.async, and reports its bytes to the mbarrier.
void emit_completion(Builder& builder, const ptx::Operand& barrier, ptx::Space space,
                     uint32_t bytes);

// decode_tensor.cpp
void decode_tensor_copy(Builder& builder, Modifiers& modifiers);
void decode_tensormap(Builder& builder, Modifiers& modifiers);
void decode_prefetch(Builder& builder, Modifiers& modifiers);

// decode_control.cpp
void decode_branch(Builder& builder, Modifiers& modifiers);
void decode_switch(Builder& builder, Modifiers& modifiers);
void decode_exit(Builder& builder, Modifiers& modifiers);
void decode_trap(Builder& builder, Modifiers& modifiers);
void decode_sleep(Builder& builder, Modifiers& modifiers);
/// Emits an operation that no lane comes back from.
void emit_terminator(Builder& builder, const Instr& instr);
void emit_unsupported(Builder& builder, std::string what);

// decode_calls.cpp
void decode_call(Builder& builder, Modifiers& modifiers);
void decode_return(Builder& builder, Modifiers& modifiers);
void decode_alloca(Builder& builder, Modifiers& modifiers);
void decode_stacksave(Builder& builder, Modifiers& modifiers);
void decode_stackrestore(Builder& builder, Modifiers& modifiers);
/// Declares a .param variable of a call or a .func, which lives in registers.
Symbol declare_words(Builder& builder, const ptx::Variable& variable);
/// ld.param and st.param of one element of such a variable.
Value read_words(Builder& builder, const Symbol& words, uint64_t offset, ptx::Type type);
void write_words(Builder& builder, const Symbol& words, uint64_t offset, ptx::Type type,
                 Value data);
/// Fills a function's parameter from the argument words, from `first` on. Returns their number.
uint32_t receive_argument(Builder& builder, const Symbol& parameter, uint32_t first);
void emit_return(Builder& builder);

// decode_warp.cpp
void decode_barrier(Builder& builder, Modifiers& modifiers);
void decode_shuffle(Builder& builder, Modifiers& modifiers);
void decode_vote(Builder& builder, Modifiers& modifiers);
void decode_match(Builder& builder, Modifiers& modifiers);
void decode_redux(Builder& builder, Modifiers& modifiers);
void decode_elect(Builder& builder, Modifiers& modifiers);
void decode_activemask(Builder& builder, Modifiers& modifiers);
void emit_warp_sync(Builder& builder, Value members);

// decode_convergence.cpp
/// For a marker that joins, waits at or cancels a convergence barrier. `kind` says which.
void emit_convergence(Builder& builder, OpKind kind, const ptx::Marker& marker,
                      const ptx::Position& position);

}  // namespace warpwise::lower
