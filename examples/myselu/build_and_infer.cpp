// Builds a TensorRT engine from an ONNX model with one input, such as the MYSELU model beside this file, and runs it:
//
//   build_and_infer model.onnx input.npy output.npy
#include <opgraft/engine.hpp>
#include <opgraft/error.hpp>

#include <filesystem>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: build_and_infer MODEL.onnx INPUT.npy OUTPUT.npy\n";
    return 2;
  }
  const std::filesystem::path model = argv[1];
  const std::filesystem::path plan = std::filesystem::path(model).replace_extension(".engine");
  const opgraft::Tensor input = opgraft::load_npy(argv[2]);

  // MYSELU is built in. An operator of your own would go in BuildOptions::plugins and EngineOptions::plugins.
  opgraft::build_engine(model, plan);

  const opgraft::Engine engine(plan);
  opgraft::ExecutionContext context(engine);
  const opgraft::Tensors outputs = context.run({{engine.inputs().front().name, input}});

  opgraft::save_npy(outputs.at(engine.outputs().front().name), argv[3]);
  return 0;
} catch (const opgraft::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
