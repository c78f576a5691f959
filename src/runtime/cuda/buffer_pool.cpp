#include "runtime/cuda/buffer_pool.hpp"

#include <algorithm>

namespace opgraft::cuda {

std::shared_ptr<Buffer> BufferPool::take(std::size_t bytes) {
  auto buffer = std::make_unique<Buffer>();
  {
    const std::scoped_lock lock(idle_->mutex);
    std::vector<Buffer>& buffers = idle_->buffers;
    if (!buffers.empty()) {
      // One that is too small is replaced, so that their number stays that of the batches under way.
      std::ranges::sort(buffers, {}, &Buffer::size);
      const auto best = std::min(std::ranges::lower_bound(buffers, bytes, {}, &Buffer::size), buffers.end() - 1);
      *buffer = std::move(*best);
      buffers.erase(best);
    }
  }
  if (buffer->size() < bytes) {
    *buffer = {};
    *buffer = Buffer(bytes + (bytes / 4));
  }
  return {buffer.release(), [pool = std::weak_ptr(idle_)](Buffer* used) {
            const std::unique_ptr<Buffer> owned(used);
            if (const auto idle = pool.lock()) {
              const std::scoped_lock lock(idle->mutex);
              idle->buffers.push_back(std::move(*used));
            }
          }};
}

}  // namespace opgraft::cuda
