// Recur: the steps of ONNX's RNN, GRU and LSTM, once the inputs have been multiplied by their weights.
#include <opgraft/op.hpp>

#include <cmath>

#include "../common/choice.hpp"
#include "../common/index.hpp"

namespace opgraft::ops::recur {

using namespace kit;

enum class Cell : std::uint8_t { tanh, relu, gru, linear_gru, lstm };
enum class Direction : std::uint8_t { forward, reverse, bidirectional };

OPGRAFT_HD inline int gate_count(Cell cell) {
  if (cell == Cell::lstm) return 4;
  return cell == Cell::gru || cell == Cell::linear_gru ? 3 : 1;
}

/// One step of one unit, for one sample in one direction. States are [directions, batch, units].
struct Step {
  const float* gates;
  const float* weights;
  const float* extra;
  const int* lengths;
  float* y;
  const float* previous;
  float* next;
  /// An LSTM's cell state, or a GRU's state after its reset gate.
  float* inner;
  Cell cell;
  Direction direction;
  float clip;
  int steps;
  int directions;
  int batch;
  int units;
  int step = 0;
  /// A GRU that resets before its product needs every unit's gate first.
  bool only_resets = false;

  OPGRAFT_HD float clipped(float value) const { return std::abs(value) > clip ? std::copysign(clip, value) : value; }
  OPGRAFT_HD float sigmoid(float value) const { return 1 / (1 + expf(-clipped(value))); }

  OPGRAFT_HD void operator()(int index) const {
    const int unit = index % units;
    const int row = index / units;
    const int side = row / batch;
    const int length = std::min(std::max(lengths[row % batch], 0), steps);
    const bool is_backwards = direction == Direction::reverse || side == 1;
    const int time = step < length && is_backwards ? length - 1 - step : step;
    const int width = gate_count(cell) * units;
    const auto given = [&](int gate) {
      return gates[(((time * directions * batch) + row) * width) + (gate * units) + unit];
    };
    const auto own = [&](int part) { return extra[(((side * 3) + part) * units) + unit]; };
    const auto recurrent = [&](int gate, const float* states) {
      const float* column = weights + ((side * units * width) + (gate * units) + unit);
      float sum = 0;
      for (int k = 0; k < units; ++k) sum += states[(row * units) + k] * column[k * width];
      return sum;
    };
    const auto total = [&](int gate) { return given(gate) + recurrent(gate, previous); };

    float state = previous[index];
    if (only_resets) {
      inner[index] = sigmoid(total(1)) * state;
      return;
    }
    if (step < length && cell == Cell::lstm) {
      const float before = inner[index];
      const float kept = sigmoid(total(2) + (own(2) * before)) * before;
      inner[index] = kept + (sigmoid(total(0) + (own(0) * before)) * tanhf(clipped(total(3))));
      state = sigmoid(total(1) + (own(1) * inner[index])) * tanhf(inner[index]);
    } else if (step < length && gate_count(cell) == 3) {
      const float fed_back =
          cell == Cell::gru ? recurrent(2, inner) + own(2) : sigmoid(total(1)) * (recurrent(2, previous) + own(2));
      const float update = sigmoid(total(0));
      state = (update * state) + ((1 - update) * tanhf(clipped(given(2) + fed_back)));
    } else if (step < length) {
      state = cell == Cell::relu ? std::max(clipped(total(0)), 0.F) : tanhf(clipped(total(0)));
    }
    next[index] = state;
    y[(time * directions * batch * units) + index] = step < length ? state : 0;
  }
};

struct Recur {
  static constexpr Id id{"opgraft", "Recur", 1};
  static constexpr std::array input_names{"gates", "weights", "extra", "lengths", "initial_h", "initial_c"};
  static constexpr std::array output_names{"y", "h", "c"};
  static constexpr std::array examples{"T,1,B,20 1,5,20@-0.4..0.4 1,3,5 B@0..9 1,B,5 1,B,5 T=1..9"};

  Attr<"cell", std::string_view> cell_name = "lstm";
  Attr<"direction", std::string_view> direction_name = "forward";
  Attr<"clip", float, AtLeast<0>> clip = 0.F;
  Cell cell = Cell::lstm;
  Direction direction = Direction::forward;

  void validate() {
    cell = choose<Cell>("cell", *cell_name, {"tanh", "relu", "gru", "linear_gru", "lstm"});
    direction = choose<Direction>("direction", *direction_name, {"forward", "reverse", "bidirectional"});
  }

  Shapes shape(const Shape<4>& gates, const Shape<3>& weights, const Shape<3>& extra, const Shape<1>& lengths,
               const Shape<3>& initial_h, const Shape<3>& initial_c) const {
    const Dim directions = direction == Direction::bidirectional ? 2 : 1;
    const Dim batch = gates[2];
    const Dim units = weights[1];
    const Dim width = units * gate_count(cell);
    const Shape<3> state{directions, batch, units};
    const auto expect = [](const char* name, const auto& given, const auto& wanted) {
      require(may_equal(given, wanted), name, " must be ", wanted, ", not ", given);
    };
    expect("gates", gates, Shape<4>{gates[0], directions, batch, width});
    expect("weights", weights, Shape<3>{directions, units, width});
    expect("extra", extra, Shape<3>{directions, 3, units});
    expect("lengths", lengths, Shape<1>{batch});
    expect("initial_h", initial_h, state);
    expect("initial_c", initial_c, state);
    return {{gates[0], directions, batch, units}, state, state};
  }

  static std::size_t workspace(const Shape<4>& gates, const Shape<3>& weights) {
    return Workspace::bytes<float>(gates[1] * gates[2] * weights[1]);
  }

  template <class Device>
  void run(Device on, In<float, 4> gates, In<float, 3> weights, In<float, 3> extra, In<std::int32_t, 1> lengths,
           In<float, 3> initial_h, In<float, 3> initial_c, Out<float, 4> y, Out<float, 3> h, Out<float, 3> c) const {
    const int count = indexable(h.size());
    if (count == 0) return;
    indexable(gates.size());
    indexable(weights.size());
    const auto extent = [&](int axis) { return static_cast<int>(y.dim(axis)); };
    // The two buffers take turns, in such an order that the last step writes h.
    float* previous = on.workspace.template take<float>(count);
    float* next = h.data();
    if (extent(0) % 2 == 0) std::swap(previous, next);
    on.each(count, [=] OPGRAFT_HD(int i) {
      previous[i] = initial_h[i];
      c[i] = initial_c[i];
    });
    Step step{gates.data(),
              weights.data(),
              extra.data(),
              lengths.data(),
              y.data(),
              previous,
              next,
              c.data(),
              cell,
              direction,
              clip > 0 ? *clip : INFINITY,
              extent(0),
              extent(1),
              extent(2),
              extent(3)};
    for (; step.step < step.steps; ++step.step) {
      step.previous = previous;
      step.next = next;
      step.only_resets = true;
      if (cell == Cell::gru) on.each(count, step);
      step.only_resets = false;
      on.each(count, step);
      std::swap(previous, next);
    }
  }
};
OPGRAFT_OP(Recur);

}  // namespace opgraft::ops::recur
