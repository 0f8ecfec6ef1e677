// The screen: a test, in low precision, that passes every pair of points within a limit and few others.
//
// Points are moved to a common origin, scaled, and rounded to a short type. A pair's score is the dot product of these
// rough points plus one term for each of the two, and the pair passes if that is positive. All the scores of two panels
// are thus one product of matrices. The screen decides no result: whatever passes is then measured exactly.
//
// The proof. Let x be a point and y = scale (x - origin), held between -kMost and kMost on each axis and 0 on those
// that wrap. Neither step can lengthen a difference. The rough point z is y rounded, so |z - y| <= u |z| + f, where u
// is just over the type's rounding and f is the length of kLeast on every axis.
//
// 1. If a pair's exact square is at most a limit, then |y - y'| <= r = scale sqrt(limit) (1 + 2^-40). With
//    D = |z - z'| and |z'| <= |z| + D, this gives D <= (r + 2 u |z| + 2 f) / (1 - u). That is the query's reach, R.
//
// 2. Of tensor cores, NVIDIA's PTX manual promises only that products and sums have at least single precision. It
//    leaves open the order of the sums, their rounding, and what becomes of subnormal inputs. We pass no subnormal, and
//    a product of two halves is exact in single precision. An addition, in any rounding, loses less than one last place
//    of an operand to alignment and one of its result, so under 2^-22 M, where M is the sum of the magnitudes of all
//    that is added. A CPU's multiply-adds lose less. Over K axes, with terms t and t', a score is then off by under
//    (K + 2) 2^-22 M, and M <= |t| + |t'| + (|z|^2 + |z'|^2) / 2. With the slack g = 2.5 (K + 8) 2^-22, that is
//    under 0.4 g M. A norm |z|^2, added up in floats, is off by under 0.1 g of itself.
//
// 3. The terms are t = ((1 + g) R^2 - (1 - g) |z|^2) / 2 and t' = -(1 - g) |z'|^2 / 2. Without errors the score would
//    be (R^2 - D^2) / 2 + g (R^2 + |z|^2 + |z'|^2) / 2. The errors of 2 come to under 0.46 g (R^2 + |z|^2 + |z'|^2),
//    and R is never 0. So the score is positive whenever D <= R.
#pragma once

#include <cmath>

#include "spatial/space/axis.h"

namespace zf::spatial {

// IEEE half precision, for tensor cores. It holds only 0 and normal numbers, so it converts by shifts alone.
struct Half {
  static constexpr float kRounding = 0x1p-11F;
  static constexpr float kLeast = 0x1p-14F;
  static constexpr float kMost = 0x1p15F;

  uint16_t bits;

  // `value` is 0, or from kLeast to kMost in magnitude.
  ZF_HD static Half of(float value) {
    const auto whole = bit_cast<uint32_t>(value);
    const uint32_t magnitude = (((whole & 0x7FFFFFFFU) + 0x1000U) >> 13) - kBiasChange;
    return {static_cast<uint16_t>(value == 0 ? 0 : (whole >> 16 & 0x8000U) | magnitude)};
  }

  ZF_HD float value() const {
    return bits == 0 ? 0 : bit_cast<float>((bits & 0x8000U) << 16 | ((bits & 0x7FFFU) + kBiasChange) << 13);
  }

 private:
  static constexpr uint32_t kBiasChange = (127 - 15) << 10;
};

// Single precision, in a range where no product overflows or underflows.
struct Single {
  static constexpr float kRounding = 0;
  static constexpr float kLeast = 0x1p-40F;
  static constexpr float kMost = 0x1p40F;

  float number;

  ZF_HD static Single of(float value) { return {value}; }
  ZF_HD float value() const { return number; }
};

// The term of an empty slot, or of a query that wants no more points. No pair with it passes.
constexpr float kShutTerm = -0x1p120F;

// A reach that is less than any distance.
constexpr float kNoReach = -1;

class Screen {
 public:
  Screen() = default;

  // `origin` and `along` are in a backend's memory. `width` counts the axes that a product runs over.
  template <class Rough>
  static Screen of(const double* origin, const Axis* along, double scale, int width) {
    Screen screen;
    screen.origin_ = origin;
    screen.along_ = along;
    screen.scale_ = scale;
    // A value is rounded to a double and to a float on its way.
    screen.rounding_ = Rough::kRounding * (1 + 0x1p-8F) + 0x1p-22F;
    screen.floor_ = Rough::kLeast * std::sqrt(static_cast<float>(width + 1));
    screen.slack_ = 2.5F * static_cast<float>(width + 8) * 0x1p-22F;
    return screen;
  }

  // A difference of coordinates in the screen's units, which may be held at the edge of their range.
  template <class Rough>
  ZF_HD float scaled(double difference) const {
    const double most = Rough::kMost;
    return static_cast<float>(larger(-most, smaller(difference * scale_, most)));
  }

  template <class Rough>
  ZF_HD Rough coordinate(double value, int axis) const {
    const float offset = scaled<Rough>(value - origin_[axis]);
    return Rough::of(along_[axis].wraps() || fabsf(offset) < Rough::kLeast ? 0 : offset);
  }

  // R of the proof, for a query whose rough point has this norm. The last factor covers 1 / (1 - u) and the rounding
  // here. The greatest reach is beyond any two rough points, and its square is still finite.
  ZF_HD float reach(double limit, float norm) const {
    if (limit < 0) return kNoReach;
    const float radius = sqrtf(static_cast<float>(smaller(limit * scale_ * scale_, 0x1p100)));
    return (radius + 2 * rounding_ * sqrtf(norm) + 2 * floor_) * (1 + 2 * rounding_ + slack_);
  }

  ZF_HD float point_term(float norm) const { return -0.5F * (1 - slack_) * norm; }
  ZF_HD float query_term(float reach, float norm) const {
    return reach < 0 ? kShutTerm : 0.5F * (1 + slack_) * reach * reach + point_term(norm);
  }

  // A point's lead over a hub c, from its own hub a, is (|z - c|^2 - |z - a|^2) / 2. That is z.a - |a|^2 / 2 less
  // z.c - |c|^2 / 2. So with this term for the point, and point_term() for c, minus the score is at most the lead:
  // M of the proof is now at most |z|^2 + |a|^2 + |c|^2, and each of the three has its share of the slack.
  ZF_HD float lead_term(float product_with_hub, float norm, float hub_norm) const {
    return 0.5F * hub_norm - product_with_hub + slack_ * (norm + hub_norm);
  }

  // A little under one over the distance between two hubs, from its square in floats; or 0 if they are as one.
  ZF_HD float closeness(float square) const { return square < floor_ * floor_ ? 0 : (1 - slack_) / sqrtf(square); }

 private:
  const double* origin_ = nullptr;
  const Axis* along_ = nullptr;
  double scale_ = 1;
  float rounding_ = 0;
  float floor_ = 0;
  float slack_ = 0;
};

}  // namespace zf::spatial
