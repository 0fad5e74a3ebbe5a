// Matrix products by cuBLASLt. Its matrices are column-major, so it is asked for the transpose: y' = b' a'.
#include <cstring>
#include <memory>
#include <vector>

#include "host.h"

namespace rlr {
namespace {

RLR_PRODUCT_CALLS(RLR_DECLARE)

constexpr int kCompute32 = 68, kInvalidValue = 7, kNotSupported = 15;

Handle context;

bool declines(int status) { return status == kNotSupported || status == kInvalidValue; }

void check(int status) {
  if (status != 0) throw std::runtime_error("cuBLASLt failed with status " + std::to_string(status));
}

typedef std::unique_ptr<void, int (*)(Handle)> Owned;

template <class... Parameters, class... Arguments>
Owned create(int (*make)(Handle*, Parameters...), int (*destroy)(Handle), Arguments... arguments) {
  Handle handle;
  check(make(&handle, arguments...));
  return Owned(handle, destroy);
}

// The float64 fields of `Product` in src/device/cuda/products.ts, in order.
struct Fields {
  double rows, columns, depth, a, aStride, aTransposed, b, bStride, bTransposed, y, yStride, added, bias, wideInputs,
      wideResult, workspace, workspaceBytes;
};

struct Product : Fields {
  Owned operation, first, second, result;

  static Owned layout(bool wide, bool swapped, double rows, double columns, double stride) {
    return create(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, wide ? kFloat32 : kBfloat16,
                  swapped ? columns : rows, swapped ? rows : columns, stride);
  }

  static const Fields& fieldsIn(Bytes call) {
    if (call.size != sizeof(Fields)) throw std::runtime_error("a product has the wrong number of fields");
    return *reinterpret_cast<const Fields*>(call.data);
  }

  explicit Product(Bytes call)
      : Fields(fieldsIn(call)),
        operation(create(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, kCompute32, kFloat32)),
        first(layout(wideInputs, bTransposed, columns, depth, bStride)),
        second(layout(wideInputs, aTransposed, depth, rows, aStride)),
        result(layout(wideResult, false, columns, rows, yStride)) {
    set<int>(kTransposeFirst, bTransposed);
    set<int>(kTransposeSecond, aTransposed);
    if (!bias) return;
    set<int>(kEpilogue, kBiasEpilogue);
    set<Address>(kBiasPointer, bias);
  }

  template <class T>
  void set(int attribute, T value) {
    check(cublasLtMatmulDescSetAttribute(operation.get(), attribute, &value, sizeof value));
  }
};

// Returns the library's version.
int openProducts(std::string path) {
  void* library = openLibrary(path);
  RLR_PRODUCT_CALLS(RLR_FIND)
  check(cublasLtCreate(&context));
  return cublasLtGetVersion();
}

// Fills `algorithms` with the library's suggestions, best first, and returns their number.
int suggestAlgorithms(Bytes call, Bytes algorithms) {
  const Product product(call);
  const Owned preference = create(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  const uint64_t workspace = product.workspaceBytes;
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(), kMostWorkspace, &workspace, sizeof workspace));
  const uint32_t reductions = kReduceInFloat32;
  check(cublasLtMatmulPreferenceSetAttribute(preference.get(), kReductions, &reductions, sizeof reductions));
  std::vector<Heuristic> found(algorithms.size / sizeof(Algorithm));
  int count = 0;
  const int status = cublasLtMatmulAlgoGetHeuristic(context, product.operation.get(), product.first.get(),
                                                    product.second.get(), product.result.get(), product.result.get(),
                                                    preference.get(), found.size(), found.data(), &count);
  if (declines(status)) return 0;
  check(status);
  for (int at = 0; at < count; at++)
    std::memcpy(algorithms.data + at * sizeof(Algorithm), &found[at], sizeof(Algorithm));
  return count;
}

// False if the algorithm cannot take this shape.
bool multiply(Bytes call, Bytes chosen) {
  const Product product(call);
  Algorithm algorithm;
  if (chosen.size != sizeof algorithm) throw std::runtime_error("this is not an algorithm");
  std::memcpy(&algorithm, chosen.data, sizeof algorithm);
  const float one = 1, beta = product.added ? 1 : 0;
  const int status =
      cublasLtMatmul(context, product.operation.get(), &one, product.b, product.first.get(), product.a,
                     product.second.get(), &beta, product.added ? product.added : product.y, product.result.get(),
                     product.y, product.result.get(), &algorithm, product.workspace, product.workspaceBytes, stream);
  if (declines(status)) return false;
  check(status);
  return true;
}

}  // namespace

void exportProducts(Napi::Object exports) {
  RLR_EXPORT(openProducts), RLR_EXPORT(suggestAlgorithms), RLR_EXPORT(multiply);
}

}  // namespace rlr
