#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "opgraft/cuda.hpp"

namespace opgraft::cuda {

/// GPU memory that is used again, since freeing it would wait for the whole GPU. A buffer may outlive its pool.
class BufferPool {
 public:
  /// Of at least that size. It comes back when the last pointer to it goes.
  std::shared_ptr<Buffer> take(std::size_t bytes);

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<Buffer> buffers;
  };
  std::shared_ptr<Idle> idle_ = std::make_shared<Idle>();
};

}  // namespace opgraft::cuda
