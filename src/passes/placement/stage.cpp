#include "passes/placement/stage.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/bits.h"
#include "base/error.h"
#include "passes/placement/editing/loads.h"
#include "passes/placement/editing/offsets.h"
#include "passes/placement/editing/shared_copy.h"

namespace warpwise::passes {
namespace editing {
namespace {

using spec::Route;

bool is_copied(Route route) { return route == Route::kConstant || route == Route::kShared; }

/// What one array needs at a launch. The code and the binding both follow it.
struct Needs {
  bool moves = false;
  bool translated = false;  // Its loads take other addresses.
  // Words.
  std::optional<uint32_t> base;
  std::optional<uint32_t> bytes;
  std::map<uint32_t, uint32_t> textures;  // By the size of a texel.

  std::string constant;  // The variable that takes a copy.
};

struct LaunchNeeds {
  LaunchNeeds(const KernelArrays& kernel, std::span<const Staging> stagings,
              const Extents& extents) {
    if (stagings.size() != kernel.arrays.size() || extents.size() != kernel.arrays.size()) {
      fail("{} stagings and {} extents for {} arrays", stagings.size(), extents.size(),
           kernel.arrays.size());
    }
    for (size_t index = 0; index < kernel.arrays.size(); ++index) {
      const Array& array = kernel.arrays[index];
      add(array, is_constant(kernel, array), stagings[index], extents[index]);
    }
    for (const Site& site : kernel.sites) {
      Needs& needs = arrays[site.array];
      if (!site.movable || !needs.moves || stagings[site.array].route != Route::kTexture) continue;
      if (needs.textures.try_emplace(site.bytes, words).second) ++words;
    }
  }

  void add(const Array& array, bool constant, const Staging& staging,
           const std::optional<Extent>& extent) {
    Needs& needs = arrays.emplace_back();
    const Route route = staging.route;
    needs.moves = route != array.route;
    needs.translated = needs.moves && (constant || is_copied(route) || route == Route::kTexture);
    if (needs.moves && !array.pinned.empty()) {
      throw Refusal{text("{} cannot move: {}", array.name, array.pinned)};
    }
    if (!extent) {
      if (needs.translated) throw Refusal{text("{} cannot move: it has no extent", array.name)};
      return;
    }
    if (needs.moves && is_copied(route) &&
        (staging.capacity == 0 || staging.capacity % 16 != 0 || staging.capacity < extent->bytes)) {
      fail("the copy of {} needs a multiple of 16 bytes that holds {}, and has {}", array.name,
           extent->bytes, staging.capacity);
    }
    if (needs.translated || (!array.variable.empty() && !constant)) needs.base = words++;
    if (needs.moves && route == Route::kShared) needs.bytes = words++;
    if (constant && !needs.moves) needs.constant = array.variable;
    if (needs.moves && route == Route::kConstant) {
      needs.constant = text("warpwise_constant_{}", arrays.size() - 1);
    }
  }

  std::vector<Needs> arrays;
  uint32_t words = 0;
};

class Stager {
 public:
  Stager(const KernelArrays& kernel, std::span<const Staging> stagings, const Extents& extents)
      : kernel_(kernel),
        stagings_(stagings),
        needs_(kernel, stagings, extents),
        flow_(kernel.graph),
        editor_(kernel, needs_.words) {}

  ptx::Module run() && {
    for (uint32_t index = 0; index < kernel_.arrays.size(); ++index) prepare(index);
    copy_into_shared(copies_, editor_.entry());

    Offsets offsets(kernel_, flow_, editor_, moves_);
    std::map<uint32_t, Code> replacements;
    for (const Site& site : kernel_.sites) {
      if (!needs_.arrays[site.array].moves) continue;
      const uint32_t step = flow_.step_at(site.block, site.statement);
      const ptx::Instruction& load = *flow_.steps[step].instruction;
      if (site.movable) {
        reroute(site, load, offsets, {editor_.graph, replacements[step], load.position});
      } else if (is_constant(kernel_, kernel_.arrays[site.array])) {
        throw Refusal{text("'{}' needs its array in constant memory", load.mnemonic)};
      }
    }
    splice(replacements, std::move(offsets).definitions());
    if (std::ranges::any_of(needs_.arrays, &Needs::translated)) {
      remove_unused_arithmetic(editor_.graph);
    }
    return std::move(editor_).finish();
  }

