#include "opgraft/convert.hpp"

#include "opgraft/edits.hpp"
#include "opgraft/session.hpp"
#include "support/support.hpp"
#include "vision/layouts/layout.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft {
namespace {

using test::fails_with;

/// A YOLOX of one 2x2 grid and two classes. Every cell predicts a box of its own size, and only bright cells an object.
Model tiny_yolox() {
  Model model = Model::create("tiny");
  GraphBuilder graph(model);
  const std::string image = graph.input("images", DataType::float32, {1, 3, 16, 16});
  const std::string shade = graph.add("AveragePool", {image}, {{"kernel_shape", Ints{8, 8}}, {"strides", Ints{8, 8}}});
  const auto head = [&](float weight, const Floats& bias) {
    const Tensor kernel({std::ssize(bias), 3, 1, 1}, Floats(bias.size() * 3, weight));
    return graph.add("Conv", {shade, graph.constant(kernel), graph.constant(Constant::list(bias))});
  };
  const Strings parts{head(0, {0.5F, 0.5F, 0, 0}), graph.add("Sigmoid", {head(10, {-15})}),
                      graph.add("Sigmoid", {head(0, {-1, 1})})};
  const std::string planes = graph.add("Concat", parts, {{"axis", std::int64_t{1}}});
  const std::string columns = graph.add("Reshape", {planes, graph.constant(Constant::list(Ints{1, 7, 4}))});
  graph.output(graph.add("Transpose", {columns}, {{"perm", Ints{0, 2, 1}}}), "output");
  tidy(model);
  return model;
}

/// What the model finds when only the bottom right cell is bright.
Tensors detect_corner(const Model& model) {
  Tensor image(DataType::float32, {1, 3, 16, 16});
  for (std::size_t i = 0; i < image.size(); ++i) image.values<float>()[i] = i % 16 >= 8 && i / 16 % 16 >= 8 ? 1 : 0;
  return Session(model).run({{"images", image}});
}

void expect_the_corner(const Model& model, int classes_found = 1) {
  const DetectorOutputs names = detector_info(model).value().outputs;
  const Tensors outputs = detect_corner(model);
  const Floats boxes = outputs.at(names.boxes).to_vector<float>();
  EXPECT_EQ(outputs.at(names.count).to_vector<int>(), std::vector<int>{classes_found});
  EXPECT_EQ(Floats(boxes.begin(), boxes.begin() + 4), (Floats{8, 8, 16, 16}));
  EXPECT_NEAR(outputs.at(names.scores).to_vector<float>().front(), 0.73106F, 1e-4F);
  EXPECT_EQ(outputs.at(names.classes).to_vector<int>().front(), 1);
}

Model with_metadata_edit(Model model, std::string_view key, std::string_view from, std::string_view to) {
  std::string text = model.find_metadata(key).value();
  model.set_metadata(key, text.replace(text.find(from), from.size(), to));
  return model;
}

TEST(Convert, EveryFormFindsTheSameBox) {
  for (const NmsForm form : {NmsForm::fused, NmsForm::batched, NmsForm::efficient, NmsForm::onnx}) {
    for (const bool fuse : {true, false}) expect_the_corner(convert(tiny_yolox(), {.nms = form, .fuse_heads = fuse}));
  }
}

TEST(Convert, SaysWhatItRecognised) {
  Strings notes;
  const Model model = convert(tiny_yolox(), {.on_note = [&](const std::string& line) { notes.push_back(line); }});
  EXPECT_EQ(notes.front(), "yolox, 16x16, 2 classes: reading its head");
  EXPECT_EQ(detector_info(model).value().names, (Strings{"0", "1"}));
  EXPECT_FALSE(detector_info(tiny_yolox()).has_value());
}

TEST(Convert, RefusesOptionsOutOfRange) {
  EXPECT_TRUE(fails_with([] { return convert(tiny_yolox(), {.iou = 2}); }, "`iou` must"));
  EXPECT_TRUE(fails_with([] { return convert(tiny_yolox(), {.batch = 0}); }, "`batch` must"));
  EXPECT_TRUE(fails_with([] { return convert(tiny_yolox(), {.classes = {"2"}}); }, "no class '2'"));
  EXPECT_TRUE(fails_with([] { return convert(tiny_yolox(), {.deviation = {0.5F}}); }, "`deviation` 127.5"));
}

TEST(Convert, RefusesAHugeInputBeforeRunningIt) {
  Model model = tiny_yolox();
  model.graph.inputs.front().shape = Dimensions{1000, 3, 8000, 8000};
  EXPECT_TRUE(fails_with([&] { return convert(model); }, "limit"));
}

TEST(ConvertedModel, OfFormatVersion1StillOpensAndTakesNewSettings) {
  const auto fixture = test::source_dir() / "tests/fixtures/converted_v1.onnx";
  const Model model = convert(fixture);
  const DetectorInfo expected{"yolox",
                              "images",
                              {"night", "day"},
                              {16, 16, 3, Fit::corner, true, 114, {0, 0, 0}, {1, 1, 1}},
                              {},
                              Thresholds{0.25F, 0.45F, 300}};
  EXPECT_EQ(detector_info(model), expected);
  expect_the_corner(model);
  expect_the_corner(convert(fixture, {.multi_label = true, .nms = NmsForm::onnx}), 2);
}

// Release 0.1.0 needs every field of version 1, and would pass over any other.
TEST(ConvertedModel, ThatUsesNothingNewHasTheRecipeOfVersion1) {
  const Model old = Model::load(test::source_dir() / "tests/fixtures/converted_v1.onnx");
  const Model changed = convert(old, {.score = 0.5F,
                                      .iou = 0.625F,
                                      .max_detections = 7,
                                      .multi_label = true,
                                      .agnostic = true,
                                      .diou = true,
                                      .class_scores = {{"day", 0.75F}},
                                      .classes = {"day"},
                                      .outputs = OutputStyle::efficient});
  const std::string before = old.find_metadata("opgraft.recipe").value();
  const std::string expected =
      before.substr(0, before.find("\"settings\"")) +
      R"("settings":{"agnostic":true,"class_scores":[[1,0.75]],"classes":[1],"diou":true,"iou":0.625,)"
      R"("max_detections":7,"multi_label":true,"nms":"fused","outputs":"efficient","score":0.5},"version":1})";
  EXPECT_EQ(changed.find_metadata("opgraft.recipe"), expected);
  EXPECT_EQ(convert(changed, {.batch = 1}).find_metadata("opgraft.recipe"), expected);
}

TEST(ConvertedModel, OfFormatVersion1FollowsItsRenamedTensors) {
  Model model = Model::load(test::source_dir() / "tests/fixtures/converted_v1.onnx");
  const std::string head = std::ranges::find(model.graph.nodes, "Detect", &Node::op_type)->input(0);
  // "detect" is also a word in the recipe.
  rename_tensors(model, {{"boxes", "detect"}, {"scores", "boxes"}, {head, "head"}});
  rename_tensors(model, {{"detect", "corners"}, {"images", "pixels"}});
  EXPECT_EQ(detector_info(model).value().input, "pixels");
  rename_tensors(model, {{"pixels", "images"}});

  const Model again = convert(model, {.score = 0.5F});
  EXPECT_EQ(detector_info(again).value().outputs, (DetectorOutputs{"num_detections", "corners", "boxes", "classes"}));
  expect_the_corner(again);
}

TEST(ConvertedModel, NeedsVersion2OnlyForOutputsBeyondBoxes) {
  Model model = convert(tiny_yolox());
  DetectorInfo info = detector_info(model).value();
  EXPECT_TRUE(info.to_json().ends_with(R"("version":1})"));
  info.outputs.further = {{"rows", "indices", Space::fractions}};
  EXPECT_TRUE(info.to_json().ends_with(R"("version":2})"));
  EXPECT_NE(info.to_json().find(R"("further_outputs":[{"role":"rows","space":"fractions","tensor":"indices"}])"),
            std::string::npos);

  model.set_metadata(DetectorInfo::metadata_key, info.to_json());
  rename_tensors(model, {{"indices", "kept"}});
  const DetectorOutputs outputs = detector_info(model).value().outputs;
  EXPECT_EQ(outputs.all().size(), 5);
  EXPECT_EQ(outputs.find("rows"), (RoleTensor{"rows", "kept", Space::fractions}));
  EXPECT_TRUE(fails_with([&] { return tasks::tasks_of(outputs); }, "role 'rows' is unknown"));
}

TEST(Layouts, EveryRowOfTheTableIsSound) {
  for (const conversion::Layout& layout : conversion::known_layouts()) {
    EXPECT_NO_THROW(conversion::check_layout(layout)) << layout.name;
  }
}

TEST(ConvertedModel, OfANewerReleaseOrDamagedIsRefused) {
  const Model model = convert(tiny_yolox());
  for (const char* key : {"opgraft.detector", "opgraft.recipe"}) {
    const Model newer = with_metadata_edit(model, key, "\"version\":1", "\"version\":99");
    EXPECT_TRUE(fails_with([&] { return convert(newer); }, "upgrade opgraft"));
    const Model empty = with_metadata_edit(model, key, "\"width\":", "\"width\":-");
    EXPECT_TRUE(fails_with([&] { return convert(empty); }, "damaged"));
    const Model broken = with_metadata_edit(model, key, "{", "[");
    EXPECT_TRUE(fails_with([&] { return convert(broken); }, "damaged"));
  }
}

TEST(ConvertedModel, WithAnUnknownWordIsRefusedByName) {
  const Model model = convert(tiny_yolox());
  for (const std::string field : {"fit", "coding", "class_activation", "nms", "outputs"}) {
    const std::string start = '"' + field + "\":\"";
    const Model newer =
        with_metadata_edit(model, field == "fit" ? "opgraft.detector" : "opgraft.recipe", start, start + "new_");
    EXPECT_TRUE(fails_with([&] { return convert(newer); }, field + " 'new_"));
  }
}

TEST(ConvertedModel, TakesTheDefaultOfAFieldThatItLacks) {
  const Model model = convert(tiny_yolox());
  const Model older = with_metadata_edit(with_metadata_edit(model, "opgraft.detector", "\"border\"", "\"other\""),
                                         "opgraft.recipe", "\"diou\"", "\"other\"");
  EXPECT_EQ(detector_info(older), detector_info(model));
  expect_the_corner(convert(older, {.score = 0.5F}));
  const Model lost = with_metadata_edit(model, "opgraft.recipe", "\"coding\"", "\"other\"");
  EXPECT_TRUE(fails_with([&] { return convert(lost); }, "lacks /decoding/coding"));
}

TEST(DetectorInfo, KeepsAnyTextInNames) {
  const DetectorInfo info{"yolov8", "in\"put", {"a\\b", "new\nline", "猫"}, {.width = 2, .height = 1}, {}};
  EXPECT_EQ(DetectorInfo::from_json(info.to_json()), info);
  EXPECT_EQ(info.to_json().find('\n'), std::string::npos);
}

}  // namespace
}  // namespace opgraft
