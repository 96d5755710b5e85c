#include "engine/support/signal_delay.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <vector>

#include "engine/support/interrupt.h"

namespace tenon {
namespace {

std::mutex delay_mutex;
int open_delays = 0;
std::atomic<bool> is_delaying = false;
std::atomic<int> waiting_signal = 0;

/// Those that end a process by default, but for the faults, after which it cannot go on.
std::vector<int> ending_signals() {
  std::vector<int> all = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,   SIGUSR2, SIGPIPE, SIGALRM,
                          SIGTERM, SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) all.push_back(number);
  return all;
}

void resend_waiting_signal() {
  if (const int number = waiting_signal.exchange(0)) kill(getpid(), number);
}

void note_signal(int number) {
  waiting_signal = number;
  if (!is_delaying) resend_waiting_signal();  // the delay ended on another thread meanwhile
}

void swap_handlers(void (*from)(int), void (*to)(int)) {
  static const std::vector<int> numbers = ending_signals();
  for (const int number : numbers) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

SignalDelay::SignalDelay() {
  const std::lock_guard lock(delay_mutex);
  if (open_delays++ > 0) return;
  is_delaying = true;
  swap_handlers(SIG_DFL, note_signal);
}

SignalDelay::~SignalDelay() {
  const std::lock_guard lock(delay_mutex);
  if (--open_delays > 0) return;
  swap_handlers(note_signal, SIG_DFL);
  is_delaying = false;
  resend_waiting_signal();
}

void SignalDelay::poll() {
  if (waiting_signal != 0) throw Interrupted();
}

}  // namespace tenon
