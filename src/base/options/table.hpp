// The rows for one options struct.
#pragma once

#include <initializer_list>
#include <memory>

#include "base/options/option.hpp"

namespace opgraft::options {

/// What does not depend on the struct's type, and so is compiled once.
class Rows {
 public:
  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }

  /// What holds when the option is not given; nothing where that depends on the model.
  [[nodiscard]] std::optional<Value> default_of(const Option& option) const;
  /// As it is typed; empty unless it is a number or a word.
  [[nodiscard]] std::string default_text(const Option& option) const;

 protected:
  Rows(std::initializer_list<Option> rows, std::shared_ptr<const void> untouched);

  void remove(std::string_view member);
  void check_ranges(const void* options) const;
  void fill_defaults(void* options) const;
  void copy_stored(const void* from, void* to) const;
  [[nodiscard]] bool any_given(const void* options) const;
  [[nodiscard]] bool same_stored(const void* left, const void* right) const;

 private:
  [[nodiscard]] bool is_given(const Option& option, const void* options) const;

  std::vector<Option> rows_;
  std::shared_ptr<const void> untouched_;
};

template <class Options>
class Table : public Rows {
 public:
  Table(std::initializer_list<Option> rows) : Rows(rows, std::make_shared<Options>()) {}

  [[nodiscard]] Table without(std::string_view member) const {
    Table rest = *this;
    rest.remove(member);
    return rest;
  }

  /// Refuses a value that is out of its row's range.
  void check_ranges(const Options& options) const { Rows::check_ranges(&options); }
  [[nodiscard]] bool any_given(const Options& options) const { return Rows::any_given(&options); }
  [[nodiscard]] Options defaults() const {
    Options options;
    fill_defaults(&options);
    return options;
  }
  /// Copies the stored options that `from` gives.
  void copy_stored(const Options& from, Options& to) const { Rows::copy_stored(&from, &to); }
  [[nodiscard]] bool same_stored(const Options& left, const Options& right) const {
    return Rows::same_stored(&left, &right);
  }
};

}  // namespace opgraft::options
