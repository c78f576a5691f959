// Moves values between the checker and its worker. Both come from one build, so the bytes need no version.
// A struct takes part by listing its members: `auto members() { return std::tie(a, b); }`.
#pragma once

#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/fail.hpp"

namespace opgraft::check {

/// Reads or writes, so that one description of a type serves both directions.
class Wire {
 public:
  template <class T>
  static std::string encode(T value) {
    Wire wire;
    wire.transfer(value);
    return std::move(wire.written_);
  }

  template <class T>
  static T decode(std::string_view bytes) {
    Wire wire;
    wire.reading_ = true;
    wire.unread_ = bytes;
    T value{};
    wire.transfer(value);
    return value;
  }

 private:
  void transfer_bytes(void* data, std::size_t size) {
    if (!reading_) {
      written_.append(static_cast<const char*>(data), size);
      return;
    }
    require_unread(size);
    std::memcpy(data, unread_.data(), size);
    unread_.remove_prefix(size);
  }

  std::size_t transfer_count(std::size_t count) {
    transfer(count);
    if (reading_) require_unread(count);
    return count;
  }

  void require_unread(std::size_t size) const {
    if (size > unread_.size()) fail("a message from the check worker is damaged");
  }

  template <class T>
  void transfer(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      transfer_bytes(&value, sizeof value);
    } else {
      std::apply([this](auto&... members) { (this->transfer(members), ...); }, value.members());
    }
  }

  void transfer(std::string& text) {
    text.resize(transfer_count(text.size()));
    transfer_bytes(text.data(), text.size());
  }

  template <class T>
  void transfer(std::vector<T>& values) {
    values.resize(transfer_count(values.size()));
    for (T& value : values) transfer(value);
  }

  template <class T>
  void transfer(std::map<std::string, T>& values) {
    std::vector<std::string> keys;
    for (const auto& entry : values) keys.push_back(entry.first);
    transfer(keys);
    for (const std::string& key : keys) transfer(values[key]);
  }

  template <class... Alternatives>
  void transfer(std::variant<Alternatives...>& value) {
    std::size_t wanted = value.index();
    transfer(wanted);
    std::size_t index = 0;
    if (reading_) ((index++ == wanted ? void(value = Alternatives{}) : void()), ...);
    std::visit([this](auto& alternative) { this->transfer(alternative); }, value);
  }

  bool reading_ = false;
  std::string written_;
  std::string_view unread_;
};

}  // namespace opgraft::check
