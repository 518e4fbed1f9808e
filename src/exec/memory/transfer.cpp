#include "exec/memory/transfer.h"

#include <cstring>

namespace warpwise::exec {
namespace {

template <typename T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
void write_as(std::byte* address, uint64_t value) {
  const auto narrow = static_cast<T>(value);
  std::memcpy(address, &narrow, sizeof narrow);
}

template <typename Element, typename Register>
void gather(const std::byte* base, const uint32_t* offsets, LaneMask lanes, Register* to) {
  for (const unsigned lane : SetBits(lanes)) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): extending the sign is the point.
    to[lane] = static_cast<Register>(read_as<Element>(base + offsets[lane]));
  }
}

template <typename Unsigned>
void gather_narrow(const std::byte* base, const uint32_t* offsets, LaneMask lanes,
                   const lower::Access& access, std::byte* to) {
  const auto extend = [&](auto* registers) {
    if (access.sign_extend) {
      gather<std::make_signed_t<Unsigned>>(base, offsets, lanes, registers);
    } else {
      gather<Unsigned>(base, offsets, lanes, registers);
    }
  };
  if (access.wide_data) {
    extend(reinterpret_cast<uint64_t*>(to));
  } else {
    extend(reinterpret_cast<uint32_t*>(to));
  }
}

template <typename Element>
void scatter(std::byte* base, const uint32_t* offsets, LaneMask lanes, const std::byte* from) {
  using Register = std::conditional_t<sizeof(Element) == 8, uint64_t, uint32_t>;
  const auto* values = reinterpret_cast<const Register*>(from);
  for (const unsigned lane : SetBits(lanes)) write_as<Element>(base + offsets[lane], values[lane]);
}

