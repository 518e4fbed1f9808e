// What all plug-ins have in common. See docs/plugins.md.

#pragma once

#include <cstdint>

namespace warpwise::plugin {

/// Rises with any change to these headers that a built plug-in would notice.
constexpr uint32_t kVersion = 1;

using Cycle = uint64_t;

/// The simulator's side of a plug-in's constructor. It is gone once that returns.
///
/// SMs are simulated on several threads. So a plug-in keeps its state in its members, never in
/// global variables, and then gives the same results on any number.
class Setup {
 public:
  // A key of the plug-in's own table in the description, or `fallback` if that lacks it.
  virtual double number(const char* name, double fallback) = 0;
  virtual int64_t integer(const char* name, int64_t fallback, int64_t least, int64_t most) = 0;
  virtual bool flag(const char* name, bool fallback) = 0;
  virtual const char* text(const char* name, const char* fallback) = 0;
  /// Any numeric key of the description, such as "instruction.l1_bytes".
  virtual double gpu(const char* key) = 0;

  /// The SM's, which outlives the plug-in. Only add to it: a launch's report has how much the sum
  /// over the GPU has grown.
  virtual uint64_t& counter(const char* name) = 0;

  virtual uint32_t sm() const = 0;

 protected:
  ~Setup() = default;
};

}  // namespace warpwise::plugin

#define WARPWISE_PLUGIN_EXPORT extern "C" __attribute__((visibility("default")))
