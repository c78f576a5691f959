#include "check/selftest/trial.hpp"

#include "opgraft/operator_library.hpp"
#include "registry/find_operator.hpp"
#include "support/support.hpp"

namespace opgraft::selftest {
namespace {

TEST(Trial, TakesTheFloatKernelsAnswerForHalvesAndNoOther) {
  // It decodes in its inputs' type, so its two kernels differ by several steps of a half.
  const op::Operator nms = find_operator({&OperatorLibrary::builtin(), 1}, "opgraft", "EfficientNMS_TRT").value();
  const check::Example example = check::parse_example(
      "2,40,3,4 2,40,3 1,40,4@1..9 score_threshold=0.5 iou_threshold=0.45 max_output_boxes=50 background_class=0 "
      "score_activation=1 box_coding=1");
  const Trial trial = Trial::make(nms, example, DataType::float16, trt::Major::v8, "t").value();
  const Tensors inputs = trial.inputs(true);

  std::vector<Tensor> widened;
  std::vector<op::Tensor> given;
  for (const char* name : {"t/in0", "t/in1", "t/in2"}) {
    Tensor& wide = widened.emplace_back(inputs.at(name).cast(DataType::float32));
    given.push_back({op::Type::float32, wide.dims(), wide.bytes().data()});
  }
  const op::Instance instance(nms, {{"score_threshold", Floats{0.5F}},
                                    {"iou_threshold", Floats{0.45F}},
                                    {"max_output_boxes", Ints{50}},
                                    {"background_class", Ints{0}},
                                    {"score_activation", Ints{1}},
                                    {"box_coding", Ints{1}}});
  std::vector<op::Tensor> results = instance.describe_outputs(given);
  Tensors outputs;
  for (op::Tensor& result : results) {
    const std::string name = "t/out" + std::to_string(outputs.size());
    outputs[name] = Tensor(static_cast<DataType>(result.type), result.shape);
    result.data = outputs[name].bytes().data();
  }
  op::Context(instance, op::Device::cpu).run(given, results);

  Tensor boxes = outputs.at("t/out1");
  outputs["t/out1"] = boxes.cast(DataType::float16);
  outputs["t/out2"] = outputs.at("t/out2").cast(DataType::float16);
  EXPECT_EQ(trial.difference(inputs, outputs), "");
  boxes.values<float>()[0] += 1;
  outputs["t/out1"] = boxes.cast(DataType::float16);
  EXPECT_NE(trial.difference(inputs, outputs).find("detection_boxes"), std::string::npos);
}

}  // namespace
}  // namespace opgraft::selftest
