#include "serve/server/service.hpp"

#include "base/base64.hpp"
#include "base/files.hpp"
#include "serve/server/process.hpp"
#include "serve/server/request_check.hpp"
#include "serve/server/strings.hpp"
#include "support/support.hpp"

namespace opgraft::serve {
namespace {

template <class T>
std::vector<T> values_of(const Payload& payload) {
  const Tensor tensor = Tensor::copy_of(payload.type, payload.dims, std::as_bytes(std::span(payload.bytes)));
  return tensor.to_vector<T>();
}

Exchange floats(Dims dims, const Floats& values) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  return {.inputs = {{"x", {DataType::float32, std::move(dims), bytes}}}};
}

std::unique_ptr<Service> negation(Dimensions shape, bool batched) {
  Model model = Model::create("negation");
  GraphBuilder graph(model);
  graph.output(graph.add("Neg", {graph.input("x", DataType::float32, std::move(shape))}), "y");
  tidy(model);
  return make_tensor_service(Session(model, {.threads = 1}), batched);
}

TEST(TensorService, GivesEachRequestItsOwnRows) {
  std::vector batch{floats({1, 2}, {1, 2}), floats({2, 2}, {3, 4, 5, 6})};
  negation({"batch", "width"}, true)->answer(batch);
  EXPECT_EQ(values_of<float>(batch[0].outputs.at("y")), (Floats{-1, -2}));
  EXPECT_EQ(values_of<float>(batch[1].outputs.at("y")), (Floats{-3, -4, -5, -6}));
  EXPECT_EQ(batch[1].outputs.at("y").dims, (Dims{2, 2}));
}

TEST(TensorService, ABadRequestFailsAlone) {
  std::vector batch{floats({1, 2}, {1, 2}), floats({1, 2}, {3}), floats({1, 3}, {4, 5, 6})};
  negation({"batch", "width"}, true)->answer(batch);
  EXPECT_EQ(values_of<float>(batch[0].outputs.at("y")), (Floats{-1, -2}));
  EXPECT_EQ(batch[1].error, "the data of 'x' is not float32 [1,2]");
  EXPECT_EQ(values_of<float>(batch[2].outputs.at("y")), (Floats{-4, -5, -6}));
}

TEST(TensorService, AScalarTravelsAsOneElement) {
  std::vector batch{floats({1}, {7})};
  negation({}, false)->answer(batch);
  EXPECT_EQ(batch[0].outputs.at("y").dims, Dims{1});
  EXPECT_EQ(values_of<float>(batch[0].outputs.at("y")), Floats{-7});
}

Exchange images(const std::vector<std::string>& files) {
  Payload payload{DataType::string, {static_cast<std::int64_t>(files.size()), 1}};
  for (const std::string& file : files) append_string(payload.bytes, file);
  return {.inputs = {{"image", payload}}};
}

TEST(ImageService, PadsWithinARequestAndIsolatesABadImage) {
  const auto demo = test::source_dir() / "demo";
  const test::ScratchDir scratch;
  save_image(Image(32, 32), scratch / "black.png");
  const std::string scene = read_file(demo / "scene.png");
  Detector detector(demo / "shapes.cfg", {.session = {.threads = 1}});
  const Detections expected = detector.detect(load_image(demo / "scene.png"));
  const auto count = static_cast<int>(expected.size());
  ASSERT_GT(count, 0);

  std::vector batch{images({scene, scene.substr(0, 100)}), images({read_file(scratch / "black.png"), scene})};
  make_image_service(std::move(detector))->answer(batch);
  EXPECT_NE(batch[0].error, "");
  const Payloads& answer = batch[1].outputs;
  EXPECT_EQ(values_of<int>(answer.at("num_detections")), (std::vector{0, count}));
  EXPECT_EQ(answer.at("boxes").dims, (Dims{2, count, 4}));
  EXPECT_EQ(values_of<int>(answer.at("classes")).front(), -1);
  EXPECT_EQ(values_of<float>(answer.at("scores")).back(), expected.back().score);
  EXPECT_EQ(unpack_strings(answer.at("names").bytes).back(), expected.back().name);
}

TEST(Strings, ALengthCannotPassTheEnd) {
  std::string bytes;
  append_string(bytes, "");
  append_string(bytes, "abc");
  EXPECT_EQ(unpack_strings(bytes), (std::vector<std::string_view>{"", "abc"}));
  EXPECT_TRUE(test::fails_with([&] { unpack_strings(bytes.substr(0, 10)); }, "claims 3 bytes, and 2 remain"));
  EXPECT_TRUE(test::fails_with([&] { unpack_strings(bytes.substr(0, 6)); }, "inside an element's length"));
}

TEST(Strings, Base64) {
  EXPECT_EQ(decode_base64("Zm9v\r\nYmE=\n"), "fooba");
  EXPECT_EQ(decode_base64("Zg"), "f");
  EXPECT_EQ(decode_base64("+/8="), "\xfb\xff");
  EXPECT_EQ(decode_base64("-_8"), "\xfb\xff");
  EXPECT_EQ(decode_base64("\x89PNG"), std::nullopt);
}

TEST(RequestCheck, PassesWhatTritonTakes) {
  for (const std::string_view json : {R"({"inputs": [{"shape": [2, 2], "data": [[NaN, 1], [-Infinity, 2]]}]})",
                                      R"({"id": "[[\"\\", "inputs": [{"data": ["]]\"}"], "shape": [0, 999]}]})"}) {
    EXPECT_NO_THROW(check_request_json(json, json.size())) << json;
  }
}

TEST(RequestCheck, RefusesWhatWouldExhaustTriton) {
  const auto refuses = [](const std::string& json, const char* reason) {
    return test::fails_with([&] { check_request_json(json, json.size()); }, reason);
  };
  EXPECT_TRUE(refuses(R"({"data": )" + std::string(99, '['), "nested"));
  EXPECT_TRUE(refuses(R"({"sh\u0061pe": [99999, 99999], "shape": [1]})", "more elements"));
  EXPECT_TRUE(refuses(R"({"shape": [-1, -1]})", "whole numbers"));
  EXPECT_TRUE(refuses(R"({"shape": [4294967296, 4294967296]})", "whole numbers"));
  EXPECT_TRUE(refuses(R"({"data": ["a\"]})", "inside a string"));
  EXPECT_TRUE(refuses("]]", "not valid JSON"));
}

TEST(Process, ReportsLinesAndHowItEnded) {
  std::vector<std::string> lines;
  const auto keep = [&](std::string_view line) { lines.emplace_back(line); };
  EXPECT_EQ(Process().run({{"/bin/sh", "-c", "echo $HOME; printf b >&2; exit 3"}, {"HOME=a"}}, keep), "status 3");
  EXPECT_EQ(lines, (Strings{"a", "b"}));
  EXPECT_TRUE(test::fails_with([&] { Process().run({.arguments = {"/absent"}}, keep); }, "cannot start /absent"));
}

TEST(Process, StopsEvenBeforeItStarts) {
  Process process;
  process.stop();
  EXPECT_EQ(process.run({.arguments = {"/bin/sh", "-c", "exec sleep 600"}}, [](std::string_view) {}), "");
}

}  // namespace
}  // namespace opgraft::serve
