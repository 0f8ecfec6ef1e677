#include "forest/grow/rates.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace zf::forest {
namespace {

// A row with this rate is still out of bag in one tree of 20.
constexpr double kMostRate = 3;

// So few rows must not set the size of every tree. For that purpose they count as at most kFewFactor times the next.
constexpr size_t kFewRows = 10;
constexpr double kFewFactor = 10;

// A tree gets at least so many draws, or half as many as there are rows.
constexpr double kFewestDraws = 100;

// And so many from each class, or a tenth of its rows. However light a class is, it is still the right answer where no
// other occurs.
constexpr double kFewestClassDraws = 10;

// Ratios of weights are held within this, so that their squares and sums stay finite.
constexpr double kWidestRatio = 0x1p200;

// The heaviest weight, or less if only a few rows are far heavier than the others.
double reference_weight(Span<const double> weights) {
  std::vector<double> top(smaller(weights.size(), kFewRows + 1));
  std::partial_sort_copy(weights.begin(), weights.end(), top.begin(), top.end(), std::greater<>());
  return smaller(top.front(), kFewFactor * top.back());
}

// Weights in another unit differ in their last bits, which must not change the draws.
double to_24_bits(double value) {
  constexpr uint64_t kStep = uint64_t{1} << 29;
  return bit_cast<double>((bit_cast<uint64_t>(value) + kStep / 2) & ~(kStep - 1));
}

// The factor at which the rates, each held to `most`, add up to `wanted`. Each pass can only hold more of them.
double factor_for(const std::vector<double>& rates, double wanted, double most) {
  double factor = 0;
  while (true) {
    double held = 0;
    double others = 0;
    for (const double rate : rates) {
      if (factor * rate < most) {
        others += rate;
      } else {
        held += most;
      }
    }
    const double next = others > 0 ? (wanted - held) / others : factor;
    if (!(next > factor)) return factor;
    factor = next;
  }
}

void multiply(Rates& found, double factor, double most) {
  found.unit /= factor;
  for (size_t item = 0; item < found.rates.size(); ++item) {
    const double rate = factor * found.rates[item];
    found.rates[item] = smaller(rate, most);
    if (rate > most) found.excess[item] *= rate / most;
  }
}

void feed_light_classes(Rates& found, Span<const uint32_t> labels) {
  std::vector<double> rows(*std::max_element(labels.begin(), labels.end()) + size_t{1});
  std::vector<double> draws(rows.size());
  for (size_t item = 0; item < labels.size(); ++item) {
    ++rows[labels[item]];
    draws[labels[item]] += found.rates[item];
  }
  for (size_t item = 0; item < labels.size(); ++item) {
    const double factor = smaller(kFewestClassDraws, rows[labels[item]] / 10) / draws[labels[item]];
    if (factor <= 1) continue;
    const double rate = smaller(factor * found.rates[item], kMostRate);
    found.excess[item] *= found.rates[item] / rate;
    found.rates[item] = rate;
  }
}

}  // namespace

bool are_uneven(Span<const double> weights) {
  const double heaviest = weights.empty() ? 0 : *std::max_element(weights.begin(), weights.end());
  return std::any_of(weights.begin(), weights.end(), [&](double weight) { return weight > 0 && weight < heaviest; });
}

double Rates::total() const { return std::accumulate(rates.begin(), rates.end(), 0.0); }

void Rates::scale_to(double wanted, double most) { multiply(*this, factor_for(rates, wanted, most), most); }

Rates rates_of(Span<const double> weights, Span<const uint32_t> labels) {
  Rates found{std::vector<double>(weights.size()), std::vector<double>(weights.size(), 1), reference_weight(weights)};
  double sum = 0;
  double squares = 0;
  for (size_t item = 0; item < weights.size(); ++item) {
    found.rates[item] = to_24_bits(std::clamp(weights[item] / found.unit, 1 / kWidestRatio, kWidestRatio));
    const double counted = smaller(found.rates[item], 1.0);
    sum += counted;
    squares += counted * counted;
  }
  // The rates then add up to Kish's effective size, sum^2 / squares, and a typical unit of weight is drawn once.
  multiply(found, sum / squares, kMostRate);
  const double fewest = smaller(kFewestDraws, static_cast<double>(weights.size()) / 2);
  if (found.total() < fewest) found.scale_to(fewest, kMostRate);
  if (!labels.empty()) feed_light_classes(found, labels);
  return found;
}

}  // namespace zf::forest
