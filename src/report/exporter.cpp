#include "report/exporter.h"

#include <array>
#include <nlohmann/json.hpp>

namespace warpwise::report {

ParsedJson parse_piece(std::string_view piece) {
  return std::make_shared<Exporter::Json>(Exporter::Json::parse(piece.substr(piece.find('{'))));
}

std::string compact(const Exporter::Json& value) {
  return value.dump(-1, ' ', false, Exporter::Json::error_handler_t::replace);
}

std::string_view name_of(device::TransferRecord::Kind kind) {
  // As Nsight Systems has them.
  constexpr std::array<std::string_view, 6> kNames = {"Memcpy HtoH", "Memcpy HtoD", "Memcpy DtoH",
                                                      "Memcpy DtoD", "Memcpy PtoP", "Memset"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace warpwise::report
