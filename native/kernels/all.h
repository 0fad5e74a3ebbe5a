// Compiles every kernel for one instruction set. The including file first defines kLanes, kTileRows and
// kTileVectors. Everything has internal linkage, so that each set's code stays its own.
#include "../kernels.h"
#include "../pool.h"

namespace rlr {
namespace {

#include "simd.h"
#include "formats.h"
#include "pack.h"
#include "matmul.h"
#include "nf4.h"
#include "rows.h"
#include "experts.h"
#include "norm.h"
#include "activation.h"
#include "attention-tile.h"
#include "attention.h"
#include "recurrent.h"
#include "delta-rule.h"
#include "head.h"
#include "optimizer.h"

template <class Format>
constexpr Kernels kKernels = {
    .arithmetic = Format::kName,
    .packed = kPacking<Format, Packed<Format>>,
    .nf4 = kPacking<Format, Nf4<Format>>,
    .quantizeRows = quantizeRows,
    .linearBackward = linearBackward<Format>,
    .combine = combine,
    .sumRows = sumRows,
    .mixRows = mixRows,
    .dotRows = dotRows,
    .norm = norm,
    .normBackward = normBackward,
    .normHeads = normHeads,
    .normHeadsBackward = normHeadsBackward,
    .gelu = gelu,
    .geluBackward = geluBackward,
    .gate = gate,
    .gateBackward = gateBackward,
    .attention = attention,
    .attentionBackward = attentionBackward,
    .convolve = convolve,
    .convolveBackward = convolveBackward,
    .multiplyGated = multiplyGated,
    .multiplyGatedBackward = multiplyGatedBackward,
    .deltaScan = deltaScan,
    .deltaGradients = deltaGradients,
    .logProbs = logProbs,
    .logProbsBackward = logProbsBackward,
    .sample = sample,
    .sumOfSquares = sumOfSquares,
    .adamw = adamw,
    .decodeMoments = decodeMoments,
    .encodeMoments = encodeMoments,
    .spinArithmetic = spinArithmetic<Format>,
};

}  // namespace
}  // namespace rlr
