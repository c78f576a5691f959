// An ONNX model as plain C++ values. Tensors are referred to by name, as in the file.
//
// Each `extras` member holds, still encoded, the fields of the ONNX message that the struct does not spell out (doc
// strings, annotations, fields newer than this library). They are written back as they came.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "opgraft/tensor.hpp"

namespace opgraft {

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
/// Paths of operator libraries. The built-in operators are known without being listed.
using PluginPaths = std::vector<std::filesystem::path>;

/// A read-only tensor inside a model. Copies share the elements, so copying a Model never copies its weights.
class Constant {
 public:
  struct Storage;

  /// Shares the tensor's memory, which must not be written afterwards.
  Constant(const Tensor& tensor);  // NOLINT(*-explicit-*): a Tensor is accepted wherever a Constant is
  explicit Constant(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

  template <class T>
  static Constant scalar(T value) {
    return Tensor(Dims(), std::vector<T>{value});
  }
  /// A tensor of rank 1, as in `Constant::list(Ints{0, -1, 4})`.
  template <class T>
  static Constant list(std::vector<T> values) {
    const auto size = static_cast<std::int64_t>(values.size());
    return Tensor({size}, std::move(values));
  }

  DataType type() const;
  const Dims& dims() const;
  /// The number of elements.
  std::size_t size() const;

  /// The elements, for reading only. An Error for strings and for types that a Tensor cannot hold.
  Tensor tensor() const;
  /// A copy of the elements, converted.
  Floats floats() const;
  Ints ints() const;

  const Storage& storage() const { return *storage_; }

 private:
  std::shared_ptr<const Storage> storage_;
};

/// One axis of a tensor: a number, a name such as "batch", or unknown.
struct Dimension {
  std::int64_t size = -1;
  std::string name;
  std::string extras;

  // NOLINTBEGIN(*-explicit-*): a shape is written {"batch", 3, 640, 640}
  Dimension() = default;
  Dimension(std::int64_t extent) : size(extent) {}
  Dimension(int extent) : size(extent) {}
  Dimension(std::string symbol) : name(std::move(symbol)) {}
  Dimension(const char* symbol) : name(symbol) {}
  // NOLINTEND(*-explicit-*)

  bool is_fixed() const { return size >= 0; }
  bool operator==(const Dimension& other) const { return size == other.size && name == other.name; }
};
using Dimensions = std::vector<Dimension>;

/// Such as "[batch,3,640,?]".
std::string to_string(const Dimensions& shape);

/// What is known about a value.
struct ValueInfo {
  std::string name;
  /// Undefined when unknown, and for sequences, maps and optionals.
  DataType type = DataType::undefined;
  /// Empty when even the rank is unknown.
  std::optional<Dimensions> shape;
  std::string extras;

  ValueInfo() = default;
  explicit ValueInfo(std::string value_name, DataType element_type = DataType::undefined)
      : name(std::move(value_name)), type(element_type) {}
  ValueInfo(std::string value_name, DataType element_type, Dimensions dimensions)
      : name(std::move(value_name)), type(element_type), shape(std::move(dimensions)) {}

  /// The extents, with -1 for each one that is not fixed; none if the rank is unknown.
  Dims dims() const;
};

struct Graph;

/// std::monostate stands for subgraphs and for the rare kinds that stay in `extras`.
using AttributeValue = std::variant<std::monostate, std::int64_t, float, std::string, Ints, Floats, Strings, Constant>;

/// A node's named setting: a value, or graphs.
struct Attribute {
  std::string name;
  AttributeValue value;
  /// The body of an If, Loop or Scan.
  std::vector<Graph> graphs;
  std::string extras;

  Attribute();
  Attribute(std::string attribute_name, AttributeValue attribute_value);
  // Out of line, because Graph is not complete here.
  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();
};

/// One use of an operator, whose inputs and outputs are names.
struct Node {
  std::string op_type;
  /// An empty name is an omitted optional input or output.
  Strings inputs;
  Strings outputs;
  std::vector<Attribute> attributes;
  std::string domain;
  std::string name;
  std::string extras;

  Node() = default;
  Node(std::string type, Strings input_names, Strings output_names, std::vector<Attribute> node_attributes = {});

  /// Whether this is the standard ONNX operator of that name.
  bool is(std::string_view standard_op_type) const;
  /// The name of an input, or an empty string if the node has fewer.
  const std::string& input(std::size_t position) const;

  const Attribute* find(std::string_view attribute) const;
  /// An attribute's value, as in `node.get<std::int64_t>("axis").value_or(0)`; empty if absent or of another kind.
  template <class T>
  std::optional<T> get(std::string_view attribute) const {
    const Attribute* found = find(attribute);
    const T* value = found != nullptr ? std::get_if<T>(&found->value) : nullptr;
    return value != nullptr ? std::optional<T>(*value) : std::nullopt;
  }
  void set(std::string_view attribute, AttributeValue value);
  void erase(std::string_view attribute);
};

/// A named constant of a graph, such as a weight.
struct Initializer {
  std::string name;
  Constant value;
};

/// A sparse constant: `values` holds the non-zero elements, and `extras` their positions.
struct SparseInitializer {
  std::string name;
  Dims dims;
  Constant values;
  std::string extras;
};

/// The nodes and values of a model, or of a node's body.
struct Graph {
  std::string name;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// A deque, so that references to nodes survive adding more.
  std::deque<Node> nodes;
  std::vector<Initializer> initializers;
  std::vector<SparseInitializer> sparse_initializers;
  /// Types and shapes of inner values; infer_shapes() fills them in.
  std::vector<ValueInfo> values;
  std::string extras;

