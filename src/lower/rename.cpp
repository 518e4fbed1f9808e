#include "lower/rename.h"

#include <unordered_map>

#include "lower/liveness.h"

namespace warpwise::lower {

void rename_values(Routine& routine) {
  const Liveness liveness(routine);
  for (size_t index = 0; index < routine.blocks.size(); ++index) {
    std::vector<Instr>& code = routine.blocks[index].code;

    // Later blocks find the last value of a register under its old name.
    std::unordered_map<uint32_t, const Value*> last_writes;
    for (const uint32_t reg : liveness.out[index]) last_writes[reg] = nullptr;
    for (const Instr& instr : code) {
      for (const Value& result : instr.results()) {
        if (!result.is_register() || !liveness.replaces(instr, result)) continue;
        if (last_writes.contains(result.index)) last_writes[result.index] = &result;
      }
    }

    std::unordered_map<uint32_t, uint32_t> names;
    const auto rename = [&](Value& value) {
      if (!value.is_register()) return;
      if (const auto name = names.find(value.index); name != names.end()) {
        value.index = name->second;
      }
    };
    for (Instr& instr : code) {
      for (Value& source : instr.sources()) rename(source);
      rename(instr.guard);
      for (Value& result : instr.results()) {
        if (result.is_register() && liveness.replaces(instr, result)) {
          const auto last = last_writes.find(result.index);
          const bool leaves = last != last_writes.end() && last->second == &result;
          names[result.index] =
              leaves ? result.index : routine.new_register(result.register_class).index;
        }
        rename(result);
      }
    }
  }
}

}  // namespace warpwise::lower
