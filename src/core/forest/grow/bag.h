// Which rows a tree is grown on.
#pragma once

#include <vector>

#include "base/portable.h"
#include "base/span.h"
#include "forest/grow/options.h"
#include "forest/random.h"

namespace zf::forest {

// Draws rows on the host or, with `rows` and `starts` copied there, on a device.
//
// No row is expected more than once in a bag, so a count fits a byte: 256 has a chance below 1e-500.
struct Bagger {
  uint64_t seed;
  bool replace;
  uint32_t strata;
  uint32_t draws_per_stratum;
  const uint32_t* starts;  // strata + 1 offsets into `rows`
  const uint32_t* rows;    // null for all rows in order

  ZF_HD uint32_t draws() const { return strata * draws_per_stratum; }

  // One run of the generator gives two draws, so draws are made in pairs.
  ZF_HD uint32_t pairs() const { return strata * ((draws_per_stratum + 1) / 2); }

  // Calls take(row) for the one or two draws of a pair.
  template <class Take>
  ZF_HD void draw_pair(uint32_t tree, uint32_t pair, const Take& take) const {
    const uint32_t stratum = strata == 1 ? 0 : pair % strata;
    const uint32_t draw = 2 * (strata == 1 ? pair : pair / strata);
    const uint32_t start = starts[stratum];
    const uint32_t size = starts[stratum + 1] - start;
    const RandomWords words = random_words(seed, tree, Stream::bag, replace ? pair : stratum);
    const auto take_at = [&](uint32_t index) { take(rows == nullptr ? index : rows[start + index]); };
    take_at(replace ? uniform_below(size, words.a, words.b) : Shuffle(size, words)(draw));
    if (draw + 1 == draws_per_stratum) return;
    take_at(replace ? uniform_below(size, words.c, words.d) : Shuffle(size, words)(draw + 1));
  }
};

// Owns what a Bagger reads. Any tree's bag can be made again from the response and the options.
class Bags {
 public:
  Bags(const Response& response, const Sampling& sampling);

  Bagger bagger() const;
  const std::vector<uint32_t>& starts() const { return starts_; }
  const std::vector<uint32_t>& rows() const { return rows_; }

  // The mean number of distinct rows in a bag.
  double expected_entries() const;

  // How often the tree drew each row: 0 for rows out of bag.
  void count_draws(int64_t tree, Span<uint8_t> counts) const;

 private:
  Sampling sampling_;
  uint32_t draws_per_stratum_ = 0;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rows_;
};

}  // namespace zf::forest
