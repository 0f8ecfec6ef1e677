// Which rows a tree is grown on.
//
// A tree draws units, which are rows or else clusters of rows. A bag is a byte for each row: its draws, or kWithheld.
// So a row is out of bag if and only if its byte is 0.
#pragma once

#include <vector>

#include "base/host_array.h"
#include "base/portable.h"
#include "base/span.h"
#include "forest/alias.h"
#include "forest/grow/options.h"
#include "forest/grow/rates.h"

namespace zf::forest {

// A row that has no draws, though its cluster has. In an honest tree, one that is drawn to fill the leaves.
inline constexpr uint32_t kWithheld = 128;

ZF_HD uint32_t draws_in(uint32_t cell) { return cell % kWithheld; }

// Draws units on the host or, with its arrays copied there, on a device. A stratum is a set of units that gets a fixed
// number of the draws: with `balance` a class, and otherwise all of them.
//
// No unit is expected more than 3 times in a bag, so its draws stay below kWithheld but for a chance under 1e-150.
struct Bagger {
  static constexpr int kChanceBits = 31;
  static constexpr uint32_t kCertain = 1U << kChanceBits;
  // All the rows of a node may be of one cluster, and so have the same draws. On a GPU, the products of a node's sums
  // fit 32 bits only up to 21 draws a row.
  static constexpr uint32_t kMostClusterDraws = 16;

  uint64_t seed;
  bool replace;
  bool honest;  // two trees in turn share a sample of even rates, without replacement, and each withholds half of it
  uint32_t draws_per_stratum;
  Span<const uint32_t> starts;    // strata + 1 offsets into the next three
  Span<const uint32_t> units;     // empty for all units in order
  Span<const AliasCell> aliases;  // for unequal rates with replacement
  Span<const uint32_t> chances;   // for unequal rates without; a stratum's add up to its draws times kCertain
  Span<const int32_t> clusters;   // each row's from 1, or empty
  Span<const uint32_t> keeps;     // each row's share of its cluster's draws, out of kCertain; empty if all are whole

  ZF_HD uint32_t strata() const { return static_cast<uint32_t>(starts.size()) - 1; }
  ZF_HD uint32_t unit_at(uint32_t place) const { return units.empty() ? place : units[place]; }

  // One run of the generator gives two even draws, so draws are made in pairs.
  ZF_HD uint32_t pairs() const { return strata() * ((draws_per_stratum + 1) / 2); }

  // Calls take(unit, what to add to its byte) for the one or two draws of a pair. With `chances`, a Sweep draws
  // instead.
  template <class Take>
  ZF_HD void draw_pair(uint32_t tree, uint32_t pair, const Take& take) const {
    const uint32_t stratum = strata() == 1 ? 0 : pair % strata();
    const uint32_t draw = 2 * (strata() == 1 ? pair : pair / strata());
    const uint32_t start = starts[stratum];
    const uint32_t size = starts[stratum + 1] - start;
    const bool has_second = draw + 1 < draws_per_stratum;
    const auto take_at = [&](uint32_t index) { take(unit_at(start + index), 1U); };
    if (honest) {
      const Shuffle sample(size, random_words(seed, tree / 2, Stream::bag, stratum));
      const Shuffle halves(draws_per_stratum, random_words(seed, tree, Stream::honesty, stratum));
      take(unit_at(start + sample(halves(draw))), 1U);
      if (has_second) take(unit_at(start + sample(halves(draw + 1))), uint32_t{kWithheld});
      return;
    }
    if (!aliases.empty()) {
      const Span<const AliasCell> cells = aliases.slice(start, size);
      take_at(pick_item(cells, random_words(seed, tree, Stream::bag, uint64_t{2} * pair)));
      if (has_second) take_at(pick_item(cells, random_words(seed, tree, Stream::bag, uint64_t{2} * pair + 1)));
      return;
    }
    const RandomWords words = random_words(seed, tree, Stream::bag, replace ? pair : stratum);
    take_at(replace ? uniform_below(size, words.a, words.b) : Shuffle(size, words)(draw));
    if (has_second) take_at(replace ? uniform_below(size, words.c, words.d) : Shuffle(size, words)(draw + 1));
  }

