#include "media/image/font.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

namespace opgraft::image {
namespace {

// Capitals are 14 high and small letters 10. After its character, a glyph lists what the pen passes through: a point
// "x,y", or an arc "x,y,x radius,y radius,from,to" around a centre, in degrees. "/" lifts the pen.
constexpr float capital_height = 14;
constexpr float letter_gap = 3.9F;
constexpr float space_width = 4.8F;
constexpr std::string_view missing_glyph = "0,0 0,14 8,14 8,0 0,0";
constexpr auto glyphs = std::to_array<std::string_view>({
    "! 0,14 0,4.5 / 0,.3,.2,.2,0,360",
    "\" 0,14 0,10.5 / 3.5,14 3.5,10.5",
    "# 2,0 4,14 / 6.5,0 8.5,14 / .5,9.5 10.5,9.5 / 0,4.5 10,4.5",
    "$ 4.3,10,4,3,25,250 4.2,3.9,4.2,3.1,70,-160 / 4.2,15.5 4.2,-1.5",
    "% 2.5,11,2.5,3,0,360 / 11.5,3,2.5,3,0,360 / 11.5,14 2.5,0",
    "& 11,0 4.6,11.3,2.7,2.7,220,-45 4,3.7,4,3.7,125,320 10,6.5",
    "' 0,14 0,10.5",
    "( 8,6,8,12,132,228",
    ") -5.3,6,8,12,48,-48",
    "* 3,14 3,7.5 / 0,12.5 6,9 / 0,9 6,12.5",
    "+ 0,6 8,6 / 4,10 4,2",
    ", 1,.8 0,-2.5",
    "- 0,5.5 5,5.5",
    ". .2,.3,.2,.2,0,360",
    "/ 0,-1.5 5.5,14.5",
    "0 4.3,8.3,4.3,5.7,0,180 4.3,5.7,4.3,5.7,180,360 8.6,8.3",
    "1 0,11.3 4,14 4,0",
    "2 4.1,10.1,3.9,3.9,165,-38 0,0 8.4,0",
    "3 4.1,10.7,3.7,3.3,160,-90 3,7.4 4.1,3.7,4.2,3.7,90,-165",
    "4 7,0 7,14 0,3.7 9.5,3.7",
    "5 7.7,14 1.3,14 4,4.5,4.3,4.5,140,-155",
    "6 4.3,4.5,4.3,4.5,-180,180 4.8,7,4.8,7,180,55",
    "7 0,14 8.3,14 2.5,0",
    "8 4.3,10.7,3.7,3.3,0,360 / 4.3,3.7,4.3,3.7,0,360",
    "9 4.3,9.5,4.3,4.5,360,0 3.8,7,4.8,7,0,-125",
    ": .2,.3,.2,.2,0,360 / .2,9,.2,.2,0,360",
    "; 1,.8 0,-2.5 / 1,9,.2,.2,0,360",
    "< 8,10 0,6 8,2",
    "= 0,8.3 8,8.3 / 0,3.7 8,3.7",
    "> 0,10 8,6 0,2",
    "? 3.6,10.7,3.6,3.3,170,-55 3.6,6.2 3.6,4.3 / 3.6,.3,.2,.2,0,360",
    "@ 6.8,6,2.8,3.4,0,360 / 9.6,9.3 11.8,4.8,2.2,2.4,180,360 7,6,7,8,0,295",
    "A 0,0 5.5,14 11,0 / 1.7,4.2 9.3,4.2",
    "B 0,7.4 5,10.7,3.4,3.3,-90,90 0,14 0,0 5.3,3.7,3.8,3.7,-90,90",
    "C 6.2,7,6.2,7,40,320",
    "D 0,0 0,14 4,7,6.5,7,90,-90 0,0",
    "E 8,14 0,14 0,0 8,0 / 0,7.2 7.3,7.2",
    "F 8,14 0,14 0,0 / 0,7 7.2,7",
    "G 6.2,7,6.2,7,42,270 6.2,6,5.6,6,270,360 11.8,6.7 6.8,6.7",
    "H 0,0 0,14 / 10,0 10,14 / 0,7.2 10,7.2",
    "I 0,0 0,14",
    "J 7,14 3.5,3.8,3.5,3.8,0,-175",
    "K 0,0 0,14 / 9,14 0,4.7 / 3.3,8 9.4,0",
    "L 0,14 0,0 7.7,0",
    "M 0,0 0,14 6.3,1 12.6,14 12.6,0",
    "N 0,0 0,14 10,0 10,14",
    "O 6.2,7,6.2,7,0,360",
    "P 0,0 0,14 4.7,9.8,4.2,4.2,90,-90 0,5.6",
    "Q 6.2,7,6.2,7,0,360 / 7.5,4 12,-1",
    "R 0,0 0,14 4.7,10,4.1,4,90,-90 0,6 / 5,6 9,0",
    "S 4.5,10.6,4.1,3.4,20,250 4.4,3.6,4.4,3.6,70,-165",
    "T 0,14 10,14 / 5,14 5,0",
    "U 0,14 5,4.8,5,4.8,180,360 10,14",
    "V 0,14 5.3,0 10.6,14",
    "W 0,14 3.8,0 8,14 12.2,0 16,14",
    "X 0,0 10,14 / 0,14 10,0",
    "Y 0,14 5,6 10,14 / 5,6 5,0",
    "Z 0,14 9.4,14 0,0 9.6,0",
    "[ 3,15 0,15 0,-3 3,-3",
    "\\ 0,14.5 5.5,-1.5",
    "] 0,15 3,15 3,-3 0,-3",
    "^ 0,9 3.5,14 7,9",
    "_ 0,-2 8,-2",
    "` 0,14.5 2,12",
    "a 4,6.8,3.5,3.2,150,0 7.5,0 / 7.5,5.7 3.3,2.8,3.3,2.8,90,270 3.3,3.6,4.2,3.6,270,360",
    "b 0,14.5 0,0 / 4.1,5,4.1,5,0,360",
    "c 4.3,5,4.3,5,40,320",
    "d 8.2,14.5 8.2,0 / 4.1,5,4.1,5,0,360",
    "e 0,5.2 4.2,5.2,4.2,4.8,0,180 4.4,5,4.4,5,180,322",
    "f 4.6,11.8,2.7,2.7,80,180 1.9,0 / 0,10 5,10",
    "g 4.1,5.2,4.1,4.8,0,360 / 8.2,10 4.2,-.6,4,3.5,0,-150",
    "h 0,14.5 0,0 / 3.9,6.2,3.9,3.8,180,0 7.8,0",
    "i .2,10 .2,0 / .2,14,.2,.2,0,360",
    "j 2,10 0,-2,2,2,0,-90 / 2,14,.2,.2,0,360",
    "k 0,14.5 0,0 / 6.7,10 0,3.7 / 2.6,6 7.2,0",
    "l 0,14.5 0,0",
    "m 0,10 0,0 / 3.2,6.6,3.2,3.4,180,0 6.4,0 / 9.6,6.6,3.2,3.4,180,0 12.8,0",
    "n 0,10 0,0 / 3.9,6.2,3.9,3.8,180,0 7.8,0",
    "o 4.4,5,4.4,5,0,360",
    "p 0,10 0,-4 / 4.1,5,4.1,5,0,360",
    "q 8.2,10 8.2,-4 / 4.1,5,4.1,5,0,360",
    "r 0,10 0,0 / 3.8,6,3.8,4,180,78",
    "s 3.7,7.6,3.3,2.4,25,250 3.5,2.6,3.6,2.6,70,-160",
    "t 1.8,13 4.2,2.4,2.4,2.4,180,290 / 0,10 5,10",
    "u 0,10 3.9,3.8,3.9,3.8,180,360 / 7.8,10 7.8,0",
    "v 0,10 4,0 8,10",
    "w 0,10 3,0 6.3,10 9.6,0 12.6,10",
    "x 0,0 7.5,10 / 0,10 7.5,0",
    "y 0,10 4.1,0 / 8,10 1.2,-1.5,2.2,2.5,-20,-105",
    "z 0,10 7,10 0,0 7.2,0",
    "{ 4.5,12.5,2.5,2.5,90,180 0,8.5,2,2.5,0,-90 0,3.5,2,2.5,90,0 4.5,-.5,2.5,2.5,180,270",
    "| 0,15 0,-3",
    "} 0,12.5,2.5,2.5,90,0 4.5,8.5,2,2.5,180,270 4.5,3.5,2,2.5,90,180 0,-.5,2.5,2.5,0,-90",
    "~ 2.2,5,2.3,2,160,30 6.2,7,2.3,2,210,340",
});
static_assert(glyphs.size() == '~' - '!' + 1);

/// The points of one word of a glyph.
std::vector<Point> points_of(std::string_view word) {
  std::vector<float> numbers;
  for (const char *at = word.data(), *end = at + word.size(); at < end;) {
    at = std::from_chars(at, end, numbers.emplace_back()).ptr;
    if (at < end) ++at;
  }
  if (numbers.size() == 2) return {{numbers[0], numbers[1]}};

  constexpr float degrees_per_step = 12;
  const float sweep = numbers[5] - numbers[4];
  const int steps = static_cast<int>(std::ceil(std::abs(sweep) / degrees_per_step));
  std::vector<Point> points;
  for (int step = 0; step <= steps; ++step) {
    const float degrees = numbers[4] + (sweep * static_cast<float>(step) / static_cast<float>(steps));
    const float angle = degrees * std::numbers::pi_v<float> / 180;
    points.push_back({numbers[0] + (numbers[2] * std::cos(angle)), numbers[1] + (numbers[3] * std::sin(angle))});
  }
  return points;
}

void append_glyph(std::string_view strokes, TextPath& path) {
  const float left = path.segments.empty() ? 0 : path.width + (letter_gap / capital_height);
  Point pen;
  bool pen_down = false;
  while (!strokes.empty()) {
    const std::string_view word = strokes.substr(0, strokes.find(' '));
    strokes.remove_prefix(std::min(word.size() + 1, strokes.size()));
    if (word == "/") {
      pen_down = false;
      continue;
    }
    for (const Point point : points_of(word)) {
      const Point next{left + (point.x / capital_height), point.y / capital_height};
      if (pen_down) path.segments.push_back({pen, next});
      path.width = std::max(path.width, next.x);
      pen = next;
      pen_down = true;
    }
  }
}

}  // namespace

TextPath trace_text(std::string_view text) {
  TextPath path;
  for (const unsigned char byte : text) {
    const bool continues_character = (byte & 0xc0U) == 0x80U;
    if (byte == ' ') {
      path.width += space_width / capital_height;
    } else if (byte >= '!' && byte <= '~') {
      append_glyph(glyphs[byte - '!'].substr(2), path);
    } else if (!continues_character) {
      append_glyph(missing_glyph, path);
    }
  }
  return path;
}

}  // namespace opgraft::image
