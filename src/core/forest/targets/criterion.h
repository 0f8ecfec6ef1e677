// How good a cut is. A node's rows add up in channels: one for each class, or for each numeric response.
// A cut's score comes from one term per channel, added in their order. The highest score wins.
//
// To add a criterion, follow balanced_gini: a name in Criterion and in its target's R file, and a case in
// impurity_fall(), which both backends call. tests/testthat/helper-growth.R has its twin in plain R.
#pragma once

#include <limits>
#include <type_traits>

#include "base/portable.h"
#include "forest/arithmetic.h"

namespace zf::forest {

enum class Criterion : int32_t { gini, entropy, mse, poisson, tabulated, balanced_gini };

inline constexpr float kNoScore = -std::numeric_limits<float>::infinity();

// Sums are int32_t in nodes that are searched exactly, and int64_t in larger ones.
template <class Sum>
using Real = std::conditional_t<sizeof(Sum) == 4, float, double>;

// A sum over the left child, and over the whole node.
template <class Sum>
struct Part {
  Sum left;
  Sum whole;

  ZF_HD Sum right() const { return whole - left; }
};

// Gini and squared error both fall by imbalance^2 / (left mass * right mass * whole mass) per channel.
// The subtraction is exact for 32-bit sums, so equally good cuts tie.
template <class Sum>
ZF_HD Real<Sum> squared_imbalance(Part<Sum> channel, Part<Sum> mass) {
  using Wide = std::conditional_t<sizeof(Sum) == 4, int64_t, double>;
  const auto imbalance = static_cast<Real<Sum>>(static_cast<Wide>(channel.left) * static_cast<Wide>(mass.whole) -
                                                static_cast<Wide>(channel.whole) * static_cast<Wide>(mass.left));
  return imbalance * imbalance;
}

template <class Sum>
ZF_HD float squares_score(Real<Sum> terms, Part<Sum> mass) {
  return static_cast<float>(terms / (static_cast<Real<Sum>>(mass.left) * static_cast<Real<Sum>>(mass.right())));
}

// A fit's criterion. A cut's score() comes from the sum of its channels' term()s.
struct Scoring {
  Criterion criterion;
  uint32_t table_steps;
  const double* table;  // table_steps + 1 values of a tabulated impurity

  ZF_HD bool uses_squares() const { return criterion == Criterion::gini || criterion == Criterion::mse; }
  ZF_HD bool uses_logarithms() const { return criterion == Criterion::entropy || criterion == Criterion::poisson; }

  template <class Sum>
  ZF_HD Real<Sum> term(Part<Sum> channel, Part<Sum> mass) const {
    if (uses_squares()) return squared_imbalance(channel, mass);
    return static_cast<Real<Sum>>(impurity_fall(Sides(channel), Sides(mass)));
  }

  template <class Sum>
  ZF_HD float score(Real<Sum> terms, Part<Sum> mass) const {
    return uses_squares() ? squares_score(terms, mass) : static_cast<float>(terms);
  }

 private:
  struct Sides {
    template <class Sum>
    ZF_HD explicit Sides(Part<Sum> part)
        : left(static_cast<double>(part.left)), right(static_cast<double>(part.right())), whole(left + right) {}
    double left, right, whole;
  };

  ZF_HD double impurity_fall(Sides channel, Sides mass) const {
    if (criterion == Criterion::balanced_gini) return balanced_gini(channel, mass);
    if (criterion == Criterion::tabulated) {
      return tabulated(channel.whole, mass.whole) -
             (tabulated(channel.left, mass.left) + tabulated(channel.right, mass.right));
    }
    // A child whose mean is 0 would give any later positive count an infinite deviance.
    if (criterion == Criterion::poisson && (channel.left <= 0 || channel.right <= 0)) return -kInfinity;
    // Entropy and half the Poisson deviance fall by the same expression.
    const double inverse_mean = mass.whole / channel.whole;
    return surprise(channel.left, mass.left, inverse_mean) + surprise(channel.right, mass.right, inverse_mean);
  }

  // Gini's fall, times a penalty that is 1 for children of equal mass and nears 0 as either vanishes.
  ZF_HD static double balanced_gini(Sides channel, Sides mass) {
    const double gap = channel.left / mass.left - channel.right / mass.right;
    const double fall = gap * gap * mass.left * mass.right / mass.whole;
    return fall * 2 * smaller(mass.left, mass.right) / mass.whole;
  }

  ZF_HD static double surprise(double sum, double mass, double inverse_mean) {
    return sum > 0 ? sum * logarithm(sum * inverse_mean / mass) : 0;
  }

  ZF_HD double tabulated(double sum, double mass) const {
    const double place = sum / mass * table_steps;
    const uint32_t step = smaller(static_cast<uint32_t>(place), table_steps - 1);
    return mass * (table[step] + (place - step) * (table[step + 1] - table[step]));
  }
};

}  // namespace zf::forest
