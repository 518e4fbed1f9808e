#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/console.h"
#include "device/observer.h"

namespace warpwise::cli {

/// A bar on the terminal's last row. The program writes straight to the same terminal, so that row
/// is taken out of the scrolling region and the cursor is always put back: even half a line of the
/// program's output stays whole. Short runs and other kinds of standard error never show it.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  void launch_running(const device::Progress& progress);
  void launch_ended(const device::LaunchRecord& record);

  /// Draws, redraws or hides the bar, as is due. Call it several times a second.
  void refresh();

  /// Gives the row back, until a refresh draws it again.
  void hide();

 private:
  using Clock = std::chrono::steady_clock;

  std::string line(size_t columns) const;

  bool enabled_;
  std::optional<TerminalSize> shown_on_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
  Clock::time_point heard_;

  std::string kernel_;
  uint64_t launch_number_ = 0;
  uint64_t trial_ = 0;
  uint64_t ended_launches_ = 0;
  uint64_t blocks_done_ = 0;
  uint64_t blocks_ = 0;
  uint64_t instructions_ = 0;
};

}  // namespace warpwise::cli
