// The activations of the MLP. `columns` counts those of their result.
#include "device.h"

DEVICE float sigmoid(float x) { return fastReciprocal(1 + fastExp(-x)); }

// GPT-2's approximation is x sigmoid(linear x + cubic x^3).
constexpr float kGeluLinear = 1.5957691216f, kGeluCubic = kGeluLinear * 0.044715f;

DEVICE float geluGate(float x) { return sigmoid(x * fmaf(x * x, kGeluCubic, kGeluLinear)); }

// x times the slope of what geluGate takes the sigmoid of.
DEVICE float geluInner(float x) { return x * fmaf(x * x, 3 * kGeluCubic, kGeluLinear); }

// A row of x is gates, then values: silu(gate) * value, or the same with GELU.
KERNEL(gate, kPackThreads, 0)(const Real* x, Real* y, int withGelu, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const size_t at = row * 2 * columns + column;
    Floats<N> gates = load<N>(x + at), values = load<N>(x + at + columns);
    UNROLL for (int i = 0; i < N; i++) values[i] *= gates[i] * (withGelu ? geluGate(gates[i]) : sigmoid(gates[i]));
    store(y + row * columns + column, values);
  });
}

KERNEL(gateBackward, kPackThreads, 0)(const Real* x, const Real* dy, Real* dx, int withGelu, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const size_t at = row * 2 * columns + column;
    const Floats<N> gates = load<N>(x + at), values = load<N>(x + at + columns);
    const Floats<N> incoming = load<N>(dy + row * columns + column);
    Floats<N> dGates, dValues;
    UNROLL for (int i = 0; i < N; i++) {
      const float open = withGelu ? geluGate(gates[i]) : sigmoid(gates[i]);
      dGates[i] = incoming[i] * open * values[i] * fmaf(withGelu ? geluInner(gates[i]) : gates[i], 1 - open, 1.0f);
      dValues[i] = incoming[i] * open * gates[i];
    }
    store(dx + at, dGates);
    store(dx + at + columns, dValues);
  });
}

KERNEL(gelu, kPackThreads, 0)(const Real* x, Real* y, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    Floats<N> values = load<N>(x + row * columns + column);
    UNROLL for (int i = 0; i < N; i++) values[i] *= geluGate(values[i]);
    store(y + row * columns + column, values);
  });
}

KERNEL(geluBackward, kPackThreads, 0)(const Real* x, const Real* dy, Real* dx, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, 0, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const size_t at = row * columns + column;
    Floats<N> input = load<N>(x + at), gradient = load<N>(dy + at);
    UNROLL for (int i = 0; i < N; i++) {
      const float open = geluGate(input[i]);
      gradient[i] *= open * fmaf(1 - open, geluInner(input[i]), 1.0f);
    }
    store(dx + at, gradient);
  });
}
