#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/error.h"
#include "spec/gpu.h"
#include "timing/plugins/counters.h"
#include "timing/plugins/parameters.h"

namespace warpwise::timing {

/// The plug-in that one key of the description names, with what all its instances share.
struct ChosenPlugin {
  std::string title;  // For messages: "the scheduler mine.so".
  Parameters& parameters;
  Counters counters;
  void* factory = nullptr;  // Unless it is built in.

  /// Runs the plug-in's own code, and turns whatever that throws into an Error that names it.
  template <typename Call, typename Where>
  auto guarded(Call call, Where where) const {
    try {
      return call();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      fail("{} failed in {}: {}", title, where(), error.what());
    } catch (...) {
      fail("{} failed in {}. Throw a std::exception to say why", title, where());
    }
  }
};

/// What plugin::Setup offers, for an `Interface` that derives from it.
template <typename Interface>
class SetupOf : public Interface {
 public:
  SetupOf(ChosenPlugin& chosen, uint32_t owner) : chosen_(chosen), owner_(owner) {}

  double number(const char* name, double fallback) final {
    return chosen_.parameters.number(name, fallback);
  }
  int64_t integer(const char* name, int64_t fallback, int64_t least, int64_t most) final {
    return chosen_.parameters.integer(name, fallback, least, most);
  }
  bool flag(const char* name, bool fallback) final {
    return chosen_.parameters.flag(name, fallback);
  }
  const char* text(const char* name, const char* fallback) final {
    return chosen_.parameters.words(name, fallback);
  }
  double gpu(const char* key) final { return chosen_.parameters.gpu_number(key); }
  uint64_t& counter(const char* name) final { return chosen_.counters.find(name, owner_); }
  uint32_t sm() const final { return owner_; }

 protected:
  ~SetupOf() = default;

 private:
  ChosenPlugin& chosen_;
  uint32_t owner_;
};

}  // namespace warpwise::timing
