// One line of UTF-8 in the built-in font, DejaVu Sans. Sizes are the height of a capital, in pixels.
#pragma once

#include <string_view>
#include <vector>

namespace opgraft::image {

struct Lettering {
  /// The first pixel's place, from the start of the baseline.
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  /// How much of each pixel is ink, from 0 to 1, row after row.
  std::vector<float> cover;
};

/// A character that the font lacks is a hollow box.
Lettering letter(std::string_view text, float capital);
float width_of(std::string_view text, float capital);

/// Whether `text` would show more than blanks and hollow boxes.
bool is_legible(std::string_view text);

/// The TrueType file.
const unsigned char* font_file();

}  // namespace opgraft::image
