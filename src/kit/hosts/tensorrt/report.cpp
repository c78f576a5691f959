#include "kit/hosts/tensorrt/report.hpp"

#include <atomic>
#include <cstdio>

#include "tensorrt/abi/loaded.hpp"

namespace opgraft::trt {
namespace {

template <Major M>
std::atomic<LoggerFinder<M>*> given_finder{nullptr};

template <Major M>
Logger<M>* find_logger() {
  if (LoggerFinder<M>* finder = given_finder<M>) {
    if (Logger<M>* logger = finder->find()) return logger;
  }
  for (const LoadedTensorRt& host : loaded_tensorrts()) {
    auto* const current_logger = symbol::current_logger.in(host.library);
    if (host.registry.major() == M && current_logger != nullptr) return static_cast<Logger<M>*>(current_logger());
  }
  return nullptr;
}

}  // namespace

void use_logger_finder(Major major, void* finder) noexcept {
  visit(major, [&]<Major M>() { given_finder<M> = static_cast<LoggerFinder<M>*>(finder); });
}

void report(Major major, Severity severity, const char* message) noexcept {
  visit(major, [&]<Major M>() {
    if (Logger<M>* logger = find_logger<M>()) {
      logger->log(severity, message);
    } else {
      std::fprintf(stderr, "opgraft: %s\n", message);
    }
  });
}

}  // namespace opgraft::trt
