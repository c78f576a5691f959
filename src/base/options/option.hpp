// One row of an option table. Flags, Python's keywords and types, storage, range checks, the manual's tables and the
// names in messages are loops over such rows.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace opgraft::options {

using Size = std::pair<int, int>;
using Reals = std::vector<float>;
using Texts = std::vector<std::string>;
using Scores = std::map<std::string, float>;
using Value = std::variant<bool, int, float, std::string, Size, Reals, Texts, Scores>;

/// What a user gives, and which Value holds it.
enum class Kind : std::uint8_t {
  flag,     ///< bool
  whole,    ///< int: a number, or one of the row's words
  choice,   ///< int: one of the row's words
  real,     ///< float
  text,     ///< std::string
  path,     ///< std::string
  size,     ///< Size
  reals,    ///< Reals
  texts,    ///< Texts: the flag is repeated
  paths,    ///< Texts: likewise
  classes,  ///< Texts: names or numbers
  scores,   ///< Scores, by a class's name or number
};

/// The way into one member of an options struct.
struct Member {
  std::string_view name;
  Kind kind;
  /// Nothing for a member that is unset or empty. Null if `set` parses and checks the value itself.
  std::optional<Value> (*get)(const void* options);
  void (*set)(void* options, const Value& value);
};

struct Word {
  template <class Enum>
  Word(std::string_view name, Enum meaning, int version = 1)
      : text(name), value(static_cast<int>(meaning)), since(version) {}

  std::string_view text;
  int value;
  int since;  ///< The first version of the stored format with this word.
};

/// Of each number in a value, bounds included.
struct Range {
  double least = std::numeric_limits<float>::lowest();
  double most = std::numeric_limits<float>::max();

  bool operator==(const Range&) const = default;
};
inline constexpr Range fraction{0, 1};
inline constexpr Range positive{.least = std::numeric_limits<float>::denorm_min()};

/// How many numbers a list holds.
enum class Count : std::uint8_t { any, pairs, one_or_three };

struct Stored {
  std::string_view key;  ///< Empty for an option that is not stored.
  /// The first version of the format with this key. Above 1, the key is written only if it is not at its default.
  int since = 1;
};

struct Option {
  Member member;
  std::string_view flag;      ///< Empty for a switch that is on unless `negation` is given.
  std::string_view negation;  ///< The flag that switches it off.
  std::string_view keyword;   ///< Python's, where it is not the member's name.
  std::string_view hint;      ///< What stands for the value in help, where neither the kind nor the words say enough.
  Stored stored;
  Range range;
  Count count = Count::any;
  std::vector<Word> words;
  std::optional<Value> preset;  ///< The default of a member that is a std::optional.
  std::string_view group;       ///< A heading in help. It holds for the rows below, until the next.
  std::string_view help;        ///< Of the flag; no full stop.
  Texts (*examples)();          ///< Values to list after the help.

  [[nodiscard]] std::string_view python_name() const { return keyword.empty() ? member.name : keyword; }
  [[nodiscard]] const Word* word_named(std::string_view text) const;
  [[nodiscard]] const Word* word_for(const Value& value) const;
  /// A value of the type that the row's kind has.
  [[nodiscard]] Value blank() const;
  /// Such as "must lie between 0 and 1, but is 2"; empty if the value is in range. Words are not looked at.
  [[nodiscard]] std::string fault_in(const Value& value) const;

  // For help and the manual.
  /// Such as "X", "N|dynamic" or "FILE"; empty for a switch.
  [[nodiscard]] std::string placeholder() const;
  /// Such as "0 to 1"; empty if there is no limit to speak of.
  [[nodiscard]] std::string range_text() const;
  /// The help, with the examples.
  [[nodiscard]] std::string description() const;
  /// A number or a word as it is typed; empty for any other value.
  [[nodiscard]] std::string text_of(const Value& value) const;
};

}  // namespace opgraft::options
