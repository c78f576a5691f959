// A block computes one square tile of the result. It walks along the depth, and reads the next slices of both operands
// into registers while it multiplies those in shared memory.
#pragma once

#include <cuda_fp16.h>
#include <mma.h>

#include "../common/warp.cuh"
#include "product.hpp"

namespace opgraft::ops::matrix_product {

inline constexpr int block_threads = 256;

/// What a thread moves with one instruction.
template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T elements[size];
};

/// Reads zeros beyond its edges, and writes nothing there.
template <class T>
struct Matrix {
  using Element = std::remove_const_t<T>;
  using Packed = Pack<Element>;

  T* data;
  int rows;
  int columns;

  __device__ bool is_packed() const {
    return columns % Packed::size == 0 && reinterpret_cast<std::uintptr_t>(data) % sizeof(Packed) == 0;
  }

  __device__ Packed read(int row, int column) const {
    Packed pack{};
    if (row >= rows || column >= columns) return pack;
    const T* first = data + ((row * columns) + column);
    if (is_packed()) return *reinterpret_cast<const Packed*>(first);
    OPGRAFT_UNROLL
    for (int i = 0; i < Packed::size; ++i) {
      if (column + i < columns) pack.elements[i] = first[i];
    }
    return pack;
  }

  __device__ void write(int row, int column, const Packed& pack) const {
    if (row >= rows || column >= columns) return;
    T* first = data + ((row * columns) + column);
    if (is_packed()) {
      *reinterpret_cast<Packed*>(first) = pack;
      return;
    }
    OPGRAFT_UNROLL
    for (int i = 0; i < Packed::size; ++i) {
      if (column + i < columns) first[i] = pack.elements[i];
    }
  }
};

/// Part of an operand in shared memory. The spare pack in each row keeps a warp's reads in different banks.
template <class T, int Rows, int Columns>
struct alignas(32) Slice {
  static constexpr int packs_across = Columns / Pack<T>::size;
  static constexpr int pitch = Columns + Pack<T>::size;
  static constexpr int packs_per_thread = Rows * packs_across / block_threads;
  static constexpr int rows_per_pass = block_threads / packs_across;

  struct Share {
    Pack<T> packs[packs_per_thread];
  };

  __device__ static Share fetch(const Matrix<const T>& matrix, int top, int left) {
    Share share;
    OPGRAFT_UNROLL
    for (int i = 0; i < packs_per_thread; ++i) {
      share.packs[i] = matrix.read(top + (i * rows_per_pass) + (thread_index() / packs_across),
                                   left + (thread_index() % packs_across * Pack<T>::size));
    }
    return share;
  }

  __device__ void store(const Share& share) {
    OPGRAFT_UNROLL
    for (int i = 0; i < packs_per_thread; ++i) {
      packs[(i * rows_per_pass) + (thread_index() / packs_across)][thread_index() % packs_across] = share.packs[i];
    }
  }

  __device__ const T* at(int row, int column) const { return reinterpret_cast<const T*>(packs[row]) + column; }

  Pack<T> packs[Rows][packs_across + 1];
};

template <class T, int Tile>
struct Sums;

/// In full precision, on the ordinary cores. Threads form a square of 16, and each takes every 16th row and pack.
template <int Tile>
struct Sums<float, Tile> {
  static constexpr int depth = 16;
  static constexpr int down = Tile / 16;
  static constexpr int across = Tile / 64;

  __device__ void add(const Slice<float, Tile, depth>& a, const Slice<float, depth, Tile>& b) {
    OPGRAFT_UNROLL
    for (int k = 0; k < depth; ++k) {
      OPGRAFT_UNROLL
      for (int j = 0; j < across; ++j) {
        const Pack<float> right = b.packs[k][(j * 16) + (thread_index() % 16)];
        OPGRAFT_UNROLL
        for (int i = 0; i < down; ++i) {
          const float left = a.packs[(i * 16) + (thread_index() / 16)][k / 4].elements[k % 4];
          OPGRAFT_UNROLL
          for (int e = 0; e < 4; ++e) sums[i][j].elements[e] += left * right.elements[e];
        }
      }
    }
  }

  __device__ void write(const Products<float>& products, const Matrix<float>& y, int top, int left) const {
    OPGRAFT_UNROLL
    for (int i = 0; i < down; ++i) {
      OPGRAFT_UNROLL
      for (int j = 0; j < across; ++j) {
        const int first = left + (j * 64) + (thread_index() % 16 * 4);
        Pack<float> pack;
        OPGRAFT_UNROLL
        for (int e = 0; e < 4; ++e) pack.elements[e] = products.finish(sums[i][j].elements[e], first + e);
        y.write(top + (i * 16) + (thread_index() / 16), first, pack);
      }
    }
  }

  Pack<float> sums[down][across] = {};
};

/// On tensor cores, summing in float. Warps form four rows of two, and each takes adjacent fragments of 16 x 16.
template <int Tile>
struct Sums<std::uint16_t, Tile> {
  using Bits = std::uint16_t;
  template <class Role>
  using Operand = nvcuda::wmma::fragment<Role, 16, 16, 16, __half, nvcuda::wmma::row_major>;

