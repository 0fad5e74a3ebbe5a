// RMS normalisation: y = (offset + gain) * x / sqrt(mean(x^2) + epsilon). LayerNorm is the same on x less its mean.

RLR_INLINE float inverseRms(const float* row, int width, float epsilon) {
  return 1.0f / __builtin_sqrtf(dot(row, row, width) / width + epsilon);
}

RLR_INLINE void subtractMean(const float* row, int width, float* centred) {
  Vec sums{};
  forVectors(width, [&](int at, int count) { sums += load(row + at, count); });
  const float mean = sumOfLanes(sums) / width;
  forVectors(width, [&](int at, int count) { store(centred + at, load(row + at, count) - mean, count); });
}

// `y` may be `x`.
RLR_INLINE void normRow(int width, float epsilon, float offset, const float* x, const float* gain, float* y) {
  const float scale = inverseRms(x, width, epsilon);
  forVectors(width, [&](int at, int count) {
    store(y + at, load(x + at, count) * scale * (load(gain + at, count) + offset), count);
  });
}

// `dx` may be `x`.
RLR_INLINE void normRowBackward(int width, float epsilon, float offset, const float* x, const float* gain,
                                const float* dy, const float* carried, float* dx, float* dGain) {
  const float scale = inverseRms(x, width, epsilon);
  Vec along{};
  forVectors(width, [&](int at, int count) {
    const Vec product = load(dy + at, count) * load(x + at, count) * scale;
    store(dGain + at, load(dGain + at, count) + product, count);
    along = multiplyAdd(product, load(gain + at, count) + offset, along);
  });
  const float projection = sumOfLanes(along) / width * scale;
  forVectors(width, [&](int at, int count) {
    const Vec gradient = load(dy + at, count) * (load(gain + at, count) + offset) - load(x + at, count) * projection;
    store(dx + at, multiplyAdd(gradient, splat(scale), carried ? load(carried + at, count) : Vec{}), count);
  });
}

void norm(NormShape shape, const float* x, const float* gain, float* y) {
  const int width = shape.width;
  forRows(shape.rows, width, [=](size_t row) {
    const size_t start = row * width;
    if (shape.centred) subtractMean(x + start, width, y + start);
    normRow(width, shape.epsilon, shape.offset, (shape.centred ? y : x) + start, gain, y + start);
  });
}

void normBackward(NormShape shape, const float* x, const float* gain, const float* dy, const float* carried, float* dx,
                  float* dGain) {
  const int width = shape.width;
  forRowsSumming(shape.rows, width, dGain, [=](size_t row, float* partial) {
    const size_t start = row * width;
    const float* residual = carried ? carried + start : nullptr;
    float* out = dx + start;
    if (!shape.centred)
      return normRowBackward(width, shape.epsilon, shape.offset, x + start, gain, dy + start, residual, out, partial);
    // Subtracting the mean is its own backward pass.
    subtractMean(x + start, width, out);
    normRowBackward(width, shape.epsilon, shape.offset, out, gain, dy + start, nullptr, out, partial);
    subtractMean(out, width, out);
    for (int at = 0; residual && at < width; at++) out[at] += residual[at];
  });
}

// Calls body(start of the head, its size, start of its gain) for a row's query and key heads, and copies its values.
template <class Body>
RLR_INLINE void forNormedHeads(const HeadNormShape& shape, size_t row, const float* from, float* to, Body body) {
  const size_t keys = size_t(shape.kvHeads) * shape.keySize;
  size_t at = row * (size_t(shape.heads) * shape.querySize + 2 * keys);
  for (int head = 0; head < shape.heads; head++, at += shape.querySize) body(at, shape.querySize, 0);
  for (int head = 0; head < shape.kvHeads; head++, at += shape.keySize) body(at, shape.keySize, shape.querySize);
  __builtin_memmove(to + at, from + at, sizeof(float) * keys);
}

void normHeads(HeadNormShape shape, const float* x, const float* gain, float* y) {
  forRows(shape.rows, shape.heads * shape.querySize, [=](size_t row) {
    forNormedHeads(shape, row, x, y, [&](size_t at, int size, int own) {
      normRow(size, shape.epsilon, shape.offset, x + at, gain + own, y + at);
    });
  });
}

void normHeadsBackward(HeadNormShape shape, const float* x, const float* gain, const float* dy, float* dx,
                       float* dGain) {
  forRowsSumming(shape.rows, shape.querySize + shape.keySize, dGain, [=](size_t row, float* partial) {
    forNormedHeads(shape, row, dy, dx, [&](size_t at, int size, int own) {
      normRowBackward(size, shape.epsilon, shape.offset, x + at, gain + own, dy + at, nullptr, dx + at, partial + own);
    });
  });
}
