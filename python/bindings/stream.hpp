#pragma once

#include "bindings.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::python {

using StreamInputs = std::variant<std::filesystem::path, std::vector<std::filesystem::path>>;

struct StreamTerms {
  bool images = false;
  bool keep_going = false;
  std::string decoder;
};

/// A DetectionStream for Python's threads and signals. `detector` must outlive it.
class Stream {
 public:
  Stream(const Detector& detector, const StreamInputs& inputs, StreamTerms terms);
  Stream(Stream&&) = default;
  ~Stream();

  FrameDetections next();
  void close();

 private:
  struct State;
  std::shared_ptr<State> state_;
  StreamTerms terms_;
};

void bind_stream(nb::module_& module);

}  // namespace opgraft::python
