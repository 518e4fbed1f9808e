#pragma once

#include <mutex>
#include <string_view>
#include <utility>

#include "device/observer.h"

namespace warpwise::device {

/// Passes calls on one at a time, and only the first loss of determinism.
class SerialObserver final : public Observer {
 public:
  explicit SerialObserver(Observer& next) : next_(next) {}

  void launch_ended(const LaunchRecord& record) override {
    const std::scoped_lock lock(mutex_);
    next_.launch_ended(record);
  }
  void progress(const Progress& progress) override {
    const std::scoped_lock lock(mutex_);
    next_.progress(progress);
  }
  void warning(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    next_.warning(message);
  }
  void lost_determinism(std::string_view reason) override {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(deterministic_, false)) next_.lost_determinism(reason);
  }
  void firmware_used() override {
    const std::scoped_lock lock(mutex_);
    next_.firmware_used();
  }
  void code_listed(const PtxListing& listing) override {
    const std::scoped_lock lock(mutex_);
    next_.code_listed(listing);
  }
  void transferred(const TransferRecord& record) override {
    const std::scoped_lock lock(mutex_);
    next_.transferred(record);
  }

 private:
  Observer& next_;
  std::mutex mutex_;
  bool deterministic_ = true;
};

}  // namespace warpwise::device
