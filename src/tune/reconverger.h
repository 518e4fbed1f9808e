#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "device/tuner.h"
#include "tune/prediction_search.h"

namespace warpwise::tune {

/// `--apply reconverge`. It decides once for each kernel and size of launch, and looks again ever
/// more rarely, in case the input has changed.
class Reconverger final : public device::Tuner {
 public:
  device::Tuning tune(device::Trials& trials) override;

 private:
  struct Decision {
    // Of the launch for which it was made.
    uint64_t blocks = 0;
    uint64_t threads = 0;
    std::optional<exec::Counts> counts;  // None if it did not complete.
    Choice choice;

    uint64_t launches = 0;
    uint64_t next_look = 1;
  };

  Decision& decision_for(const device::Trials& trials);
  /// Returns whether the decision is new.
  static bool look(Decision& decision, device::Trials& trials);

  std::map<std::shared_ptr<const lower::Program>, std::vector<Decision>> decisions_;
};

}  // namespace warpwise::tune
