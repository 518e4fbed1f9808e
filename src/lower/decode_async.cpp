// Asynchronous copies, mbarriers, and the registers that specialised warps hand over.
#include "base/error.h"
#include "lower/decoders.h"

namespace warpwise::lower {
namespace {

using ptx::Space;
using ptx::Type;

template <typename Mode>
Instr& emit_async(Builder& builder, OpKind kind, Mode mode, const std::vector<Value>& results = {},
                  const std::vector<Value>& sources = {}) {
  Instr& instr = builder.emit(InstrFactory::make(kind, results, sources));
  instr.op.mode = static_cast<uint32_t>(mode);
  return instr;
}

uint32_t constant_operand(Builder& builder, size_t index) {
  const ptx::Operand& operand = builder.operand(index);
  if (operand.kind != ptx::Operand::Kind::kInteger || operand.value > INT32_MAX) {
    builder.malformed(text("operand {} must be a constant that is not negative", index + 1));
  }
  return static_cast<uint32_t>(operand.value);
}

/// The operands from `first` on, all of which are words.
void add_words(Builder& builder, size_t first, std::vector<Value>& values) {
  for (size_t index = first; index < builder.instruction().operands.size(); ++index) {
    values.push_back(builder.source(builder.operand(index), Type::kB32));
  }
}

void emit_mbarrier(Builder& builder, Mbarrier action, uint32_t flags, const Address& address,
                   const std::vector<Value>& results, std::vector<Value> values) {
  values.insert(values.begin(), address.base);
  Op& op = emit_async(builder, OpKind::kMbarrier, action, results, values).op;
  op.target = flags;
  op.access = address.access;
  op.access.element_bytes = sizeof(uint64_t);
  op.access.strong = action >= Mbarrier::kTestWait;
  op.access.wide_data = values.size() > 1 && values[1].is_wide();
}

Address mbarrier_address(Builder& builder, Modifiers& modifiers, size_t index) {
  const Space space = modifiers.take_space();
  modifiers.require_one_of({"b64"});
  modifiers.require_none_left();
  const Address address = resolve(builder, address_operand(builder, index), space);
  if (address.access.space != Space::kShared && address.access.space != Space::kGeneric) {
    builder.malformed("an mbarrier must be in shared memory");
  }
  return address;
}

void decode_arrival(Builder& builder, Modifiers& modifiers, uint32_t flags) {
  if (modifiers.take("expect_tx")) flags |= kArrivalExpects;
  if (modifiers.take("noComplete")) flags |= kArrivalMustNotComplete;
  const Address address = mbarrier_address(builder, modifiers, 1);
  const bool needs_value = (flags & (kArrivalExpects | kArrivalMustNotComplete)) != 0;
  if (needs_value || builder.instruction().operands.size() > 2) builder.expect_operands(3);
  std::vector<Value> values;
  add_words(builder, 2, values);
  std::vector<Value> state;
  if (builder.operand(0).kind != ptx::Operand::Kind::kSink) {
    state = {builder.result(builder.operand(0), Type::kB64)};
  }
  emit_mbarrier(builder, Mbarrier::kArrive, flags, address, state, values);
}

void decode_wait(Builder& builder, Modifiers& modifiers, Mbarrier wait) {
  const Type phase = modifiers.take("parity") ? Type::kB32 : Type::kB64;
  const Address address = mbarrier_address(builder, modifiers, 1);
  const bool hinted = wait == Mbarrier::kTryWait && builder.instruction().operands.size() > 3;
  builder.expect_operands(hinted ? 4 : 3);
  // An H100 gives up after the same time, whatever the hint.
  const std::vector<Value> values = {builder.source(builder.operand(2), phase)};
  emit_mbarrier(builder, wait, 0, address, {builder.result(builder.operand(0), Type::kPred)},
                values);
}

void decode_pending_count(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"b64"});
  builder.expect_operands(2);
  const Value state = builder.source(builder.operand(1), Type::kB64);
  const Value low = builder.resize(state, alu::RegisterClass::kWord);
  builder.emit(builder.factory.alu("and.b32", {builder.result(builder.operand(0), Type::kB32), low,
                                               builder.factory.word(kMaxMbarrierCount)}));
}

