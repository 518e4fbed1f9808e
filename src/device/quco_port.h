#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "device/device.h"
#include "device/module.h"
#include "quco/unit.h"

namespace warpwise::device {

/// The GPU's side of the launch handshake: it puts requests to the QuCo unit, and keeps each answer
/// for the launch that follows.
class QucoPort {
 public:
  explicit QucoPort(const Options& options) : options_(options) {}

  /// As Device::configure_queues. `module` holds the kernel.
  void configure(const Symbol& kernel, const Module& module, std::string_view shown_name,
                 quco::Request& request, quco::Configuration& configuration);

  /// What this thread has configured since it last launched the kernel. Null if nothing.
  std::shared_ptr<const quco::Record> take(const Symbol& kernel);

  /// Clears the unit's data too.
  void reset();

 private:
  using KernelKey = std::pair<ModuleId, std::string>;

  const std::optional<quco::Work>& work_of(const Symbol& kernel, const Module& module);
  quco::Unit& unit();

  const Options& options_;
  std::unique_ptr<quco::Unit> unit_;  // Made for the first request.
  std::map<KernelKey, std::optional<quco::Work>> work_;
  std::map<std::pair<std::thread::id, KernelKey>, quco::Record> waiting_;
};

}  // namespace warpwise::device
