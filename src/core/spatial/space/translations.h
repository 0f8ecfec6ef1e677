// Distances in a skewed cell. The square between two wrapped points is the least, over no translation and those in this
// table, of the square of their difference less the translation.
//
// The table holds each translation's negation too, so the square is the same from either end. The bounds on boxes take
// the same translations, and so hold with no margin, as those of metric.h do. All cover the first three axes only.
#pragma once

#include "spatial/space/lattice.h"

#ifdef __CUDACC__
#define ZF_HD_OUTLINE __host__ __device__ __noinline__
#else
#define ZF_HD_OUTLINE
#endif

namespace zf::spatial {

// The least and the greatest difference, on one axis, between the points of two boxes.
struct Differences {
  double low;
  double high;
};

// The range of a box's rises above the faces of the cell, widened by more than rounding.
struct Rises {
  double low[kLatticeAxes];
  double high[kLatticeAxes];
};

struct Translations {
  static constexpr int kChoices = 2 * kMostSteps + 1;
  static constexpr int kCapacity = kChoices * kChoices * kChoices - 1;
  // A search passes over the translations that lead out of its reach. It says which it wants by a mask of gates. The
  // translations of single steps come first, and have a gate each. Any of the last gates, which stand for a double step
  // either way along each vector, lets all the others through.
  static constexpr int kGates = 32;
  static constexpr int kFirstDoubleGate = kGates - 2 * kLatticeAxes;

  struct alignas(16) Rough {
    float at[kLatticeAxes];
  };

  Lattice lattice;
  int count = 0;
  int single_count = 0;
  double vectors[kCapacity][kLatticeAxes] = {};
  Rough rough[kCapacity] = {};  // In units of `rough_unit`, a power of two that none exceeds.
  double rough_unit = 0;

  uint32_t gates = 0;  // Those in use.
  int8_t gate_steps[kGates][kLatticeAxes] = {};
  uint32_t with_step[kLatticeAxes][kChoices] = {};  // The gates by vector of the lattice, and step plus kMostSteps.

  // Those that can lead to the nearest image of some wrapped point from another.
  static Translations of(const Lattice& lattice);
  // The same for the lattice scaled by a power of two.
  Translations scaled(double scale) const;

  // These three are called from many places in a kernel, and seldom, so they are not inlined.
  ZF_HD_OUTLINE double square(double x, double y, double z) const {
    double least = x * x + y * y + z * z;
    if (least < lattice.sure_square) return least;
    const double offset[kLatticeAxes] = {x, y, z};
    double guess[kLatticeAxes];
    lattice.guess_steps(offset, guess);
    if (const double guessed = lattice.square_after(offset, guess); guessed < lattice.sure_square) return guessed;
    for (int index = 0; index < count; ++index) {
      const double* by = vectors[index];
      least = smaller(least, sum_of_squares(x - by[0], y - by[1], z - by[2]));
    }
    return least;
  }

  ZF_HD_OUTLINE double least_square(Differences x, Differences y, Differences z) const {
    double least = sum_of_squares(gap(x, 0), gap(y, 0), gap(z, 0));
    for (int index = 0; index < count && least > 0; ++index) {
      const double* by = vectors[index];
      least = smaller(least, sum_of_squares(gap(x, by[0]), gap(y, by[1]), gap(z, by[2])));
    }
    return least;
  }

  ZF_HD_OUTLINE double greatest_square(Differences x, Differences y, Differences z) const {
    double least = sum_of_squares(span(x, 0), span(y, 0), span(z, 0));
    for (int index = 0; index < count && least >= lattice.sure_square; ++index) {
      const double* by = vectors[index];
      least = smaller(least, sum_of_squares(span(x, by[0]), span(y, by[1]), span(z, by[2])));
    }
    return least;
  }

  ZF_HD Rises rises_of(const double* low, const double* high) const {
    const double rounding = larger(lattice.rounding_at(low), lattice.rounding_at(high)) * 4;
    Rises rises{};
    for (int vector = 0; vector < kLatticeAxes; ++vector) {
      rises.low[vector] = -rounding;
      rises.high[vector] = rounding;
      for (int axis = 0; axis < kLatticeAxes; ++axis) {
        const double normal = lattice.normals[vector][axis];
        rises.low[vector] += smaller(normal * low[axis], normal * high[axis]);
        rises.high[vector] += larger(normal * low[axis], normal * high[axis]);
      }
    }
    return rises;
  }

  // A box that is moved by so many steps along a vector is at least this far from every wrapped point. The share taken
  // off covers points whose own rounding is greater than the box's, since they lie far along an open direction.
  ZF_HD double gap_to_cell(const Rises& box, int vector, int step) const {
    const double height = lattice.heights[vector];
    return larger(box.low[vector] + (step - 1) * height, -(box.high[vector] + step * height)) * (1 - 0x1p-40);
  }

  // The same for the translations behind a gate.
  ZF_HD double gap_to_cell(const Rises& box, int gate) const {
    double most = 0;
    for (int vector = 0; vector < kLatticeAxes; ++vector) {
      most = larger(most, gap_to_cell(box, vector, gate_steps[gate][vector]));
    }
    return most;
  }

  // The gates of the translations that may bring a box within `limit` of a wrapped point.
  uint32_t gates_near(const double* low, const double* high, double limit) const {
    const Rises box = rises_of(low, high);
    uint32_t mask = ~0U;
    for (int vector = 0; vector < lattice.rank; ++vector) {
      uint32_t allowed = with_step[vector][kMostSteps];
      for (const int way : {-1, 1}) {
        for (int step = way; step * way <= kMostSteps; step += way) {
          const double gap = gap_to_cell(box, vector, step);
          if (gap > 0 && gap * gap > limit) break;
          allowed |= with_step[vector][step + kMostSteps];
        }
      }
      mask &= allowed;
    }
    return mask;
  }

  // The first translation that some gates let through, which it takes from them. `last` is the one before, or -1.
  ZF_HD int take_next(uint32_t& open, int last) const {
    if ((open & low_bits(kFirstDoubleGate)) != 0) {
      const int gate = lowest_bit(open);
      open &= open - 1;
      return gate;
    }
    const int index = larger(last + 1, single_count);
    if (index + 1 == count) open = 0;
    return index;
  }

 private:
  ZF_HD static double sum_of_squares(double x, double y, double z) { return x * x + y * y + z * z; }
  ZF_HD static double gap(Differences range, double by) { return larger(larger(range.low - by, by - range.high), 0.0); }
  ZF_HD static double span(Differences range, double by) { return larger(range.high - by, by - range.low); }
};

}  // namespace zf::spatial