  static constexpr int depth = 32;
  static constexpr int down = Tile / 64;
  static constexpr int across = Tile / 32;

  __device__ static int row(int i) { return ((warp_index() / 2 * down) + i) * 16; }
  __device__ static int column(int j) { return ((warp_index() % 2 * across) + j) * 16; }

  __device__ Sums() {
    OPGRAFT_UNROLL
    for (int i = 0; i < down * across; ++i) nvcuda::wmma::fill_fragment(sums[i], 0.F);
  }

  __device__ void add(const Slice<Bits, Tile, depth>& a, const Slice<Bits, depth, Tile>& b) {
    using namespace nvcuda::wmma;
    OPGRAFT_UNROLL
    for (int k = 0; k < depth; k += 16) {
      Operand<matrix_a> left[down];
      OPGRAFT_UNROLL
      for (int i = 0; i < down; ++i)
        load_matrix_sync(left[i], reinterpret_cast<const __half*>(a.at(row(i), k)), a.pitch);
      OPGRAFT_UNROLL
      for (int j = 0; j < across; ++j) {
        Operand<matrix_b> right;
        load_matrix_sync(right, reinterpret_cast<const __half*>(b.at(k, column(j))), b.pitch);
        OPGRAFT_UNROLL
        for (int i = 0; i < down; ++i) mma_sync(sums[(i * across) + j], left[i], right, sums[(i * across) + j]);
      }
    }
  }

  /// A fragment's layout in registers is unspecified, so each passes through shared memory.
  __device__ void write(const Products<kit::Half>& products, const Matrix<Bits>& y, int top, int left) const {
    alignas(32) __shared__ float squares[block_threads / warp_lanes][16 * 16];
    float* square = squares[warp_index()];
    OPGRAFT_UNROLL
    for (int i = 0; i < down * across; ++i) {
      nvcuda::wmma::store_matrix_sync(square, sums[i], 16, nvcuda::wmma::mem_row_major);
      __syncwarp();
      const int first = left + column(i % across) + (lane_index() % 2 * 8);
      Pack<Bits> pack;
      OPGRAFT_UNROLL
      for (int e = 0; e < 8; ++e) {
        pack.elements[e] = __half_as_ushort(__float2half(products.finish(square[(lane_index() * 8) + e], first + e)));
      }
      y.write(top + row(i / across) + (lane_index() / 2), first, pack);
      __syncwarp();
    }
  }

  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums[down * across];
};

template <class T, int Tile>
__global__ void __launch_bounds__(block_threads)
    multiply_tiles(Products<T> products, Divisor tiles, Divisor tiles_across) {
  using Element = std::conditional_t<std::is_same_v<T, float>, float, std::uint16_t>;
  constexpr int step = Sums<Element, Tile>::depth;
  using Left = Slice<Element, Tile, step>;
  using Right = Slice<Element, step, Tile>;
  __shared__ Left left_slice;
  __shared__ Right right_slice;

  const auto [index, tile] = tiles.divide(block_index());
  const auto [tile_row, tile_column] = tiles_across.divide(tile);
  const int top = tile_row * Tile;
  const int left = tile_column * Tile;
  const Broadcast::Offsets offsets = products.offsets(index);
  const Matrix<const Element> a{reinterpret_cast<const Element*>(products.a) + offsets.a, products.rows,
                                products.depth};
  const Matrix<const Element> b{reinterpret_cast<const Element*>(products.b) + offsets.b, products.depth,
                                products.columns};

  Sums<Element, Tile> sums;
  auto left_share = Left::fetch(a, top, 0);
  auto right_share = Right::fetch(b, 0, left);
  for (int k = 0; k < products.depth; k += step) {
    left_slice.store(left_share);
    right_slice.store(right_share);
    __syncthreads();
    left_share = Left::fetch(a, top, k + step);
    right_share = Right::fetch(b, k + step, left);
    sums.add(left_slice, right_slice);
    __syncthreads();
  }
  Element* y = reinterpret_cast<Element*>(products.y) + (index * products.rows * products.columns);
  sums.write(products, {y, products.rows, products.columns}, top, left);
}

template <class T>
void multiply(const Products<T>& products, cudaStream_t stream) {
  // Large tiles read less, so they are taken once there are enough to fill a GPU.
  constexpr int enough_blocks = 256;
  const auto tiles_of = [&](int tile) { return divide_up(products.rows, tile) * divide_up(products.columns, tile); };
  const bool is_large =
      std::min(products.rows, products.columns) > 64 && products.count * tiles_of(128) >= enough_blocks;
  const int tile = is_large ? 128 : 64;
  const auto kernel = is_large ? multiply_tiles<T, 128> : multiply_tiles<T, 64>;
  kernel<<<products.count * tiles_of(tile), block_threads, 0, stream>>>(products, Divisor(tiles_of(tile)),
                                                                        Divisor(divide_up(products.columns, tile)));
}

}  // namespace opgraft::ops::matrix_product
