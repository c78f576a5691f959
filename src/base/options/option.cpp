#include "base/options/option.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace opgraft::options {
namespace {

std::vector<double> numbers_in(const Value& value) {
  if (const int* whole = std::get_if<int>(&value)) return {static_cast<double>(*whole)};
  if (const float* real = std::get_if<float>(&value)) return {*real};
  if (const Size* size = std::get_if<Size>(&value)) {
    return {static_cast<double>(size->first), static_cast<double>(size->second)};
  }
  if (const Reals* reals = std::get_if<Reals>(&value)) return {reals->begin(), reals->end()};
  std::vector<double> numbers;
  if (const Scores* scores = std::get_if<Scores>(&value)) {
    for (const auto& entry : *scores) numbers.push_back(entry.second);
  }
  return numbers;
}

Texts texts_of(const std::vector<Word>& words) {
  Texts texts;
  for (const Word& word : words) texts.emplace_back(word.text);
  return texts;
}

std::string demand_of(const Option& option) {
  if (option.range == Range()) return "be finite";
  if (option.range == positive) return "be positive";
  return fmt::format("lie between {} and {}", option.range.least, option.range.most);
}

}  // namespace

const Word* Option::word_named(std::string_view text) const {
  const auto found = std::ranges::find(words, text, &Word::text);
  return found == words.end() ? nullptr : &*found;
}

const Word* Option::word_for(const Value& value) const {
  if (!std::holds_alternative<int>(value)) return nullptr;
  const auto found = std::ranges::find(words, std::get<int>(value), &Word::value);
  return found == words.end() ? nullptr : &*found;
}

Value Option::blank() const {
  switch (member.kind) {
    case Kind::flag: return false;
    case Kind::whole:
    case Kind::choice: return 0;
    case Kind::real: return 0.F;
    case Kind::text:
    case Kind::path: return std::string();
    case Kind::size: return Size();
    case Kind::reals: return Reals();
    case Kind::texts:
    case Kind::paths:
    case Kind::classes: return Texts();
    case Kind::scores: break;
  }
  return Scores();
}

std::string Option::fault_in(const Value& value) const {
  if (member.kind == Kind::choice) return fmt::format("must be one of {}", fmt::join(texts_of(words), ", "));
  const std::vector<double> numbers = numbers_in(value);
  if (count == Count::pairs && numbers.size() % 2 != 0) return "takes pairs of numbers";
  if (count == Count::one_or_three && numbers.size() != 1 && numbers.size() != 3) return "takes one number or three";
  for (const double number : numbers) {
    if (number >= range.least && number <= range.most) continue;
    const bool is_whole = member.kind == Kind::whole || member.kind == Kind::size;
    return fmt::format("must {}{}{}, but {} {}", demand_of(*this), words.empty() ? "" : " or ",
                       fmt::join(texts_of(words), " or "), numbers.size() == 1 ? "is" : "holds",
                       is_whole ? fmt::to_string(number) : fmt::to_string(static_cast<float>(number)));
  }
  return {};
}

std::string Option::placeholder() const {
  if (!hint.empty()) return std::string(hint);
  Texts forms = texts_of(words);
  switch (member.kind) {
    case Kind::flag:
    case Kind::choice: break;
    case Kind::whole: forms.insert(forms.begin(), "N"); break;
    case Kind::real: return "X";
    case Kind::text:
    case Kind::texts: return "NAME";
    case Kind::path:
    case Kind::paths: return "FILE";
    case Kind::size: return "WxH";
    case Kind::reals: return count == Count::one_or_three ? "X[,X,X]" : "X,...";
    case Kind::classes: return "CLASS,...";
    case Kind::scores: return "CLASS=X,...";
  }
  return fmt::format("{}", fmt::join(forms, "|"));
}

std::string Option::range_text() const {
  if (range == Range()) return {};
  return range == positive ? "above 0" : fmt::format("{} to {}", range.least, range.most);
}

std::string Option::description() const {
  return examples == nullptr ? std::string(help) : fmt::format("{}: {}", help, fmt::join(examples(), ", "));
}

std::string Option::text_of(const Value& value) const {
  if (const Word* word = word_for(value)) return std::string(word->text);
  if (const int* whole = std::get_if<int>(&value)) return fmt::to_string(*whole);
  if (const float* real = std::get_if<float>(&value)) return fmt::to_string(*real);
  return {};
}

}  // namespace opgraft::options