/// Returns false for any other instruction.
bool decode_group(Builder& builder, Modifiers& modifiers, bool bulk) {
  const CopyGroup commit = bulk ? CopyGroup::kBulkCommit : CopyGroup::kCommit;
  if (modifiers.take("commit_group")) {
    emit_async(builder, OpKind::kCopyGroup, commit);
  } else if (!bulk && modifiers.take("wait_all")) {
    emit_async(builder, OpKind::kCopyGroup, commit);
    emit_async(builder, OpKind::kCopyGroup, CopyGroup::kWait);
  } else if (modifiers.take("wait_group")) {
    const CopyGroup wait = !bulk                    ? CopyGroup::kWait
                           : modifiers.take("read") ? CopyGroup::kBulkWaitRead
                                                    : CopyGroup::kBulkWait;
    const uint32_t pending = constant_operand(builder, 0);
    emit_async(builder, OpKind::kCopyGroup, wait).op.target = pending;
  } else {
    return false;
  }
  return true;
}

bool is_predicate(Builder& builder, const ptx::Operand& operand) {
  if (operand.kind != ptx::Operand::Kind::kName) return false;
  const std::optional<Symbol> found = builder.scopes.find(operand.name);
  return found && found->first.register_class == alu::RegisterClass::kPredicate;
}

void decode_small_copy(Builder& builder, Modifiers& modifiers) {
  const bool skips_l1 = modifiers.require_one_of({"ca", "cg"}) == 1;
  modifiers.require_one_of({"shared", "shared::cta"});
  modifiers.require_one_of({"global"});
  const size_t policies = modifiers.take("L2::cache_hint") ? 1 : 0;
  drop_cache_hints(modifiers);
  modifiers.require_none_left();

  const uint32_t bytes = constant_operand(builder, 2);
  if (bytes != 16 && (skips_l1 || (bytes != 4 && bytes != 8))) {
    builder.malformed("it copies 16 bytes or, with .ca, 4 or 8");
  }
  const Address to = resolve(builder, address_operand(builder, 0), Space::kShared);
  const Address from = resolve(builder, address_operand(builder, 1), Space::kGlobal);
  std::vector<Value> sources = {from.base, to.base};
  CopyExtent extent = CopyExtent::kWhole;
  if (builder.instruction().operands.size() > 3 + policies) {
    const bool ignores = is_predicate(builder, builder.operand(3));
    const Value value = builder.source(builder.operand(3), ignores ? Type::kPred : Type::kB32);
    if (ignores || builder.factory.literal_of(value) != bytes) {
      extent = ignores ? CopyExtent::kUnlessIgnored : CopyExtent::kSized;
      sources.push_back(value);
    }
  }
  Op& op = emit_async(builder, OpKind::kCopy, extent, {}, sources).op;
  op.target = static_cast<uint32_t>(to.access.displacement);
  op.access = from.access;
  op.access.element_bytes = static_cast<uint8_t>(bytes);
  op.access.skips_l1 = skips_l1;
}

void take_reduction(Modifiers& modifiers, Op& op) {
  const std::initializer_list<std::string_view> operations = {"add", "inc", "dec", "min",
                                                              "max", "and", "or",  "xor"};
  const std::string_view operation = operations.begin()[modifiers.require_one_of(operations)];
  const Type type = modifiers.take_type();
  modifiers.take("noftz");
  op.global_rule = alu::atomic_rule(operation, type, Space::kGlobal);
  if (op.global_rule == nullptr) throw Unsupported{};
  op.target = ptx::size_of(type);
  op.access.floating = ptx::is_float(type);
}

void decode_peer_copy(Builder& builder, Modifiers& modifiers, bool reduces) {
  modifiers.require_one_of({"shared::cluster"});
  modifiers.require_one_of({"shared::cta"});
  modifiers.require_one_of({"mbarrier::complete_tx::bytes"});
  const auto address = [&](size_t index) {
    return flat_address(builder, address_operand(builder, index), Space::kShared);
  };
  Instr copy = InstrFactory::make(
      OpKind::kPeerCopy, {},
      {address(1), address(0), address(3), builder.source(builder.operand(2), Type::kB32)});
  if (reduces) take_reduction(modifiers, copy.op);
  builder.emit(copy);
}