  /// The inputs that a caller must feed. Old exports also list every weight as an input.
  std::vector<ValueInfo> required_inputs() const;
};

/// The version of a domain's operators that a model imports.
struct Opset {
  std::string domain;
  std::int64_t version = 1;
  std::string extras;
};

/// A model-local function, which nodes call by its domain and name.
struct Function {
  std::string domain;
  std::string name;
  std::deque<Node> nodes;
  std::vector<Opset> opsets;
  std::string extras;
};

/// An ONNX model, as plain structs.
struct Model {
  std::int64_t ir_version = 0;
  std::string producer_name;
  std::vector<Opset> opsets;
  Graph graph;
  std::vector<Function> functions;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::string extras;

  /// An empty model that imports this version of the standard operators.
  static Model create(std::string graph_name, std::int64_t opset_version = 17);

  /// Reads an .onnx file. External data is mapped, not read, and must lie in the model's folder.
  static Model load(const std::filesystem::path& path);
  /// Writes by rename. Tensors that came from external data, and the weights of a model too large for one protobuf
  /// message, go to a file beside it whose name ends in ".data".
  void save(const std::filesystem::path& path) const;

  /// The same for one self-contained message in memory, which protobuf limits to 2 GB.
  static Model from_bytes(std::string_view bytes);
  std::string to_bytes() const;
  /// Whether to_bytes() would succeed.
  bool fits_in_bytes() const;

  /// The imported version of a domain, or 0. The empty domain is that of the standard operators.
  std::int64_t opset(std::string_view domain = {}) const;
  /// Imports a domain at this version, leaving the nodes as they are. See also upgrade_opset().
  void set_opset(std::string_view domain, std::int64_t version);

  std::optional<std::string> find_metadata(std::string_view key) const;
  void set_metadata(std::string_view key, std::string value);
};

/// Constant-time look-ups in a graph as it was when the index was made. Adding nodes leaves the index usable;
/// removing or sorting them, or tidy(), does not.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  /// Whether an input, an initializer or a node of this graph defines the value.
  bool defines(std::string_view value) const;
  bool is_output(std::string_view value) const;
  /// Null for inputs and initializers.
  const Node* producer(std::string_view value) const;
  /// Each node that reads the value, once, including those that only read it inside a subgraph.
  std::span<const Node* const> consumers(std::string_view value) const;
  /// The value of an initializer or a Constant node, also through Identity nodes; otherwise null.
  const Constant* constant(std::string_view value) const;
  /// Type and shape as far as the graph records them; call infer_shapes() first to learn those of inner values.
  const ValueInfo& info(std::string_view value) const;

 private:
  struct Entries;
  std::shared_ptr<const Entries> entries_;
};

/// Adds to a model's main graph, choosing names that are not yet in use. It reads the model's names once, so make a new
/// builder after changing the model by other means.
///
///     Model model = Model::create("scale");
///     GraphBuilder graph(model);
///     const std::string x = graph.input("x", DataType::float32, {"batch", 4});
///     graph.output(graph.add("Mul", {x, graph.constant(Constant::scalar(2.F))}), "y");
///     tidy(model);
class GraphBuilder {
 public:
  explicit GraphBuilder(Model& model);

  Model& model() { return *model_; }
  /// `hint` itself if it is free, otherwise with a number after it. The name is then reserved.
  std::string unique_name(std::string_view hint);

  /// These return the name of the new value.
  std::string input(std::string_view name, DataType type, Dimensions shape);
  std::string constant(Constant value, std::string_view hint = "constant");
  std::string add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes = {},
                  std::string_view hint = {});

  /// Adds a node whose outputs the caller has named, and imports its domain.
  Node& add(Node node);
  /// The same for a plugin, which also gets the attributes that TensorRT looks it up by. Its namespace is the node's
  /// domain, or "opgraft" if that is empty.
  Node& add_plugin(Node node, std::string_view version = "1");

  /// Makes a value a graph output; tidy() infers its type and shape. If `name` differs from `value`, an Identity node
  /// bridges them, and an inner value that already had that name gets another.
  ValueInfo& output(std::string_view value, std::string_view name = {});

 private:
  struct Names;
  Model* model_;
  std::shared_ptr<Names> names_;
};

/// Removes what no output depends on, and sorts the nodes. Graph inputs stay. A cycle, or a value that nothing
/// defines, is an Error.
void clean_up(Model& model);
/// Records the type and shape of every value for which they can be inferred, through plugin nodes too.
void infer_shapes(Model& model, const PluginPaths& plugins = {});
/// clean_up(), then infer_shapes(): the last step of building or editing a model.
void tidy(Model& model, const PluginPaths& plugins = {});
/// The complaint of ONNX's checker, if it has one.
std::optional<std::string> checker_error(const Model& model);
/// Converts the standard operators to this opset, unless the model is already there or beyond.
void upgrade_opset(Model& model, std::int64_t version);

}  // namespace opgraft
