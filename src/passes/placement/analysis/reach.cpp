#include "passes/placement/analysis/reach.h"

#include "passes/placement/analysis/far_offsets.h"
#include "ptx/names.h"

namespace warpwise::passes::analysis {
namespace {

/// Which parameters C++ declares as pointers. Empty if the name does not say.
std::vector<bool> declared_pointers(const ptx::Function& function) {
  const std::string signature = ptx::demangle(function.name);
  if (!signature.ends_with(')')) return {};
  std::vector<bool> last_first = {signature.ends_with("*)")};
  int depth = 1;
  for (size_t index = signature.size() - 2; index > 0 && depth > 0; --index) {
    const char letter = signature[index];
    if (letter == ')' || letter == '>') ++depth;
    if (letter == '(' || letter == '<') --depth;
    if (letter == ',' && depth == 1) last_first.push_back(signature[index - 1] == '*');
  }
  if (last_first.size() != function.parameters.size()) return {};
  return {last_first.rbegin(), last_first.rend()};
}

/// The roots that are certainly not integers.
Roots find_pointers(const Origins& origins, const ptx::Function& function) {
  const std::vector<bool> declared = declared_pointers(function);
  Roots pointers;
  for (uint32_t index = 0; index < origins.roots.size(); ++index) {
    const Root& root = origins.roots[index];
    pointers[index] = index < kFixedRoots || root.variable != nullptr ||
                      (!declared.empty() && declared[root.parameter]);
  }
  pointers.reset(kLoadedRoot);
  // An address's only root is its pointer, unless another pointer hides in its number. The plainest
  // addresses come first, to reveal those.
  for (const Roots& suspects : {~Roots(), Roots()}) {
    for (const Origin& address : origins.addresses) {
      if ((address.mixed() & (suspects | pointers)).any()) continue;
      for (const Sum& sum : address.sums()) {
        if (sum.part == Sum::Part::kWhole && sum.added.count() == 1) pointers |= sum.added;
      }
      pointers.reset(kLoadedRoot);
    }
  }
  return pointers;
}

Roots bases_of(const Sum& sum, const Roots& mixed, const Roots& pointers) {
  const Roots unknown = Roots().set(kLoadedRoot);
  if (sum.part != Sum::Part::kWhole || sum.added.none()) return unknown;
  // In a + b - c, with c a pointer, either of the others may be the one that c cancels.
  if ((sum.taken & pointers).any()) return sum.added;
  if ((sum.added & pointers).any()) return sum.added & pointers;
  return sum.added[kLoadedRoot] || (mixed & pointers).any() ? unknown : sum.added;
}

}  // namespace

std::vector<Reach> find_reaches(const KernelSteps& kernel, const Origins& origins,
                                const ptx::Function& function) {
  const Roots pointers = find_pointers(origins, function);
  Roots wide = Roots(pointers).set(kLoadedRoot);
  for (uint32_t root = kFixedRoots; root < origins.roots.size(); ++root) {
    if (origins.roots[root].is_read_whole) wide.set(root);
  }

  const std::vector<bool> far = find_far_offsets(kernel, origins);
  std::vector<Reach> reaches(kernel.steps.size());
  for (const Step& step : kernel.steps) {
    if (!step.use) continue;
    const Origin& address = origins.addresses[kernel.index_of(step)];
    const ptx::Space space = step.use->space;
    Roots bases;
    if (space == ptx::Space::kShared || space == ptx::Space::kLocal) {
      bases.set(space == ptx::Space::kShared ? kSharedRoot : kLocalRoot);
    } else if (space == ptx::Space::kParam) {
      bases.set(kParameterRoot);
    } else {
      for (const Sum& sum : address.sums()) bases |= bases_of(sum, address.mixed(), pointers);
      // The offset may cancel the base, as in p[q - p].
      if ((bases & address.mixed()).any()) {
        // Local memory is followed only where it is the base.
        if (address.mixed()[kLocalRoot] && !bases[kLocalRoot]) bases.set(kLoadedRoot);
        bases |= address.mixed() & wide;
      }
      if (bases.none()) bases.set(kLoadedRoot);
    }
    Reach& reach = reaches[kernel.index_of(step)];
    for (uint32_t root = 0; root < origins.roots.size(); ++root) {
      if (bases[root] && root < kFixedRoots) reach.others.set(root);
      if (bases[root] && root >= kFixedRoots) reach.roots.push_back(root);
    }
    if (step.address != kNoNode && far[step.address] && reach.may_be_off_chip() &&
        !reach.is_unknown()) {
      reach.has_far_offset = true;
      reach.others.set(kLoadedRoot);
    }
  }
  return reaches;
}

}  // namespace warpwise::passes::analysis
