// Relabelling a node's rows on one thread.
#pragma once

#include <tuple>
#include <vector>

#include "forest/grow/relabel.h"

namespace zf::cpu {

// A crew, as forest/targets/labels.h defines it.
struct LoneCrew {
  Span<const forest::Entry> entries;

  template <class Visit>
  void each(const Visit& visit) const {
    for (uint32_t place = 0; place < entries.size(); ++place) visit(place, entries[place]);
  }

  template <class T>
  static T sum(T own) {
    return own;
  }
  static float highest(float own) { return own; }

  template <bool kBackward, class Key, class Amount, class Visit>
  void along_runs(const Key& key, const Amount& amount, const Visit& visit) const {
    decltype(amount(0, entries[0])) passed = 0;
    auto before_run = passed;
    uint64_t run = 0;
    const auto count = static_cast<uint32_t>(entries.size());
    for (uint32_t step = 0; step < count; ++step) {
      const uint32_t place = kBackward ? count - 1 - step : step;
      const uint64_t own = key(entries[place]);
      before_run = own != run ? passed : before_run;
      run = own;
      passed += amount(place, entries[place]);
      visit(place, entries[place], before_run);
    }
  }
};

// The labels of the last node that was filled, with a row's channels side by side.
class NodeLabels {
 public:
  template <class Sum>
  forest::Relabelling fill(const forest::Training& training, Span<const forest::Entry> entries,
                           const forest::Extent& extent, uint32_t depth) {
    auto& [cells, labels] = std::get<Store<Sum>>(stores_);
    const uint32_t channels = training.relabelled_channels();
    cells.resize(larger(cells.size(), entries.size() * (1 + channels)));
    labels = {cells.data(), cells.data() + entries.size(), channels, 1};
    return forest::relabel(training, LoneCrew{entries}, extent, depth, labels);
  }

  template <class Sum>
  const forest::Labels<Sum>& view() const {
    return std::get<Store<Sum>>(stores_).labels;
  }

 private:
  template <class Sum>
  struct Store {
    std::vector<Sum> cells;
    forest::Labels<Sum> labels{};
  };

  std::tuple<Store<int32_t>, Store<int64_t>> stores_;
};

}  // namespace zf::cpu
