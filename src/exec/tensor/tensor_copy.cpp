#include "exec/tensor/tensor_copy.h"

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "alu/out_of_bounds.h"
#include "base/error.h"
#include "exec/memory/access.h"
#include "exec/memory/bad_address.h"
#include "exec/stop.h"
#include "exec/tensor/box.h"

namespace warpwise::exec {
namespace {

using lower::Bulk;

constexpr uint32_t kBoxAlignment = 128;
constexpr uint64_t kNanFill = uint64_t{alu::kOutOfBoundsNan} * 0x0001'0001'0001'0001;

/// Null unless PTX allows the reduction on such elements.
alu::AtomicRule tensor_reduction(std::string_view operation, TensorMap::Type type) {
  using enum TensorMap::Type;
  const bool bitwise = operation == "and" || operation == "or" || operation == "xor";
  const auto rule = [&](ptx::Type as, ptx::Space space = ptx::Space::kGlobal) {
    return alu::atomic_rule(operation, as, space);
  };
  switch (type) {
    case kU32: return rule(bitwise ? ptx::Type::kB32 : ptx::Type::kU32);
    case kS32: return rule(bitwise ? ptx::Type::kB32 : ptx::Type::kS32);
    case kU64: return rule(bitwise ? ptx::Type::kB64 : ptx::Type::kU64);
    case kS64:
      return operation == "add" ? nullptr : rule(bitwise ? ptx::Type::kB64 : ptx::Type::kS64);
    case kF16: return rule(ptx::Type::kF16);
    case kBf16: return rule(ptx::Type::kBf16);
    case kF32:
    case kTf32:
      return rule(ptx::Type::kF32, ptx::Space::kShared);  // The rule that keeps subnormals.
    case kF32Flushed:
    case kTf32Flushed: return rule(ptx::Type::kF32);
    default: return nullptr;
  }
}

/// One thread's copy.
class TensorCopier {
 public:
  TensorCopier(const lower::Op& op, unsigned lane, Warp& warp, Context& context)
      : op_(op),
        lane_(lane),
        warp_(warp),
        context_(context),
        grid_(context.grid),
        copy_(context.bulk_copy),
        rank_(op.sources - lower::kFirstCoordinate),
        im2col_((op.target & lower::kIm2colCopy) != 0) {
    copy_.pieces.clear();
    copy_ = {.action = op.mode_as<Bulk>(),
             .pieces = std::move(copy_.pieces),
             .descriptor = source<uint64_t>(lower::kMapSource)};
  }

  void run() {
    const TensorMap map = rank_ > 0 ? read_map() : TensorMap{};
    if (rank_ > 0) describe(map);
    start_bulk_copy(copy_, lane_, warp_, context_);
  }

 private:
  template <typename T>
  T source(unsigned index) const {
    return warp_.registers.lanes<T>(op_.source(index))[lane_];
  }

  [[noreturn]] void fault(Outcome outcome, std::string_view how) const {
    constexpr std::array<std::string_view, 4> kVerbs = {"loads", "stores", "reduces", "prefetches"};
    stop_thread(outcome, grid_, warp_, lane_, text("{} a tensor's box {}", kVerbs[op_.mode], how));
  }

  [[noreturn]] void fault_at_map(ptx::Space space, uint64_t address) const {
    fault(Outcome::kIllegalAddress,
          text("with a tensor map at {}", describe_bad_address(space, address, grid_)));
  }

  void read_map_bytes(std::span<std::byte> to) const {
    const uint64_t address = copy_.descriptor;
    const auto offset = static_cast<uint32_t>(address);
    const uint64_t window = address - offset;
    if (window == lower::kLocalWindow || window == lower::kSharedWindow) {
      fault(Outcome::kIllegalAddress,
            text("with a tensor map in {} memory. It must be in global or constant memory, or be a "
                 "`const __grid_constant__` parameter",
                 window == lower::kLocalWindow ? "local" : "shared"));
    }
    if (address % kTensorMapAlignment != 0) {
      fault(Outcome::kMisalignedAddress,
            text("with a tensor map whose address is {} bytes past a multiple of {}",
                 address % kTensorMapAlignment, kTensorMapAlignment));
    }
    if (window == lower::kParamWindow) {
      if (offset + to.size() > grid_.program.parameter_bytes) {
        fault_at_map(ptx::Space::kParam, offset);
      }
      std::memcpy(to.data(), &grid_.parameters()[offset], to.size());
      return;
    }
    for (const uint64_t end : {address, address + to.size() - 1}) {
      if (!grid_.environment.memory.is_mapped(end)) fault_at_map(ptx::Space::kGlobal, end);
    }
    read_global(address, to, context_);
  }

  TensorMap read_map() const {
    TensorMap map;
    read_map_bytes(std::as_writable_bytes(std::span(&map, 1)));
    if (!is_tensor_map(map)) {
      fault(Outcome::kIllegalInstruction,
            "with 128 bytes that are no tensor map. Check that cuTensorMapEncodeTiled succeeded, "
            "and that its result was copied here");
    }
    if (const auto rule = broken_rule(map)) {
      fault(Outcome::kIllegalInstruction, text("with a tensor map in which {}", *rule));
    }
    if (map.rank() != rank_) {
      fault(Outcome::kIllegalInstruction,
            text("with a .{}d instruction and a tensor map of rank {}", rank_, map.rank()));
    }
    if (map.is_im2col() != im2col_) {
      fault(Outcome::kIllegalInstruction,
            im2col_ ? "in .im2col mode, with a tensor map from cuTensorMapEncodeTiled"
                    : "in .tile mode, with a tensor map from cuTensorMapEncodeIm2col");
    }
    if (im2col_ && map.interleave != TensorMap::Interleave::kNone) {
      fault(Outcome::kUnsupported, "in .im2col mode with an interleave, which is unsupported");
    }
    return map;
  }

