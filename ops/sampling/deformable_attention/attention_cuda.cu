// A thread takes 16 bytes of one head's channels, and sums in float. A block takes neighbouring queries of one head,
// which read the same pixels. With few queries, the time is that of a chain of loads, so lanes share out the points
// too.
#ifdef __CUDACC__
#include <bit>

#include "../../common/warp.cuh"
#include "../packet_sample.cuh"
#include "attention.hpp"

namespace opgraft::ops::deformable_attention {

inline constexpr int attention_threads = 256;

/// A thread's index is, from the outside in: image, head, query, share of the points, pack. Where there are
/// shares, a head has a power of two of lanes for its packs.
struct Division {
  int threads;
  Divisor heads;
  Divisor queries;
  Divisor shares;
  Divisor lanes;
  int packs;
};

template <class Pack, class T, class Coordinate>
__global__ void __launch_bounds__(attention_threads, 4)
    attend_packs(const Problem<T, Coordinate> p, const Division by) {
  extern __shared__ Level level_of_point[];
  for (int point = thread_index(); point < p.points; point += attention_threads) {
    level_of_point[point] = p.levels.read(p.levels.level_of(point), p.rows);
  }
  __syncthreads();

  // Spare threads repeat the last one's work, since whole warps must shuffle.
  const int thread = (block_index() * attention_threads) + thread_index();
  const auto [above_pack, lane] = by.lanes.divide(min(thread, by.threads - 1));
  const auto [above_share, share] = by.shares.divide(above_pack);
  const auto [above_query, query] = by.queries.divide(above_share);
  const auto [image, head] = by.heads.divide(above_query);
  const int packs = by.packs;
  const int pack = min(lane, packs - 1);
  const int shares = by.shares.value();
  const int item = (((image * p.queries) + query) * p.heads) + head;
  const Pack* map = reinterpret_cast<const Pack*>(p.value) + ((((image * p.rows * p.heads) + head) * packs) + pack);

  const auto neighbours = [&](int point) { return p.neighbours((item * p.points) + point, level_of_point[point]); };
  const auto read = [&](const Neighbours& at) { return PackSample<Pack>::read(at, map, p.heads * packs); };
  float sums[Pack::size] = {};
  int point = share;
  OPGRAFT_KEEP_ROLLED
  for (; point + shares < p.points; point += 2 * shares) {
    const Neighbours pair[] = {neighbours(point), neighbours(point + shares)};
    const PackSample<Pack> samples[] = {read(pair[0]), read(pair[1])};
    samples[0].add_to(sums);
    samples[1].add_to(sums);
  }
  if (point < p.points) read(neighbours(point)).add_to(sums);

  OPGRAFT_KEEP_ROLLED
  for (int distance = by.lanes.value(); distance < by.lanes.value() * shares; distance *= 2) {
    OPGRAFT_UNROLL
    for (float& sum : sums) sum += __shfl_xor_sync(whole_warp, sum, distance);
  }
  if (thread >= by.threads || share != 0 || lane != pack) return;
  reinterpret_cast<Pack*>(p.output)[(item * packs) + pack] = Pack::of(sums);
}

template <class Pack, class T, class Coordinate>
void attend_in(const kit::Cuda& on, const Problem<T, Coordinate>& p) {
  constexpr int enough_threads = 1 << 16;
  const int packs = p.channels / Pack::size;
  const int items = p.images * p.queries * p.heads;
  const auto padded = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(packs, warp_lanes))));
  int shares = 1;
  while (items < enough_threads / (padded * shares) && padded * shares < warp_lanes && 2 * shares < p.points)
    shares *= 2;
  const int lanes = shares > 1 ? padded : packs;
  const Division by{items * shares * lanes, Divisor(p.heads), Divisor(p.queries),
                    Divisor(shares),        Divisor(lanes),   packs};
  attend_packs<Pack>
      <<<divide_up(by.threads, attention_threads), attention_threads, p.points * sizeof(Level), on.stream>>>(p, by);
}

template <class T, class Coordinate>
void attend(const kit::Cuda& on, const Problem<T, Coordinate>& problem) {
  using Pack = Packet<T>;
  if (problem.channels % Pack::size == 0 && Pack::can_start_at(problem.value, problem.output)) {
    attend_in<Pack>(on, problem);
  } else {
    attend_in<Packet<T, 1>>(on, problem);
  }
}

template void attend(const kit::Cuda&, const Problem<float, float>&);
template void attend(const kit::Cuda&, const Problem<kit::Half, float>&);
template void attend(const kit::Cuda&, const Problem<kit::Half, kit::Half>&);

}  // namespace opgraft::ops::deformable_attention
#endif
