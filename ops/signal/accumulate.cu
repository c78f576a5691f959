// Accumulate: running sums, products and log-sum-exps along one axis.
#include <opgraft/op.hpp>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "../common/unroll.hpp"
#ifdef __CUDACC__
#include "../common/warp.cuh"
#endif

namespace opgraft::ops::accumulate {

using namespace kit;

enum class Operation : std::uint8_t { sum, product, logsumexp };

/// What a thread, or a warp, takes of a line when there are too few lines to fill a GPU.
inline constexpr int thread_piece = 64;
inline constexpr int warp_piece = 1024;

/// Loads that a thread has in flight.
inline constexpr int batch = 4;

/// One pass over lines that are cut into pieces. With `y` it writes running results, which start from the pieces'
/// `carries` if there are any. Without, it writes each piece's total to `carries`.
template <class T>
struct Pass {
  using Number = Computed<T>;

  const T* x;
  T* y;  ///< May be `x`.
  Lines lines;
  Operation operation;
  bool exclusive;
  bool reverse;
  int piece_length = 0;
  Divisor pieces = {};
  Number* carries = nullptr;  ///< Laid out as x is, with an element for each piece.

  struct Piece {
    int origin;
    int step;
    int length;
  };

  OPGRAFT_HD Piece piece(int index) const {
    const auto [rest, inner] = lines.stride.divide(index);
    const auto [outer, part] = pieces.divide(rest);
    const int first = part * piece_length;
    const int place = reverse ? lines.length - 1 - first : first;
    const int stride = lines.stride.value();
    return {(((outer * lines.length) + place) * stride) + inner, reverse ? -stride : stride,
            lines.length - first < piece_length ? lines.length - first : piece_length};
  }

  OPGRAFT_HD Number identity() const {
    if constexpr (!std::is_integral_v<T>) {
      if (operation == Operation::logsumexp) return -INFINITY;
    }
    return operation == Operation::product ? 1 : 0;
  }

  OPGRAFT_HD Number combine(Number a, Number b) const {
    if constexpr (!std::is_integral_v<T>) {
      // Equal infinities have no difference.
      if (operation == Operation::logsumexp) return (a > b ? a : b) + log1pf(expf(a == b ? 0 : -fabsf(a - b)));
    }
    return operation == Operation::product ? times(a, b) : plus(a, b);
  }

  OPGRAFT_HD Number start(int index) const { return y != nullptr && carries != nullptr ? carries[index] : identity(); }

  OPGRAFT_HD Number load(const Piece& own, int place) const {
    return place < own.length ? static_cast<Number>(x[own.origin + (place * own.step)]) : identity();
  }

  OPGRAFT_HD void store(const Piece& own, int place, Number before, Number after) const {
    if (y != nullptr && place < own.length) y[own.origin + (place * own.step)] = exclusive ? before : after;
  }

  /// One thread takes a piece.
  OPGRAFT_HD void operator()(int index) const {
    const Piece own = piece(index);
    Number running = start(index);
    for (int first = 0; first < own.length; first += batch) {
      Number loaded[batch];
      OPGRAFT_UNROLL
      for (int i = 0; i < batch; ++i) loaded[i] = load(own, first + i);
      OPGRAFT_UNROLL
      for (int i = 0; i < batch; ++i) {
        const Number before = running;
        running = combine(running, loaded[i]);
        store(own, first + i, before, running);
      }
    }
    if (y == nullptr) carries[index] = running;
  }
};

#ifdef __CUDACC__
inline constexpr int warps_per_block = 4;

/// One warp takes a piece, and each lane a few neighbouring elements at a time.
template <class T>
__global__ void __launch_bounds__(warps_per_block* warp_lanes) pass_by_warps(const Pass<T> pass, int count) {
  using Number = Computed<T>;
  const int index = (block_index() * warps_per_block) + warp_index();
  if (index >= count) return;
  const auto own = pass.piece(index);
  Number carry = pass.start(index);
  for (int round = 0; round < own.length; round += batch * warp_lanes) {
    const int first = round + (lane_index() * batch);
    Number running[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) running[i] = pass.load(own, first + i);
#pragma unroll
    for (int i = 1; i < batch; ++i) running[i] = pass.combine(running[i - 1], running[i]);

    Number through_lane = running[batch - 1];
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      const Number earlier = __shfl_up_sync(whole_warp, through_lane, distance);
      if (lane_index() >= distance) through_lane = pass.combine(earlier, through_lane);
    }
    through_lane = pass.combine(carry, through_lane);
    const Number previous_lane = __shfl_up_sync(whole_warp, through_lane, 1);
    const Number base = lane_index() == 0 ? carry : previous_lane;
    carry = __shfl_sync(whole_warp, through_lane, warp_lanes - 1);

    Number before = base;
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const Number after = pass.combine(base, running[i]);
      pass.store(own, first + i, before, after);
      before = after;
    }
  }
  if (pass.y == nullptr && lane_index() == 0) pass.carries[index] = carry;
}
#endif

