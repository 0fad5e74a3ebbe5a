// What a mixture of experts does to rows besides its products: spreading, weighing and collecting them.

void mixRows(int rows, int count, int width, const int32_t* indices, const float* factors, const float* table,
             const float* residual, float* y) {
  forRows(rows, count * width, [=](size_t row) {
    forVectors(width, [&](int at, int lanes) {
      Vec sum = residual ? load(residual + row * width + at, lanes) : Vec{};
      for (size_t term = row * count; term < (row + 1) * count; term++) {
        const Vec part = load(table + size_t(indices[term]) * width + at, lanes);
        sum = multiplyAdd(part, splat(factors ? factors[term] : 1), sum);
      }
      store(y + row * width + at, sum, lanes);
    });
  });
}

void dotRows(int rows, int width, const float* a, const float* b, float* dots) {
  forRows(rows, width, [=](size_t row) { dots[row] = dot(a + row * width, b + row * width, width); });
}
