#include "vision/detector/pipeline.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "opgraft/error.hpp"

namespace opgraft::detector {
namespace {

/// Runs tasks on its own threads and hands their results back in the order they came. Destroying it finishes the
/// tasks that have started and drops the rest.
template <class Result>
class OrderedWorkers {
 public:
  explicit OrderedWorkers(std::size_t count) {
    while (threads_.size() < count) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  void push(std::packaged_task<Result()> task) {
    results_.push_back(task.get_future());
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(task));
    pushed_.notify_one();
  }

  /// Waits for the oldest result, and throws what its task threw.
  Result pop() {
    std::future<Result> oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

  std::size_t size() const { return results_.size(); }

 private:
  void work(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      pushed_.wait(lock, stop, [this] { return !waiting_.empty(); });
      if (stop.stop_requested()) return;
      std::packaged_task<Result()> task = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any pushed_;
  std::deque<std::packaged_task<Result()>> waiting_;
  std::deque<std::future<Result>> results_;
  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

using Batch = std::vector<FileDetections>;

FileDetections decode(const std::filesystem::path& path) {
  FileDetections file;
  file.path = path;
  try {
    file.image = load_image(path);
  } catch (const Error& error) {
    file.error = error.what();
  } catch (const std::bad_alloc&) {
    file.error = path.string() + ": not enough memory to decode it";
  }
  return file;
}

Batch detect_in(Batch batch, const DetectBatch& detect) {
  std::vector<ImageView> images;
  for (const FileDetections& file : batch) {
    if (file.error.empty()) images.push_back(file.image);
  }
  std::vector<Detections> found = detect(images);
  auto next = found.begin();
  for (FileDetections& file : batch) {
    if (file.error.empty()) file.detections = std::move(*next++);
  }
  return batch;
}

}  // namespace

void run_pipeline(std::span<const std::filesystem::path> files, const PipelineShape& shape, const DetectBatch& detect,
                  const std::function<void(FileDetections&)>& consume) {
  OrderedWorkers<FileDetections> decoding(std::min(shape.decoders, files.size()));
  OrderedWorkers<Batch> detecting(std::min(shape.detectors, files.size()));
  const auto decode_ahead = [&] {
    for (; !files.empty() && decoding.size() < (2 * shape.decoders) + shape.batch; files = files.subspan(1)) {
      decoding.push(std::packaged_task<FileDetections()>([&path = files.front()] { return decode(path); }));
    }
  };

  for (decode_ahead(); decoding.size() + detecting.size() != 0;) {
    // One batch more than there are threads, so that none idles while `consume` runs.
    while (decoding.size() != 0 && detecting.size() <= shape.detectors) {
      Batch batch;
      for (; batch.size() < shape.batch && decoding.size() != 0; decode_ahead()) batch.push_back(decoding.pop());
      detecting.push(std::packaged_task<Batch()>(
          [&detect, batch = std::move(batch)]() mutable { return detect_in(std::move(batch), detect); }));
    }
    for (FileDetections& file : detecting.pop()) consume(file);
  }
}

}  // namespace opgraft::detector
