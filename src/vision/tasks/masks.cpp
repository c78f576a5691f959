// Segmentation: a mask is a weighted sum of prototypes. The graph sums within each kept box, at the prototypes'
// resolution, and the rest depends on the picture's size.
#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "vision/tasks/canvas.hpp"
#include "vision/tasks/kept.hpp"
#include "vision/tasks/runs.hpp"
#include "vision/tasks/task.hpp"
#include "vision/tasks/trace_mask.hpp"

namespace opgraft::tasks {
namespace {

/// The graph has room for boxes that cover the input this many times.
constexpr std::int64_t mask_planes = 16;
/// Left, top, width, height and offset.
constexpr std::int64_t window_values = 5;

void append_masks(conversion::TailBuilder& graph, conversion::Network& network, const conversion::Settings& settings) {
  const conversion::Carried& weights = *network.find("coefficients");
  conversion::Carried& prototypes = *network.find("prototypes");
  const std::int64_t slots = settings[&ConvertOptions::max_detections];
  const std::int64_t planes = std::min(slots, mask_planes);
  const auto [width, height] = prototypes.grid;
  const Preprocessing& input = network.info.preprocessing;
  const Floats strides{static_cast<float>(input.width) / width, static_cast<float>(input.height) / height};

  const std::string coefficients = gather_kept(graph, network, weights);
  const std::string planar = as_float32(graph, prototypes.tensors.front());
  const Strings found = selecting_node(network).outputs;
  const std::string windows = graph.unique_name("mask_windows");
  const std::string logits = graph.unique_name("mask_logits");
  Node node("AssembleMasks", {found[count_output], found[boxes_output], coefficients, planar}, {windows, logits},
            {{"strides", strides}, {"planes", planes}});
  node.name = "masks";
  graph.add_plugin(std::move(node));

  add_output(graph, network, {"mask_windows", windows}, {slots, window_values}, DataType::int32);
  add_output(graph, network, {"mask_logits", logits}, {planes * height * width});
  add_output(graph, network, {"mask_coefficients", coefficients}, {slots, weights.count});
  add_output(graph, network, {"prototypes", planar}, {weights.count, height, width});
  prototypes.tensors = {"prototypes"};
}

/// An image's windows, from the graph as far as it had room for them, and then from the prototypes.
class Windows {
 public:
  Windows(const ImageOutputs& outputs, std::size_t count)
      : outputs_(outputs),
        grid_(outputs.dims("prototypes", 4)),
        places_(outputs.first("mask_windows", count * window_values).to_vector<std::int32_t>()) {
    std::int64_t used = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto [window, offset] = place(i);
      if (std::min({window.left, window.top, window.width, window.height}) < 0 ||
          window.width > grid_[3] - window.left || window.height > grid_[2] - window.top) {
        fail("the window of mask {} is not within the prototypes {}", i, to_string(grid_));
      }
      if (offset >= 0) used = std::max(used, offset + (std::int64_t{window.width} * window.height));
    }
    logits_ = outputs.first("mask_logits", used);
  }

  /// From the grid's coordinates to the picture's.
  detector::PictureMap to_picture() const {
    detector::PictureMap map = outputs_.to_picture("prototypes");
    map.x.unit = static_cast<float>(outputs_.info().preprocessing.width) / static_cast<float>(grid_[3]);
    map.y.unit = static_cast<float>(outputs_.info().preprocessing.height) / static_cast<float>(grid_[2]);
    return map;
  }

  /// Its logits last until the next call.
  MaskWindow at(std::size_t detection) {
    auto [window, offset] = place(detection);
    const std::size_t size = static_cast<std::size_t>(window.width) * window.height;
    window.logits = offset >= 0 ? logits_.values<float>().subspan(offset, size) : assemble(detection, window);
    return window;
  }

 private:
  std::pair<MaskWindow, std::int64_t> place(std::size_t detection) const {
    const std::int32_t* values = &places_[detection * window_values];
    return {{values[0], values[1], values[2], values[3], {}}, values[4]};
  }

  std::span<float> assemble(std::size_t detection, const MaskWindow& window) {
    const std::int64_t channels = grid_[1];
    if (coefficients_.empty()) {
      coefficients_ = outputs_.first("mask_coefficients", places_.size() / window_values * channels).to_vector<float>();
      prototypes_ = outputs_.first("prototypes", channels * grid_[2] * grid_[3]);
    }
    const float* prototypes = prototypes_.values<float>().data();
    assembled_.assign(static_cast<std::size_t>(window.width) * window.height, 0);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const float weight = coefficients_[(detection * channels) + channel];
      for (std::int64_t y = 0; y < window.height; ++y) {
        const float* from = prototypes + (((channel * grid_[2]) + window.top + y) * grid_[3]) + window.left;
        float* to = assembled_.data() + (y * window.width);
        for (int x = 0; x < window.width; ++x) to[x] += weight * from[x];
      }
    }
    return assembled_;
  }

  const ImageOutputs& outputs_;
  const Dims& grid_;
  std::vector<std::int32_t> places_;
  Tensor logits_;
  Floats coefficients_;
  Tensor prototypes_;
  Floats assembled_;
};

/// A detection without a pixel goes. No other task decodes after this one.
void decode_masks(const ImageOutputs& outputs, Detections& detections) {
  Windows windows(outputs, detections.size());
  const detector::PictureMap map = windows.to_picture();
  for (std::size_t i = 0; i < detections.size(); ++i)
    detections[i].mask = trace_mask(windows.at(i), map, detections[i].box);
  std::erase_if(detections, [](const Detection& it) { return it.mask && it.mask->runs.size() < 2; });
}

void draw_mask(Image& image, const Detection& detection) {
  constexpr float opacity = 0.45F;
  if (!detection.mask) return;
  for_each_stretch(*detection.mask, [&](int x, int top, int bottom) {
    for (int y = top; x < image.width() && y < std::min(bottom, image.height()); ++y) {
      blend(image.at(x, y), colour_of(detection), opacity);
    }
  });
}

void write_mask(const Detection& detection, Strings& members) {
  if (!detection.mask) return;
  members.push_back(fmt::format(R"("mask": {{"size": [{}, {}], "counts": {}}})", detection.mask->height,
                                detection.mask->width, json_string(detection.mask->coco_counts())));
}

const Enrolled<Task> masks_task({
    .name = "segment",
    .inputs = {"coefficients", "prototypes"},
    .outputs = {"mask_windows", "mask_logits", "mask_coefficients", "prototypes"},
    .append = append_masks,
    .decode = decode_masks,
    .draw = draw_mask,
    .write_json = write_mask,
    .served =
        {{"masks", DataType::string, {}, [](const Detection& it) { return it.mask ? it.mask->coco_counts() : ""; }},
         {"mask_sizes",
          DataType::int32,
          {2},
          [](const Detection& it) { return it.mask ? bytes_of(it.mask->height, it.mask->width) : ""; }}},
});

}  // namespace
}  // namespace opgraft::tasks
