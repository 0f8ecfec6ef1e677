// Finds the bins of most pairs in single precision, by a table for each binning. A table cuts its range into equal
// steps, and a step that is too near an edge says so: such a pair is in doubt, and PairBins::of() decides. So the
// sieve changes no result, and may round as it likes. It knows open axes and those of a box.
//
// The proof of the margin. Lengths are in units of the reach, and u = 2^-24. A leaf of queries sees points as offsets
// from its centre, taken in double by the nearest image and then rounded. Its queries are within 8 of that centre on
// each axis, so a point that is in reach is within 10, and their difference is off by at most 19 u. A period of under
// 20 makes that 57 u, and a longer one has no other image in reach. The vector between the two is then off by under
// 99 u in three axes, and so are its length and its parts along and across an axis. The line to a midpoint is at least
// an eighth as long as the terms that it is summed from, so its direction is off by under 32 u; with no period, that
// makes 65 u. Products, roots and the scaling to steps add under 24 u. All is within a margin of 128 u, or in up to
// eight axes of twice that. The direction of a pair, and so its cosine, is off by the margin over the pair's length,
// and so pairs that are shorter than kShortestTilt are in doubt.
#pragma once

#include "spatial/queries/pair_bins.h"
#include "spatial/tree/tree.h"

namespace zf::spatial {

struct PairSieve {
  static constexpr double kShortestTilt = 0x1p-4;
  static constexpr double kWidestLeaf = 8;

  static constexpr uint32_t kSteps = 4096;
  // An entry of a table is a bin, or has one of these bits.
  static constexpr uint16_t kOutside = 0x4000;
  static constexpr uint16_t kDoubt = 0x8000;

  const uint16_t* tables = nullptr;  // The first binning's and then the second's. Null if every pair is in doubt.
  double scale = 0;                  // Turns the reach into 1.
  // No pair in a bin has greater rough squares than these, and no lesser ones lead past the end of a table.
  float most_square = 0;
  float most_first = 0;
  float most_depth = 0;
  // From a length or a cosine to its step.
  float first_steps = 0;
  float second_steps = 0;
};

// The limits of `bins` are in the host's memory, and no two points are farther apart than `diameter`. Returns the
// tables, at a backend's copy of which the caller points the sieve, or none.
std::vector<uint16_t> plan_sieve(const PairBins& bins, double diameter, PairSieve& sieve);

// How a leaf of queries sees other points, on so many rough axes. The last is the line of sight, and any that are spare
// come first and hold 0.
template <int Width>
struct Vantage {
  double centre[Width];
  double periods[Width];
  float rough_periods[Width];
  float observer[Width];  // The line to a pair's midpoint is this plus the two points' offsets.
  bool wraps;             // Whether a pair's nearest image may differ from that of the centre.
  bool is_sharp;          // Whether the proof holds. If not, all the leaf's pairs are in doubt.

  ZF_HD Vantage(const PairSieve& sieve, const PairBins& bins, const TreeView& queries, uint32_t leaf)
      : wraps(false), is_sharp(sieve.tables != nullptr && bins.own_axes <= Width && !queries.metric.is_skewed()) {
    double radius_square = 0;
    double range_square = 0;
    for (int rough = 0; rough < Width; ++rough) {
      const size_t at = axis_of(bins, rough) * queries.box_stride + leaf;
      const double scale = is_spare(bins, rough) ? 0 : sieve.scale;
      centre[rough] = (queries.low[at] + queries.high[at]) / 2;
      const double half = larger(queries.high[at] - centre[rough], centre[rough] - queries.low[at]) * scale;
      periods[rough] = is_spare(bins, rough) ? kInfinity : queries.metric.along[axis_of(bins, rough)].period;
      const double period = periods[rough] * sieve.scale;
      const bool is_short = period < 2 * (half + 1.5);
      rough_periods[rough] = static_cast<float>(is_short ? period : kInfinity);
      wraps = wraps || is_short;
      // Far more reaches to a period, and the rounding of doubles would matter.
      is_sharp = is_sharp && half <= PairSieve::kWidestLeaf && (period < 0x1p24 || periods[rough] == kInfinity);
      observer[rough] = static_cast<float>(2 * centre[rough] * scale);
      radius_square += half * half;
      range_square += (centre[rough] * scale) * (centre[rough] * scale);
    }
    if (bins.binning != SecondBinning::kNone && bins.sight == Sight::kMidpoint) {
      is_sharp = is_sharp && range_square < 0x1p80 && sqrt(range_square) >= 1.5 * sqrt(radius_square) + 0.75;
    }
  }

  ZF_HD static bool is_spare(const PairBins& bins, int rough) { return rough + bins.own_axes < Width; }
  ZF_HD static int axis_of(const PairBins& bins, int rough) { return larger(rough + bins.own_axes - Width, 0); }

  ZF_HD float offset(const PairSieve& sieve, const PairBins& bins, const TreeView& tree, uint32_t position,
                     int rough) const {
    if (is_spare(bins, rough)) return 0;
    double length = tree.coordinates[axis_of(bins, rough) * tree.stride + position] - centre[rough];
    if (tree.metric.wraps && fabs(length) > periods[rough] / 2) length -= copysign(periods[rough], length);
    return static_cast<float>(length * sieve.scale);
  }

  // Whether the sieve serves the pairs of the queries' leaf and another. It is blind to the axes that keep groups
  // apart, so all the points must be of one group.
  ZF_HD bool sees(const PairBins& bins, BoxView own, BoxView other, int axes) const {
    bool is_one_group = true;
    for (int axis = bins.own_axes; axis < axes; ++axis) {
      is_one_group = is_one_group && own.low[axis] == other.high[axis] && own.high[axis] == other.low[axis];
    }
    return is_sharp && is_one_group;
  }
};

}  // namespace zf::spatial
