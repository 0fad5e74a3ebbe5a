// Adam's moments in 8 bits, for the processor and the GPU alike: the block-wise dynamic quantisation of Dettmers et al.
// (2022), with the codes of bitsandbytes. A block's elements are held as fractions of its scale. The fractions from 0.1
// to 1 get half of the codes, evenly spaced, and each of six lower decades half as many as the one above.
//
// T is a float or a vector of them, and a code is a whole number from 0 to 255 in it.

constexpr int kMomentBlock = 256;
// A block's codes, then its scale.
constexpr int kMomentBlockWords = kMomentBlock / 4 + 1;

// The element that is furthest from 0, with its sign: the codes have 1 but not -1. Since that element is held exactly,
// encoding what was decoded changes nothing. The floor keeps subnormal numbers out, which only the processor flushes.
RLR_INLINE float momentScale(float least, float most) {
  const float floored = most > 1e-30f ? most : 1e-30f;
  return -least > floored ? least : floored;
}

// The first moment is `Signed`. Magnitudes are numbered so that a decade with n of them has the numbers n to 2n - 1.
template <bool Signed, class T>
RLR_INLINE T decodeMoment(T code) {
  constexpr float kTopCodes = Signed ? 64 : 128;
  const T zero{}, number = Signed ? (code < 127.0f ? 127.0f - code : code - 127.0f) : code + 1.0f;
  T top = zero + 1.0f, spacing = zero + 0.9f / kTopCodes;
  float decade = 1, codes = kTopCodes;
  RLR_UNROLL for (int lower = 0; lower < 6; lower++) {
    const auto below = number < codes;
    decade /= 10, codes /= 2;
    top = below ? zero + decade : top;
    spacing = below ? zero + 0.9f / codes : spacing;
  }
  const T between = top * ((number + 0.5f) * spacing - 0.8f);
  const T magnitude = number < codes ? zero : number == 2 * kTopCodes ? top : between;
  if constexpr (Signed) return code < 127.0f ? -magnitude : magnitude;
  return magnitude;
}

// The nearest code, except that a second moment above 0 never gets the code of 0. The first moment reaches far smaller
// gradients than their squares do, and the next step would divide it by epsilon alone.
template <bool Signed, class T>
RLR_INLINE T encodeMoment(T fraction) {
  constexpr float kTopCodes = Signed ? 64 : 128, kWhole = 12582912.0f;
  const T zero{}, magnitude = fraction < 0.0f ? -fraction : fraction;
  T stretch = zero + 1 / 0.9f, first = zero + kTopCodes;
  float decade = 1, codes = kTopCodes;
  RLR_UNROLL for (int lower = 0; lower < 6; lower++) {
    // Halfway between this decade's first code and the last of the one below.
    const auto below = magnitude < decade * (0.1f + 0.18f / codes);
    decade /= 10, codes /= 2;
    stretch = below ? zero + 1 / (0.9f * decade) : stretch;
    first = below ? zero + codes : first;
  }
  // Adding kWhole rounds to a whole number.
  T number = first * (magnitude * stretch + 8.0f / 9) - 0.5f + kWhole - kWhole;
  number = number > first ? number : first;
  number = number < first + first ? number : first + first - 1.0f;
  number = fraction > 1 - 0.225f / kTopCodes ? zero + 2 * kTopCodes : number;
  if constexpr (!Signed) return fraction > 0.0f ? number - 1.0f : zero;
  number = magnitude < 0.275f * decade ? zero : number;
  return 127.0f + (fraction < 0.0f ? -number : number);
}
