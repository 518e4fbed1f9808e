#include "lower/merge_accesses.h"

#include <unordered_map>
#include <utility>

#include "lower/definitions.h"
#include "lower/effects.h"
#include "lower/forms.h"

namespace warpwise::lower {
namespace {

constexpr uint32_t kWidestAccess = 16;

bool can_merge(const Instr& instr) {
  const Access& access = instr.op.access;
  const bool near = access.space == ptx::Space::kShared || access.space == ptx::Space::kLocal;
  return effect_of(instr) == Effect::kAccess && near && !access.strong && !access.in_cluster &&
         access.element_bytes == (access.wide_data ? 8 : 4);
}

std::span<const Value> data_of(const Instr& access) {
  return access.op.kind == OpKind::kLoad ? access.results() : access.sources().subspan(1);
}

/// `access` with other data, starting `shift` bytes further on.
Instr reshaped(Instr access, const std::vector<Value>& data, int32_t shift) {
  const bool load = access.op.kind == OpKind::kLoad;
  const auto count = static_cast<uint8_t>(data.size());
  const Value address = access.sources()[0];
  access.values = {};
  access.op.results = load ? count : 0;
  access.op.sources = load ? 1 : count + 1;
  access.sources()[0] = address;
  std::ranges::copy(data, access.values.begin() + (load ? 0 : 1));
  access.op.access.elements = count;
  access.op.access.displacement += shift;
  return access;
}

void drop_unread_halves(Routine& routine) {
  const Tally tally(routine);
  const auto any_read = [&](const std::vector<Value>& values) {
    return !std::ranges::all_of(values, [&](Value value) { return tally.unread(value); });
  };
  for (Block& block : routine.blocks) {
    for (Instr& load : block.code) {
      while (load.op.results > 1 && can_merge(load)) {
        const std::span<Value> results = load.results();
        const auto middle = results.begin() + load.op.results / 2;
        const std::vector<Value> low(results.begin(), middle);
        const std::vector<Value> high(middle, results.end());
        if (any_read(low) == any_read(high)) break;
        const auto half = static_cast<int32_t>(load.op.access.bytes() / 2);
        load = any_read(low) ? reshaped(load, low, 0) : reshaped(load, high, half);
      }
    }
  }
}

/// Merges the accesses of one block. Loads meet at the first of them, and stores at
/// the last.
class AccessMerger {
 public:
  AccessMerger(Routine& routine, InstrFactory& factory, Forms& forms, std::vector<Instr>& code)
      : routine_(routine), factory_(factory), forms_(forms), code_(code) {}

  void run() {
    for (uint32_t at = 0; at < code_.size(); ++at) {
      const Instr& instr = code_[at];
      close_groups_before(instr);
      if (can_merge(instr)) join_group(at);
      forms_.step(instr);
      instr.for_each_use([&](Value use) { history(use).mentioned = at + 1; });
      for (const Value result : instr.results()) history(result) = {at + 1, at + 1};
    }
    for (Open& open : open_) close(open);

    std::vector<Instr> merged;
    merged.reserve(code_.size());
    for (uint32_t at = 0; at < code_.size(); ++at) {
      const auto change = changes_.find(at);
      if (change == changes_.end()) {
        merged.push_back(code_[at]);
      } else {
        merged.insert(merged.end(), change->second.begin(), change->second.end());
      }
    }
    code_ = std::move(merged);
  }

 private:
  /// One more than the place of the last instruction that did so, or 0.
  struct History {
    uint32_t written = 0;
    uint32_t mentioned = 0;
  };

  struct Member {
    uint32_t at;
    uint32_t offset;     // In the aligned bytes that the group shares.
    uint32_t mentioned;  // The history of its data, before it.
  };
  using Group = std::vector<Member>;

  /// The aligned address and its alignment, the size of an element, and the guard.
  using Key = std::tuple<Form, uint32_t, uint8_t, Value::Kind, uint32_t, uint32_t, LaneMask>;

  /// The groups of one space that can still grow: all of loads, or all of stores from one base.
  struct Open {
    ptx::Space space;
    OpKind kind = OpKind::kLoad;
    uint32_t base = 0;
    std::map<Key, Group> groups{};
  };

  History& history(Value value) { return value.is_register() ? histories_[value.index] : spare_; }
  uint32_t written(Value value) { return value.is_register() ? history(value).written : 0; }

  // ptxas merges no loads across a store to their space, even one that is plainly elsewhere.
  void close_groups_before(const Instr& instr) {
    const Effect effect = effect_of(instr);
    if (effect == Effect::kNone) return;
    for (Open& open : open_) {
      const ptx::Space space = instr.op.access.space;
      if (effect == Effect::kAccess && space != open.space && space != ptx::Space::kGeneric)
        continue;
      const bool alike =
          effect == Effect::kAccess && instr.op.kind == open.kind && !instr.op.access.strong;
      if (alike && (open.kind == OpKind::kLoad || can_overtake(instr, open))) continue;
      close(open);
    }
  }

