#include "ptx/marker.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/error.h"

namespace warpwise::ptx {
namespace {

constexpr std::string_view kMarkerPrefix = "warpwise_";
constexpr auto kMarkerKinds = std::to_array<std::string_view>(
    {"predict", "reconverge", "columns", "join", "wait", "cancel", "steering"});

std::string_view take_field(std::string_view& rest) {
  const std::string_view field = rest.substr(0, rest.find('_'));
  rest.remove_prefix(std::min(rest.size(), field.size() + 1));
  return field;
}

}  // namespace

std::optional<Marker> marker_in(const Variable& variable) {
  if (variable.space != Space::kReg || !variable.name.starts_with(kMarkerPrefix)) {
    return std::nullopt;
  }
  std::string_view rest = std::string_view(variable.name).substr(kMarkerPrefix.size());
  const auto* kind = std::ranges::find(kMarkerKinds, take_field(rest));
  const std::string_view digits = take_field(rest);
  // One that is too large stays so, for whoever checks it.
  uint32_t threshold = std::numeric_limits<uint32_t>::max();
  const char* end = digits.data() + digits.size();
  if (kind == kMarkerKinds.end() || digits.empty() ||
      std::from_chars(digits.data(), end, threshold).ptr != end) {
    return std::nullopt;
  }
  return Marker{static_cast<Marker::Kind>(kind - kMarkerKinds.begin()), threshold,
                std::string(rest)};
}

std::optional<Marker> marker_in(const Statement& statement) {
  const auto* variable = std::get_if<Variable>(&statement);
  return variable != nullptr ? marker_in(*variable) : std::nullopt;
}

Variable declaration_of(const Marker& marker) {
  return {.name = text("{}{}_{}{}{}", kMarkerPrefix, kMarkerKinds[static_cast<size_t>(marker.kind)],
                       marker.threshold, marker.name.empty() ? "" : "_", marker.name),
          .type = Type::kPred};
}

}  // namespace warpwise::ptx
