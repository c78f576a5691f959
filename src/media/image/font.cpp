#include "media/image/font.hpp"

#include <fribidi/fribidi.h>

#define STB_TRUETYPE_IMPLEMENTATION
#define STBTT_STATIC
#include <stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <string>

namespace opgraft::image {
namespace {

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    stbtt_InitFont(&info, font_file(), 0);
    return info;
  }();
  return &loaded;
}

/// Pixels for one of the font's units.
float scale_for(float capital) {
  int top = 0;
  stbtt_GetCodepointBox(font(), 'H', nullptr, nullptr, nullptr, &top);
  return capital / static_cast<float>(top);
}

/// From left to right: Hebrew and Arabic words are reversed, and Arabic letters take their joined forms.
std::vector<int> glyphs_of(std::string_view text) {
  const auto size = static_cast<FriBidiStrIndex>(text.size());
  // FriBidi may read on past a character that is cut short.
  const std::string padded = std::string(text) + std::string(4, '\0');
  std::vector<FriBidiChar> stored(padded.size());
  const FriBidiStrIndex count = fribidi_charset_to_unicode(FRIBIDI_CHAR_SET_UTF8, padded.data(), size, stored.data());
  if (count == 0) return {};
  std::vector<FriBidiChar> shown(count);
  FriBidiParType direction = FRIBIDI_PAR_ON;
  if (fribidi_log2vis(stored.data(), count, &direction, shown.data(), nullptr, nullptr, nullptr) == 0) {
    throw std::bad_alloc();
  }
  shown.resize(fribidi_remove_bidi_marks(shown.data(), count, nullptr, nullptr, nullptr));
  std::vector<int> glyphs(shown.size());
  std::ranges::transform(shown, glyphs.begin(), [](FriBidiChar character) {
    return stbtt_FindGlyphIndex(font(), static_cast<int>(character));
  });
  return glyphs;
}

/// Where each glyph starts, and then where the line ends.
std::vector<float> pen_positions(const std::vector<int>& glyphs, float scale) {
  std::vector<float> positions{0};
  for (std::size_t i = 0; i < glyphs.size(); ++i) {
    int advance = 0;
    stbtt_GetGlyphHMetrics(font(), glyphs[i], &advance, nullptr);
    if (i + 1 < glyphs.size()) advance += stbtt_GetGlyphKernAdvance(font(), glyphs[i], glyphs[i + 1]);
    positions.push_back(positions.back() + (scale * static_cast<float>(advance)));
  }
  return positions;
}

void add_glyph(Lettering& line, int glyph, float position, float scale) {
  const float whole = std::floor(position);
  int x1 = 0;
  int y1 = 0;
  int x2 = 0;
  int y2 = 0;
  stbtt_GetGlyphBitmapBoxSubpixel(font(), glyph, scale, scale, position - whole, 0, &x1, &y1, &x2, &y2);
  const int width = x2 - x1;
  const int height = y2 - y1;
  std::vector<unsigned char> ink(static_cast<std::size_t>(width) * height);
  stbtt_MakeGlyphBitmapSubpixel(font(), ink.data(), width, height, width, scale, scale, position - whole, 0, glyph);

  const int left = static_cast<int>(whole) + x1 - line.left;
  const int top = y1 - line.top;
  for (int y = std::max(0, -top); y < std::min(height, line.height - top); ++y) {
    for (int x = std::max(0, -left); x < std::min(width, line.width - left); ++x) {
      float& cover = line.cover[((top + y) * line.width) + left + x];
      cover = std::min(1.F, cover + (static_cast<float>(ink[(y * width) + x]) / 255));
    }
  }
}

}  // namespace

Lettering letter(std::string_view text, float capital) {
  const float scale = scale_for(capital);
  const std::vector<int> glyphs = glyphs_of(text);
  const std::vector<float> positions = pen_positions(glyphs, scale);
  const int room = static_cast<int>(std::ceil(capital / 2));  // For accents, descenders and overhangs.
  Lettering line{.left = -room,
                 .top = -3 * room,
                 .width = static_cast<int>(std::ceil(std::ranges::max(positions))) + (2 * room),
                 .height = 4 * room};
  line.cover.resize(static_cast<std::size_t>(line.width) * line.height);
  for (std::size_t i = 0; i < glyphs.size(); ++i) add_glyph(line, glyphs[i], positions[i], scale);
  return line;
}

float width_of(std::string_view text, float capital) {
  return pen_positions(glyphs_of(text), scale_for(capital)).back();
}

bool is_legible(std::string_view text) {
  return std::ranges::any_of(glyphs_of(text),
                             [](int glyph) { return glyph != 0 && stbtt_IsGlyphEmpty(font(), glyph) == 0; });
}

}  // namespace opgraft::image
