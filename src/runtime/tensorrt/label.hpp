// What opgraft records inside a plan. It is the network's name, so the plan stays one that any TensorRT program reads,
// and it is found by a search through the bytes, so reading it takes neither a GPU nor the right TensorRT.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace opgraft::trt {

struct Label {
  /// The release that built the plan, such as "8.5.3".
  std::string tensorrt;
  /// The model's graph::portable_interface().
  std::string interface;
  /// Whether the model's graph showed that the items of a batch cannot affect each other.
  bool independent_rows = false;

  /// Follows the JSON, where release 0.1.0 does not look.
  static constexpr std::string_view independent_rows_mark = ":rows";

  /// "opgraft-engine:1:8.5.3:2:{}": the format's version, the release, and the JSON after its length.
  std::string text() const;
  /// The same in version 2, whose JSON is compressed by zlib and written in base64.
  std::string packed() const;
  /// The fullest label in `bytes`. Fails for one that a newer opgraft wrote.
  static std::optional<Label> find(std::string_view bytes);

  bool operator==(const Label&) const = default;
};

}  // namespace opgraft::trt
