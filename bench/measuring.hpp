// What the detector's benchmarks share.
#pragma once

#include <chrono>

#include "opgraft/detector.hpp"
#include "vision/detector/preprocessor.hpp"

namespace opgraft {

inline double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The engine alone, with a real input that is already in place.
class BareEngine {
 public:
  BareEngine(const Engine& engine, const ImageView& gpu_frame, Dims ShapeRange::* batch = &ShapeRange::min)
      : context_(engine) {
    const DetectorInfo& info = engine.detector_info().value();
    detector::Preprocessor preprocessor(info.preprocessing, engine.inputs().front().type, op::Device::cuda);
    const Dims& shape = engine.profiles().front().at(info.input).*batch;
    std::byte* input = buffers_.emplace_back(shape.front() * preprocessor.slot_bytes()).data();
    for (int i = 0; i < shape.front(); ++i) {
      preprocessor.run(gpu_frame, input + (i * preprocessor.slot_bytes()), stream_.get());
    }
    context_.set_shape(info.input, shape);
    context_.bind(info.input, input);
    for (const auto& [name, type, dims] : engine.outputs()) {
      context_.bind(name, buffers_.emplace_back(element_count(context_.shape(name)) * size_of(type)).data());
    }
    context_.enqueue(stream_.get());
    stream_.synchronize();
    graph_.emplace(stream_.get(), [this] { context_.enqueue(stream_.get()); });
  }

  /// GPU time per replay. They are queued behind a first one, so that no launch latency counts.
  double seconds() {
    constexpr int replays = 10;
    graph_->launch(stream_.get());
    start_.record(stream_.get());
    for (int i = 0; i < replays; ++i) graph_->launch(stream_.get());
    end_.record(stream_.get());
    end_.synchronize();
    return end_.milliseconds_since(start_) / 1e3 / replays;
  }

 private:
  cuda::Stream stream_;
  cuda::Event start_;
  cuda::Event end_;
  ExecutionContext context_;
  std::vector<cuda::Buffer> buffers_;
  std::optional<cuda::Graph> graph_;
};

}  // namespace opgraft
