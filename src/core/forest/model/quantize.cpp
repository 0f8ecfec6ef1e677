// Rewrites each tree with the thresholds and leaf means that quantize_codebook.cpp has chosen.
#include "forest/model/quantize.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "forest/targets/target.h"

namespace zf::forest {
namespace {

// Of the ascending value_of(0) to value_of(count - 1), the index of the nearest to `wanted`.
template <class ValueOf>
uint32_t nearest(double wanted, uint32_t count, const ValueOf& value_of) {
  uint32_t low = 0;
  for (uint32_t high = count - 1; low < high;) {
    const uint32_t middle = (low + high) / 2;
    const bool below = value_of(middle) < wanted;
    low = below ? middle + 1 : low;
    high = below ? high : middle;
  }
  const bool lower_is_nearer = low > 0 && wanted / 2 - value_of(low - 1) / 2 < value_of(low) / 2 - wanted / 2;
  return lower_is_nearer ? low - 1 : low;
}

class TreeQuantizer {
 public:
  TreeQuantizer(const FullView& full, uint32_t index, const Codebook& codebook)
      : tree_(full.tree(index)), shape_(full.shape), codebook_(codebook), phase_(index % kPhases) {
    code_levels();
    for (uint32_t leaf = 0; leaf <= tree_.header.splits; ++leaf) leaves_.push_back(code_leaf(leaf));
  }

  std::vector<uint8_t> bytes() const {
    const QuantizedHeader header = make_header();
    std::vector<uint8_t> out(header.bytes());
    const auto put = [&](size_t at, size_t index, auto value) {
      memcpy(&out[at + index * sizeof(value)], &value, sizeof(value));
    };
    put(0, 0, header);
    for (uint32_t split = 0; split < header.splits; ++split) {
      const uint64_t word = code_split(tree_.split(split), header.column_bits);
      put(sizeof(header), split, static_cast<uint32_t>(word));
      if (header.wide != 0) put(header.high_words_at(), split, static_cast<uint16_t>(word >> 32));
    }
    for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (header.leaf_bytes == 1) put(header.leaves_at(), leaf, static_cast<uint8_t>(leaves_[leaf]));
      if (header.leaf_bytes == 2) put(header.leaves_at(), leaf, static_cast<uint16_t>(leaves_[leaf]));
      if (header.leaf_bytes == 4) put(header.leaves_at(), leaf, leaves_[leaf]);
    }
    for (size_t share = 0; share < shares_.size(); ++share) put(header.shares_at(), share, shares_[share]);
    for (const auto& entry : factors_) put(header.factors_at(), entry.second.index, entry.second.table);
    std::copy(level_codes_.begin(), level_codes_.end(), out.data() + header.level_codes_at());
    return out;
  }

 private:
  struct Factor {
    uint32_t index = 0;
    LevelTable table{};
    std::vector<uint32_t> cuts;  // the positions that the tree may split after: at most 255, ascending
  };

  QuantizedHeader make_header() const {
    const int column_bits = bit_width(shape_.columns - 1);
    const int bits = QuantizedSplit::kColumnShift + column_bits + bit_width(tree_.header.splits);
    if (bits > 48) throw InputError("The trees are too large to quantise over this many columns.");
    const uint32_t top_leaf = *std::max_element(leaves_.begin(), leaves_.end());
    const int leaf_bytes = top_leaf > UINT16_MAX ? 4 : divide_up(bit_width(top_leaf | 1), 8);
    return {tree_.header.splits,
            static_cast<uint32_t>(shares_.size()),
            static_cast<uint32_t>(factors_.size()),
            static_cast<uint32_t>(level_codes_.size()),
            static_cast<uint8_t>(column_bits),
            static_cast<uint8_t>(bits > 32),
            static_cast<uint8_t>(leaf_bytes),
            static_cast<uint8_t>(phase_)};
  }

  // A level's code is the number of cuts before its position.
  void code_levels() {
    for (uint32_t split = 0; split < tree_.header.splits; ++split) {
      const Split rule = tree_.split(split);
      if (!rule.is_factor()) continue;
      bool left = false;
      if (!tree_.route(rule, 1, left)) throw_damaged();
      Factor& factor = factors_[rule.order_offset()];
      factor.table.column = rule.column();
      factor.cuts.push_back(rule.last_left_position());
    }
    if (factors_.size() > shape_.columns) throw_damaged();
    uint32_t index = 0;
    for (auto& [offset, factor] : factors_) {
      const uint32_t* order = tree_.part<uint32_t>(tree_.header.orders_at()) + offset;
      factor.index = index++;
      factor.table.levels = order[0];
      factor.table.first_code = static_cast<uint32_t>(level_codes_.size());
      factor.cuts = thin_cuts(std::move(factor.cuts));
      for (uint32_t level = 1; level <= order[0]; ++level) {
        const auto after = std::lower_bound(factor.cuts.begin(), factor.cuts.end(), order[level]);
        level_codes_.push_back(static_cast<uint8_t>(after - factor.cuts.begin()));
      }
    }
  }

