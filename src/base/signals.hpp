#pragma once

namespace opgraft {

/// While one exists, a SIGINT, SIGTERM, SIGHUP or SIGQUIT that would end the process waits, whichever thread it
/// reaches. A signal that the program handles or ignores is left to it.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
};

}  // namespace opgraft
