#pragma once

namespace tenon {

/// While one lives, a signal that would end the process is only noted, whichever thread gets it.
/// It takes effect when the last one is gone. Signals that the program handles or ignores are left
/// alone.
class SignalDelay {
 public:
  SignalDelay();
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;
  ~SignalDelay();

  /// Throws Interrupted if a signal is waiting, so that destructors clean up before it strikes.
  static void poll();
};

}  // namespace tenon