 private:
  /// Declares the array's new home, and gives up its old one.
  void prepare(uint32_t index) {
    const Array& array = kernel_.arrays[index];
    const Needs& needs = needs_.arrays[index];
    const Staging& staging = stagings_[index];
    Move& move = moves_.emplace_back();
    move.from_base = staging.from_base;
    if (needs.base) move.base = editor_.parameter(*needs.base);

    if (!is_constant(kernel_, array)) {
      if (!array.variable.empty() && needs.base)
        editor_.replace_variable(array.variable, move.base);
    } else if (needs.moves) {
      editor_.shrink_variable(array.variable);
    } else if (!needs.constant.empty()) {
      editor_.clear_variable(array.variable);
    }
    if (!needs.moves || !is_copied(staging.route)) return;

    const bool shared = staging.route == Route::kShared;
    const ptx::Variable copy{.name = shared ? editor_.graph.new_name("copy") : needs.constant,
                             .space = shared ? ptx::Space::kShared : ptx::Space::kConst,
                             .type = ptx::Type::kB8,
                             .declared_alignment = 16,
                             .dimensions = {staging.capacity}};
    move.start = editor_.entry().read(copy.name);
    if (shared) {
      editor_.graph.declarations.emplace_back(copy);
      const Operand bytes = editor_.parameter(*needs.bytes, ptx::Type::kU32);
      copies_.push_back({move.start, move.base, bytes, staging.capacity});
    } else {
      editor_.module.variables.insert(editor_.module.variables.begin(), copy);
    }
  }

  void reroute(const Site& site, const ptx::Instruction& load, Offsets& offsets,
               const Emitter& out) {
    const Needs& needs = needs_.arrays[site.array];
    const Route route = stagings_[site.array].route;
    const Operand& address = address_in(load);
    if (!needs.translated) return load_by(route, load, address, out);

    const Frame frame{.array = site.array,
                      .shift = route == Route::kTexture ? lowest_bit(site.bytes) : 0};
    Operand place = offsets.of(named(address.name), frame, out);
    const auto displacement = static_cast<int64_t>(address.value);
    if (route == Route::kTexture) {
      // The register was rounded down to a texel and the sum is aligned, so this rounds up.
      const int64_t texels = (displacement + site.bytes - 1) >> frame.shift;
      if (texels != 0 || place.kind != Kind::kName) {
        place = out.word("add.s32", {place, integer(static_cast<int32_t>(texels))});
      }
      return load_texel(load, editor_.parameter(needs.textures.at(site.bytes)), place,
                        kernel_.graph, out);
    }
    if (!is_copied(route)) {
      const Operand& base = moves_[site.array].base;
      place = is_zero(place) ? base : out.wide("mad.wide.s32", {place, integer(1), base});
    }
    load_by(route, load, address_at(place, static_cast<int32_t>(displacement)), out);
  }

  void splice(const std::map<uint32_t, Code>& replacements, const std::vector<Code>& after) {
    uint32_t step = 0;
    for (FlowBlock& block : editor_.graph.blocks) {
      for (ptx::Statement& statement : std::exchange(block.code, {})) {
        if (const auto found = replacements.find(step); found != replacements.end()) {
          block.code.insert(block.code.end(), found->second.begin(), found->second.end());
        } else {
          block.code.push_back(std::move(statement));
        }
        block.code.insert(block.code.end(), after[step].begin(), after[step].end());
        ++step;
      }
    }
  }

  const KernelArrays& kernel_;
  std::span<const Staging> stagings_;
  LaunchNeeds needs_;
  Dataflow flow_;
  Editor editor_;
  std::vector<Move> moves_;
  std::vector<SharedCopy> copies_;
};

}  // namespace
}  // namespace editing

ptx::Module stage(const KernelArrays& kernel, std::span<const Staging> stagings,
                  const Extents& extents) {
  return editing::Stager(kernel, stagings, extents).run();
}

Binding bind(const KernelArrays& kernel, std::span<const Staging> stagings,
             const Extents& extents) {
  const editing::LaunchNeeds launch(kernel, stagings, extents);
  Binding binding{.words = std::vector<uint64_t>(launch.words)};
  for (size_t index = 0; index < extents.size(); ++index) {
    if (!extents[index]) continue;
    const Extent& extent = *extents[index];
    const editing::Needs& needs = launch.arrays[index];
    if (needs.base) binding.words[*needs.base] = extent.base;
    if (needs.bytes) binding.words[*needs.bytes] = extent.bytes;
    for (const auto& [bytes, word] : needs.textures) {
      binding.textures.push_back({word, extent, bytes});
    }
    if (!needs.constant.empty()) binding.copies.push_back({needs.constant, extent});
  }
  return binding;
}

}  // namespace warpwise::passes
