// Wraps launcher.cu, unchanged, as an operator. This file is plain C++.
#include <opgraft/op.hpp>

#include <algorithm>

#ifdef OPGRAFT_CUDA
#include "launcher.cuh"
#endif

using namespace opgraft::kit;

struct BestMatches {
  static constexpr Id id{"acme", "BestMatches", 1};
  static constexpr std::array input_names{"queries", "keys"};
  static constexpr std::array output_names{"pairs", "count"};
  static constexpr std::array examples{"Q,8 K,8 Q=1..70 K=1..20 threshold=2.5 capacity=16"};
  Attr<"threshold", float> threshold = 0.5F;
  Attr<"capacity", int, AtLeast<1>> capacity = 100;

  // An engine's shapes cannot depend on the data, so the result is padded and comes with a count.
  Shapes shape(const Shape<2>& queries, const Shape<2>& keys) const {
    require(may_equal(queries[1], keys[1]), "queries and keys must be equally wide, not ", queries, " and ", keys);
    return {{capacity, 2}, {1}};
  }

  // The reference for `opgraft check`, and what ONNX Runtime runs without a GPU.
  void cpu(Cpu /*on*/, In<float, 2> queries, In<float, 2> keys, Out<int, 2> pairs, Out<int, 1> count) const {
    std::fill_n(pairs.data(), pairs.size(), -1);
    int found = 0;
    for (int query = 0; query < queries.dim(0) && found < capacity; ++query) {
      float best = threshold;
      for (int key = static_cast<int>(keys.dim(0)) - 1; key >= 0; --key) {
        float score = 0;
        for (int i = 0; i < keys.dim(1); ++i) score += queries(query, i) * keys(key, i);
        if (score >= best) {
          best = score;
          pairs(found, 0) = query;
          pairs(found, 1) = key;
        }
      }
      if (pairs(found, 0) >= 0) ++found;
    }
    count(0) = found;
  }

#ifdef OPGRAFT_CUDA
  // Each execution context gets its own handle, created before it runs.
  struct CudaState {
    cublasHandle_t blas = nullptr;
    CudaState() { require(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS, "cannot create a cuBLAS handle"); }
    ~CudaState() { cublasDestroy(blas); }
  };

  static std::size_t cuda_workspace(const Shape<2>& queries, const Shape<2>& keys) {
    return Workspace::bytes<float>(queries[0] * keys[0]);
  }

  void cuda(Cuda on, CudaState& state, In<float, 2> queries, In<float, 2> keys, Out<int, 2> pairs,
            Out<int, 1> count) const {
    auto* scores = on.workspace.take<float>(queries.dim(0) * keys.dim(0));
    const cublasStatus_t status =
        launch_best_matches(state.blas, queries.data(), queries.dim(0), keys.data(), keys.dim(0), keys.dim(1),
                            threshold, capacity, scores, pairs.data(), count.data(), on.stream);
    require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed: ", cublasGetStatusString(status));
  }
#endif
};
OPGRAFT_OP(BestMatches);
