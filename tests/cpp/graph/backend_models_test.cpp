// Every model in ONNX's own test suite, which between them use each operator, type and kind of attribute.
#include <onnx/checker.h>

#include <algorithm>

#include "base/files.hpp"
#include "graph/models.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::test {
namespace {

namespace fs = std::filesystem;
namespace onnx = ONNX_NAMESPACE;

onnx::ModelProto parse(const std::string& bytes) {
  onnx::ModelProto proto;
  EXPECT_TRUE(proto.ParseFromString(bytes));
  return proto;
}

/// With strict shape inference.
std::string full_check(const onnx::ModelProto& proto) {
  try {
    onnx::checker::check_model(proto, true);
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

class BackendModels : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path folder = source_dir() / "build/onnx-models/onnx/backend/test/data";
    if (!fs::exists(folder)) GTEST_SKIP() << "needs ONNX's test models in " << folder;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.path().extension() == ".onnx") paths.push_back(entry.path());
    }
    ASSERT_EQ(paths.size(), 1914);
  }

  /// The number of models that `edit` changed. It may refuse, but not write something that the checker newly rejects.
  int count_valid_edits(const std::function<EditReport(Model&)>& edit) {
    int count = 0;
    for (const fs::path& path : paths) {
      Model model = Model::load(path);
      try {
        if (edit(model).changes.empty()) continue;
      } catch (const Error&) {
        continue;
      }
      const std::string error = full_check(parse(model.to_bytes()));
      EXPECT_TRUE(error.empty() || !full_check(parse(read_file(path))).empty()) << path << error;
      ++count;
    }
    RecordProperty("edited", count);
    return count;
  }

  std::vector<fs::path> paths;
};

TEST_F(BackendModels, AnEditThatDoesNothingPreservesEveryField) {
  for (const fs::path& path : paths) {
    Model model = Model::load(path);
    const std::string name = model.graph.outputs.at(0).name;
    EXPECT_TRUE(rename_tensors(model, {{name, name}}).changes.empty());
    EXPECT_TRUE(parse(model.to_bytes()).SerializeAsString() == parse(read_file(path)).SerializeAsString()) << path;
  }
}

TEST_F(BackendModels, RenamingThereAndBackKeepsTheLiveNodesAndAddsNoError) {
  for (const fs::path& path : paths) {
    SCOPED_TRACE(path);
    Model model = Model::load(path);
    const std::string name = model.graph.outputs.at(0).name;
    rename_tensors(model, {{name, "elsewhere"}});
    rename_tensors(model, {{"elsewhere", name}});
    const onnx::ModelProto before = parse(read_file(path));
    const onnx::ModelProto after = parse(model.to_bytes());

    const std::string error = full_check(after);
    EXPECT_TRUE(error.empty() || !full_check(before).empty()) << error;
    auto original = before.graph().node().begin();
    for (const auto& node : after.graph().node()) {
      original = std::find_if(original, before.graph().node().end(), [&](const auto& candidate) {
        return std::ranges::equal(candidate.output(), node.output()) && candidate.op_type() == node.op_type() &&
               std::ranges::equal(candidate.input(), node.input());
      });
      ASSERT_NE(original, before.graph().node().end());
    }
    const Model untouched = Model::load(path);
    for (std::size_t i = 0; i < model.graph.outputs.size(); ++i) {
      const Dims declared = untouched.graph.outputs[i].dims();
      EXPECT_EQ(model.graph.outputs[i].type, untouched.graph.outputs[i].type);
      if (std::ranges::count(declared, -1) == 0 && untouched.graph.outputs[i].shape) {
        EXPECT_EQ(model.graph.outputs[i].dims(), declared);
      }
    }
  }
}

TEST_F(BackendModels, HalfPrecisionAddsNoError) {
  EXPECT_GT(count_valid_edits([](Model& model) { return to_fp16(model); }), 800);
}

TEST_F(BackendModels, ADynamicBatchAddsNoError) {
  EXPECT_GT(count_valid_edits([](Model& model) { return set_batch(model, {}); }), 1000);
}

TEST_F(BackendModels, LoweringWritesValidOnnx) {
  const auto lower_it = [](Model& model) { return EditReport{.changes = {lower(model, {"8.5"}).tensorrt}}; };
  EXPECT_GT(count_valid_edits(lower_it), 1200);
}

}  // namespace
}  // namespace opgraft::test
