#include "media/frames/buffer_pool.hpp"

#include <algorithm>

namespace opgraft::frames {

std::shared_ptr<cuda::Buffer> BufferPool::take(std::size_t bytes) {
  auto buffer = std::make_unique<cuda::Buffer>();
  {
    const std::scoped_lock lock(idle_->mutex);
    std::vector<cuda::Buffer>& buffers = idle_->buffers;
    if (!buffers.empty()) {
      // One that is too small is replaced, so that their number stays that of the batches under way.
      std::ranges::sort(buffers, {}, &cuda::Buffer::size);
      const auto best = std::min(std::ranges::lower_bound(buffers, bytes, {}, &cuda::Buffer::size), buffers.end() - 1);
      *buffer = std::move(*best);
      buffers.erase(best);
    }
  }
  if (buffer->size() < bytes) {
    *buffer = {};
    *buffer = cuda::Buffer(bytes + (bytes / 4));
  }
  return {buffer.release(), [pool = std::weak_ptr(idle_)](cuda::Buffer* used) {
            const std::unique_ptr<cuda::Buffer> owned(used);
            if (const auto idle = pool.lock()) {
              const std::scoped_lock lock(idle->mutex);
              idle->buffers.push_back(std::move(*used));
            }
          }};
}

}  // namespace opgraft::frames
