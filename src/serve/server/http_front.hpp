// Triton's HTTP server reads a body of any size, and some bodies crash it. So it listens on a private socket, and
// clients reach it through this.
#pragma once

#include <memory>
#include <string>

namespace opgraft::serve {

class HttpFront {
 public:
  /// Listens at once. Until something answers on the Unix socket `upstream`, clients get status 503.
  HttpFront(const std::string& host, int port, std::string upstream, bool takes_inferences);
  /// Waits a moment for the last answers to be sent, and then drops every connection.
  ~HttpFront();
  HttpFront(const HttpFront&) = delete;
  HttpFront& operator=(const HttpFront&) = delete;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace opgraft::serve
