#include "runtime/tensorrt/engine_file.hpp"

#include <cstdint>
#include <cstring>

#include "base/files.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/error.hpp"
#include "opgraft/limits.hpp"
#include "runtime/tensorrt/label.hpp"
#include "tensorrt/abi/plan.hpp"

namespace opgraft {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint32_t);

/// Where the plan would begin in a file that starts so.
std::size_t plan_offset(std::string_view start) {
  if (start.size() <= length_bytes || start[length_bytes] != '{') return 0;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  return length <= limits::text_file_bytes ? length_bytes + length : 0;
}

}  // namespace

std::string_view trt::plan_in(std::string_view file) {
  const std::size_t offset = plan_offset(file);
  return offset <= file.size() ? file.substr(offset) : file;
}

bool trt::has_ultralytics_header(const std::filesystem::path& path) {
  return plan_offset(read_start(path, length_bytes + 1)) != 0;
}

bool is_engine(const std::filesystem::path& path) {
  // A damaged engine is then reported as one, rather than as a damaged model.
  if (has_engine_extension(path)) return true;
  try {
    const std::size_t offset = plan_offset(read_start(path, length_bytes + 1));
    return trt::PlanHeader::read(trt::plan_in(read_start(path, offset + trt::PlanHeader::size))).has_value();
  } catch (const Error&) {
    return false;
  }
}

bool trt::has_independent_rows(const std::filesystem::path& path) {
  const std::optional<Label> label = Label::find(read_file(path));
  return label && label->independent_rows;
}

OutputKind trt::engine_files() { return {"an engine", is_engine}; }

}  // namespace opgraft
