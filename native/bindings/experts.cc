#include "arguments.h"

namespace rlr {
namespace {

void mixRows(Arguments& in) {
  const int rows = in.size("rows"), count = in.integer("count", 1, 256), tableRows = in.size("tableRows");
  const int width = in.integer("width", 1, Arguments::kLargestSize / count);
  const int32_t* indices = in.indices("indices", size_t(rows) * count, tableRows);
  const float* factors = in.optionalArray("factors", rows, count);
  const float* table = in.array("table", tableRows, width);
  const float* residual = in.optionalArray("residual", rows, width);
  in.kernels().mixRows(rows, count, width, indices, factors, table, residual, in.array("y", rows, width));
}

void dotRows(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const float* a = in.array("a", rows, width);
  const float* b = in.array("b", rows, width);
  in.kernels().dotRows(rows, width, a, b, in.array("dots", rows));
}

}  // namespace

void exportExperts(Exporter& exporter) {
  exporter.add("mixRows", mixRows);
  exporter.add("dotRows", dotRows);
}

}  // namespace rlr