  void check_filter_base(const TensorMap& map, const Coordinates& base) const {
    for (unsigned dimension = 1; dimension < map.last_dimension; ++dimension) {
      const PixelRange range(map, dimension);
      if (base[dimension] >= range.first && base[dimension] <= range.last) continue;
      fault(Outcome::kIllegalInstruction,
            text("at {} in dimension {}, where the map's pixel box goes from {} to {}",
                 base[dimension], dimension, range.first, range.last));
    }
  }

  Coordinates read_corner() const {
    const bool writes = copy_.action == Bulk::kStore || copy_.action == Bulk::kReduce;
    Coordinates corner{};
    for (unsigned dimension = 0; dimension < rank_; ++dimension) {
      corner[dimension] = im2col_ && dimension == 0
                              ? static_cast<int32_t>(source<uint64_t>(lower::kFirstCoordinate))
                              : source<int32_t>(lower::kFirstCoordinate + dimension);
      if (writes && corner[dimension] < 0) {
        fault(Outcome::kIllegalInstruction,
              text("at {} in dimension {}. Only a load may have a negative coordinate",
                   corner[dimension], dimension));
      }
    }
    return corner;
  }

  void check_buffer(uint32_t shared, uint64_t bytes) const {
    if (shared % kBoxAlignment != 0) {
      fault(Outcome::kMisalignedAddress,
            text("at shared address {:#x}, which is not a multiple of {}", shared, kBoxAlignment));
    }
    if (shared + bytes > grid_.shared_bytes) {
      fault(Outcome::kIllegalAddress,
            text("of {} bytes, which reaches {}", bytes,
                 describe_bad_address(ptx::Space::kShared, shared + bytes - 1, grid_)));
    }
  }

  void choose_reduction(TensorMap::Type type) {
    const std::string_view operation = lower::kTensorReductions[op_.target & ~lower::kIm2colCopy];
    const ElementType& element = element_type(type);
    copy_.rule = tensor_reduction(operation, type);
    copy_.element_bytes = static_cast<uint8_t>(element.bytes);
    copy_.floating = element.floating;
    if (copy_.rule == nullptr) {
      fault(Outcome::kIllegalInstruction,
            text("with .{}, which elements of {} do not allow", operation, element.name));
    }
  }

  void describe(const TensorMap& map) {
    const Coordinates corner = read_corner();
    if (im2col_) check_filter_base(map, corner);
    const uint64_t offsets = im2col_ ? source<uint64_t>(lower::kFirstCoordinate) >> 32 : 0;
    const TensorBox box(map, corner, static_cast<uint32_t>(offsets));
    if (const int64_t start = int64_t{corner[0]} * box.unit_bytes(); start % 16 != 0) {
      fault(Outcome::kIllegalInstruction,
            text("at {} in dimension 0. That is byte {} of a row, and must be a multiple of 16",
                 corner[0], start));
    }
    const uint32_t shared = aim_bulk_copy(copy_, op_, lane_, warp_, grid_);
    if (copy_.action != Bulk::kPrefetch) {
      check_buffer(shared, box.shared_bytes());
    } else if (box.shared_bytes() > grid_.gpu.shared.bytes_per_sm) {
      return;  // No load could follow this hint, and a box can have 2^40 elements.
    }
    if (copy_.action == Bulk::kReduce) choose_reduction(map.type);
    if (map.fill == TensorMap::Fill::kNan) copy_.fill = kNanFill;
    copy_.rounds_to_tf32 = map.type >= TensorMap::Type::kTf32;
    copy_.rows = static_cast<uint32_t>(box.rows());
    box.list_pieces(shared, copy_.pieces);
  }

  const lower::Op& op_;
  unsigned lane_;
  Warp& warp_;
  Context& context_;
  const Grid& grid_;
  BulkCopy& copy_;
  unsigned rank_;
  bool im2col_;
};

/// Those of `lanes` whose store has the same map, buffer and corner as `lane`'s.
LaneMask same_store(const lower::Op& op, LaneMask lanes, unsigned lane, const Warp& warp) {
  const auto keep_equal = [&](const auto* values) {
    for (const unsigned other : SetBits(lanes)) {
      if (values[other] != values[lane]) lanes &= ~lane_bit(other);
    }
  };
  keep_equal(warp.registers.lanes<uint64_t>(op.source(lower::kMapSource)));
  keep_equal(warp.registers.lanes<uint32_t>(op.source(lower::kSharedSource)));
  for (unsigned index = lower::kFirstCoordinate; index < op.sources; ++index) {
    if (index == lower::kFirstCoordinate && (op.target & lower::kIm2colCopy) != 0) {
      keep_equal(warp.registers.lanes<uint64_t>(op.source(index)));
    } else {
      keep_equal(warp.registers.lanes<uint32_t>(op.source(index)));
    }
  }
  return lanes;
}

}  // namespace

void copy_tensor(const lower::Op& op, LaneMask lanes, Warp& warp, Context& context) {
  while (lanes != 0) {
    const unsigned lane = lowest_bit(lanes);
    TensorCopier(op, lane, warp, context).run();
    LaneMask served = lane_bit(lane);
    // CUTLASS has a whole warp store each box, and ptxas makes that one copy.
    if (op.mode_as<Bulk>() == Bulk::kStore) {
      served = same_store(op, lanes, lane, warp);
      if (context.has_clock()) context.bulk_jobs.back().signal.lanes = served;
    }
    lanes &= ~served;
  }
}

}  // namespace warpwise::exec
