#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::device {

/// One PTX text or cubin in a fat binary, the container in which nvcc embeds device code.
struct CodeImage {
  enum class Kind : uint8_t { kPtx, kCubin };
  enum class Packing : uint8_t { kPlain, kZstd, kLz4 };
  /// The later ones can use more of a GPU, and run on fewer.
  enum class Variant : uint8_t { kPortable, kFamily, kSpecific };

  Kind kind = Kind::kPtx;
  uint32_t architecture = 0;  // 90 for sm_90.
  Variant variant = Variant::kPortable;
  Packing packing = Packing::kPlain;
  std::string_view payload;
  uint64_t unpacked_bytes = 0;

  bool runs_on(uint32_t capability) const;
  /// "compute_90a" or "sm_80".
  std::string target() const;
  /// Throws an Error if the payload is damaged.
  std::string unpack() const;
};

/// The fat binary that starts at `start`, with the size that its header claims.
std::string_view fat_binary_at(const void* start);

/// Throws an Error if the container is damaged. The images point into it.
std::vector<CodeImage> read_fat_binary(std::string_view bytes);

/// The image of that kind that a GPU of this capability would prefer, or null if none runs on it.
const CodeImage* best_image(const std::vector<CodeImage>& images, CodeImage::Kind kind,
                            uint32_t capability);

}  // namespace warpwise::device
