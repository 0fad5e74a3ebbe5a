#include "arguments.h"

namespace rlr {
namespace {

// kMomentBlock and kMomentBlockWords in ../kernels/moment-codes.h.
size_t codedWords(size_t count) { return (count + 255) / 256 * 65; }

double sumOfSquares(Arguments& in) {
  const auto x = in.span<float>("x");
  return in.kernels().sumOfSquares(x.length, x.data);
}

void adamw(Arguments& in) {
  const size_t count = in.integer("count", 1, INT32_MAX);
  const bool coded = in.integer("coded", 0, 1);
  const auto real = [&](const char* name) { return static_cast<float>(in.number(name)); };
  const AdamStep step{real("lr"),          real("beta1"),         real("beta2"),  real("epsilon"),
                      real("weightDecay"), real("gradientScale"), in.size("step")};
  const size_t words = coded ? codedWords(count) : count;
  const AdamState state{in.array("value", count), in.array("gradient", count), in.array("firstMoment", words),
                        in.array("secondMoment", words), coded};
  in.kernels().adamw(count, step, state);
}

template <bool Encode>
void convertMoments(Arguments& in) {
  const size_t count = in.integer("count", 1, INT32_MAX);
  const bool first = in.integer("first", 0, 1);
  float *values = in.array("values", count), *coded = in.array("coded", codedWords(count));
  if (Encode) return in.kernels().encodeMoments(count, first, values, coded);
  in.kernels().decodeMoments(count, first, coded, values);
}

}  // namespace

void exportOptimizer(Exporter& exporter) {
  exporter.add("sumOfSquares", sumOfSquares);
  exporter.add("adamw", adamw);
  exporter.add("encodeMoments", convertMoments<true>);
  exporter.add("decodeMoments", convertMoments<false>);
}

}  // namespace rlr