  // A row's byte, from the draws of each cluster. A part of a draw is rounded up or down at random.
  ZF_HD uint8_t cell_of(uint32_t tree, uint32_t row, const uint8_t* cluster_draws) const {
    // A row of weight 0 must not fill a leaf.
    if (honest) return keeps.empty() || keeps[row] != 0 ? cluster_draws[clusters[row] - 1] : 0;
    const uint32_t draws = smaller<uint32_t>(cluster_draws[clusters[row] - 1], uint32_t{kMostClusterDraws});
    if (draws == 0 || keeps.empty() || keeps[row] == kCertain) return static_cast<uint8_t>(draws);
    const uint32_t chance = random_words(seed, tree, Stream::within_clusters, row).a % kCertain;
    const auto kept = static_cast<uint32_t>((uint64_t{draws} * keeps[row] + chance) >> kChanceBits);
    return static_cast<uint8_t>(kept == 0 ? kWithheld : kept);
  }
};

// Systematic sampling in a random order (Hartley and Rao 1962), which gives each unit exactly its chance, and a sample
// of fixed size. A stratum's chances are laid end to end from `offset`, and those that cross a whole number are drawn.
struct Sweep {
  ZF_HD Sweep(const Bagger& bagger, uint32_t tree, uint32_t stratum)
      : start(bagger.starts[stratum]),
        size(bagger.starts[stratum + 1] - start),
        order(size, random_words(bagger.seed, tree, Stream::bag, stratum)),
        offset(random_words(bagger.seed, tree, Stream::bag, uint64_t{1} << 32 | stratum).a % Bagger::kCertain) {}

  // The place in the Bagger's arrays of the unit that comes at `turn`.
  ZF_HD uint32_t place(uint32_t turn) const { return start + order(turn); }

  ZF_HD static uint8_t crossings(uint64_t from, uint64_t to) {
    return static_cast<uint8_t>((to >> Bagger::kChanceBits) - (from >> Bagger::kChanceBits));
  }

  uint32_t start;
  uint32_t size;
  Shuffle order;
  uint64_t offset;
};

// Owns what a Bagger reads. Any tree's bag can be made again from the response and the options, which must outlast
// this.
class Bags {
 public:
  Bags(const Response& response, const Sampling& sampling);

  Bagger bagger() const;
  size_t rows() const { return rows_; }
  size_t units() const { return unit_count_; }

  // What multiplies each row's draws: the part of its weight that they do not express. Empty without weights.
  Span<const double> masses() const { return masses_.empty() ? weights_ : Span<const double>(masses_); }

  // For each unit, its expected draws in a bag, which without replacement is its chance to be there.
  std::vector<double> unit_rates() const;

  // About how many draws of rows a bag has, and how many distinct rows.
  uint32_t expected_draws() const { return expected_draws_; }
  double expected_entries() const { return expected_entries_; }
  size_t most_entries() const;

  // Fills a byte for each unit with its draws.
  void count_unit_draws(int64_t tree, Span<uint8_t> counts) const;

  // Fills the bag, a byte for each row.
  void count_draws(int64_t tree, Span<uint8_t> cells) const;

  // The same in new memory.
  HostArray<uint8_t> bag_of(size_t tree) const;

 private:
  size_t strata() const { return starts_.size() - 1; }
  Span<const uint32_t> stratum(size_t index) const;

  void list_rows(const Response& response);
  void draw_rows_evenly();
  void draw_rows_by_weight(std::vector<Rates> rates);
  void draw_clusters(std::vector<Rates> by_class);
  std::vector<Rates> rates_by_stratum(const Response& response) const;
  void add_stratum(Rates& rates);

  Sampling sampling_;
  bool honest_;
  size_t rows_;
  size_t unit_count_;
  Span<const double> weights_;
  uint32_t draws_per_stratum_ = 0;
  uint32_t expected_draws_ = 0;
  double expected_entries_ = 0;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> units_;
  std::vector<AliasCell> aliases_;
  std::vector<uint32_t> chances_;
  std::vector<uint32_t> keeps_;
  std::vector<double> rates_;  // as `units_`; empty if they are even
  std::vector<double> masses_;
};

}  // namespace zf::forest
