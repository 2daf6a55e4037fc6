// How the runtime cooperates with the program that embeds it, such as a Python interpreter.
#pragma once

namespace ef {

class Host {
 public:
  // This thread is about to work or wait for long: let go of any lock that other threads need.
  virtual void before_long_work() = 0;
  // Throws to cancel the running call. Loops and waits call it often, so it must be cheap.
  virtual void check_interrupt() = 0;

 protected:
  ~Host() = default;
};

// The host of the call that is running on this thread, if any.
inline constinit thread_local Host* current_host = nullptr;

inline void before_long_work() {
  if (current_host) current_host->before_long_work();
}

// An op that holds a variable's lock is never interrupted, so it cannot be left half done.
inline constinit thread_local int locks_held = 0;

inline void check_interrupt() {
  if (current_host && locks_held == 0) current_host->check_interrupt();
}

}  // namespace ef
