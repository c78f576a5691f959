// Exports whose boxes are final: YOLOv10 and 26, DETRs, and those with ONNX's own NMS inside.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/convert/names.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/layouts/exports.hpp"
#include "vision/layouts/heads.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::int64_t labelled_columns = 6;

/// A model that ranks pairs of a box and a class divides each winner's position by the number of classes.
std::int64_t ranking_divisor(const Export& original) {
  const GraphIndex& index = original.index();
  std::int64_t divisor = 0;
  for (const Node& node : original.model().graph.nodes) {
    if (!is_one_of(node, {"Mod", "Div"})) continue;
    const Node* source = producer_behind(index, node.input(0), {"Cast", "Unsqueeze", "Reshape"});
    const Constant* constant = index.constant(node.input(1));
    if (source != nullptr && source->is("TopK") && constant != nullptr && constant->size() == 1) {
      divisor = constant->ints().front();
    }
  }
  return divisor;
}

/// The number of classes of a model whose output holds only class numbers.
std::int64_t count_labels(Export& original, const Tail& tail) {
  // A list that lacks a name would shift the others, so the model's own count comes first.
  if (const Strings own = parse_names_literal(original.metadata("names")); !own.empty()) return std::ssize(own);
  if (!original.names().empty()) return std::ssize(original.names());
  if (const std::int64_t divisor = ranking_divisor(original); divisor > 0) return divisor;
  if (const auto proposal = propose_decoding(tail, tail.channels.size() == 1 ? 3 : 1)) return proposal->classes;
  original.refuse("nothing in it says how many classes there are; give --names");
}

Network cut_final(Export& original, Decoding decoding, const Family& family) {
  decoding.needs_nms = false;
  return original.cut(std::move(decoding), family);
}

/// What the rows hold for the sample picture.
struct RowTraits {
  bool normalized = true;  ///< The first four columns stay near the unit range.
  bool corners = false;    ///< Nearly all boxes end after they start.
  bool labelled = true;    ///< A score and a whole number follow.
  bool scored = true;      ///< Only scores follow.
};

RowTraits examine_rows(const Tensor& output) {
  const Floats values = output.to_vector<float>();
  const auto columns = static_cast<std::size_t>(output.dims().back());
  const auto is_score = [](float value) { return value >= 0 && value <= 1; };
  RowTraits traits;
  std::size_t ordered = 0;
  for (std::size_t first = 0; first < values.size(); first += columns) {
    const auto row = std::span(values).subspan(first, columns);
    traits.normalized &= std::ranges::all_of(row.first(4), [](float value) { return std::abs(value) < 2; });
    traits.labelled &= columns >= labelled_columns && is_score(row[4]) && row[5] >= 0 && row[5] == std::floor(row[5]);
    traits.scored &= std::ranges::all_of(row.subspan(4), is_score);
    if (row[2] >= row[0] && row[3] >= row[1]) ++ordered;
  }
  traits.corners = ordered * 10 >= values.size() / columns * 9;
  return traits;
}

bool seems_rtdetr(Export& original, const std::string& output) {
  // Deformable attention samples with GridSample, but so do some upsamplers in YOLOs.
  return is_called_detr(original) ||
         (original.given_family() == nullptr && original.find_node("GridSample") != nullptr &&
          examine_rows(original.sample(output)).normalized);
}

Network read_rtdetr_rows(Export& original, const Tail& tail, const Dims& dims) {
  const RowTraits traits = examine_rows(original.sample(tail.output));
  if (!traits.normalized) original.refuse("it seems to be RT-DETR, but its boxes are not normalised; give --family");
  const RowLayout layout{
      .count = dims[1], .labelled = dims[2] == labelled_columns && traits.labelled, .normalized = true};
  if (!layout.labelled && !traits.scored)
    original.refuse("it seems to be RT-DETR, but its scores are not between 0 and 1");
  const std::int64_t classes = layout.labelled ? count_labels(original, tail) : dims[2] - 4;
  return cut_final(original, decoded_rows(tail.output, layout, classes), original.family(Kind::detr));
}

/// The family of a model with its NMS inside may be any.
const Family& family_with_nms(const Export& original, const Family& usual) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): families are static.
  return original.given_family() != nullptr ? *original.given_family() : usual;
}

const TensorInfo* find_output(const std::vector<TensorInfo>& outputs, std::string_view name, std::size_t rank) {
  const auto found = std::ranges::find(outputs, name, &TensorInfo::name);
  return found != outputs.end() && found->dims.size() == rank ? &*found : nullptr;
}

/// The original RT-DETR: labels, boxes and scores, with the boxes scaled by an input that is now a constant.
Network read_labelled_detr(Export& original, const std::int64_t count) {
  const Family& family = original.family(Kind::detr);
  const std::int64_t classes = count_labels(original, {});
  TailBuilder graph(original.model());
  const auto column = [&](const std::string& name) {
    return graph.reshape(graph.cast(name, DataType::float32), {0, count, 1});
  };
  const std::string rows =
      graph.concat({graph.cast("boxes", DataType::float32), column("scores"), column("labels")}, 2);
  return cut_final(original, decoded_rows(rows, {.count = count, .corners = true, .labelled = true}, classes), family);
}