template <class Device, class T>
void launch(const Device& on, const Pass<T>& pass, [[maybe_unused]] bool by_warps) {
  const int count = pass.lines.count * pass.pieces.value();
#ifdef __CUDACC__
  if constexpr (std::is_same_v<Device, Cuda>) {
    if (by_warps) {
      pass_by_warps<<<divide_up(count, warps_per_block), warps_per_block * warp_lanes, 0, on.stream>>>(pass, count);
      return;
    }
  }
#endif
  on.each(count, pass);
}

/// Long lines take three steps: the totals of their pieces, the same scan of those, and the results.
template <class Device, class T>
void scan(Device on, Pass<T> pass) {
  const Lines& lines = pass.lines;
  // Threads with a line each read memory in order only if the lines lie side by side.
  const bool by_warps = std::is_same_v<Device, Cuda> && lines.stride.value() < 8 && lines.length > 16;
  const bool enough_lines = lines.count >= (by_warps ? 2048 : 65536);
  pass.piece_length = by_warps ? warp_piece : thread_piece;
  if (enough_lines) pass.piece_length = lines.length;
  pass.pieces = Divisor(divide_up(lines.length, pass.piece_length));

  if (pass.pieces.value() > 1) {
    const Lines of_pieces = lines.with_length(pass.pieces.value());
    pass.carries = on.workspace.template take<Computed<T>>(of_pieces.count * of_pieces.length);
    Pass<T> totals = pass;
    totals.y = nullptr;
    launch(on, totals, by_warps);
    scan(on, Pass<Computed<T>>{pass.carries, pass.carries, of_pieces, pass.operation, true, false});
  }
  launch(on, pass, by_warps);
}

struct Accumulate {
  static constexpr Id id{"opgraft", "Accumulate", 1};
  static InHalf in_half() { return InHalf::large_outputs; }
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,N@0..3 N=1..1500 axis=1 exclusive=1 reverse=1"};
  using Dtypes = Numbers;

  Attr<"axis", int, AtLeast<0>> axis = 0;
  Attr<"operation", std::string_view> operation_name = "sum";
  Attr<"exclusive", bool> exclusive = false;
  Attr<"reverse", bool> reverse = false;
  Operation operation = Operation::sum;

  void validate() { operation = choose<Operation>("operation", *operation_name, {"sum", "product", "logsumexp"}); }

  template <class T>
  bool supports() const {
    return !std::is_integral_v<T> || operation != Operation::logsumexp;
  }

  Shape<> shape(const Shape<>& x) const {
    require_axis(axis, x);
    return x;
  }

  /// A line that is cut has at most a piece for every 32 elements. There are at most six levels, each aligned.
  static std::size_t workspace(const Shape<>& x) {
    return Workspace::bytes<std::int64_t>(x.count() / ((thread_piece / 2) - 1)) + (6 * Workspace::bytes<std::byte>(1));
  }

  template <class Device, class T>
  void run(Device on, In<T> x, Out<T> y) const {
    if (x.size() > 0) scan(on, Pass<T>{x.data(), y.data(), Lines::along(axis, x), operation, exclusive, reverse});
  }
};
OPGRAFT_OP(Accumulate);

}  // namespace opgraft::ops::accumulate
