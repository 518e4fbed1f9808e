#include "device/ptx_listing.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "device/archive.h"
#include "device/digest.h"
#include "lower/program.h"
#include "ptx/call_graph.h"
#include "ptx/printer.h"

namespace warpwise::device {
namespace {

using OriginsByLine = std::map<uint32_t, lower::Origin>;

/// `rows` come under one .loc. Those that lowering folded away get the place of the others.
void share_place(std::span<PtxListing::Row> rows) {
  const auto placed = std::ranges::find_if(rows, [](const auto& row) { return row.line != 0; });
  if (placed == rows.end()) return;
  for (PtxListing::Row& row : rows) {
    if (row.line != 0 || row.text.ends_with(':')) continue;
    row.file = placed->file;
    row.line = placed->line;
  }
}

/// The first instruction of a line of PTX takes that line out of `origins`.
void list_function(const ptx::Function& function, OriginsByLine& origins, PtxListing& listing) {
  listing.rows.push_back({text(".{} {}", function.is_kernel ? "entry" : "func", function.name)});
  size_t since_loc = listing.rows.size();
  const auto end_loc = [&] {
    share_place(std::span(listing.rows).subspan(std::exchange(since_loc, listing.rows.size())));
  };
  for (const ptx::Statement& statement : function.body) {
    if (std::holds_alternative<ptx::Loc>(statement)) {
      end_loc();
    } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
      listing.rows.push_back({label->name + ':'});
    } else if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      const auto found = origins.extract(instruction->position.line);
      const lower::Origin origin = found ? found.mapped() : lower::Origin();
      listing.rows.push_back(
          {text("  {};", ptx::print(*instruction)), origin.ptx_line, origin.file, origin.line});
    }
  }
  end_loc();
}

}  // namespace

PtxListing list_ptx(const ptx::Module& module, const ptx::Function& kernel,
                    const lower::Program& program) {
  const ptx::CallGraph graph(module, kernel);
  OriginsByLine origins;
  for (const lower::Origin& origin : program.origins) origins.emplace(origin.ptx_line, origin);

  PtxListing listing{.files = program.files};
  list_function(kernel, origins, listing);
  for (const ptx::Function* function : graph.functions()) {
    if (function != &kernel && function->has_body) list_function(*function, origins, listing);
  }
  listing.id = digest_of(0, encode_all(listing));
  return listing;
}

}  // namespace warpwise::device
