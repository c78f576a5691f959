// A small sans-serif font of pen strokes, so that labels are smooth at any size and need no font file.
#pragma once

#include <string_view>
#include <vector>

namespace opgraft::image {

struct Point {
  float x = 0;
  float y = 0;
};

struct Segment {
  Point from;
  Point to;
};

/// The path of a pen, in units of a capital's height: x from the left edge, y upwards from the baseline.
struct TextPath {
  std::vector<Segment> segments;
  float width = 0;
};

/// One line of UTF-8. A character outside printable ASCII is drawn as a hollow box.
TextPath trace_text(std::string_view text);

}  // namespace opgraft::image
