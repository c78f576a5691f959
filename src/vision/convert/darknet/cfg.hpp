// Darknet's cfg syntax.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace opgraft::darknet {

inline constexpr std::string_view comment_starts = "#;";

/// A `[name]` and its options. Errors name the file, the line and the layer.
class Section {
 public:
  static constexpr int largest_integer = 1 << 20;

  Section(std::string file, int line, int layer, std::string name);

  /// The long name, whichever alias the file used.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Counts from 0 after [net], which is -1.
  [[nodiscard]] int layer() const { return layer_; }
  /// Such as "layer 3 [route]".
  [[nodiscard]] std::string title() const;

  /// The first of two equal keys wins.
  void add(std::string key, std::string value, int line);

  [[nodiscard]] bool has(std::string_view key) const { return options_.contains(key); }
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback) const;
  [[nodiscard]] int integer(std::string_view key, int fallback, int least = 1) const;
  [[nodiscard]] bool flag(std::string_view key) const { return integer(key, 0, -largest_integer) != 0; }
  [[nodiscard]] float real(std::string_view key, float fallback) const;
  /// A list must be present.
  [[nodiscard]] std::vector<int> integers(std::string_view key) const;
  [[nodiscard]] std::vector<float> reals(std::string_view key) const;

  /// Where `key` stands, or the section if it has no such key: "yolo.cfg, line 12: layer 3 [route]".
  [[nodiscard]] std::string place(std::string_view key = {}) const;
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

 private:
  struct Option {
    std::string value;
    int line;
  };

  [[nodiscard]] std::vector<double> numbers(std::string_view key, double largest) const;

  std::string file_;
  int line_;
  int layer_;
  std::string name_;
  std::map<std::string, Option, std::less<>> options_;
};

/// The sections in order; the first is [net]. Names, keys and values are in lower case.
std::vector<Section> parse_cfg(std::string_view text, const std::string& file);

}  // namespace opgraft::darknet