/// The usual size is spelled out, so that it is a few vector moves.
void copy_run(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 128) {
    std::memcpy(to, from, 128);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

Transfer::Transfer(const lower::Op& operation, const alu::Registers& warp_registers,
                   std::byte* memory, const Addresses& addresses)
    : op(&operation),
      registers(warp_registers),
      base(memory),
      offsets(addresses.offsets.data()),
      consecutive(addresses.consecutive) {
  for (unsigned index = 1; index < op->sources; ++index) {
    data[index - 1] = registers.lanes<std::byte>(op->source(index));
  }
}

/// Whether memory holds the lanes exactly as a register does.
bool Transfer::is_one_copy(LaneMask lanes) const {
  return consecutive && op->access.elements == 1 && is_run(lanes) &&
         op->access.element_bytes == (op->access.wide_data ? 8 : 4);
}

size_t Transfer::element_offset(unsigned element) const {
  const size_t byte = size_t{element} * op->access.element_bytes;
  return byte / 4 * word_stride + byte % 4;
}

uint64_t Transfer::read(const std::byte* address) const {
  switch (op->access.element_bytes) {
    case 1: return read_as<uint8_t>(address);
    case 2: return read_as<uint16_t>(address);
    case 4: return read_as<uint32_t>(address);
    default:
      return read_as<uint32_t>(address) | uint64_t{read_as<uint32_t>(address + word_stride)} << 32;
  }
}

void Transfer::write(std::byte* address, uint64_t value) const {
  switch (op->access.element_bytes) {
    case 1: return write_as<uint8_t>(address, value);
    case 2: return write_as<uint16_t>(address, value);
    case 4: return write_as<uint32_t>(address, value);
    default:
      write_as<uint32_t>(address, value);
      write_as<uint32_t>(address + word_stride, value >> 32);
  }
}

uint64_t Transfer::datum(unsigned index, unsigned lane) const {
  if (op->access.wide_data) return reinterpret_cast<const uint64_t*>(data[index])[lane];
  return reinterpret_cast<const uint32_t*>(data[index])[lane];
}

void Transfer::set_result(unsigned index, unsigned lane, uint64_t value) const {
  if (op->access.wide_data) {
    registers.lanes<uint64_t>(op->operands[index])[lane] = value;
  } else {
    registers.lanes<uint32_t>(op->operands[index])[lane] = static_cast<uint32_t>(value);
  }
}

void Transfer::load(LaneMask lanes) const {
  const lower::Access& access = op->access;
  const size_t bytes = access.element_bytes;
  if (is_one_copy(lanes)) {
    const unsigned first = lowest_bit(lanes);
    return copy_run(registers.lanes<std::byte>(op->operands[0]) + first * bytes,
                    base + offsets[first], count_bits(lanes) * bytes);
  }
  for (unsigned element = 0; element < access.elements; ++element) {
    const std::byte* const from = base + element_offset(element);
    auto* const to = registers.lanes<std::byte>(op->operands[element]);
    if (bytes == 1) {
      gather_narrow<uint8_t>(from, offsets, lanes, access, to);
    } else if (bytes == 2) {
      gather_narrow<uint16_t>(from, offsets, lanes, access, to);
    } else if (bytes == 4) {
      gather_narrow<uint32_t>(from, offsets, lanes, access, to);
    } else if (word_stride == 4) {
      gather<uint64_t>(from, offsets, lanes, reinterpret_cast<uint64_t*>(to));
    } else {
      for (const unsigned lane : SetBits(lanes))
        set_result(element, lane, read(from + offsets[lane]));
    }
  }
}

void Transfer::store(LaneMask lanes) const {
  const size_t bytes = op->access.element_bytes;
  if (is_one_copy(lanes)) {
    const unsigned first = lowest_bit(lanes);
    return copy_run(base + offsets[first], data[0] + first * bytes, count_bits(lanes) * bytes);
  }
  for (unsigned element = 0; element < op->access.elements; ++element) {
    std::byte* const to = base + element_offset(element);
    if (bytes == 1) {
      scatter<uint8_t>(to, offsets, lanes, data[element]);
    } else if (bytes == 2) {
      scatter<uint16_t>(to, offsets, lanes, data[element]);
    } else if (bytes == 4) {
      scatter<uint32_t>(to, offsets, lanes, data[element]);
    } else if (word_stride == 4) {
      scatter<uint64_t>(to, offsets, lanes, data[element]);
    } else {
      for (const unsigned lane : SetBits(lanes)) write(to + offsets[lane], datum(element, lane));
    }
  }
}

bool Transfer::store_would_change(LaneMask lanes) const {
  const unsigned spare_bits = 64 - 8 * unsigned{op->access.element_bytes};
  for (unsigned element = 0; element < op->access.elements; ++element) {
    for (const unsigned lane : SetBits(lanes)) {
      const uint64_t old = read(base + element_offset(element) + offsets[lane]);
      if ((old ^ datum(element, lane)) << spare_bits != 0) return true;
    }
  }
  return false;
}

/// An atomic of 16 bytes has two sources, to each of which the rule applies, or four for a
/// compare-and-swap.
bool Transfer::update_pairs(LaneMask lanes, alu::AtomicRule rule) const {
  using Pair = std::array<uint64_t, 2>;
  bool changes = false;
  for (const unsigned lane : SetBits(lanes)) {
    std::byte* const low = base + offsets[lane];
    std::byte* const high = low + element_offset(1);
    const Pair old = {read(low), read(high)};
    const Pair operand = {datum(0, lane), datum(1, lane)};
    Pair updated = old;
    if (op->sources == 3) {
      updated = {rule(old[0], operand[0], 0), rule(old[1], operand[1], 0)};
    } else if (old == operand) {
      updated = {datum(2, lane), datum(3, lane)};
    }
    write(low, updated[0]);
    write(high, updated[1]);
    changes |= updated != old;
    for (unsigned index = 0; index < op->results; ++index) set_result(index, lane, old[index]);
  }
  return changes;
}

bool Transfer::update(LaneMask lanes, alu::AtomicRule rule) const {
  if (op->access.elements == 2) return update_pairs(lanes, rule);
  const unsigned spare_bits = 64 - 8 * unsigned{op->access.element_bytes};
  uint64_t changes = 0;
  for (const unsigned lane : SetBits(lanes)) {
    std::byte* const address = base + offsets[lane];
    const uint64_t old = read(address);
    const uint64_t updated = rule(old, datum(0, lane), datum(1, lane));
    write(address, updated);
    changes |= old ^ updated;
    if (op->results > 0) set_result(0, lane, old);
  }
  return changes << spare_bits != 0;
}

}  // namespace warpwise::exec
