#include "forest/model/stored.h"

#include <cmath>

#include "forest/targets/leaves.h"

namespace zf::forest {

void throw_damaged(const std::string& how) { throw InputError("The stored forest is damaged: " + how + "."); }

StoredForest::StoredForest(Span<const uint8_t> bytes, bool quantized, Shape shape, CacheKey key)
    : bytes_(bytes), quantized_(quantized), shape_(shape), key_(key) {
  if (shape.trees == 0 || shape.trees > kMaxTrees) throw_damaged("its number of trees is impossible");
  if (quantized) {
    open_codebook();
    open_quantized_trees();
    return;
  }
  offsets_ = tree_offsets(bytes, shape.trees, shape.classes);
  shape_.exponent = INT16_MIN;
  for (uint32_t tree = 0; tree < shape.trees; ++tree) {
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
  offsets_ = {codebook_.bytes()};
  for (uint32_t tree = 1; tree <= shape_.trees; ++tree) {
    const size_t rest = bytes_.size() - offsets_.back();
    QuantizedHeader header{};
    if (rest >= sizeof(header)) memcpy(&header, bytes_.data() + offsets_.back(), sizeof(header));
    const bool known_leaves = header.leaf_bytes == 1 || header.leaf_bytes == 2 || header.leaf_bytes == 4;
    if (!known_leaves || header.wide > 1 || header.column_bits > 31 || header.splits == kDamaged ||
        header.bytes() > rest) {
      throw_damaged("tree " + std::to_string(tree) + " has the wrong length or kind of leaf");
    }
    offsets_.push_back(offsets_.back() + header.bytes());
  }
  if (offsets_.back() != bytes_.size()) throw_damaged("it goes on after its last tree");
}

uint32_t StoredForest::splits(uint32_t tree) const {
  return visit([&](const auto& view) { return view.tree(tree).header.splits; });
}

double StoredForest::depth() const { return 1 + 1.4 * std::log2(splits(0) + 1.0); }

FullView StoredForest::full() const {
  if (quantized_) throw InputError("This needs the forest as it was before quantize_forest().");
  return {bytes_.data(), offsets_.data(), shape_};
}

}  // namespace zf::forest