/// RF-DETR: normalised boxes and logits, of which the best pairs count.
Network read_logit_detr(Export& original, const TensorInfo& boxes, const TensorInfo& logits) {
  const Family& family = original.given_family() != nullptr ? original.family(Kind::detr) : find_family("rfdetr");
  TailBuilder graph(original.model());
  const std::string rows = graph.concat({boxes.name, graph.add("Sigmoid", {logits.name})}, 2);
  Decoding decoding = decoded_rows(rows, {.count = boxes.dims[1], .normalized = true}, logits.dims[2]);
  decoding.multi_label = true;
  return cut_final(original, std::move(decoding), family);
}

}  // namespace

bool is_called_detr(const Export& original) {
  if (original.given_family() != nullptr) return original.given_family()->kind == Kind::detr;
  const std::string words = to_lower(original.metadata("head") + original.metadata("description"));
  return words.find("rtdetr") != std::string::npos || words.find("rt-detr") != std::string::npos;
}

Network read_final_rows(Export& original, const Tail& tail) {
  const Dims dims = original.dims(tail.output);
  const Family* given = original.given_family();
  if (dims[2] > 4 && seems_rtdetr(original, tail.output)) return read_rtdetr_rows(original, tail, dims);
  if (dims[2] < labelled_columns || (dims[2] > labelled_columns && given == nullptr)) {
    original.refuse(
        "it ranks its own boxes, but its rows are not just a box, a score and a class; --family yolov10 reads the "
        "first six columns as those, and --family rtdetr reads a normalised box and a score per class");
  }

  // An oriented box stays a centre and a size.
  const RowLayout layout{.count = dims[1], .corners = original.metadata("task") != "obb", .labelled = true};
  if (original.find_node("NonMaxSuppression") != nullptr) {
    // A picture of noise has no detections, so only the exporter can vouch for the columns.
    if (given == nullptr && original.metadata("task").empty()) {
      original.refuse("it has its own NMS; if its rows are corners in pixels, a score and a class, give --family");
    }
    const Family& family = family_with_nms(original, family_of(Kind::yolov8, original.metadata("description")));
    return cut_final(original, decoded_rows(tail.output, layout, count_labels(original, tail)), family);
  }

  const Family& family = original.family(Kind::end_to_end);
  if (auto decoding = propose_decoding(tail, 1); decoding && decoding->coding == Coding::distances &&
                                                 prove_decoding(original, tail, layout, *decoding) == Proof::decoded) {
    decoding->multi_label = true;
    return cut_final(original, std::move(*decoding), family);
  }
  const RowTraits traits = examine_rows(original.sample(tail.output));
  if (!traits.labelled) original.refuse("it ranks its own boxes, but no score and class number follow each box");
  if (given == nullptr && (traits.normalized || !traits.corners)) {
    original.refuse(
        "it ranks its own boxes, but they do not look like corners in pixels; give --family rtdetr for normalised "
        "centres and sizes, or yolov10 if they are corners");
  }
  note_fallback(original, tail);
  return cut_final(original, decoded_rows(tail.output, layout, count_labels(original, tail)), family);
}

Network read_flat_rows(Export& original) {
  constexpr int usual_rows = 1000;
  const std::string output = original.outputs().front();
  const std::int64_t classes = count_labels(original, find_tail(original, output));
  const int count = std::max(usual_rows, original.options().max_detections.value_or(0));

  // The columns are the image, the corners, the class and only then the score.
  TailBuilder graph(original.model());
  const std::string flat = graph.cast(output, DataType::float32);
  const std::string rows =
      rows_per_image(graph, graph.gather(flat, 1, {0}), graph.gather(flat, 1, {1, 2, 3, 4, 6, 5}), count);
  return cut_final(original, decoded_rows(rows, {.count = count, .corners = true, .labelled = true}, classes),
                   family_with_nms(original, find_family("yolov7")));
}

std::optional<Network> read_detr(Export& original) {
  if (original.outputs().size() < 2 || original.find_node("NonMaxSuppression") != nullptr) return std::nullopt;
  const std::vector<TensorInfo> outputs = original.measure(original.outputs());
  const Family* given = original.given_family();

  const TensorInfo* boxes = find_output(outputs, "boxes", 3);
  if (outputs.size() == 3 && boxes != nullptr && boxes->dims[2] == 4 && find_output(outputs, "labels", 2) != nullptr &&
      find_output(outputs, "scores", 2) != nullptr && original.index().constant("orig_target_sizes") != nullptr) {
    return read_labelled_detr(original, boxes->dims[1]);
  }

  boxes = find_output(outputs, "dets", 3);
  const TensorInfo* logits = find_output(outputs, "labels", 3);
  if (given != nullptr && given->kind == Kind::detr && (boxes == nullptr || logits == nullptr)) {
    boxes = find_output(outputs, "pred_boxes", 3);
    logits = find_output(outputs, find_output(outputs, "logits", 3) != nullptr ? "logits" : "pred_logits", 3);
  }
  if (boxes == nullptr || logits == nullptr || boxes->dims[2] != 4 || boxes->dims[1] != logits->dims[1])
    return std::nullopt;
  if (outputs.size() > 2 && given == nullptr)
    original.refuse("that is more than RF-DETR's boxes; --family rfdetr keeps those alone");
  return read_logit_detr(original, *boxes, *logits);
}

}  // namespace opgraft::conversion
