// The order in which a tree sees a factor's levels: by mean response among its in-bag rows, as far as
// that mean can be trusted, and otherwise at random. Ordering thin levels by their means would let
// the tree split on its own noise.
#pragma once

#include <cmath>

#include "forest/grow/growth.h"

namespace zf::forest {

// A row's response as one small integer. A level's mean is the mean of these scores.
ZF_HD int32_t order_score(const Training& training, uint32_t tree, Entry entry) {
  const Ordering ordering{training.seed, tree, training.standardisers};
  return with_target(training.response.target,
                     [&](auto target) { return target.order_score(training.response, entry.row, ordering); });
}

// Over the distinct in-bag rows of one level.
struct LevelSums {
  int64_t rows = 0;
  int64_t sum = 0;
  int64_t squares = 0;
};

// A one-way analysis of variance of the scores by level.
struct FactorSums {
  LevelSums all;
  int64_t levels = 0;
  int64_t explained = 0;

  ZF_HD void add(const LevelSums& level) {
    if (level.rows == 0) return;
    all = {all.rows + level.rows, all.sum + level.sum, all.squares + level.squares};
    ++levels;
    const auto sum = static_cast<double>(level.sum);
    explained += static_cast<int64_t>(sum * sum / static_cast<double>(level.rows));
  }

  // Levels are sorted by this key, ties by code. `place` is the level's in the tree's orders.
  ZF_HD uint32_t key(const LevelSums& level, uint64_t seed, uint32_t tree, uint32_t place) const {
    const double chance = random_words(seed, tree, Stream::level_order, place).a * 0x1p-31 - 1;
    if (all.rows == 0) return sort_key(static_cast<float>(chance));
    const auto rows = static_cast<double>(all.rows);
    const double mean = static_cast<double>(all.sum) / rows;
    const double total = static_cast<double>(all.squares) - mean * mean * rows;
    const double between = static_cast<double>(explained) - mean * mean * rows;
    const double noise = (total - between + total / rows + 1) / static_cast<double>(all.rows - levels + 1);
    const double signal = larger(between - static_cast<double>(levels - 1) * noise, 0.0) / rows;

    // The share of a level's deviation that is signal, raised to a power that leaves thin levels to chance.
    const double evidence = static_cast<double>(level.rows) * signal;
    double trust = evidence / (evidence + noise);
    trust *= trust;
    trust *= trust;
    const double deviation =
        level.rows == 0 ? 0 : static_cast<double>(level.sum) / static_cast<double>(level.rows) - mean;
    return sort_key(static_cast<float>(trust * deviation + (1 - trust) * sqrt(3 * signal + 1e-6) * chance));
  }
};

}  // namespace zf::forest
