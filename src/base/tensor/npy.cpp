// A .npy file is a magic string, a version, the length of a header, a Python dict literal and then the elements.
#include "base/tensor/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
// NumPy puts no space before the parenthesis, which tells its files from ours.
constexpr std::string_view own_header_end = " ), }";
constexpr std::size_t max_rank = 64;  // NumPy's own limit.

constexpr std::array<std::pair<std::string_view, DataType>, 12> type_codes{{
    {"f2", DataType::float16},
    {"f4", DataType::float32},
    {"f8", DataType::float64},
    {"i1", DataType::int8},
    {"i2", DataType::int16},
    {"i4", DataType::int32},
    {"i8", DataType::int64},
    {"u1", DataType::uint8},
    {"u2", DataType::uint16},
    {"u4", DataType::uint32},
    {"u8", DataType::uint64},
    {"b1", DataType::boolean},
}};

struct Header {
  DataType type = DataType::undefined;
  bool big_endian = false;
  bool fortran_order = false;
  std::optional<Dims> dims;
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        element_type(header);
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.dims = shape();
      } else {
        fail("damaged .npy header: unknown key {:?}", key);
      }
      accept(",");
    }
    if (header.type == DataType::undefined || !header.dims) fail("damaged .npy header: it lacks 'descr' or 'shape'");
    return header;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("damaged .npy header: expected '{}'", token);
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) fail("damaged .npy header: a string does not end");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void element_type(Header& header) {
    if (accept("[")) fail("a structured array is no tensor; save one of its fields");
    const std::string_view description = quoted();
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* row = std::ranges::find(type_codes, code, [](const auto& entry) { return entry.first; });
    if (row == type_codes.end()) fail("expected an array of floats, integers or booleans, not of {:?}", description);
    header.type = row->second;
    header.big_endian = description.starts_with('>');
  }

  Dims shape() {
    Dims dims;
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || dims.size() == max_rank) fail("damaged .npy header: unreadable shape");
      rest_.remove_prefix(end - rest_.data());
      dims.push_back(extent);
      accept("L");  // Python 2's long integers.
      accept(",");
    }
    return dims;
  }

  std::string_view rest_;
};

/// Removes the preamble and the header from `file`, and returns the header's text.
std::string_view take_header(std::string_view& file) {
  if (file.starts_with("PK")) fail("this is a .npz archive; save each array with numpy.save");
  if (!file.starts_with(magic) || file.size() < 12) fail("not a .npy file");
  const int major = static_cast<unsigned char>(file[magic.size()]);
  if (major < 1 || major > 3) fail(".npy version {} is unknown; versions 1 to 3 are read", major);
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, file.data() + magic.size() + 2, length_bytes);
  file.remove_prefix(magic.size() + 2 + length_bytes);
  if (length > file.size()) fail("the file ends inside its .npy header");
  const std::string_view header = file.substr(0, length);
  file.remove_prefix(length);
  return header;
}

/// Fills `tensor` from elements whose first axis varies fastest.
void copy_from_fortran_order(std::string_view source, Tensor& tensor) {
  const Dims& dims = tensor.dims();
  const std::size_t size = size_of(tensor.type());
  Dims strides(dims.size(), static_cast<std::int64_t>(size));
  for (std::size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  Dims index(dims.size(), 0);
  std::int64_t offset = 0;
  for (; !source.empty(); source.remove_prefix(size)) {
    std::memcpy(tensor.bytes().data() + offset, source.data(), size);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (++index[axis] < dims[axis]) {
        offset += strides[axis];
        break;
      }
      offset -= strides[axis] * (dims[axis] - 1);
      index[axis] = 0;
    }
  }
}

}  // namespace

Tensor tensor::parse_npy(std::string_view file) {
  const Header header = HeaderParser(take_header(file)).parse();
  const Dims dims = header.dims.value_or(Dims());
  const std::size_t size = size_of(header.type);
  if (const std::size_t expected = element_count(dims) * size; expected != file.size()) {
    fail("{} {} takes {} bytes, but {} follow the header", to_string(header.type), to_string(dims), expected,
         file.size());
  }
  Tensor tensor(header.type, dims);
  const std::span<std::byte> bytes = tensor.bytes();
  if (header.fortran_order) {
    copy_from_fortran_order(file, tensor);
  } else {
    std::ranges::copy(std::as_bytes(std::span(file)), bytes.begin());
  }
  if (header.big_endian) {
    for (std::size_t at = 0; at < bytes.size(); at += size) std::ranges::reverse(bytes.subspan(at, size));
  }
  if (header.type == DataType::boolean) {
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(byte != std::byte{0});
  }
  return tensor;
}

Tensor load_npy(const std::filesystem::path& path) {
  const std::string file = read_file(path, limits::npy_file_bytes);
  try {
    return tensor::parse_npy(file);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

OutputKind tensor::own_npy_files() {
  return {"an array that opgraft wrote", [](const std::filesystem::path& file) {
            const std::string start = read_start(file, 2048);
            return start.starts_with(magic) && start.substr(0, start.find('}') + 1).ends_with(own_header_end);
          }};
}

void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  tensor::write_npy(tensor, path, files_like("a .npy file", {".npy"}, {std::string(magic)}));
}

void tensor::write_npy(const Tensor& tensor, const std::filesystem::path& path, const OutputKind& kind) {
  // NumPy has no bfloat16, and float32 holds every one exactly.
  const Tensor stored = tensor.type() == DataType::bfloat16 ? tensor.cast(DataType::float32) : tensor;
  const auto* row = std::ranges::find(type_codes, stored.type(), [](const auto& entry) { return entry.second; });
  if (row == type_codes.end()) fail("{}: a .npy file cannot hold {}", path.string(), to_string(stored.type()));

  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                   size_of(stored.type()) == 1 ? '|' : '<', row->first);
  for (const std::int64_t extent : stored.dims()) header += fmt::format("{}, ", extent);
  if (header.ends_with(' ')) header.pop_back();
  header += own_header_end;
  constexpr std::size_t preamble = magic.size() + 4;
  constexpr std::size_t alignment = 64;
  header.append(alignment - 1 - ((preamble + header.size()) % alignment), ' ');
  header += '\n';

  OutputFile file(path, kind);
  file.write(std::string(magic) + '\1' + '\0' + static_cast<char>(header.size()) +
             static_cast<char>(header.size() >> 8U) + header);
  file.write({reinterpret_cast<const char*>(stored.bytes().data()), stored.bytes().size()});
  file.commit();
}

}  // namespace opgraft