  // Picks as many of a factor's cuts as one byte can name, evenly. The last is always kept, since it may be the one
  // that sets missing values apart.
  static std::vector<uint32_t> thin_cuts(std::vector<uint32_t> cuts) {
    std::sort(cuts.begin(), cuts.end());
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    if (cuts.size() <= kTopCode) return cuts;
    std::vector<uint32_t> kept(kTopCode);
    for (size_t index = 0; index < kTopCode; ++index) kept[index] = cuts[(index + 1) * cuts.size() / kTopCode - 1];
    return kept;
  }

  uint64_t code_split(const Split& rule, int column_bits) const {
    if (rule.left_splits >= tree_.header.splits) throw_damaged();
    uint64_t index = rule.column();
    uint32_t code = kTopCode;
    if (rule.is_factor()) {
      const Factor& factor = factors_.at(rule.order_offset());
      index = factor.index;
      code = QuantizedSplit::kFactor | nearest(rule.last_left_position(), static_cast<uint32_t>(factor.cuts.size()),
                                               [&](uint32_t cut) { return static_cast<double>(factor.cuts[cut]); });
    } else if (rule.threshold() < kInfinity) {
      const Cuts cuts = codebook_.cuts(rule.column());
      code = nearest(rule.threshold(), smaller(cuts.count, kTopCode),
                     [&](uint32_t tried) { return cuts.threshold(tried * kPhases + phase_); });
    }
    const uint64_t fields = uint64_t{rule.left_splits} << column_bits | index;
    return fields << QuantizedSplit::kColumnShift | (rule.missing_left() ? QuantizedSplit::kMissingLeft : 0) | code;
  }

  // Running totals are rounded, so that a leaf's 256ths add up.
  uint32_t code_leaf(uint32_t leaf) {
    if (!holds_shares(shape_.target)) {
      const double* palette = codebook_.palette();
      return nearest(tree_.value(leaf), codebook_.header.palette, [&](uint32_t index) { return palette[index]; });
    }
    const size_t first = shares_.size();
    uint64_t running = kWholeShare / 512;
    uint64_t given = 0;
    const bool sound = tree_.for_each_share(leaf, shape_.outputs, [&](uint32_t label, uint32_t share) {
      running += share;
      const uint64_t due = smaller<uint64_t>(running / (kWholeShare / 256), 256);
      if (due > given) shares_.push_back({static_cast<uint16_t>(label), 0, static_cast<uint8_t>(due - given - 1)});
      given = due;
    });
    if (!sound || shares_.size() == first) throw_damaged();
    shares_.back().last = 1;
    if (shares_.size() > first + 1) return static_cast<uint32_t>(shape_.outputs + first);
    const uint32_t label = shares_.back().label;
    shares_.pop_back();
    return label;
  }

  Tree tree_;
  Shape shape_;
  Codebook codebook_;
  uint32_t phase_;
  std::map<uint32_t, Factor> factors_;  // by Split::order_offset()
  std::vector<uint8_t> level_codes_;
  std::vector<uint32_t> leaves_;
  std::vector<QuantizedShare> shares_;
};

}  // namespace

std::vector<uint8_t> quantize(Context& context, const StoredForest& stored) {
  const FullView full = stored.full();
  if (!can_be_quantized(full.shape.target)) {
    throw InputError("Only a forest of classes or of one numeric response can be quantised.");
  }
  std::vector<uint8_t> bytes = build_codebook(context, full);
  Codebook codebook{bytes.data(), {}};
  memcpy(&codebook.header, bytes.data(), sizeof(codebook.header));
  std::vector<std::vector<uint8_t>> trees(full.shape.trees);
  parallel_for(context, trees.size(), 1, [&](size_t tree, size_t, int) {
    trees[tree] = TreeQuantizer(full, static_cast<uint32_t>(tree), codebook).bytes();
  });
  for (const std::vector<uint8_t>& tree : trees) bytes.insert(bytes.end(), tree.begin(), tree.end());
  return bytes;
}

}  // namespace zf::forest
