#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "base/dim3.h"
#include "exec/launch.h"
#include "sampling/l2_shadow.h"

namespace warpwise::sampling {

/// Turns the accesses of blocks without a clock into touches of L2, and hands them on in batches.
class AccessLog : public exec::Listener {
 public:
  using Sink = std::function<void(std::span<const Touch>)>;

  /// `wave` is how many of the launch's blocks the GPU holds at once.
  AccessLog(const spec::Gpu& gpu, const exec::GlobalMemory& memory, Dim3 grid, uint64_t wave,
            Sink sink);

  void access(const lower::Op& op, const exec::Warp& warp, const exec::Addresses& at,
              std::span<const exec::LineGroup> groups) override;
  void fetched(const exec::Warp& warp, std::span<const exec::LineAccess> lines) override;
  void overwrite(uint64_t /*address*/, uint64_t /*bytes*/) override {}
  void copied(const exec::Warp& warp, const exec::BulkJob& job) override;

  void flush();
  /// How many it has handed on. Reads of recent lines are not, so this tells of locality.
  uint64_t touches() const { return touches_; }

 protected:
  const exec::GlobalMemory& memory_;

 private:
  static constexpr size_t kBatch = 512;
  static constexpr size_t kRecentLines = 512;

  void enter(const exec::Warp& warp);
  void add(uint32_t line, timing::Request::Kind kind, uint8_t sectors, uint8_t repeats = 0);

  const spec::Gpu& gpu_;
  const Dim3 grid_;
  const uint64_t wave_;
  const Sink sink_;
  Dim3 block_{0, 0, 0};
  uint8_t partition_ = 0;
  uint64_t touches_ = 0;
  size_t size_ = 0;
  std::array<Touch, kBatch> batch_{};
  std::array<uint64_t, kRecentLines> recent_{};
};

}  // namespace warpwise::sampling
