#include "forest/model/stored.h"

#include <cmath>

#include "forest/model/cohorts.h"
#include "forest/targets/target.h"

namespace zf::forest {
namespace {

bool has_leaves_of(const TreeHeader& header, const Shape& shape) {
  if (holds_shares(shape.target)) return header.leaf_bytes == 1 || header.leaf_bytes == 4;
  if (header.leaf_bytes != sizeof(double)) return false;
  if (is_target<Survival>(shape.target)) return CohortLayout(header, shape.outputs, 0).end <= header.orders_at();
  return header.extras == header.leaves() * (shape.outputs - 1);
}

bool is_width(uint32_t bytes) { return bytes == 1 || bytes == 2 || bytes == 4; }

// Where each tree starts, and last the forest's length. Throws unless the bytes from `start` are exactly the trees.
template <class Header, class IsSound>
std::vector<size_t> tree_offsets(Span<const uint8_t> bytes, size_t start, uint32_t trees, IsSound is_sound) {
  std::vector<size_t> offsets{start};
  for (uint32_t tree = 1; tree <= trees; ++tree) {
    const size_t rest = bytes.size() - offsets.back();
    Header header{};
    if (rest < sizeof header) throw_damaged("it ends before tree " + std::to_string(tree));
    memcpy(&header, bytes.data() + offsets.back(), sizeof header);
    if (!is_sound(header) || header.splits == kDamaged || header.bytes() > rest) {
      throw_damaged("tree " + std::to_string(tree) + " has the wrong length or kind of leaf");
    }
    offsets.push_back(offsets.back() + header.bytes());
  }
  if (offsets.back() != bytes.size()) throw_damaged("it goes on after its last tree");
  return offsets;
}

}  // namespace

void throw_damaged(const std::string& how) { throw InputError("The stored forest is damaged: " + how + "."); }

StoredForest::StoredForest(Span<const uint8_t> bytes, bool quantized, Shape shape, CacheKey key)
    : bytes_(bytes), quantized_(quantized), shape_(shape), key_(key) {
  if (shape.trees == 0 || shape.trees > kMaxTrees) throw_damaged("its number of trees is impossible");
  const bool fits_layout = !quantized || can_be_quantized(shape.target);
  if (!is_possible(shape.target, shape.outputs) || !fits_layout) throw_damaged(kDamagedSizes);
  if (quantized) {
    open_codebook();
    open_quantized_trees();
  } else {
    open_full_trees();
  }
}

void StoredForest::open_full_trees() {
  offsets_ = tree_offsets<TreeHeader>(bytes_, 0, shape_.trees, [&](const TreeHeader& header) {
    return has_leaves_of(header, shape_) && (header.draw_bytes == 0 || is_width(header.draw_bytes));
  });
  shape_.exponent = INT16_MIN;
  for (uint32_t tree = 0; tree < shape_.trees; ++tree) {
    shape_.exponent = larger<int>(shape_.exponent, full().tree(tree).header.exponent);
  }
}

void StoredForest::open_codebook() {
  if (bytes_.size() >= sizeof(codebook_)) memcpy(&codebook_, bytes_.data(), sizeof(codebook_));
  bool sound = codebook_.columns == shape_.columns && codebook_.bytes() <= bytes_.size() &&
               codebook_.exponent >= INT16_MIN && codebook_.exponent <= INT16_MAX;
  for (uint32_t column = 0; sound && column < shape_.columns; ++column) {
    const uint32_t* starts = Codebook{bytes_.data(), codebook_}.starts() + column;
    sound = starts[0] <= starts[1] && starts[1] <= codebook_.cuts && starts[1] - starts[0] <= kMaxCuts;
  }
  if (!sound) throw_damaged("its table of thresholds has the wrong length");
  shape_.exponent = codebook_.exponent;
}

void StoredForest::open_quantized_trees() {
  offsets_ = tree_offsets<QuantizedHeader>(bytes_, codebook_.bytes(), shape_.trees, [](const QuantizedHeader& header) {
    return is_width(header.leaf_bytes) && header.wide <= 1 && header.column_bits <= 31;
  });
}

uint32_t StoredForest::splits(uint32_t tree) const {
  return visit([&](const auto& view) { return view.tree(tree).header.splits; });
}

size_t StoredForest::leaves() const {
  size_t leaves = 0;
  for (uint32_t tree = 0; tree < shape_.trees; ++tree) leaves += size_t{splits(tree)} + 1;
  return leaves;
}

double StoredForest::depth() const { return 1 + 1.4 * std::log2(splits(0) + 1.0); }

FullView StoredForest::full() const {
  if (quantized_) throw InputError("This needs the forest as it was before quantize_forest().");
  return {bytes_.data(), offsets_.data(), shape_};
}

StoredForest StoredForest::slice(uint32_t first_tree, uint32_t trees) const {
  Shape shape = full().shape;
  shape.trees = trees;
  const size_t start = offsets_[first_tree];
  return {bytes_.slice(start, offsets_[first_tree + trees] - start), false, shape, trees == shape_.trees ? key_ : 0};
}

}  // namespace zf::forest
