#include "device/textures.h"

#include <algorithm>
#include <utility>

#include "device/status.h"
#include "device/texture_rules.h"

namespace warpwise::device {
namespace {

Array level_as_array(const Array& mipmap, const exec::ImageLevel& level) {
  Array array{mipmap.shape, mipmap.image, {}};
  array.shape.mipmapped = array.image.mipmapped = false;
  array.shape.levels = 1;
  array.shape.width = level.size[0];
  if (array.shape.height != 0) array.shape.height = level.size[1];
  if (array.shape.depth != 0) array.shape.depth = level.size[2];
  array.image.levels.assign(1, level);
  return array;
}

}  // namespace

ArrayId Textures::add(Array array) {
  const ArrayId id{next_array_++};
  arrays_.emplace(id, std::move(array));
  return id;
}

std::optional<ArrayId> Textures::create_array(const ArrayShape& shape) {
  Array array{shape, lay_out(shape), {}};
  const std::optional<Allocation> storage =
      memory_.allocate(bytes_of(array.image), MemoryKind::kDevice);
  if (!storage) return std::nullopt;
  for (exec::ImageLevel& level : array.image.levels) {
    level.address += storage->address;
    if (shape.mipmapped) array.levels.push_back(add(level_as_array(array, level)));
  }
  const ArrayId id = add(std::move(array));
  storage_.emplace(id, *storage);
  return id;
}

void Textures::free_array(ArrayId id, bool mipmapped) {
  std::vector<ArrayId> gone = array(id, mipmapped).levels;
  const auto storage = storage_.extract(id);
  if (!storage) refuse(Status::kInvalidValue, "the array is a level of a mipmapped array");
  memory_.free(storage.mapped());
  gone.push_back(id);
  for (const ArrayId each : gone) arrays_.erase(each);
  for (const auto& [handle, source] : sources_) {
    if (std::ranges::count(gone, source.array) > 0) table().at(handle).image.levels.clear();
  }
}

const Array& Textures::array(ArrayId id, bool mipmapped) const {
  const auto found = arrays_.find(id);
  if (found == arrays_.end() || found->second.shape.mipmapped != mipmapped) {
    refuse(Status::kInvalidHandle, "the {} was freed or never allocated",
           mipmapped ? "mipmapped array" : "array");
  }
  return found->second;
}

uint64_t Textures::create(const TextureSource& source, ObjectKind kind) {
  const bool surface = kind == ObjectKind::kSurface;
  const bool over_array = source.layout == exec::Image::Layout::kArray;
  if ((surface && (!over_array || source.mipmapped)) || (source.view && !over_array)) {
    refuse(Status::kInvalidValue, "a {} needs a CUDA array", surface ? "surface" : "view");
  }
  if (!over_array && memory_.find(source.address) == nullptr) {
    refuse(Status::kInvalidValue, "the texture's memory is freed, or was never allocated by CUDA");
  }
  exec::Image image =
      over_array ? array(source.array, source.mipmapped).image : image_of_memory(source, gpu_);
  if (source.view) image = image_of_view(std::move(image), *source.view);
  check_sampler(source.sampler, image);
  table()[next_object_] = {std::move(image), source.sampler, surface};
  sources_[next_object_] = source;
  return next_object_++;
}

void Textures::destroy(uint64_t handle, ObjectKind kind) {
  source_of(handle, kind);
  sources_.erase(handle);
  table().erase(handle);
}

const TextureSource& Textures::source_of(uint64_t handle, ObjectKind kind) const {
  const bool surface = kind == ObjectKind::kSurface;
  const auto found = sources_.find(handle);
  if (found == sources_.end() || table().at(handle).surface != surface) {
    refuse(Status::kInvalidValue, "the {} object was destroyed or never created",
           surface ? "surface" : "texture");
  }
  return found->second;
}

uint64_t Textures::create_internal(const TextureSource& source) {
  table()[next_internal_] = {image_of_memory(source, gpu_), source.sampler};
  return next_internal_++;
}

void Textures::reset() {
  arrays_.clear();
  storage_.clear();
  sources_.clear();
  table().clear();
}

}  // namespace warpwise::device
