// Recognises a detector's ONNX export. Each reader returns the network or fails with what it saw.
#pragma once

#include <optional>

#include "vision/layouts/export.hpp"

namespace opgraft::conversion {

/// For a model that ends in an NMS plugin, which it keeps: sets that node's thresholds and describes its outputs.
/// Of the decoding it gives only the number of classes, or 0 if the graph does not show it.
std::optional<Network> adopt_nms_plugin(Export& original);

/// Chooses among the readers below.
Network read_export(Export& original);

/// A line that says what was recognised.
std::string describe(const Network& network);

struct Tail;

/// One tensor with a row for each cell and anchor.
Network read_dense(Export& original, const Tail& tail);
/// An output for each anchor-based head.
Network read_raw_heads(Export& original);
/// One tensor with a model's final boxes.
Network read_final_rows(Export& original, const Tail& tail);
/// YOLOv7's one list for the whole batch: [n,7].
Network read_flat_rows(Export& original);
/// DETRs with separate outputs for boxes and classes; nothing for other models.
std::optional<Network> read_detr(Export& original);

/// Whether --family, or else the metadata, says that the model is a DETR.
bool is_called_detr(const Export& original);

/// Gives the heads the anchors of --anchors, or else the family's.
void assign_anchors(Export& original, const Family& family, Decoding& decoding);

/// The decoding of one tensor of rows.
Decoding decoded_rows(const std::string& tensor, const RowLayout& layout, std::int64_t classes);

}  // namespace opgraft::conversion