void decode_bulk_copy(Builder& builder, Modifiers& modifiers, bool reduces) {
  if (!modifiers.take("global")) return decode_peer_copy(builder, modifiers, reduces);
  drop_cache_hints(modifiers);
  const Value none = builder.factory.word(0);
  if (!reduces && modifiers.take("prefetch")) {
    modifiers.require_one_of({"L2"});
    emit_async(builder, OpKind::kBulkCopy, Bulk::kPrefetch, {},
               {flat_address(builder, address_operand(builder, 0), Space::kGlobal), none, none,
                builder.source(builder.operand(1), Type::kB32)});
    return;
  }
  if (modifiers.take_space() != Space::kShared) throw Unsupported{};
  const bool loads = modifiers.require_one_of({"bulk_group", "mbarrier::complete_tx::bytes"}) == 1;
  if (loads && reduces) throw Unsupported{};
  const bool multicast = loads && modifiers.take("multicast::cluster");
  const ptx::Operand* const mask = multicast ? &builder.operand(4) : nullptr;
  const auto address = [&](size_t index, Space space) {
    return flat_address(builder, address_operand(builder, index), space);
  };
  Instr copy = InstrFactory::make(
      OpKind::kBulkCopy, {},
      {address(loads ? 1 : 0, Space::kGlobal), address(loads ? 0 : 1, Space::kShared),
       loads ? bulk_barrier(builder, address_operand(builder, 3), mask) : none,
       builder.source(builder.operand(2), Type::kB32)});
  copy.op.mode = static_cast<uint32_t>(loads     ? Bulk::kLoad
                                       : reduces ? Bulk::kReduce
                                                 : Bulk::kStore);
  copy.op.access.multicast = multicast;
  copy.op.access.in_cluster = builder.instruction().has("shared::cluster");
  if (reduces) take_reduction(modifiers, copy.op);
  builder.emit(copy);
}

/// ptxas ignores setmaxnreg in debug code, and unless the kernel fixes its registers at entry.
bool hands_over_registers(const KernelContext& context) {
  const auto has = [&](std::string_view name) {
    return context.calls.functions()[0]->directive(name) != nullptr;
  };
  return context.options.from_ptxas && context.factory.machine().optimised &&
         (has("maxnreg") || (has("minnctapersm") && (has("maxntid") || has("reqntid"))));
}

}  // namespace

void decode_copy(Builder& builder, Modifiers& modifiers) {
  modifiers.require_one_of({"async"});
  const bool bulk = modifiers.take("bulk");
  if (modifiers.take("tensor")) return decode_tensor_copy(builder, modifiers);
  if (decode_group(builder, modifiers, bulk)) return;
  if (bulk) return decode_bulk_copy(builder, modifiers, modifiers.take("reduce"));
  if (!modifiers.take("mbarrier")) return decode_small_copy(builder, modifiers);

  modifiers.require_one_of({"arrive"});
  const uint32_t flags = modifiers.take("noinc") ? 0 : kArrivalIsExtra;
  emit_mbarrier(builder, Mbarrier::kArriveAfterCopies, flags,
                mbarrier_address(builder, modifiers, 0), {}, {});
}

// One block's accesses are seen in order, so only an ordering for the cluster needs a fence.
void decode_mbarrier(Builder& builder, Modifiers& modifiers) {
  const bool relaxed = modifiers.take_one_of({"relaxed", "release", "acquire"}) == 0U;
  const bool orders = modifiers.take_one_of({"cta", "cluster"}) == 1U && !relaxed;
  if (const auto arrival = modifiers.take_one_of({"arrive", "arrive_drop"})) {
    if (orders) emit_fence(builder, Fence::kCluster, {.releases = true});
    return decode_arrival(builder, modifiers, *arrival == 0 ? 0 : kArrivalDrops);
  }
  if (const auto wait = modifiers.take_one_of({"test_wait", "try_wait"})) {
    if (orders) builder.hold_guard();
    decode_wait(builder, modifiers, *wait == 0 ? Mbarrier::kTestWait : Mbarrier::kTryWait);
    if (orders) emit_fence(builder, Fence::kCluster, {.acquires = true});
    return;
  }
  if (modifiers.take("pending_count")) return decode_pending_count(builder, modifiers);

  const auto action = static_cast<Mbarrier>(
      modifiers.require_one_of({"init", "inval", "expect_tx", "complete_tx"}));
  const Address address = mbarrier_address(builder, modifiers, 0);
  builder.expect_operands(action == Mbarrier::kInvalidate ? 1 : 2);
  std::vector<Value> values;
  add_words(builder, 1, values);
  emit_mbarrier(builder, action, 0, address, {}, values);
}

void decode_setmaxnreg(Builder& builder, Modifiers& modifiers) {
  const auto change = static_cast<RegisterChange>(modifiers.require_one_of({"inc", "dec"}));
  modifiers.take("sync");
  modifiers.take("aligned");
  modifiers.require_one_of({"u32"});
  const uint32_t count = constant_operand(builder, 0);
  if (count < 24 || count > 256 || count % kRegisterStep != 0) {
    builder.malformed(text("{} is not a multiple of 8 from 24 to 256", count));
  }
  if (!hands_over_registers(builder.context)) return decode_hint(builder, modifiers);
  uint32_t& most = builder.context.most_registers;
  most = std::max(most, count);
  emit_async(builder, OpKind::kSetRegisters, change).op.target = count;
}

}  // namespace warpwise::lower
