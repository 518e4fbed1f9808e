#include "cli/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/error.h"

namespace warpwise::cli {
namespace {

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Signals::Signals() {
  // A shell starts background jobs with SIGINT ignored, but `kill -INT` should still stop a run.
  std::signal(SIGINT, SIG_DFL);

  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGCHLD);
  // SIGPIPE is here so that a closed standard error does not cost the report.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGPIPE}) {
    if (!is_ignored(signal)) sigaddset(&held, signal);
  }
  sigprocmask(SIG_BLOCK, &held, nullptr);
  descriptor_ = Descriptor(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor_) fail("cannot watch for signals: {}", last_error());
}

std::optional<Signal> Signals::take() {
  signalfd_siginfo info{};
  if (read(descriptor_.get(), &info, sizeof(info)) != sizeof(info)) return std::nullopt;
  return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

Signal Signals::wait() {
  while (true) {
    if (const std::optional<Signal> signal = take()) return *signal;
    pollfd readable{descriptor_.get(), POLLIN, 0};
    poll(&readable, 1, -1);
  }
}

void Signals::suspend() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  std::raise(SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
}

Exit wait_for(Child& child, Signals& signals) {
  int interruption = 0;
  while (!child.poll()) {
    const Signal signal = signals.wait();
    if (signal.number == SIGTSTP) Signals::suspend();
    if (!signal.asks_to_end()) continue;
    child.send_signal(interruption == 0 ? signal.number : SIGKILL);
    interruption = signal.number;
  }
  if (interruption != 0) throw Interrupted{interruption};
  return child.wait();
}

}  // namespace warpwise::cli
