// A stored forest, full or quantised, opened for use. Its bytes come from a saved object and may be damaged. Opening it
// checks the length of every part, and whatever reads a split or a leaf checks the indices that it finds there.
#pragma once

#include <vector>

#include "base/cache.h"
#include "base/error.h"
#include "forest/model/quantized.h"
#include "forest/model/tree.h"

namespace zf::forest {

// The two views have the same members, and point into host or device memory. A Cell is a value in
// the form that the trees compare.
struct FullView {
  using Cell = double;
  const uint8_t* bytes;
  const size_t* offsets;
  Shape shape;

  ZF_HD Tree tree(uint32_t index) const { return Tree::at(bytes + offsets[index]); }
  ZF_HD static Cell cell(uint32_t /*index*/, const Column& column, int64_t row) { return column.value(row); }
};

struct QuantizedView {
  using Cell = uint32_t;
  Codebook codebook;
  const size_t* offsets;
  Shape shape;

  ZF_HD QuantizedTree tree(uint32_t index) const {
    const uint8_t* start = codebook.bytes + offsets[index];
    return {start, *reinterpret_cast<const QuantizedHeader*>(start), {codebook.palette(), codebook.header.palette}};
  }

  ZF_HD Cell cell(uint32_t index, const Column& column, int64_t row) const {
    const double value = column.value(row);
    if (column.levels > 0) return value >= 1 && value <= column.levels ? static_cast<Cell>(value) : Cell{kMissingLevel};
    return value <= kInfinity ? codebook.cuts(index).position(value) : Cell{kMissingPosition};
  }
};

// The kinds of damage that are found in several places.
inline constexpr const char* kDamagedSizes = "its sizes are impossible";
inline constexpr const char* kDamagedRows = "its rows do not fit the data";
inline constexpr const char* kDamagedBag = "a tree has a leaf that none of its rows reach";

// Throws an InputError which says that the stored forest is damaged, and how.
[[noreturn]] void throw_damaged(const std::string& how = "a tree holds an impossible split or leaf");

class StoredForest {
 public:
  // Takes time in proportion to the number of trees. The bytes are not copied, and `shape.exponent` is read from them.
  // Devices keep their copies under `key`.
  StoredForest(Span<const uint8_t> bytes, bool quantized, Shape shape, CacheKey key);

  Span<const uint8_t> bytes() const { return bytes_; }
  const std::vector<size_t>& offsets() const { return offsets_; }
  const Shape& shape() const { return shape_; }
  CacheKey key() const { return key_; }
  uint32_t splits(uint32_t tree) const;
  size_t leaves() const;

  // The steps of a typical walk, for estimates of time.
  double depth() const;

  // Both throw if the forest is quantised. A slice has no key unless it is the whole.
  FullView full() const;
  StoredForest slice(uint32_t first_tree, uint32_t trees) const;

  // Calls use(view), over the host's bytes and offsets or over copies of them.
  template <class Use>
  auto visit(const uint8_t* bytes, const size_t* offsets, const Use& use) const {
    if (quantized_) return use(QuantizedView{{bytes, codebook_}, offsets, shape_});
    return use(FullView{bytes, offsets, shape_});
  }

  template <class Use>
  auto visit(const Use& use) const {
    return visit(bytes_.data(), offsets_.data(), use);
  }

 private:
  void open_full_trees();
  void open_codebook();
  void open_quantized_trees();

  Span<const uint8_t> bytes_;
  bool quantized_;
  Shape shape_;
  CacheKey key_;
  CodebookHeader codebook_{};
  std::vector<size_t> offsets_;
};

}  // namespace zf::forest
