#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "alu/alu.h"
#include "alu/atomic.h"

namespace warpwise::lower {

/// What an operation does. Its operands are given as "results <- sources".
enum class OpKind : uint8_t {
  kAlu,          // As alu::bind says.
  kSpecial,      // value <-                        `mode` is a Special.
  kLoad,         // elements <- address
  kStore,        // <- address, elements
  kAtomic,       // [old value] <- address, b, c
  kTexture,      // components <- object, words     `mode` is a TextureMode, as for the next.
  kTextureInfo,  // results <- object, words        `target` is the bytes of a surface access.
  kAlloca,       // address, stack pointer <- bytes, stack pointer
  kFence,        // `mode` is a Fence.
  kHint,         // Takes an issue slot, and changes nothing that a program can see.
  kSleep,        // <- nanoseconds
  kBranch,       // Forwards to `target`.
  kLoopBack,     // Backwards to `target`. `mode` is a Loop.
  kSwitch,       // <- index                        `target` is a table. All its targets are ahead.
  kCall,         // To `target`. Arguments and results pass in the argument words.
  kCallAddress,  // <- address                      `target` is a table.
  kReturn,
  kExit,
  kTrap,
  kBarrier,         // [result] <- id, threads or 0, predicate       `mode` is a Barrier.
  kClusterBarrier,  // `mode` is a ClusterBarrier.
  kCollective,      // value, predicate <- members, a, b, c          `mode` is a Collective.
  kJoin,            // `target` is a convergence barrier, as for the next two. None has a guard.
  kWait,            // `mode` is how many waiting lanes are enough, from 1 to 32.
  kCancel,
  kCopy,  // <- global address, shared address, [CopyExtent]   `target` displaces the second.
  // <- global address, shared address, mbarrier, bytes
  kBulkCopy,      // `mode` is a Bulk, and `target` the bytes of a reduction's elements.
  kTensorCopy,    // <- tensor map, shared address, mbarrier, coordinates   `mode` is a Bulk.
  kPeerCopy,      // <- source, destination, mbarrier, bytes   From shared memory to a cluster's.
  kCopyGroup,     // `mode` is a CopyGroup. A wait leaves `target` groups pending.
  kMbarrier,      // [state or predicate] <- address, [value]   `mode` is an Mbarrier.
  kSetRegisters,  // `mode` is a RegisterChange, to `target` for each thread.
  kMatrixMove,  // tiles <- address, or <- address, tiles, or tile <- tile   `mode` is a MatrixMove.
  kProduct,     // `mode` is into Program::products, and `target` into Program::operand_lists.
  kGroupProduct,  // The same, by a warpgroup.
  kService,       // [result words] <- argument words              `mode` is a Service.
  kUnsupported,   // `target` is into Program::messages.
};

/// Values that differ between threads, blocks or moments. The rest are constants.
enum class Special : uint8_t {
  kThreadX,
  kThreadY,
  kThreadZ,
  kBlockX,
  kBlockY,
  kBlockZ,
  kClusterX,
  kClusterY,
  kClusterZ,
  kLane,
  kWarp,
  kSm,
  kLanesEqual,
  kLanesBelow,
  kLanesUpTo,
  kLanesAbove,
  kLanesFrom,
  kActiveLanes,
  kClock,  // 64 bits, like the next.
  kGlobalTimer,
};

enum class Fence : uint8_t {
  kBlock,    // Orders accesses for the threads of one block.
  kDevice,   // And for all others.
  kAcquire,  // The second half of an acquiring read, for the whole device.
  kProxy,    // Between a thread's own accesses and its bulk copies.
  kSharedProxy,
  kCluster,  // Comes with a barrier that names the cluster. It is idle in a launch with none.
};

enum class Loop : uint8_t {
  kPlain,
  kSpin,  // Whether it ends depends on what another thread writes, or on the clock.
};

enum class Barrier : uint8_t { kSync, kArrive, kCount, kAll, kAny };

enum class ClusterBarrier : uint8_t { kArrive, kWait };

enum class Collective : uint8_t {
  kSync,
  kShuffleUp,
  kShuffleDown,
  kShuffleButterfly,
  kShuffleIndex,
  kVoteAll,  // The votes read `a` as a predicate.
  kVoteAny,
  kVoteUniform,
  kBallot,
  kMatchAny,  // The matches read `a` and `b` as the two halves of a value.
  kMatchAll,
  kReduceAdd,
  kReduceMinSigned,
  kReduceMaxSigned,
  kReduceMinUnsigned,
  kReduceMaxUnsigned,
  kReduceAnd,
  kReduceOr,
  kReduceXor,
  kElect,
};

/// The mode of a kCopy: what its last source says. The bytes that it does not read become zero.
enum class CopyExtent : uint8_t { kWhole, kSized, kUnlessIgnored };

enum class RegisterChange : uint8_t { kIncrease, kDecrease };
constexpr uint32_t kRegisterStep = 8;

enum class Bulk : uint8_t { kLoad, kStore, kReduce, kPrefetch };

enum class CopyGroup : uint8_t {
  kCommit,
  kWait,
  kBulkCommit,
  kBulkWait,
  kBulkWaitRead,
  kProductCommit,
  kProductWait
};

enum class MatrixMove : uint8_t { kLoad, kLoadTransposed, kTranspose, kStore, kStoreTransposed };
constexpr bool stores(MatrixMove move) { return move >= MatrixMove::kStore; }

enum class Mbarrier : uint8_t {
  kInit,
  kInvalidate,
  kExpect,
  kComplete,
  kArrive,  // `target` has the flags below.
  kArriveAfterCopies,
  kTestWait,  // The waits take a state if their value is wide, and else a parity.
  kTryWait,
};

constexpr uint32_t kArrivalDrops = 1;
constexpr uint32_t kArrivalExpects = 2;  // Its value is bytes, and it counts as one.
constexpr uint32_t kArrivalMustNotComplete = 4;
constexpr uint32_t kArrivalIsExtra = 8;  // cp.async.mbarrier.arrive without .noinc.

/// The counts of an mbarrier have 20 bits. The pending one is the lowest of its state.
constexpr uint32_t kMaxMbarrierCount = (1U << 20) - 1;

enum class Service : uint8_t { kPrintf, kAssertFail, kMalloc, kFree, kRuntime };

/// The function that stands for Service::kRuntime. It takes the number of a call of CUDA's device
/// runtime and the address of its arguments, and gives a value and an error.
constexpr std::string_view kRuntimeService = "__warpwise_device_runtime";

/// Generic addresses reach the private spaces through these windows of 4 GiB.
constexpr uint64_t kSharedWindow = 0x1F00'0000'0000;
constexpr uint64_t kLocalWindow = 0x1F01'0000'0000;
constexpr uint64_t kParamWindow = 0x1F02'0000'0000;

/// In a program that `maps_ranks`, a shared address has its block's rank from this bit on.
constexpr unsigned kRankShift = 24;
constexpr uint32_t kSharedOffsetMask = (1U << kRankShift) - 1;

/// .const variables lie in this many bytes at the start of device memory.
constexpr uint64_t kConstantSpaceBytes = uint64_t{64} << 20;

/// Frames and alloca keep the stack pointer a multiple of this.
constexpr uint32_t kStackAlignment = 16;

/// The shape of a load, store or atomic.
struct Access {
  int32_t displacement = 0;
  ptx::Space space = ptx::Space::kGeneric;
  uint8_t element_bytes = 0;
  uint8_t elements = 1;
  bool wide_data : 1 = false;  // The data registers, which may be wider than the elements.
  bool sign_extend : 1 = false;
  bool strong : 1 = false;  // Volatile, atomic or scoped: a way for threads to signal each other.
  bool skips_l1 : 1 = false;
  bool combines : 1 = false;      // An atomic that ptxas reduces across the warp, and does once.
  bool counts_lanes : 1 = false;  // A shared atomic that adds up the lanes of each word at once.
  bool floating : 1 = false;      // An atomic on floating-point values.
  bool loops_in_shared : 1 =
      false;                    // An atomic that shared memory can only do by compare-and-swap.
  bool read_only : 1 = false;   // ld.global.nc, or a texture fetch.
  bool in_cluster : 1 = false;  // By a .shared::cluster address, which may be another block's.
  bool multicast : 1 = false;  // A bulk load, whose mbarrier is wide: the upper word has the ranks.
  bool is_volatile : 1 = false;
  bool aligned : 1 = false;  // A barrier that all lanes of a warp must reach by one instruction.

