#include "cli/scaffold/project.hpp"

#include <opgraft/op/identity.hpp>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/scaffold/templates.hpp"

namespace opgraft::scaffold {
namespace {

namespace fs = std::filesystem;
using Words = std::map<std::string_view, std::string>;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

/// Such a name needs no escaping in C++, CMake, Python or a shell.
void check_spelling(std::string_view role, std::string_view name, char also) {
  const auto is_letter = [](char c) { return is_upper(c) || is_lower(c); };
  const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == also; };
  if (name.empty() || !is_letter(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    fail("'{}' cannot be {}: start with a letter, and use letters, digits, '_' and '{}'", printable(name), role, also);
  }
}

std::string snake_case(std::string_view name) {
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(name[i]) && is_lower(name[i - 1])) snake += '_';
    snake += name[i];
  }
  return to_lower(snake);
}

std::string pascal_case(std::string_view name) {
  std::string pascal;
  for (const std::string_view word : split(name, '_')) {
    if (!word.empty()) pascal.append(1, static_cast<char>(std::toupper(word.front()))).append(word.substr(1));
  }
  return pascal;
}

std::string library_name(std::string_view name) {
  constexpr std::array<std::string_view, 8> cmake_targets{"all",     "clean",   "depend",     "help",
                                                          "install", "package", "preinstall", "test"};
  const std::string snake = snake_case(name);
  const bool taken = std::ranges::count(cmake_targets, snake) > 0 || snake.starts_with("opgraft");
  return taken ? snake + "_op" : snake;
}

std::string escape_for_cmake(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\\"$;").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string fill(std::string_view text, const Words& words) {
  std::string filled;
  bool is_word = false;
  for (const std::string_view piece : split(text, '@')) {
    filled += is_word ? words.at(piece) : piece;
    is_word = !is_word;
  }
  return filled;
}

Words words_for(std::string name, const std::string& domain) {
  check_spelling("an operator's name", name, '-');
  check_spelling("a domain", domain, '.');
  std::ranges::replace(name, '-', '_');
  if (kit::detail::is_standard_name(name)) fail("'{}' is a standard ONNX operator; choose another name", name);
  // The suffix keeps the struct clear of the kit's own names and of macros.
  return {{"name", name},
          {"domain", domain},
          {"struct", pascal_case(name) + "Op"},
          {"library", library_name(name)},
          {"prefix", escape_for_cmake(install_prefix().string())}};
}

}  // namespace

void write_project(const fs::path& folder, const std::string& domain) {
  const fs::path target = folder.has_filename() ? folder : folder.parent_path();
  const Words words = words_for(target.filename().string(), domain);
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    fail("{} already exists", target.string());
  }

  OutputSet files;
  for (const Template& file : templates) files.add(target / fill(file.name, words)).write(fill(file.text, words));
  files.commit();
}

}  // namespace opgraft::scaffold
