// Stands for CUDA code that you already have. It knows nothing of opgraft.
#pragma once

#include <cublas_v2.h>

/// Pairs each query with the key that has the largest dot product, if that reaches `threshold`. Writes the first
/// `capacity` pairs (query, key) and their number, and pads with -1. `scores` is scratch for queries x keys floats.
cublasStatus_t launch_best_matches(cublasHandle_t blas, const float* queries, int query_count, const float* keys,
                                   int key_count, int width, float threshold, int capacity, float* scores, int* pairs,
                                   int* count, cudaStream_t stream);