  /// Whether the open stores can come after `store` without changing what memory holds.
  bool can_overtake(const Instr& store, const Open& open) {
    if (!can_merge(store) || forms_.address_of(store).base != open.base) return false;
    const auto [key, offset] = key_of(store);
    auto group = open.groups.lower_bound({std::get<Form>(key), 0, 0, {}, 0, 0, 0});
    for (; group != open.groups.end(); ++group) {
      if (std::get<Form>(group->first) != std::get<Form>(key)) break;
      for (const Member& member : group->second) {
        const uint32_t end = member.offset + code_[member.at].op.access.bytes();
        if (offset < end && member.offset < offset + store.op.access.bytes()) return false;
      }
    }
    return store.op.access.bytes() <= std::get<1>(key);
  }

  std::pair<Key, uint32_t> key_of(const Instr& access) {
    const Form address = forms_.address_of(access);
    const KnownBits bits = forms_.bits_of(address);
    const uint32_t alignment = std::min(1U << std::min(bits.low(), 31U), kWidestAccess);
    const auto offset = static_cast<uint32_t>(bits.ones % alignment);
    const Value guard = access.guard;
    return {{Form{address.base, static_cast<uint32_t>(address.offset - offset)}, alignment,
             access.op.access.element_bytes, guard.kind, guard.index, written(guard),
             access.op.guard_flip},
            offset};
  }

  /// Whether the stores' registers still hold their data. If so, they now must until `at`.
  bool keep_data_until(const Group& stores, uint32_t at) {
    for (const Member& store : stores) {
      for (const Value data : data_of(code_[store.at])) {
        if (written(data) > store.at) return false;
        history(data).mentioned = at + 1;
      }
    }
    return true;
  }

  void join_group(uint32_t at) {
    const Instr& access = code_[at];
    const auto [key, offset] = key_of(access);
    const uint32_t bytes = access.op.access.bytes();
    if (bytes >= std::get<1>(key) || offset % bytes != 0) return;
    Open& open = *std::ranges::find(open_, access.op.access.space, &Open::space);
    open.kind = access.op.kind;
    open.base = std::get<Form>(key).base;
    Group& group = open.groups[key];
    if (open.kind == OpKind::kStore && !keep_data_until(group, at)) {
      merge(std::exchange(group, {}), 0, std::get<1>(key));
    }
    uint32_t mentioned = 0;
    for (const Value data : access.results())
      mentioned = std::max(mentioned, history(data).mentioned);
    group.push_back({at, offset, mentioned});
  }

  void close(Open& open) {
    for (const auto& [key, group] : open.groups) merge(group, 0, std::get<1>(key));
    open.groups.clear();
  }

  /// Makes one access of the members in these bytes if enough of them are used, or else tries each
  /// half. A store needs all its words, and a load three of four.
  void merge(Group group, uint32_t begin, uint32_t bytes) {
    std::erase_if(group, [&](const Member& each) { return each.offset - begin >= bytes; });
    if (group.size() < 2 || bytes < 8) return;
    uint32_t words = 0;
    bool repeats = false;
    for (const Member& member : group) {
      const uint32_t own = ((1U << code_[member.at].op.access.bytes() / 4) - 1)
                           << member.offset / 4;
      repeats |= (words & own) != 0;
      words |= own;
    }
    const bool load = code_[group[0].at].op.kind == OpKind::kLoad;
    const uint32_t unused = bytes / 4 - count_bits(words);
    if (unused > (load && bytes == kWidestAccess ? 1U : 0U)) {
      merge(group, begin, bytes / 2);
      return merge(group, begin + bytes / 2, bytes / 2);
    }

    const Member& host = load ? group.front() : group.back();
    const uint32_t element_bytes = code_[host.at].op.access.element_bytes;
    std::vector<Value> data(bytes / element_bytes);
    for (const Member& member : group) {
      std::vector<Instr>& rest = changes_[member.at];
      uint32_t element = (member.offset - begin) / element_bytes;
      for (const Value value : data_of(code_[member.at])) {
        Value& place = data[element++];
        // A result goes through a copy if its register is in use, or its word is read twice.
        if (!load || (!repeats && member.mentioned <= host.at)) {
          place = value;
          continue;
        }
        if (!place) place = routine_.new_register(value.register_class);
        rest.push_back(in_place_of(code_[member.at], factory_.move(value, place)));
      }
    }
    const alu::RegisterClass kind = data_of(code_[host.at])[0].register_class;
    for (Value& value : data) value = value ? value : routine_.new_register(kind);
    Instr whole = reshaped(code_[host.at], data, static_cast<int32_t>(begin - host.offset));
    whole.origin = code_[group[0].at].origin;
    changes_[host.at].insert(changes_[host.at].begin(), whole);
  }

  Routine& routine_;
  InstrFactory& factory_;
  Forms& forms_;
  std::vector<Instr>& code_;
  std::array<Open, 2> open_{{{ptx::Space::kShared}, {ptx::Space::kLocal}}};
  std::unordered_map<uint32_t, History> histories_;
  History spare_;
  std::map<uint32_t, std::vector<Instr>> changes_;  // What takes the place of each member.
};

}  // namespace

void merge_accesses(Routine& routine, InstrFactory& factory) {
  drop_unread_halves(routine);
  Forms forms(routine, factory);
  for (Block& block : routine.blocks) {
    forms.begin_block();
    AccessMerger(routine, factory, forms, block.code).run();
  }
}

}  // namespace warpwise::lower
