// SelectiveScan: the recurrence of Mamba's layers, with its skip connection and its gate.
#include <opgraft/op.hpp>

#include <cmath>

#include "selective_scan.hpp"
#ifdef __CUDACC__
#include "selective_scan.cuh"
#endif

namespace opgraft::ops::selective_scan {

using namespace kit;

template <class T>
void scan_row(const Problem<T>& p, int row) {
  const int channel = p.channels.divide(row).remainder;
  const auto factor = [&](const Projection<T>& projection, int n, int time) -> float {
    const int line = (projection.group(row, channel) * p.states) + n;
    return projection.data[projection.varies ? (line * p.length) + time : line];
  };
  float state[most_states] = {};
  for (int time = 0; time < p.length; ++time) {
    const int offset = (row * p.length) + time;
    const float u = p.u[offset];
    float duration = p.delta[offset] + (p.delta_bias != nullptr ? p.delta_bias[channel] : 0);
    if (p.softplus && duration <= 20) duration = std::log1p(std::exp(duration));
    float sum = p.skip != nullptr ? p.skip[channel] * u : 0;
    for (int n = 0; n < p.states; ++n) {
      const float decay = std::exp(duration * p.a[(channel * p.states) + n]);
      state[n] = (decay * state[n]) + (duration * u * factor(p.b, n, time));
      sum += state[n] * factor(p.c, n, time);
    }
    if (p.z != nullptr) sum *= p.z[offset] / (1 + std::exp(-p.z[offset]));
    p.y[offset] = sum;
  }
  if (p.last_state != nullptr) std::copy_n(state, p.states, p.last_state + (row * p.states));
}

template <class T>
void scan(const Cpu& on, const Problem<T>& p) {
  on.parallel_for(p.rows, [&](std::size_t row) { scan_row(p, static_cast<int>(row)); });
}

struct SelectiveScan {
  static constexpr Id id{"opgraft", "SelectiveScan", 1};
  static constexpr std::array input_names{"u", "delta", "a", "b", "c", "d", "delta_bias", "z"};
  static constexpr std::array output_names{"y", "last_state"};
  static constexpr std::array examples{
      "B,6,L B,6,L@-4..0 6,4@-2..-0.5 B,4,L B,2,4,L 6 6 B,6,L L=1..600 delta_softplus=1 return_last_state=1"};
  using Dtypes = OneOf<float, Half, BFloat16>;

  Attr<"delta_softplus", bool> softplus = false;
  Attr<"return_last_state", bool> return_last_state = false;

  int output_count() const { return return_last_state ? 2 : 1; }

  static void check_projection(const char* name, const Shape<>& given, const Shape<3>& u, const Shape<2>& a) {
    const auto [batch, channels, length] = u;
    const Dim groups = given.rank() == 4 ? given[1] : Dim(1);
    const bool has_whole_groups = !groups.known() || (groups.value() > 0 && may_equal(channels % groups, 0));
    require(may_equal(given, a) || may_equal(given, Shape<>{batch, a[1], length}) ||
                (has_whole_groups && may_equal(given, Shape<>{batch, groups, a[1], length})),
            "for u ", u, " and a ", a, ", ", name, " must be [D,N], [B,N,L] or [B,G,N,L] with G dividing D, not ",
            given);
  }

  Shapes shape(const Shape<3>& u, const Shape<3>& delta, const Shape<2>& a, const Shape<>& b, const Shape<>& c,
               const std::optional<Shape<1>>& skip, const std::optional<Shape<1>>& delta_bias,
               const std::optional<Shape<3>>& z) const {
    require(may_equal(delta, u) && (!z || may_equal(*z, u)), "delta and z must have the shape of u ", u);
    require(may_equal(a[0], u[1]), "a ", a, " must have a row for each channel of u ", u);
    require(!a[1].known() || a[1].value() <= most_states, "a ", a, " must have at most 256 states");
    require((!skip || may_equal((*skip)[0], u[1])) && (!delta_bias || may_equal((*delta_bias)[0], u[1])),
            "d and delta_bias must have a value for each channel of u ", u);
    check_projection("b", b, u, a);
    check_projection("c", c, u, a);
    if (return_last_state) return {u, {u[0], u[1], a[1]}};
    return {u};
  }

#ifdef __CUDACC__
  static std::size_t cuda_workspace(const Shape<3>& u, const Shape<3>& /*delta*/, const Shape<2>& /*a*/,
                                    const Shape<>& b, const Shape<>& c) {
    const auto packed = [&](Shape<> given) {
      if (given.rank() == 2) return Workspace::bytes<Packet<float>>(given.count());
      given[-1] = padded_length(indexable(u[2].value()));
      return Workspace::bytes<float>(given.count());
    };
    return packed(b) + packed(c);
  }
#endif

  template <class Device, class T>
  void run(Device on, In<T, 3> u, In<T, 3> delta, In<float, 2> a, In<T> b, In<T> c, OptionalIn<float, 1> skip,
           OptionalIn<float, 1> delta_bias, OptionalIn<T, 3> z, Out<T, 3> y, OptionalOut<float, 3> last_state) const {
    const int rows = indexable(u.dim(0) * u.dim(1));
    if (rows == 0) return;
    indexable(u.size());
    indexable(rows * a.dim(1));
    const auto projection = [&](const In<T>& given) {
      indexable(given.size());
      if (given.rank() == 2) return Projection<T>{given.data(), static_cast<int>(given.size()), false, {}};
      const std::int64_t groups = given.rank() == 4 ? given.dim(1) : 1;
      return Projection<T>{given.data(), indexable(u.dim(0) * groups * a.dim(1)), true, Divisor(u.dim(1) / groups)};
    };
    scan(on, Problem<T>{u.data(), delta.data(), a.data(), projection(b), projection(c), skip.data(), z.data(),
                        delta_bias.data(), y.data(), last_state.data(), rows, Divisor(u.dim(1)),
                        static_cast<int>(u.dim(2)), static_cast<int>(a.dim(1)), softplus});
  }
};
OPGRAFT_OP(SelectiveScan);

}  // namespace opgraft::ops::selective_scan
