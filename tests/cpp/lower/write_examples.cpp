// Writes each rule's examples as folders, for the tests and benchmarks that give them to TensorRT.
//
//   write_examples FOLDER CASES_PER_EXAMPLE
#include <fmt/format.h>

#include <fstream>

#include "lower/examples.hpp"
#include "opgraft/session.hpp"

int main(int argc, char** argv) {
  using namespace opgraft;
  if (argc != 3) return 2;
  for (const lowering::Rule& rule : lowering::all_rules()) {
    unsigned number = 0;
    for (const lowering::Example& example : rule.examples) {
      for (const test::ExampleCase& each : test::cases_of(example, std::stoul(argv[2]))) {
        const std::filesystem::path folder = std::filesystem::path(argv[1]) / fmt::format("{}.{}", rule.name, ++number);
        std::filesystem::create_directories(folder);
        each.model.save(folder / "model.onnx");
        std::ofstream(folder / "model.txt") << each.text;
        const Tensors inputs = test::seeded_inputs(each.model, number);
        for (const auto& [name, tensor] : inputs) save_npy(tensor, folder / ("input." + name + ".npy"));
        for (const auto& [name, tensor] : Session(each.reference, {.threads = 1}).run(inputs)) {
          save_npy(tensor, folder / ("output." + name + ".npy"));
        }
      }
    }
  }
}
