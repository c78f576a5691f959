// A run that one process hands to another, to be repeated there.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "check/worker/run.hpp"

namespace opgraft::check {

struct Recording {
  Example example;
  Launch launch;
  std::vector<std::string> outputs;

  /// `results` are what make_inputs(example, launch) gave.
  static Recording of(const Example& example, const Launch& launch, const Values& results) {
    Recording recording{example, launch};
    for (const Tensor& output : results) {
      recording.outputs.emplace_back(reinterpret_cast<const char*>(output.bytes().data()), output.bytes().size());
    }
    return recording;
  }

  Values results() const {
    Values values;
    for (const std::string& bytes : outputs) {
      const Port& port = launch.ports.all[launch.ports.input_count + values.size()];
      values.push_back(Tensor::copy_of(data_type_of(port.encoding.type), port.dims, std::as_bytes(std::span(bytes))));
    }
    return values;
  }

  auto members() { return std::tie(example, launch, outputs); }
};

}  // namespace opgraft::check
