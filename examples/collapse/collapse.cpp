// The edit of run.sh, through the C++ API.
#include <iostream>
#include <opgraft/edits.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: collapse MODEL.onnx PATTERN OUT.onnx\n";
    return 2;
  }
  opgraft::Model model = opgraft::Model::load(argv[1]);
  const opgraft::EditReport report = opgraft::collapse(
      model, {.target = {"Test_Add_TRT"}, .pattern = opgraft::load_pattern(argv[2]), .lift = {{"alpha", "alpha"}}});
  for (const std::string& warning : report.warnings) std::cerr << warning << '\n';
  model.save(argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
