// The activations of the MLP. A gate is y = silu(gate) * value, or the same with GELU.

RLR_INLINE Vec sigmoid(Vec x) { return 1.0f / (1.0f + exponential(-x)); }

// GPT-2's approximation, x (1 + tanh(u)) / 2 with u = sqrt(2 / pi) (x + 0.044715 x^3), which is x sigmoid(2 u).
constexpr float kGeluLinear = 1.5957691216f, kGeluCubic = kGeluLinear * 0.044715f;

RLR_INLINE Vec geluGate(Vec x) { return sigmoid(x * multiplyAdd(x * x, splat(kGeluCubic), splat(kGeluLinear))); }

// x times the slope of what geluGate takes the sigmoid of.
RLR_INLINE Vec geluInner(Vec x) { return x * multiplyAdd(x * x, splat(3 * kGeluCubic), splat(kGeluLinear)); }

void gate(int rows, int width, bool gelu, const float* x, float* y) {
  forRows(rows, width, [=](size_t row) {
    const float* gates = x + row * 2 * width;
    forVectors(width, [&](int at, int count) {
      const Vec input = load(gates + at, count);
      store(y + row * width + at, input * (gelu ? geluGate(input) : sigmoid(input)) * load(gates + width + at, count),
            count);
    });
  });
}

void gateBackward(int rows, int width, bool gelu, const float* x, const float* dy, float* dx) {
  forRows(rows, width, [=](size_t row) {
    const size_t gates = row * 2 * width, values = gates + width;
    forVectors(width, [&](int at, int count) {
      const Vec input = load(x + gates + at, count);
      const Vec open = gelu ? geluGate(input) : sigmoid(input);
      const Vec incoming = load(dy + row * width + at, count) * open;
      const Vec slope = multiplyAdd(gelu ? geluInner(input) : input, 1.0f - open, splat(1.0f));
      store(dx + gates + at, incoming * load(x + values + at, count) * slope, count);
      store(dx + values + at, incoming * input, count);
    });
  });
}

void gelu(int rows, int width, const float* x, float* y) {
  forRows(rows, width, [=](size_t row) {
    forVectors(width, [&](int at, int count) {
      const Vec input = load(x + row * width + at, count);
      store(y + row * width + at, input * geluGate(input), count);
    });
  });
}

void geluBackward(int rows, int width, const float* x, const float* dy, float* dx) {
  forRows(rows, width, [=](size_t row) {
    forVectors(width, [&](int at, int count) {
      const Vec input = load(x + row * width + at, count);
      const Vec open = geluGate(input);
      const Vec slope = open * multiplyAdd(1.0f - open, geluInner(input), splat(1.0f));
      store(dx + row * width + at, load(dy + row * width + at, count) * slope, count);
    });
  });
}
