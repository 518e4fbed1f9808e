#include "device/fat_binary.h"

#include <lz4.h>
#include <zstd.h>

#include <tuple>

#include "base/error.h"
#include "device/byte_reader.h"

namespace warpwise::device {
namespace {

// NVIDIA does not document this layout. It is what nvcc 12 and 13 write.
struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entries_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes;
  uint32_t unused_20;
  uint32_t code_version;
  uint32_t architecture;
  uint64_t unused_32;
  uint64_t flags;
  uint64_t unused_48;
  uint64_t unpacked_bytes;
};

constexpr uint32_t kMagic = 0xBA55ED50;
constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kSpecificFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

constexpr uint64_t kMaxImageBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxContainerBytes = uint64_t{4} << 30;

ContainerHeader container_header(std::string_view bytes) {
  const auto header = read_at<ContainerHeader>(bytes, 0);
  if (header.magic != kMagic) fail("it does not start as a fat binary does");
  if (header.version != 1) fail("it has version {}, and only 1 is known", header.version);
  if (header.entries_bytes > kMaxContainerBytes) {
    fail("it claims {} bytes, over the limit of {} GiB", header.entries_bytes,
         kMaxContainerBytes >> 30);
  }
  return header;
}

CodeImage image_of(const EntryHeader& entry, std::string_view padded) {
  CodeImage image;
  image.kind = entry.kind == kPtxEntry ? CodeImage::Kind::kPtx : CodeImage::Kind::kCubin;
  image.architecture = entry.architecture;
  if ((entry.flags & kFamilyFlag) != 0) image.variant = CodeImage::Variant::kFamily;
  if ((entry.flags & kSpecificFlag) != 0) image.variant = CodeImage::Variant::kSpecific;
  if ((entry.flags & kLz4Flag) != 0) image.packing = CodeImage::Packing::kLz4;
  if ((entry.flags & kZstdFlag) != 0) image.packing = CodeImage::Packing::kZstd;
  const bool plain = image.packing == CodeImage::Packing::kPlain;
  image.payload = plain ? padded : bytes_at(padded, 0, entry.packed_bytes);
  image.unpacked_bytes = plain ? padded.size() : entry.unpacked_bytes;
  return image;
}

/// Checks the size that an entry claims, before room is made for it.
bool can_unpack_to(CodeImage::Packing packing, std::string_view payload, uint64_t bytes) {
  // The most that each format can make of a byte.
  constexpr uint64_t kLz4Ratio = 255;
  constexpr uint64_t kZstdRatio = ZSTD_BLOCKSIZE_MAX / 4;
  if (packing == CodeImage::Packing::kLz4) return bytes <= payload.size() * kLz4Ratio;
  if (bytes > payload.size() * kZstdRatio) return false;
  const bool one_frame =
      ZSTD_findFrameCompressedSize(payload.data(), payload.size()) == payload.size();
  const uint64_t stated = ZSTD_getFrameContentSize(payload.data(), payload.size());
  return stated != ZSTD_CONTENTSIZE_ERROR &&
         (!one_frame || stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == bytes);
}

/// Whether the payload filled `out` exactly.
bool decompress(CodeImage::Packing packing, std::string_view payload, std::string& out) {
  if (packing == CodeImage::Packing::kZstd) {
    return ZSTD_decompress(out.data(), out.size(), payload.data(), payload.size()) == out.size();
  }
  const auto size = static_cast<int>(out.size());
  return LZ4_decompress_safe(payload.data(), out.data(), static_cast<int>(payload.size()), size) ==
         size;
}

}  // namespace

bool CodeImage::runs_on(uint32_t capability) const {
  if (variant == Variant::kSpecific) return architecture == capability;
  const bool crosses_generations = kind == Kind::kPtx && variant == Variant::kPortable;
  return architecture <= capability &&
         (crosses_generations || architecture / 10 == capability / 10);
}

std::string CodeImage::target() const {
  const char* suffix = variant == Variant::kSpecific ? "a" : variant == Variant::kFamily ? "f" : "";
  return text("{}_{}{}", kind == Kind::kPtx ? "compute" : "sm", architecture, suffix);
}

std::string CodeImage::unpack() const {
  if (unpacked_bytes > kMaxImageBytes || payload.size() > kMaxImageBytes) {
    fail("its code for {} is over the limit of {} bytes", target(), kMaxImageBytes);
  }
  std::string bytes;
  if (packing == Packing::kPlain) {
    bytes = payload;
  } else {
    if (!can_unpack_to(packing, payload, unpacked_bytes)) {
      fail("its code for {} does not unpack to the {} bytes that it claims", target(),
           unpacked_bytes);
    }
    bytes.resize(unpacked_bytes);
    if (!decompress(packing, payload, bytes)) fail("its code for {} does not unpack", target());
  }
  // The text is padded with zeros.
  if (kind == Kind::kPtx) bytes.resize(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

std::string_view fat_binary_at(const void* start) {
  if (start == nullptr) fail("it is a null pointer");
  const auto* bytes = static_cast<const char*>(start);
  const ContainerHeader header = container_header({bytes, sizeof(ContainerHeader)});
  return {bytes, header.header_bytes + header.entries_bytes};
}

std::vector<CodeImage> read_fat_binary(std::string_view bytes) {
  const ContainerHeader header = container_header(bytes);
  std::string_view rest = bytes_at(bytes, header.header_bytes, header.entries_bytes);
  std::vector<CodeImage> images;
  while (!rest.empty()) {
    const auto entry = read_at<EntryHeader>(rest, 0);
    if (entry.header_bytes < sizeof entry) {
      fail("an entry's header has only {} bytes", entry.header_bytes);
    }
    const std::string_view padded = bytes_at(rest, entry.header_bytes, entry.padded_bytes);
    if (entry.kind == kPtxEntry || entry.kind == kCubinEntry) {
      images.push_back(image_of(entry, padded));
    }
    rest.remove_prefix(entry.header_bytes + padded.size());
  }
  return images;
}

const CodeImage* best_image(const std::vector<CodeImage>& images, CodeImage::Kind kind,
                            uint32_t capability) {
  const CodeImage* best = nullptr;
  for (const CodeImage& image : images) {
    if (image.kind != kind || !image.runs_on(capability)) continue;
    if (best == nullptr ||
        std::tie(image.architecture, image.variant) > std::tie(best->architecture, best->variant)) {
      best = &image;
    }
  }
  return best;
}

}  // namespace warpwise::device
