// A data set's annotations, as --coco-ids reads them.
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

#include "opgraft/error.hpp"
#include "vision/reports/coco_ids.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("annotations", 0);
  if (ftruncate(file, 0) != 0 || std::cmp_not_equal(pwrite(file, data, size, 0), size)) std::abort();
  try {
    const opgraft::reports::CocoIds ids("/proc/self/fd/" + std::to_string(file));
    ids.of_classes({"cat", "dog"});
    ids.of_photo("day/a.jpg");
  } catch (const opgraft::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
