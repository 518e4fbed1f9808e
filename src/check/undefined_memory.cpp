// Undefined bits on their way into memory and out of it.

#include "check/undefined_values.h"

namespace warpwise::check {
namespace {

/// No type is aligned to more, so padding shares so many bytes with some member.
constexpr uint32_t kPaddingReach = 16;

uint64_t bits_of_bytes(uint32_t bytes) {
  uint64_t bits = 0;
  for (const unsigned byte : SetBits(bytes)) bits |= uint64_t{0xFF} << 8 * byte;
  return bits;
}

/// A byte of which some bits were set on purpose counts as written.
uint32_t bytes_of_bits(uint64_t bits, uint32_t count, bool computed) {
  uint32_t bytes = 0;
  for (uint32_t byte = 0; byte < count; ++byte, bits >>= 8) {
    bytes |= (computed ? (bits & 0xFF) != 0 : (bits & 0xFF) == 0xFF) ? 1U << byte : 0;
  }
  return bytes;
}

/// The values are normal as floats of any width, so that none is flushed or absorbed.
bool ignores_old_value(alu::AtomicRule rule) {
  constexpr uint64_t kOperand = 0x4040'4040'4040'4040;
  constexpr uint64_t kSmaller = 0x3F3F'3F3F'3F3F'3F3F;
  constexpr uint64_t kLarger = 0x4141'4141'4141'4141;
  const uint64_t from_zero = rule(0, kOperand, 1);
  return rule(kSmaller, kOperand, 1) == from_zero && rule(kLarger, kOperand, 1) == from_zero;
}

}  // namespace

Source UndefinedValues::source_at(const Actor& actor, const Area& area, uint64_t address) {
  if (area.owner != nullptr) {
    const auto copied = area.owner->copied.find(area.word(address));
    if (copied != area.owner->copied.end()) return copied->second;
  }
  const uint64_t around = (address - area.start) / kPaddingReach * kPaddingReach;
  return {
      .actor = actor,
      .location = area.location(address),
      .may_be_padding = count_bits(area.written->missing(around, kPaddingReach)) < kPaddingReach};
}

void UndefinedValues::access(const Step& step, const Batch& batch) {
  const lower::Op& op = step.op;
  const bool stores_tiles =
      op.kind == lower::OpKind::kMatrixMove && stores(op.mode_as<lower::MatrixMove>());
  if (op.kind == lower::OpKind::kStore || stores_tiles) return store(step, batch);
  const WrittenBytes& written = *batch.area.written;
  constexpr uint32_t kShortSpan = 2048;
  if (written.complete() ||
      (batch.span() <= kShortSpan &&
       written.all(batch.at.base + batch.at.lowest - batch.area.start, batch.span()))) {
    return;
  }
  if (op.kind == lower::OpKind::kLoad) load(step, batch);
  if (op.kind == lower::OpKind::kAtomic) update(step, batch);
}

void UndefinedValues::load(const Step& step, const Batch& batch) {
  const lower::Access& access = step.op.access;
  const RegisterShadow shadow = shadow_of(step);
  for (const unsigned lane : SetBits(batch.at.lanes)) {
    const uint64_t address = batch.address(lane);
    uint32_t missing = batch.area.written->missing(address - batch.area.start, access.bytes());
    for (unsigned element = 0; missing != 0; ++element, missing >>= access.element_bytes) {
      const uint32_t bytes = missing & ((1U << access.element_bytes) - 1);
      if (bytes == 0) continue;
      const uint64_t first = address + uint64_t{element} * access.element_bytes + lowest_bit(bytes);
      shadow.undefine(step.op.operands[element], lane, bits_of_bytes(bytes),
                      source_at(step.actor(lane), batch.area, first));
    }
  }
}

void UndefinedValues::update(const Step& step, const Batch& batch) {
  const bool exchanges = ignores_old_value(step.op.global_rule);
  const uint32_t bytes = batch.at.access_bytes;
  for (const unsigned lane : SetBits(batch.at.lanes)) {
    const uint64_t address = batch.address(lane);
    const uint32_t missing = batch.area.written->missing(address - batch.area.start, bytes);
    if (missing == 0) continue;
    if (!exchanges && count_bits(missing) == bytes) {
      report(source_at(step.actor(lane), batch.area, address), step.actor(lane),
             "is updated by an atomic");
    }
    batch.area.written->set(address - batch.area.start, bytes);
  }
}

void UndefinedValues::store(const Step& step, const Batch& batch) {
  const Area& area = batch.area;
  const exec::Addresses& at = batch.at;
  if (at.consecutive && is_run(at.lanes)) {
    area.written->set(at.base + at.lowest - area.start, batch.span());
  } else if (!area.written->complete()) {
    for (const unsigned lane : SetBits(at.lanes)) {
      area.written->set(batch.address(lane) - area.start, at.access_bytes);
    }
  }
  const lower::Op& op = step.op;
  if (!step.warp.traced || op.kind != lower::OpKind::kStore) return;
  const RegisterShadow shadow = shadow_of(step);
  const uint32_t size = op.access.element_bytes;
  for (unsigned element = 0; element < op.access.elements; ++element) {
    const alu::Operand data = op.source(1 + element);
    for (const unsigned lane : SetBits(shadow.lanes(data) & at.lanes)) {
      const Source& source = shadow.source(data);
      const uint32_t bytes = bytes_of_bits(shadow.bits(data, lane), size, source.computed);
      const bool is_result =
          source.computed ? bytes != 0 : !source.may_be_padding && count_bits(bytes) == size;
      if (area.owner == nullptr && is_result) {
        report(source, step.actor(lane), "reaches global memory");
        continue;
      }
      for (const unsigned byte : SetBits(bytes)) {
        const uint64_t address = batch.address(lane) + uint64_t{element} * size + byte;
        area.written->clear(address - area.start);
        if (area.owner != nullptr) area.owner->copied[area.word(address)] = source;
      }
    }
  }
}

// Local memory counts as written. It only passes on what is stored there, by whole words.
void UndefinedValues::access_local(const Step& step, const exec::Addresses& at) {
  auto& copies = step.block.copied;
  if (copies.empty() && !step.warp.traced) return;
  const lower::Op& op = step.op;
  const RegisterShadow shadow = shadow_of(step);
  const uint32_t size = op.access.element_bytes;
  const uint64_t whole = bits_of_bytes((1U << size) - 1);
  for (const unsigned lane : SetBits(at.lanes)) {
    const uint64_t thread = uint64_t{step.warp.index * kWarpSize + lane} << 32;
    for (unsigned element = 0; element < op.access.elements; ++element) {
      const uint32_t first = at.offsets[lane] + element * size;
      for (uint32_t byte = 0; byte < size; byte += 4) {
        const uint64_t word = thread | (first + byte) / 4;
        const uint64_t part = uint64_t{UINT32_MAX} << 8 * byte & whole;
        if (op.kind == lower::OpKind::kLoad) {
          const auto copied = copies.find(word);
          if (copied == copies.end()) continue;
          const alu::Operand to = op.operands[element];
          shadow.undefine(to, lane, shadow.bits(to, lane) | part, copied->second);
          continue;
        }
        const alu::Operand data = op.source(1 + element);
        const uint64_t bits = size >= 4 ? shadow.bits(data, lane) & part : 0;
        if (bits == part || (bits != 0 && shadow.source(data).computed)) {
          copies[word] = shadow.source(data);
        } else {
          copies.erase(word);
        }
      }
    }
  }
}

void UndefinedValues::copy(const Actor& actor, const Stretch& from, const Stretch& to) {
  to.area.written->set(to.address - to.area.start, to.bytes);
  const uint64_t first = from.address - from.area.start;
  if (from.area.written->all(first, from.bytes)) return;
  for (uint32_t byte = 0; byte < from.bytes; ++byte) {
    if (from.area.written->missing(first + byte, 1) == 0) continue;
    to.area.written->clear(to.address + byte - to.area.start);
    if (to.area.owner == nullptr || byte % 4 != 0) continue;
    const Source source = source_at(actor, from.area, from.address + byte);
    to.area.owner->copied[to.area.word(to.address + byte)] = source;
  }
}

}  // namespace warpwise::check
