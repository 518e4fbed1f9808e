#include "ptx/type.h"

#include <array>

namespace warpwise::ptx {
namespace {

enum class Family : uint8_t { kOther, kSigned, kFloat };

struct TypeRow {
  std::string_view name;
  unsigned size;
  Family family = Family::kOther;
};

// Both tables are in the order of their enumeration.
constexpr auto kTypes = std::to_array<TypeRow>({
    {"pred", 1},
    {"b8", 1},
    {"b16", 2},
    {"b32", 4},
    {"b64", 8},
    {"b128", 16},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"s8", 1, Family::kSigned},
    {"s16", 2, Family::kSigned},
    {"s32", 4, Family::kSigned},
    {"s64", 8, Family::kSigned},
    {"f16", 2, Family::kFloat},
    {"f16x2", 4, Family::kFloat},
    {"bf16", 2, Family::kFloat},
    {"bf16x2", 4, Family::kFloat},
    {"f32", 4, Family::kFloat},
    {"f64", 8, Family::kFloat},
    {"texref", 8},
    {"samplerref", 8},
    {"surfref", 8},
});
static_assert(kTypes.size() == static_cast<size_t>(Type::kSurfRef) + 1);

constexpr auto kSpaces = std::to_array<std::string_view>(
    {"generic", "reg", "global", "const", "shared", "local", "param", "tex"});
static_assert(kSpaces.size() == static_cast<size_t>(Space::kTex) + 1);

const TypeRow& row_of(Type type) { return kTypes[static_cast<size_t>(type)]; }

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
  // PTX has no word for the generic space: it is the absence of one.
  for (auto i = static_cast<size_t>(Space::kReg); i < kSpaces.size(); ++i) {
    if (kSpaces[i] == name) return static_cast<Space>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Type type) { return row_of(type).name; }
std::string_view name_of(Space space) { return kSpaces[static_cast<size_t>(space)]; }

unsigned size_of(Type type) { return row_of(type).size; }
bool is_signed(Type type) { return row_of(type).family == Family::kSigned; }
bool is_float(Type type) { return row_of(type).family == Family::kFloat; }

}  // namespace warpwise::ptx
