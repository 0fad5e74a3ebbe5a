#include <cstring>

#include "arguments.h"

namespace rlr {
namespace {

// Which of the forms that a weight is held in.
using Form = Packing Kernels::*;

template <Form form>
float* readPacked(Arguments& in, int outputs, int inputs) {
  return in.array("packed", (in.kernels().*form).floats(outputs, inputs));
}

template <Form form>
double packedFloats(Arguments& in) {
  const int outputs = in.size("outputs"), inputs = in.size("inputs");
  return (in.kernels().*form).floats(outputs, inputs);
}

template <Form form, bool whole>
void pack(Arguments& in) {
  const int outputs = in.size("outputs"), inputs = in.size("inputs");
  const int first = whole ? 0 : in.integer("first", 0, outputs - 1);
  const int count = whole ? outputs : in.integer("count", 1, outputs - first);
  const float* weight = in.array("weight", count, inputs);
  (in.kernels().*form).pack(outputs, inputs, {first, count}, weight, readPacked<form>(in, outputs, inputs));
}

double nf4RowWords(Arguments& in) { return Nf4Row(in.size("inputs")).words; }

void quantizeRows(Arguments& in) {
  const int rows = in.size("rows"), inputs = in.size("inputs");
  const float* weight = in.array("weight", rows, inputs);
  in.kernels().quantizeRows(rows, inputs, weight, in.array("words", rows, Nf4Row(inputs).words));
}

LinearShape readLinearShape(Arguments& in) { return {in.size("rows"), in.size("inputs"), in.size("outputs")}; }

template <Form form>
void linear(Arguments& in) {
  const LinearShape shape = readLinearShape(in);
  const float* x = in.array("x", shape.rows, shape.inputs);
  const float* packed = readPacked<form>(in, shape.outputs, shape.inputs);
  const float* residual = in.optionalArray("residual", shape.rows, shape.outputs);
  (in.kernels().*form).linear(shape, x, packed, residual, in.array("y", shape.rows, shape.outputs));
}

void linearBackward(Arguments& in) {
  const LinearShape shape = readLinearShape(in);
  const float* x = in.array("x", shape.rows, shape.inputs);
  const float* weight = in.array("weight", shape.outputs, shape.inputs);
  const float* dy = in.array("dy", shape.rows, shape.outputs);
  float* dx = in.array("dx", shape.rows, shape.inputs);
  in.kernels().linearBackward(shape, x, weight, dy, dx, in.array("dWeight", shape.outputs, shape.inputs));
}

template <Form form>
void unpackRows(Arguments& in) {
  const int count = in.size("count"), outputs = in.size("outputs"), inputs = in.size("inputs");
  const int32_t* indices = in.indices("indices", count, outputs);
  const float* packed = readPacked<form>(in, outputs, inputs);
  (in.kernels().*form).unpackRows(outputs, inputs, packed, count, indices, in.array("rows", count, inputs));
}

template <Form form>
void frozenBackward(Arguments& in) {
  const LinearShape shape = readLinearShape(in);
  const float* packed = readPacked<form>(in, shape.outputs, shape.inputs);
  const float* dy = in.array("dy", shape.rows, shape.outputs);
  (in.kernels().*form).frozenBackward(shape, packed, dy, in.array("dx", shape.rows, shape.inputs));
}

// A matrix of `rows` rows, or of one that stands for all, and the first of the `width` columns that are wanted.
Columns readColumns(Arguments& in, const char* name, int rows, int width, bool mayRepeat) {
  const int ownRows = in.size("matrix rows"), columns = in.integer("columns", width, Arguments::kLargestSize);
  Arguments::check(ownRows == rows || (mayRepeat && ownRows == 1), "the matrices differ in their rows");
  const int first = in.integer("first column", 0, columns - width);
  const float scale = in.number("scale");
  return {in.array(name, ownRows, columns) + first, ownRows == rows ? size_t(columns) : 0, scale};
}

void combine(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const Columns x = readColumns(in, "x", rows, width, true);
  in.kernels().combine(rows, width, x, readColumns(in, "y", rows, width, false));
}

void sumRows(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const float* x = in.array("x", rows, width);
  in.kernels().sumRows(rows, width, x, in.array("sums", width));
}

NormShape readNormShape(Arguments& in) {
  return {in.size("rows"), in.size("width"), float(in.number("epsilon")), float(in.number("offset")),
          in.integer("centred", 0, 1) == 1};
}

void norm(Arguments& in) {
  const NormShape shape = readNormShape(in);
  const float* x = in.array("x", shape.rows, shape.width);
  const float* gain = in.array("gain", shape.width);
  in.kernels().norm(shape, x, gain, in.array("y", shape.rows, shape.width));
}

void normBackward(Arguments& in) {
  const NormShape shape = readNormShape(in);
  const float* x = in.array("x", shape.rows, shape.width);
  const float* gain = in.array("gain", shape.width);
  const float* dy = in.array("dy", shape.rows, shape.width);
  const float* carried = in.optionalArray("carried", shape.rows, shape.width);
  float* dx = in.array("dx", shape.rows, shape.width);
  in.kernels().normBackward(shape, x, gain, dy, carried, dx, in.optionalArray("dGain", shape.width, 1));
}

HeadNormShape readHeadNormShape(Arguments& in) {
  constexpr int kMost = 1 << 14;
  return {in.size("rows"),
          in.integer("heads", 1, kMost),
          in.integer("kvHeads", 1, kMost),
          in.integer("querySize", 1, kMost),
          in.integer("keySize", 1, kMost),
          float(in.number("epsilon")),
          float(in.number("offset"))};
}

float* readHeads(Arguments& in, const char* name, const HeadNormShape& shape) {
  return in.array(name, shape.rows, size_t(shape.heads) * shape.querySize + size_t(2) * shape.kvHeads * shape.keySize);
}

void normHeads(Arguments& in) {
  const HeadNormShape shape = readHeadNormShape(in);
  const float* x = readHeads(in, "x", shape);
  const float* gain = in.array("gain", shape.querySize + shape.keySize);
  in.kernels().normHeads(shape, x, gain, readHeads(in, "y", shape));
}

void normHeadsBackward(Arguments& in) {
  const HeadNormShape shape = readHeadNormShape(in);
  const float* x = readHeads(in, "x", shape);
  const float* gain = in.array("gain", shape.querySize + shape.keySize);
  const float* dy = readHeads(in, "dy", shape);
  float* dx = readHeads(in, "dx", shape);
  in.kernels().normHeadsBackward(shape, x, gain, dy, dx, in.optionalArray("dGain", shape.querySize + shape.keySize, 1));
}

void gelu(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const float* x = in.array("x", rows, width);
  in.kernels().gelu(rows, width, x, in.array("y", rows, width));
}

void geluBackward(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const float* x = in.array("x", rows, width);
  const float* dy = in.array("dy", rows, width);
  in.kernels().geluBackward(rows, width, x, dy, in.array("dx", rows, width));
}

void gate(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const bool gelu = in.integer("gelu", 0, 1);
  const float* x = in.array("x", rows, size_t(2) * width);
  in.kernels().gate(rows, width, gelu, x, in.array("y", rows, width));
}

void gateBackward(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const bool gelu = in.integer("gelu", 0, 1);
  const float* x = in.array("x", rows, size_t(2) * width);
  const float* dy = in.array("dy", rows, width);
  in.kernels().gateBackward(rows, width, gelu, x, dy, in.array("dx", rows, size_t(2) * width));
}

// Row r of `rows` corresponds to row indices[r] of `table`.
struct RowMap {
  size_t count, width;
  const int32_t* indices;
  float* table;
  float* rows;
};

RowMap readRowMap(Arguments& in) {
  const size_t count = in.size("count"), tableRows = in.size("tableRows"), width = in.size("width");
  return {count, width, in.indices("indices", count, tableRows), in.array("table", tableRows, width),
          in.array("rows", count, width)};
}

void gatherRows(Arguments& in) {
  const RowMap map = readRowMap(in);
  for (size_t row = 0; row < map.count; row++) {
    std::memmove(map.rows + row * map.width, map.table + map.indices[row] * map.width, map.width * sizeof(float));
  }
}

void scatterAddRows(Arguments& in) {
  const RowMap map = readRowMap(in);
  for (size_t row = 0; row < map.count; row++) {
    float* to = map.table + map.indices[row] * map.width;
    for (size_t at = 0; at < map.width; at++) to[at] += map.rows[row * map.width + at];
  }
}

double spinArithmetic(Arguments& in) { return in.kernels().spinArithmetic(in.size("rounds")); }

template <Form form>
void exportPacking(Exporter exporter) {
  exporter.add("packedFloats", packedFloats<form>);
  exporter.add("pack", pack<form, true>);
  exporter.add("packRows", pack<form, false>);
  exporter.add("linear", linear<form>);
  exporter.add("unpackRows", unpackRows<form>);
  exporter.add("frozenBackward", frozenBackward<form>);
}

}  // namespace

void exportLayers(Exporter& exporter) {
  exportPacking<&Kernels::packed>(exporter);
  exportPacking<&Kernels::nf4>(exporter.within("nf4"));
  exporter.add("nf4RowWords", nf4RowWords);
  exporter.add("quantizeRows", quantizeRows);
  exporter.add("linearBackward", linearBackward);
  exporter.add("combine", combine);
  exporter.add("sumRows", sumRows);
  exporter.add("norm", norm);
  exporter.add("normBackward", normBackward);
  exporter.add("normHeads", normHeads);
  exporter.add("normHeadsBackward", normHeadsBackward);
  exporter.add("gelu", gelu);
  exporter.add("geluBackward", geluBackward);
  exporter.add("gate", gate);
  exporter.add("gateBackward", gateBackward);
  exporter.add("gatherRows", gatherRows);
  exporter.add("scatterAddRows", scatterAddRows);
  exporter.add("spinArithmetic", spinArithmetic);
}

}  // namespace rlr
