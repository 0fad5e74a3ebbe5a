// cuBLASLt's products, on column-major matrices. Like the real library, it first suggests an algorithm that splits the
// depth, and so rounds otherwise than rlr's own product does.
#include <algorithm>
#include <cstring>
#include <vector>

#include "stream.h"
#include "threads.h"

namespace {

struct Operation {
  int transposeFirst, transposeSecond;
  Address bias;
};

struct Layout {
  int type;
  size_t rows, columns, stride;

  float read(Address data, size_t index) const {
    return type == kFloat32 ? at<float>(data)[index] : emulator::fromHalf(at<uint16_t>(data)[index]);
  }

  // Column-major and dense.
  std::vector<float> unpack(Address data, bool transposed) const {
    std::vector<float> values(rows * columns);
    for (size_t column = 0; column < columns; column++) {
      for (size_t row = 0; row < rows; row++) {
        values[transposed ? row * columns + column : column * rows + row] = read(data, column * stride + row);
      }
    }
    return values;
  }
};

template <class T>
T& as(Handle handle) {
  return *static_cast<T*>(handle);
}

}  // namespace

int cublasLtGetVersion() { return 0; }
int cublasLtCreate(Handle*) { return 0; }
int cublasLtMatmulDescCreate(Handle* operation, int, int) { return *operation = new Operation{}, 0; }
int cublasLtMatmulDescDestroy(Handle operation) { return delete &as<Operation>(operation), 0; }

int cublasLtMatmulDescSetAttribute(Handle handle, int attribute, const void* value, size_t size) {
  Operation& operation = as<Operation>(handle);
  if (attribute == kTransposeFirst) memcpy(&operation.transposeFirst, value, size);
  if (attribute == kTransposeSecond) memcpy(&operation.transposeSecond, value, size);
  if (attribute == kBiasPointer) memcpy(&operation.bias, value, size);
  return 0;
}

int cublasLtMatrixLayoutCreate(Handle* layout, int type, uint64_t rows, uint64_t columns, int64_t stride) {
  return *layout = new Layout{type, rows, columns, size_t(stride)}, size_t(stride) < rows;
}

int cublasLtMatrixLayoutDestroy(Handle layout) { return delete &as<Layout>(layout), 0; }
int cublasLtMatmulPreferenceCreate(Handle* preference) { return *preference = nullptr, 0; }
int cublasLtMatmulPreferenceSetAttribute(Handle, int, const void*, size_t) { return 0; }
int cublasLtMatmulPreferenceDestroy(Handle) { return 0; }

// It has none for a first matrix whose columns are not aligned, which leaves those to rlr's own product.
int cublasLtMatmulAlgoGetHeuristic(Handle, Handle, Handle first, Handle, Handle, Handle, Handle, int wanted,
                                   Heuristic* found, int* count) {
  *count = as<Layout>(first).stride % 4 == 0 ? std::min(wanted, 2) : 0;
  for (int index = 0; index < *count; index++) found[index].algorithm.data[0] = 2 - index;
  return 0;
}

int cublasLtMatmul(Handle, Handle handle, const void*, Address first, Handle firstLayout, Address second,
                   Handle secondLayout, const void* beta, Address added, Handle, Address y, Handle resultLayout,
                   const Algorithm* algorithm, Address, size_t, Handle) {
  const Operation operation = as<Operation>(handle);
  const Layout left = as<Layout>(firstLayout), right = as<Layout>(secondLayout), result = as<Layout>(resultLayout);
  const size_t splits = algorithm->data[0], rows = result.rows, depth = left.rows * left.columns / rows;
  return enqueue([=, adds = *static_cast<const float*>(beta) != 0] {
    const auto a = left.unpack(first, operation.transposeFirst), b = right.unpack(second, operation.transposeSecond);
    for (size_t column = 0; column < result.columns; column++) {
      std::vector<float> sums(2 * rows);
      for (size_t k = 0; k < depth; k++) {
        float* own = &sums[k * splits / depth * rows];
        const float factor = b[column * depth + k];
        for (size_t row = 0; row < rows; row++) own[row] += a[k * rows + row] * factor;
      }
      for (size_t row = 0, index = column * result.stride; row < rows; row++, index++) {
        float sum = sums[row] + sums[rows + row];
        if (adds) sum += result.read(added, index);
        if (operation.bias) sum += result.read(operation.bias, row);
        if (result.type == kFloat32) at<float>(y)[index] = sum;
        if (result.type == kBfloat16) at<uint16_t>(y)[index] = emulator::toHalf(sum);
      }
    }
  });
}
