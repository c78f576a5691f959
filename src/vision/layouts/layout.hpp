// A layout says what the outputs of one kind of export hold. docs/detectors.md has the terms.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/detector_info.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// How far an export goes.
enum class Stage {
  heads,       ///< Its outputs are grids. The layout describes those of one grid.
  candidates,  ///< A row for each cell and anchor, before NMS.
  ranked,      ///< Final boxes that need no NMS.
  suppressed,  ///< Final boxes, after an NMS of its own.
};

/// One output, as in "dets [B, N, cx cy w h]": a name if it has a fixed one, and its axes.
///
/// B is the batch, N the rows, A a cell's anchors, H and W a grid. One axis lists the roles of its columns instead; it
/// may begin with A, and may be absent if it has one column.
struct OutputForm {
  OutputForm(const char* text);  // NOLINT(*-explicit-*): rows of the table are written as text

  std::string name;
  std::string axes;  ///< A letter each, with C for the columns.
  Strings roles;
  bool by_anchor = false;  ///< The columns repeat for each anchor.

  [[nodiscard]] bool is_grid() const { return axes.find('H') != std::string::npos; }
};

struct Layout {
  std::string name;
  Stage stage = Stage::candidates;
  std::vector<OutputForm> outputs;
  /// That of the heads. With it they can be read directly, once the export's decoding is proved to be this one.
  std::string coding = {};
  /// Whose pre-processing and anchors it has. Empty if its exporter serves models of every kind.
  std::string family = {};
  Space space = Space::pixels;
  /// What sets it apart from layouts that look alike: an operator, an input, or "key=word" in the metadata. One will
  /// do.
  Strings marks = {};

  [[nodiscard]] bool has(std::string_view role) const;
  [[nodiscard]] bool has_prototypes_last() const;
};

/// Whether the role takes as many columns as the others leave.
bool is_wide_role(std::string_view role);
/// Whether a task beyond boxes reads it.
bool is_carried_role(std::string_view role);

/// Refuses a layout that contradicts itself or lacks something.
void check_layout(const Layout& layout);

/// Those that are recognised.
std::span<const Layout> known_layouts();

/// From a JSON object with the members of Layout.
Layout parse_layout(std::string_view json);
Layout read_layout(const std::filesystem::path& file);

}  // namespace opgraft::conversion
