#include "forest/predict/concordance.h"

#include <vector>

namespace zf::forest {
namespace {

// The weight at each rank, with sums over the lower ranks in a Fenwick tree.
class WeightsByRank {
 public:
  explicit WeightsByRank(size_t ranks) : at_(ranks + 1), spans_(ranks + 1) {}

  void add(size_t rank, double weight) {
    all_ += weight;
    at_[rank] += weight;
    for (; rank < spans_.size(); rank += rank & -rank) spans_[rank] += weight;
  }

  double all() const { return all_; }

  // Those of a lower rank, and half of those of the same.
  double beaten_by(size_t rank) const {
    double sum = at_[rank] / 2;
    for (--rank; rank > 0; rank &= rank - 1) sum += spans_[rank];
    return sum;
  }

 private:
  double all_ = 0;
  std::vector<double> at_;
  std::vector<double> spans_;
};

}  // namespace

// From the last time back, so that `later` holds the rows that outlast an event.
double concordance(const Outcomes& outcomes) {
  const auto& [times, events, risks, weights] = outcomes;
  WeightsByRank later(times.size());
  double agreeing = 0;
  double pairs = 0;
  for (size_t end = times.size(), begin = end; end > 0; end = begin) {
    for (--begin; begin > 0 && times[begin - 1] == times[begin];) --begin;
    for (size_t row = begin; row < end; ++row) {
      if (events[row] == 0) later.add(risks[row], weights[row]);
    }
    for (size_t row = begin; row < end; ++row) {
      if (events[row] == 0) continue;
      agreeing += weights[row] * later.beaten_by(risks[row]);
      pairs += weights[row] * later.all();
    }
    for (size_t row = begin; row < end; ++row) {
      if (events[row] != 0) later.add(risks[row], weights[row]);
    }
  }
  return pairs > 0 ? agreeing / pairs : bit_cast<double>(kMissingRealBits);
}

}  // namespace zf::forest
