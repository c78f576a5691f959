#include "runtime/tensorrt/engine_file.hpp"

#include "opgraft/engine.hpp"

namespace opgraft::trt {

OutputKind engine_files() { return {"an engine", is_engine}; }

}  // namespace opgraft::trt
