#include "forest/grow/bag.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "forest/targets/target.h"

namespace zf::forest {
namespace {

// Without replacement, the highest chance that a unit gets. It leaves the heaviest rows out of bag now and then.
constexpr double kMostChance = 0.95;

// A mass is held within this of 1, so that sums of impurity stay finite.
constexpr double kWidestMass = 0x1p300;

uint32_t whole_draws(double wanted, size_t units) {
  return static_cast<uint32_t>(std::clamp<int64_t>(std::llround(wanted), 1, static_cast<int64_t>(units)));
}

// Close to 1 - exp(-rate), the chance of at least one draw, which is all that an estimate of memory needs.
double chance_of_entry(double rate, bool replace) { return replace ? smaller(rate / (1 + rate / 2), 1.0) : rate; }

double least_total(const std::vector<Rates>& strata) {
  double least = kInfinity;
  for (const Rates& rates : strata) least = smaller(least, rates.total());
  return least;
}

// For each stratum, the mass of a row without excess. It gives a stratum's draws the mean weight of its rows, so with
// `balance` the weights of the classes still multiply their mass.
std::vector<double> base_masses(const std::vector<Rates>& strata) {
  std::vector<double> masses;
  for (const Rates& rates : strata) {
    const double ratio = (rates.unit / strata[0].unit) *
                         (static_cast<double>(strata[0].rates.size()) / static_cast<double>(rates.rates.size()));
    // Units can overflow only for weights that span the whole range of doubles.
    masses.push_back(std::isnan(ratio) ? 1 : std::clamp(ratio, 1 / kWidestMass, kWidestMass));
  }
  return masses;
}

}  // namespace

Bags::Bags(const Response& response, const Sampling& sampling)
    : sampling_(sampling), honest_(is_target<Causal>(response.target)), rows_(response.rows()), unit_count_(rows_) {
  if (honest_ && (sampling.replace || sampling.by_weight)) {
    throw InputError("Honest trees draw their rows evenly, and without replacement.");
  }
  // A tree that takes every row has no draws to express a weight with.
  const bool takes_all = !sampling.replace && sampling.fraction == 1 && !sampling.balance;
  sampling_.by_weight = sampling.by_weight && !takes_all && are_uneven(response.weights);
  weights_ = response.weights;
  list_rows(response);
  if (!sampling.clusters.empty()) {
    draw_clusters(rates_by_stratum(response));
  } else if (sampling_.by_weight) {
    draw_rows_by_weight(rates_by_stratum(response));
  } else {
    draw_rows_evenly();
  }
  if (honest_) expected_entries_ /= 2;
}

// Lists the rows that can be drawn: by class with `balance`, and otherwise in one stratum.
void Bags::list_rows(const Response& response) {
  const bool by_class = sampling_.balance && form_of(response.target) == Form::label;
  if (!by_class && response.weights.empty() && sampling_.clusters.empty()) {
    starts_ = {0, static_cast<uint32_t>(rows_)};
    return;
  }
  const auto stratum_of = [&](size_t row) { return by_class ? response.label(row) : 0; };
  std::vector<uint32_t> next(by_class ? response.outputs : 1);
  for (size_t row = 0; row < rows_; ++row) next[stratum_of(row)] += response.is_drawable(row) ? 1 : 0;
  starts_.push_back(0);
  for (uint32_t& slot : next) {
    const uint32_t size = slot;
    slot = starts_.back();
    if (size > 0) starts_.push_back(slot + size);
  }
  if (strata() == 0) throw InputError("`weights` must not all be 0.");
  units_.resize(starts_.back());
  for (size_t row = 0; row < rows_; ++row) {
    if (response.is_drawable(row)) units_[next[stratum_of(row)]++] = static_cast<uint32_t>(row);
  }
}

Span<const uint32_t> Bags::stratum(size_t index) const {
  return {units_.data() + starts_[index], starts_[index + 1] - starts_[index]};
}

void Bags::draw_rows_evenly() {
  uint32_t smallest = UINT32_MAX;
  for (size_t index = 0; index < strata(); ++index) smallest = smaller(smallest, starts_[index + 1] - starts_[index]);
  draws_per_stratum_ = whole_draws(sampling_.fraction * smallest, smallest);
  expected_draws_ = static_cast<uint32_t>(strata()) * draws_per_stratum_;
  for (size_t index = 0; index < strata(); ++index) {
    const double rows = starts_[index + 1] - starts_[index];
    expected_entries_ += sampling_.replace ? -rows * std::expm1(-(draws_per_stratum_ / rows)) : draws_per_stratum_;
  }
}

std::vector<Rates> Bags::rates_by_stratum(const Response& response) const {
  std::vector<Rates> found;
  for (size_t index = 0; index < strata(); ++index) {
    std::vector<double> weights;
    std::vector<uint32_t> labels;
    weights.reserve(stratum(index).size());
    for (const uint32_t row : stratum(index)) {
      weights.push_back(sampling_.by_weight ? weights_[row] : 1);
      if (!response.labels.empty()) labels.push_back(response.label(row));
    }
    found.push_back(rates_of(weights, labels));
  }
  return found;
}

// Scales the rates of the next stratum's units to its draws, and adds the table that they are drawn from.
void Bags::add_stratum(Rates& rates) {
  const size_t size = rates.rates.size();
  const double draws = draws_per_stratum_;
  if (sampling_.replace) {
    aliases_.resize(aliases_.size() + size);
    fill_aliases(rates.rates, {&aliases_[aliases_.size() - size], size});
    rates.scale_to(draws, kInfinity);
  } else {
    rates.scale_to(draws, larger(kMostChance, (1 + draws / static_cast<double>(size)) / 2));
    // Rounding the running sum, and not each chance, makes them add up exactly.
    const uint64_t whole = uint64_t{draws_per_stratum_} << Bagger::kChanceBits;
    double running = 0;
    uint64_t placed = 0;
    for (size_t unit = 0; unit < size; ++unit) {
      running += rates.rates[unit];
      const auto rounded = static_cast<uint64_t>(running * Bagger::kCertain);
      // No chance may pass certainty, which also bounds how much can be left for the later units.
      const uint64_t later = uint64_t{size - unit - 1} << Bagger::kChanceBits;
      const uint64_t end =
          std::clamp(rounded, larger(placed, whole - smaller(whole, later)), smaller(whole, placed + Bagger::kCertain));
      chances_.push_back(static_cast<uint32_t>(end - placed));
      placed = end;
    }
  }
  rates_.insert(rates_.end(), rates.rates.begin(), rates.rates.end());
}

void Bags::draw_rows_by_weight(std::vector<Rates> rates) {
  size_t smallest = rows_;
  for (size_t index = 0; index < strata(); ++index) smallest = smaller(smallest, stratum(index).size());
  draws_per_stratum_ = whole_draws(sampling_.fraction * least_total(rates), smallest);
  expected_draws_ = static_cast<uint32_t>(strata()) * draws_per_stratum_;
  for (Rates& own : rates) add_stratum(own);
  for (const double rate : rates_) expected_entries_ += chance_of_entry(rate, sampling_.replace);

  const std::vector<double> bases = base_masses(rates);
  masses_.resize(rows_);
  for (size_t index = 0; index < strata(); ++index) {
    for (size_t place = 0; place < stratum(index).size(); ++place) {
      masses_[stratum(index)[place]] = smaller(bases[index] * rates[index].excess[place], kWidestMass);
    }
  }
}

// Each row gets the rate that it would have without clusters. A cluster is drawn at the rate of its typical row, and
// its lighter rows keep only a part of its draws.
void Bags::draw_clusters(std::vector<Rates> by_class) {
  const Span<const int32_t> clusters = sampling_.clusters;
  unit_count_ = *std::max_element(clusters.begin(), clusters.end());
  const double least = least_total(by_class);
  for (size_t index = 0; strata() > 1 && index < strata(); ++index) by_class[index].scale_to(least, kInfinity);
  const std::vector<double> bases = base_masses(by_class);

  struct Cluster {
    double sum = 0, squares = 0, highest = 0, rate = 0, excess = 1, drawn = 0;
  };
  std::vector<Cluster> found(unit_count_);
  std::vector<double> row_rates(rows_);
  if (sampling_.by_weight) masses_.resize(rows_);
  for (size_t index = 0; index < strata(); ++index) {
    for (size_t place = 0; place < stratum(index).size(); ++place) {
      const uint32_t row = stratum(index)[place];
      const double rate = row_rates[row] = by_class[index].rates[place];
      if (sampling_.by_weight) masses_[row] = bases[index] * by_class[index].excess[place];
      Cluster& own = found[clusters[row] - 1];
      own = {own.sum + rate, own.squares + rate * rate, larger(own.highest, rate)};
    }
  }

  const bool balances = strata() > 1;
  Rates rates;
  units_.clear();
  for (uint32_t cluster = 0; cluster < unit_count_; ++cluster) {
    Cluster& own = found[cluster];
    if (own.highest == 0) continue;
    // The classes' draws are equal only if no row's rate is above its cluster's. The margin absorbs rounding, so that
    // equal rows keep all the draws.
    const double typical = own.squares / own.sum;
    own.rate = balances || typical > own.highest * (1 - 0x1p-20) ? own.highest : typical;
    units_.push_back(cluster);
    rates.rates.push_back(own.rate);
  }
  rates.excess.assign(units_.size(), 1);
  starts_ = {0, static_cast<uint32_t>(units_.size())};
  draws_per_stratum_ = whole_draws(sampling_.fraction * rates.total(), units_.size());
  if (are_uneven(rates.rates)) {
    add_stratum(rates);
  } else {
    rates.scale_to(draws_per_stratum_, kInfinity);
  }
  for (size_t place = 0; place < units_.size(); ++place) {
    found[units_[place]].excess = rates.excess[place];
    found[units_[place]].drawn = rates.rates[place];
  }

  keeps_.resize(rows_);
  double draws = 0;
  for (size_t row = 0; row < rows_; ++row) {
    if (row_rates[row] == 0) continue;
    const Cluster& own = found[clusters[row] - 1];
    const double ratio = row_rates[row] / own.rate;
    const double kept = smaller(ratio, 1.0);
    keeps_[row] = static_cast<uint32_t>(kept * Bagger::kCertain);
    if (sampling_.by_weight) masses_[row] = smaller(masses_[row] * larger(ratio, 1.0) * own.excess, kWidestMass);
    draws += own.drawn * kept;
    expected_entries_ += chance_of_entry(own.drawn * kept, sampling_.replace);
  }
  expected_draws_ = whole_draws(draws, rows_);
  if (std::count(keeps_.begin(), keeps_.end(), Bagger::kCertain) == static_cast<int64_t>(rows_)) keeps_.clear();
}

Bagger Bags::bagger() const {
  return {sampling_.seed, sampling_.replace, honest_,  draws_per_stratum_, starts_,
          units_,         aliases_,          chances_, sampling_.clusters, keeps_};
}

size_t Bags::most_entries() const { return sampling_.clusters.empty() ? expected_draws_ : rows_; }

std::vector<double> Bags::unit_rates() const {
  const Bagger drawer = bagger();
  std::vector<double> rates(unit_count_);
  for (size_t index = 0; index < strata(); ++index) {
    const double even = static_cast<double>(draws_per_stratum_) / (starts_[index + 1] - starts_[index]);
    for (uint32_t place = starts_[index]; place < starts_[index + 1]; ++place) {
      rates[drawer.unit_at(place)] = rates_.empty() ? even : rates_[place];
    }
  }
  return rates;
}

void Bags::count_unit_draws(int64_t tree, Span<uint8_t> counts) const {
  std::fill(counts.begin(), counts.end(), 0);
  const Bagger drawer = bagger();
  const auto number = static_cast<uint32_t>(tree);
  if (chances_.empty()) {
    for (uint32_t pair = 0; pair < drawer.pairs(); ++pair) {
      drawer.draw_pair(number, pair, [&](uint32_t unit, uint32_t added) { counts[unit] += added; });
    }
    return;
  }
  for (uint32_t index = 0; index < strata(); ++index) {
    const Sweep sweep(drawer, number, index);
    uint64_t reached = sweep.offset;
    for (uint32_t turn = 0; turn < sweep.size; ++turn) {
      const uint32_t place = sweep.place(turn);
      counts[drawer.unit_at(place)] = Sweep::crossings(reached, reached + chances_[place]);
      reached += chances_[place];
    }
  }
}

void Bags::count_draws(int64_t tree, Span<uint8_t> cells) const {
  if (sampling_.clusters.empty()) return count_unit_draws(tree, cells);
  std::vector<uint8_t> cluster_draws(unit_count_);
  count_unit_draws(tree, cluster_draws);
  const Bagger drawer = bagger();
  for (uint32_t row = 0; row < rows_; ++row) {
    cells[row] = drawer.cell_of(static_cast<uint32_t>(tree), row, cluster_draws.data());
  }
}

HostArray<uint8_t> Bags::bag_of(size_t tree) const {
  HostArray<uint8_t> cells(rows_);
  count_draws(static_cast<int64_t>(tree), cells.span());
  return cells;
}

}  // namespace zf::forest
