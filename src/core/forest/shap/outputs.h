// A forest's outputs as SHAP values see them: the value of each leaf, the baselines, and the integer units in which
// terms are added, so that any order of adding gives the same bits.
#pragma once

#include <vector>

#include "base/context.h"
#include "forest/model/stored.h"

namespace zf::forest::shap {

// The range of an output is at most 2^kMostUnitBits units. A term of a value is at most the range times the sum of
// w / (t (1 - t)) over the quadrature points, which is below 2^7, so it fits 64 bits.
inline constexpr int kMostUnitBits = 55;

class Outputs {
 public:
  // Throws unless every tree has its draws and every leaf is sound.
  Outputs(Context& context, const StoredForest& stored);

  const StoredForest& stored() const { return stored_; }

  // Those that need a walk. The second of two classes mirrors the first.
  uint32_t walked() const { return walked_; }

  // The mean over the trees of their leaves' mean, by draws.
  const std::vector<double>& baselines() const { return baselines_; }

  // The values of a tree's leaves, in units.
  void read_leaves(const Tree& tree, uint32_t output, std::vector<double>& values) const;

  // From units summed over the trees to the mean in the response's own.
  double mean_of(int64_t total, uint32_t output) const {
    return static_cast<double>(total) / stored_.shape().trees * units_[output];
  }

 private:
  const StoredForest& stored_;
  uint32_t walked_;
  std::vector<double> units_;  // for each output, a power of two
  std::vector<double> baselines_;
};

}  // namespace zf::forest::shap
