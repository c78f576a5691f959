#include <iostream>
#include <opgraft/detector.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const opgraft::Detector detector(argv[1]);
  std::cout << detector.detect(opgraft::load_image(argv[2])).size() << '\n';
}