  // Of a fence, or of any other operation: whether it orders global memory between blocks. Stress
  // mode does so just before the operation, so an acquire must be a later one than its read.
  bool releases : 1 = false;
  bool acquires : 1 = false;

  unsigned bytes() const { return unsigned{element_bytes} * elements; }
};

constexpr unsigned kMaxOperands = 8;

/// One machine operation, decoded so that running it needs no look-up.
struct Op {
  OpKind kind = OpKind::kAlu;
  uint8_t results = 0;
  uint8_t sources = 0;
  alu::Cost cost;  // With no `operations`, it stands for a PTX detail that machine code lacks.
  uint32_t mode = 0;
  alu::Handler handler = nullptr;

  alu::Operand guard = 0;  // A lane runs if its bit of (guard ^ guard_flip) is set.
  LaneMask guard_flip = 0;
  std::array<alu::Operand, kMaxOperands> operands{};  // Results, then sources.

  Access access;
  uint32_t target = 0;
  uint32_t loop_end = 0;  // Lanes that loop back wait for those that are still before this.
  alu::AtomicRule global_rule = nullptr;
  alu::AtomicRule shared_rule = nullptr;

  alu::Operand source(unsigned index) const { return operands[results + index]; }

  template <typename Enum>
  Enum mode_as() const {
    return static_cast<Enum>(mode);
  }

  /// Its operands may be too many for `operands`, so it has none there.
  bool has_operand_list() const {
    return kind == OpKind::kProduct || kind == OpKind::kGroupProduct;
  }
  bool uses_matrices() const { return kind == OpKind::kMatrixMove || has_operand_list(); }

  bool may_reach_cluster() const {
    return access.in_cluster || access.space == ptx::Space::kGeneric;
  }

  /// Whether its result can change while nothing else in the thread does.
  bool polls() const {
    if (kind == OpKind::kSpecial) return mode_as<Special>() >= Special::kClock;
    return access.strong && results > 0;
  }
};

}  // namespace warpwise::lower
