#include "launcher.cuh"

namespace {

// One warp takes 32 queries at a time, which keeps the pairs in the queries' order.
__global__ void collect(const float* scores, int query_count, int key_count, float threshold, int capacity, int* pairs,
                        int* count) {
  const int lane = threadIdx.x;
  int found = 0;
  for (int first = 0; first < query_count && found < capacity; first += warpSize) {
    const int query = first + lane;
    int best_key = -1;
    float best_score = threshold;
    for (int key = key_count - 1; key >= 0 && query < query_count; --key) {
      const float score = scores[static_cast<size_t>(key) * query_count + query];
      if (score >= best_score) {
        best_score = score;
        best_key = key;
      }
    }
    const unsigned matched = __ballot_sync(~0U, best_key >= 0);
    const int row = found + __popc(matched & ((1U << lane) - 1));
    if (best_key >= 0 && row < capacity) {
      pairs[2 * row] = query;
      pairs[2 * row + 1] = best_key;
    }
    found = min(found + __popc(matched), capacity);
  }
  for (int i = 2 * found + lane; i < 2 * capacity; i += warpSize) pairs[i] = -1;
  if (lane == 0) *count = found;
}

}  // namespace

cublasStatus_t launch_best_matches(cublasHandle_t blas, const float* queries, int query_count, const float* keys,
                                   int key_count, int width, float threshold, int capacity, float* scores, int* pairs,
                                   int* count, cudaStream_t stream) {
  const float one = 1;
  const float zero = 0;
  cublasStatus_t status = cublasSetStream(blas, stream);
  if (status == CUBLAS_STATUS_SUCCESS && query_count > 0 && key_count > 0) {
    status = cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, query_count, key_count, width, &one, queries, width, keys,
                         width, &zero, scores, query_count);
  }
  if (status == CUBLAS_STATUS_SUCCESS) {
    collect<<<1, 32, 0, stream>>>(scores, query_count, key_count, threshold, capacity, pairs, count);
  }
  return status;
}
