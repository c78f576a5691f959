#include "vision/convert/yaml_names.hpp"

#include <yaml.h>

#include <new>
#include <nlohmann/json.hpp>
#include <span>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::conversion {
namespace {

class YamlParser {
 public:
  explicit YamlParser(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                                 text.size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() { yaml_parser_delete(&parser_); }

  /// libyaml takes quadratic time over deep nesting.
  void refuse_deep_nesting() {
    constexpr int deepest = 100;
    int depth = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
      yaml_event_t event;
      check(yaml_parser_parse(&parser_, &event));
      type = event.type;
      yaml_event_delete(&event);
      if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) ++depth;
      if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) --depth;
      if (depth > deepest) fail("the YAML is nested more than {} deep", deepest);
    }
  }

  void load(yaml_document_t& document) { check(yaml_parser_load(&parser_, &document)); }

 private:
  void check(int succeeded) const {
    if (succeeded != 0) return;
    if (parser_.problem == nullptr) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) fail("byte {} is not YAML: {}", parser_.problem_offset, parser_.problem);
    fail("line {} is not YAML: {}", parser_.problem_mark.line + 1, parser_.problem);
  }

  yaml_parser_t parser_{};
};

std::size_t line_of(const yaml_node_t& node) { return node.start_mark.line + 1; }

/// As it is written, so that `no` and `007` stay names. Empty for a list or a map.
std::string_view text_of(const yaml_node_t& node) {
  if (node.type != YAML_SCALAR_NODE) return {};
  return {reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length};
}

std::span<const yaml_node_pair_t> pairs_of(const yaml_node_t& node) {
  if (node.type != YAML_MAPPING_NODE) return {};
  return {node.data.mapping.pairs.start, node.data.mapping.pairs.top};
}

class NamesDocument {
 public:
  explicit NamesDocument(std::string_view text) {
    YamlParser(text).refuse_deep_nesting();
    YamlParser(text).load(document_);
  }
  NamesDocument(const NamesDocument&) = delete;
  NamesDocument& operator=(const NamesDocument&) = delete;
  ~NamesDocument() { yaml_document_delete(&document_); }

  Strings names() {
    const yaml_node_t* root = yaml_document_get_root_node(&document_);
    if (root == nullptr) return {};
    const yaml_node_t* list = find(*root, "names");
    const bool numbered = !pairs_of(*root).empty() && parse_integer(text_of(node(pairs_of(*root).front().key)));
    if (list == nullptr && root->type != YAML_SEQUENCE_NODE && !numbered) fail("there is no `names:` in it");
    Strings found = names_in(list != nullptr ? *list : *root);
    const yaml_node_t* count = find(*root, "nc");
    if (count != nullptr && parse_integer(text_of(*count)).value_or(std::ssize(found)) != std::ssize(found)) {
      fail("line {} says `nc: {}`, but there are {} names", line_of(*count), printable(text_of(*count)), found.size());
    }
    return found;
  }

 private:
  const yaml_node_t& node(int index) { return *yaml_document_get_node(&document_, index); }

  const yaml_node_t* find(const yaml_node_t& map, std::string_view key) {
    const yaml_node_t* found = nullptr;
    for (const yaml_node_pair_t& pair : pairs_of(map)) {
      if (to_lower(text_of(node(pair.key))) != key) continue;
      if (found != nullptr) fail("line {} gives `{}` again", line_of(node(pair.key)), key);
      found = &node(pair.value);
    }
    return found;
  }

  std::string name_at(int index) {
    constexpr std::size_t longest = 1024;  // An alias could otherwise repeat a huge text without end.
    const std::string_view name = text_of(node(index));
    if (name.empty() || name.size() > longest) {
      fail("line {} must give one name, in quotes if it has a '#' or ':'", line_of(node(index)));
    }
    return std::string(name);
  }

  Strings names_in(const yaml_node_t& list) {
    Strings names;
    if (list.type == YAML_SCALAR_NODE) fail("line {}: `names` must be a list, or a map from numbers", line_of(list));
    if (list.type == YAML_SEQUENCE_NODE) {
      for (const int item : std::span(list.data.sequence.items.start, list.data.sequence.items.top)) {
        names.push_back(name_at(item));
      }
      return names;
    }
    names.resize(pairs_of(list).size());
    for (const yaml_node_pair_t& pair : pairs_of(list)) {
      const yaml_node_t& key = node(pair.key);
      const std::int64_t number = parse_integer(text_of(key)).value_or(-1);
      if (number < 0 || number >= std::ssize(names) || !names[number].empty()) {
        fail("line {} has the class '{}', but the classes must be 0 to {}, each once", line_of(key),
             printable(text_of(key)), names.size() - 1);
      }
      names[number] = name_at(pair.value);
    }
    return names;
  }

  yaml_document_t document_{};
};

/// JSON is YAML, except that it escapes a rare Chinese character or an emoji as two halves, such as \ud83d\ude00.
std::string join_surrogates(std::string_view text) {
  constexpr std::size_t pair_bytes = 12;
  std::string joined;
  while (!text.empty()) {
    const bool may_be_pair = text.starts_with("\\ud") || text.starts_with("\\uD");
    const auto pair = may_be_pair
                          ? nlohmann::json::parse(fmt::format("\"{}\"", text.substr(0, pair_bytes)), nullptr, false)
                          : nlohmann::json();
    // In UTF-8, only a character beyond the first 65,536 starts with such a byte.
    const bool is_pair = pair.is_string() && static_cast<unsigned char>(pair.get<std::string>().front()) >= 0xf0;
    const std::string_view piece = text.substr(0, is_pair ? pair_bytes : 1 + static_cast<std::size_t>(text[0] == '\\'));
    joined += is_pair ? pair.get<std::string>() : piece;
    text.remove_prefix(piece.size());
  }
  return joined;
}

}  // namespace

Strings parse_yaml_names(std::string_view text) { return NamesDocument(join_surrogates(text)).names(); }

}  // namespace opgraft::conversion
