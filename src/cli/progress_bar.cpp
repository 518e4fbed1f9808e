#include "cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/error.h"
#include "report/format.h"
#include "report/metrics.h"

namespace warpwise::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstShownAfter = 1s;
constexpr auto kRedrawEvery = 100ms;
/// With no word from the simulator for this long, the program is doing something else.
constexpr auto kHiddenAfterSilence = 2s;

constexpr std::string_view kSaveCursor = "\0337";
constexpr std::string_view kRestoreCursor = "\0338";
/// Down and up again in the same column, which scrolls if the cursor is on the last row.
constexpr std::string_view kMakeRoom = "\033D\033[A";
constexpr std::string_view kScrollEverything = "\033[r";
constexpr std::string_view kEraseToEndOfRow = "\033[K";

std::string scroll_only_down_to(size_t row) { return text("\033[1;{}r", row); }
std::string move_to(size_t row) { return text("\033[{};1H", row); }

bool in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_(wanted && terminal_size() && environment_variable("TERM") != "dumb") {}

void ProgressBar::launch_running(const device::Progress& progress) {
  heard_ = Clock::now();
  kernel_ = progress.kernel;
  launch_number_ = ended_launches_ + 1;
  trial_ = progress.trial;
  blocks_done_ = std::min(progress.blocks_done, progress.blocks);
  blocks_ = progress.blocks;
  instructions_ = progress.warp_instructions;
}

void ProgressBar::launch_ended(const device::LaunchRecord& record) {
  const uint64_t blocks = record.grid.count();
  launch_running({record.name, blocks, blocks, record.result.counts.warp_instructions});
  ++ended_launches_;
}

std::string ProgressBar::line(size_t columns) const {
  constexpr size_t kWidth = 16;
  const double done = report::ratio(blocks_done_, blocks_);
  const auto seconds = (Clock::now() - started_) / 1s;
  const std::string whole =
      text("{}:{:02} [{:.<{}}] {:3}% of {}launch {}, {:.1f}M instructions: {}", seconds / 60,
           seconds % 60, std::string(static_cast<size_t>(done * kWidth), '#'), kWidth,
           static_cast<int>(done * 100), trial_ != 0 ? text("trial {} for ", trial_) : "",
           report::with_commas(launch_number_), static_cast<double>(instructions_) / 1e6,
           report::printable(kernel_));
  return report::shorten(whole, columns - 1);
}

void ProgressBar::refresh() {
  const Clock::time_point now = Clock::now();
  if (!enabled_ || now - started_ < kFirstShownAfter || now - drawn_ < kRedrawEvery) return;
  drawn_ = now;

  const std::optional<TerminalSize> size = terminal_size();
  const bool fits = size && size->rows >= 3 && size->columns >= 10;
  if (!fits || now - heard_ > kHiddenAfterSilence || in_background()) return hide();

  if (shown_on_ != size) {
    hide();
    write_stderr(text("{}{}{}{}", kMakeRoom, kSaveCursor, scroll_only_down_to(size->rows - 1),
                      kRestoreCursor));
    shown_on_ = size;
  }
  write_stderr(text("{}{}{}{}{}", kSaveCursor, move_to(size->rows), line(size->columns),
                    kEraseToEndOfRow, kRestoreCursor));
}

void ProgressBar::hide() {
  if (!shown_on_) return;
  // After a resize the bar may be on any row below the cursor, so erase them all.
  constexpr std::string_view kEraseBelowCursor = "\033[J";
  const bool resized = shown_on_ != terminal_size();
  const std::string erase = resized ? text("{}{}", kRestoreCursor, kEraseBelowCursor)
                                    : text("{}{}", move_to(shown_on_->rows), kEraseToEndOfRow);
  write_stderr(text("{}{}{}{}", kSaveCursor, kScrollEverything, erase, kRestoreCursor));
  shown_on_.reset();
}

}  // namespace warpwise::cli
