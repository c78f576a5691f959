#include "opgraft/graph.hpp"
#include "opgraft/session.hpp"
#include "registry/find_operator.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

PluginPaths users_libraries() {
  return {build_dir() / "tests/libshadowing_ops.so", build_dir() / "tests/libsample_ops.so"};
}

TEST(Registry, ListsTheBuiltInLibraryLast) {
  PluginPaths paths = users_libraries();
  paths.push_back(paths.front());
  Strings names;
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(paths)) names.push_back(library.path().stem());
  EXPECT_EQ(names, (Strings{"libshadowing_ops", "libsample_ops", "libopgraft_ops"}));
}

TEST(Registry, FindsTheUsersOperatorUnlessAnotherVersionIsAskedFor) {
  const OperatorIndex index(OperatorLibrary::builtin_and(users_libraries()));
  EXPECT_EQ(index.find("ai.onnx", "MYSELU", "1").value().domain(), "mine");
  EXPECT_EQ(index.find(std::nullopt, "MYSELU").value().domain(), "mine");
  EXPECT_EQ(index.find("opgraft", "MYSELU").value().domain(), "opgraft");
  EXPECT_EQ(index.find("opgraft", "Test_Add_TRT").value().version(), 2);
  EXPECT_EQ(index.find("opgraft", "Test_Add_TRT", "1").value().version(), 1);
  EXPECT_EQ(index.find("sample", "Successor").value().version(), 1);
  EXPECT_EQ(index.find("sample", "Successor", "2").value().version(), 2);
  EXPECT_FALSE(index.find("other", "MYSELU"));
}

TEST(Registry, OnnxRuntimeRunsTheUsersOperator) {
  Model model = Model::create("shadowed");
  model.graph.inputs = {ValueInfo("x", DataType::float32, {1})};
  model.graph.outputs = {ValueInfo("y", DataType::float32, {1})};
  model.graph.nodes.emplace_back("MYSELU", Strings{"x"}, Strings{"y"});
  const Tensors inputs{{"x", Tensor({1}, Floats{0})}};
  EXPECT_EQ(Session(model).run(inputs).at("y").to_vector<float>(), Floats{0});
  EXPECT_EQ(Session(model, {.plugins = users_libraries()}).run(inputs).at("y").to_vector<float>(), Floats{7});
}

}  // namespace
}  // namespace opgraft::test
