#pragma once

#include <map>
#include <optional>

#include "device/memory.h"
#include "device/texture_source.h"

namespace warpwise::device {

/// A GPU's CUDA arrays, texture objects and surface objects. Kernels read the objects without a
/// lock, so only running work may change them, or a call that has paused it.
///
/// What CUDA would fail throws a Refusal. No handle is given out twice.
class Textures {
 public:
  Textures(Memory& memory, const spec::Gpu& gpu)
      : memory_(memory),
        gpu_(gpu),
        next_array_(uint64_t{memory.device()} << kDeviceShift | 0xA000) {}

  /// The ordinal of the GPU that made it, if any did.
  static uint64_t device_of(ArrayId id) { return static_cast<uint64_t>(id) >> kDeviceShift; }

  /// Gives nothing if there is no room.
  std::optional<ArrayId> create_array(const ArrayShape& shape);
  void free_array(ArrayId id, bool mipmapped);
  const Array& array(ArrayId id, bool mipmapped) const;

  uint64_t create(const TextureSource& source, ObjectKind kind);
  void destroy(uint64_t handle, ObjectKind kind);
  const TextureSource& source_of(uint64_t handle, ObjectKind kind) const;

  /// For the simulator's own use, over memory that it knows to be there. The program cannot destroy
  /// them, and its own handles stay as they would have been.
  uint64_t create_internal(const TextureSource& source);
  void destroy_internal(uint64_t handle) { table().erase(handle); }

  /// Forgets everything. The arrays' memory goes with the rest of the program's.
  void reset();

 private:
  static constexpr unsigned kDeviceShift = 40;

  exec::TextureTable& table() const { return memory_.global().textures; }
  ArrayId add(Array array);

  Memory& memory_;
  const spec::Gpu& gpu_;
  std::map<ArrayId, Array> arrays_;
  std::map<ArrayId, Allocation> storage_;  // A level of a mipmap has none of its own.
  std::map<uint64_t, TextureSource> sources_;
  uint64_t next_array_;
  uint64_t next_object_ = 1;
  uint64_t next_internal_ = uint64_t{1} << 40;
};

}  // namespace warpwise::device
