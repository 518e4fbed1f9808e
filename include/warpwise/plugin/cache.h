// The interface of replacement and bypass in L1 and L2. See docs/plugins.md.

#pragma once

#include <cstdint>

#include "warpwise/plugin/setup.h"

namespace warpwise::plugin {

/// For L2, sm() is the number of the slice.
class CacheSetup : public Setup {
 public:
  /// 1 or 2.
  virtual unsigned level() const = 0;
  virtual unsigned ways() const = 0;

 protected:
  ~CacheSetup() = default;
};

/// One line's worth of an access.
struct Access {
  enum class Kind : uint8_t {
    kRead,
    kWrite,
    kAtomic,  // Only in L2, like the next.
    kCopy,    // A copy or a fill between launches. It takes no time, and `now` is 0.
  };

  Kind kind = Kind::kRead;
  uint8_t sectors = 0;  // A bit for each 32 bytes.
  uint32_t line = 0;    // The simulated address, divided by 128.
  uint32_t set = 0;
  Cycle now = 0;
  // Only in L1.
  uint32_t warp = 0;     // Its place in the SM.
  uint32_t address = 0;  // Of the instruction, in bytes of code.
};

struct Eviction {
  uint32_t line = 0;
  uint32_t set = 0;
  unsigned way = 0;
  bool dirty = false;
};

/// Decides what one SM's L1, or one slice of L2, keeps. It lasts from launch to launch. A call may
/// throw a std::exception, which stops the run with its text.
///
/// An access is `accessed`, and then `hit` if its line has a way. If not, a read may `bypass`.
/// Else a full set gets `victim` and `evicted`, and any set then `filled`.
class CachePolicy {
 public:
  virtual ~CachePolicy() = default;

  /// The cache is now empty, and has this many sets. This comes before any access.
  virtual void reset(uint32_t sets) = 0;
  /// The way of the full set that makes room.
  virtual unsigned victim(const Access& access) = 0;
  /// Whether the data passes by, and leaves the set as it is.
  virtual bool bypass(const Access& /*access*/) { return false; }

  virtual void accessed(const Access& /*access*/) {}
  /// Some of its sectors may still have to be fetched.
  virtual void hit(const Access& /*access*/, unsigned /*way*/) {}
  virtual void filled(const Access& /*access*/, unsigned /*way*/) {}
  virtual void evicted(const Eviction& /*eviction*/) {}
};

}  // namespace warpwise::plugin

/// Makes a library a plug-in. `Class` is constructed from a CacheSetup&.
#define WARPWISE_CACHE_POLICY(Class)                                                  \
  WARPWISE_PLUGIN_EXPORT uint32_t warpwise_cache_policy_version() {                   \
    return ::warpwise::plugin::kVersion;                                              \
  }                                                                                   \
  WARPWISE_PLUGIN_EXPORT ::warpwise::plugin::CachePolicy* warpwise_make_cache_policy( \
      ::warpwise::plugin::CacheSetup& setup) {                                        \
    return new Class(setup);                                                          \
  }
