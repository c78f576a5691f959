#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "graph/onnx/tools.hpp"
#include "opgraft/edits.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {
namespace {

/// ONNX's parser recurses on brackets without a limit. It skips strings and comments, so this must too.
void limit_nesting(std::string_view text) {
  std::int64_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '#') {
      i = std::min(text.find('\n', i), text.size());
    } else if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (text[i] == '(' || text[i] == '{') {
      if (++depth > limits::graph_nesting) fail("the pattern is nested more than {} deep", limits::graph_nesting);
    } else if (text[i] == ')' || text[i] == '}') {
      depth = std::max<std::int64_t>(depth - 1, 0);
    }
  }
}

}  // namespace

Model parse_pattern(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) fail("not valid ONNX text: it holds a zero byte");
  limit_nesting(text);
  return graph::parse_onnx_text(std::string(text));
}

Model load_pattern(const std::filesystem::path& path) {
  if (extension_of(path) == ".onnx") return Model::load(path);
  const std::string text = read_text_file(path);
  try {
    return parse_pattern(text);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace opgraft
