#include "cli/scaffold/project.hpp"

#include <opgraft/op/identity.hpp>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/fail.hpp"
#include "base/folder.hpp"
#include "base/locate.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/scaffold/declaration.hpp"
#include "cli/scaffold/templates.hpp"
#include "graph/plugins.hpp"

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

fs::path free_folder(const fs::path& folder) {
  fs::path target = folder.has_filename() ? folder : folder.parent_path();
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    fail("{} already exists", target.string());
  }
  return target;
}

/// The node can stay as it is, if the operator answers to its name.
bool keeps_its_node(const Subject& subject) {
  return subject.node && !subject.had_omissions && !kit::detail::is_standard_name(subject.node->op_type);
}

std::string graft_command(const Subject& subject, const Words& words) {
  const std::string op = words.at("domain") + "::" + words.at("name");
  std::string edit = "collapse";
  std::string choice = fmt::format("--op {}", op);
  if (!subject.node) {
    choice += " --module=" + shell_quote(subject.modules);
  } else if (subject.had_omissions) {
    for (const std::string& name : subject.node->inputs) choice += " --input=" + shell_quote(name);
    for (const std::string& name : subject.node->outputs) choice += " --output=" + shell_quote(name);
  } else {
    edit = "retarget";
    choice = fmt::format("--from {} --to {}", subject.node->op_type, op);
  }
  return fmt::format("opgraft graph {} {} -o model.onnx {} --plugin build/lib{}.so\n", edit,
                     shell_quote(fs::absolute(subject.model).string()), choice, words.at("library"));
}

void add_words_for(const Subject& subject, Words& words) {
  const Node node = subject.node.value_or(Node());
  const bool stays = keeps_its_node(subject);
  const bool needs_alias = stays && (node.op_type != words.at("name") || node.domain != words.at("domain"));
  const std::string alias = fmt::format("  static constexpr std::array aliases{{Alias{{{}, {}}}}};\n",
                                        cpp_literal(node.op_type), cpp_literal(node.domain));
  words["version"] = std::to_string(parse_integer(node.get<std::string>("plugin_version").value_or("")).value_or(1));
  words["members"] = (needs_alias ? alias : "") + members_for(subject);
  words["graft"] = stays ? "" : graft_command(subject, words);
  words["grafted"] = stays ? shell_quote(fs::absolute(subject.model).string()) : "model.onnx";
}

/// A model of one node, and a file for each of its inputs and recorded outputs.
void add_case(const Subject& subject, const Words& words, const fs::path& folder, OutputSet& files) {
  const TemporaryFolder scratch;
  const auto add_tensor = [&](const std::string& name, const Tensor& tensor) {
    const fs::path file = name + ".npy";
    save_npy(tensor, scratch.path() / file);
    files.add(folder / file).write_copy_of(scratch.path() / file);
  };
  Model model = Model::create("case");
  Node node(words.at("name"), {}, {}, subject.node.value_or(Node()).attributes);
  graph::mark_as_plugin(node, words.at("domain"), words.at("version"));
  model.set_opset(node.domain, 1);
  for (const Port& input : subject.inputs) {
    const Tensor sample = input.value.value();
    const std::string& name = node.inputs.emplace_back(fmt::format("input_{}", node.inputs.size()));
    model.graph.inputs.emplace_back(name, sample.type(), Dimensions(sample.dims().begin(), sample.dims().end()));
    add_tensor(name, sample);
  }
  for (const auto& [info, value] : subject.outputs) {
    const std::string& name = node.outputs.emplace_back(fmt::format("output_{}", node.outputs.size()));
    const DataType type = value ? value->type() : info.type;
    model.graph.outputs.emplace_back(name, type != DataType::undefined ? type : model.graph.inputs.front().type);
    if (value) add_tensor(name, *value);
  }
  model.graph.nodes.push_back(std::move(node));
  files.add(folder / "model.onnx").write(model.to_bytes());
}

}  // namespace

void write_project(const fs::path& folder, const std::string& domain) {
  const fs::path target = free_folder(folder);
  const Words words = words_for(target.filename().string(), domain);
  OutputSet files;
  for (const Template& file : templates) files.add(target / fill(file.name, words)).write(fill(file.text, words));
  files.commit();
}

void write_project(const fs::path& folder, const std::string& domain, const Subject& subject) {
  const fs::path target = free_folder(folder);
  Words words = words_for(target.filename().string(), domain);
  add_words_for(subject, words);
  OutputSet files;
  for (const Template& file : subject_templates)
    files.add(target / fill(file.name, words)).write(fill(file.text, words));
  add_case(subject, words, target / "case", files);
  files.commit();
}

std::string name_for(const Subject& subject) {
  std::string name = subject.node ? subject.node->op_type : pascal_case(split(subject.modules, '.').back());
  std::erase_if(name, [](char c) { return !is_upper(c) && !is_lower(c) && c != '_' && (c < '0' || c > '9'); });
  name.erase(0, name.find_first_not_of("_0123456789"));
  return name.empty() || kit::detail::is_standard_name(name) ? "My" + (name.empty() ? "Operator" : name) : name;
}

}  // namespace opgraft::scaffold
