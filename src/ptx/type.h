#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpwise::ptx {

/// PTX's fundamental types, and the alternate formats that instructions name.
enum class Type : uint8_t {
  kPred,
  kB8,
  kB16,
  kB32,
  kB64,
  kB128,
  kU8,
  kU16,
  kU32,
  kU64,
  kS8,
  kS16,
  kS32,
  kS64,
  kF16,
  kF16x2,
  kBf16,
  kBf16x2,
  kF32,
  kF64,
  kTexRef,
  kSamplerRef,
  kSurfRef,
};

enum class Space : uint8_t { kGeneric, kReg, kGlobal, kConst, kShared, kLocal, kParam, kTex };

/// Names come and go without their leading dot: "u32", "shared".
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);
std::string_view name_of(Type type);
std::string_view name_of(Space space);

/// A predicate counts as one byte, and an opaque reference as eight.
unsigned size_of(Type type);
bool is_signed(Type type);
bool is_float(Type type);

}  // namespace warpwise::ptx
