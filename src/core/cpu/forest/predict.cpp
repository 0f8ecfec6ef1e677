#include "cpu/forest/predict.h"

#include "base/parallel.h"
#include "cpu/forest/predict_walk.h"

namespace zf::cpu {

void predict(Context& context, const forest::StoredForest& stored, const forest::Table& table,
             const forest::Predictions& out) {
  const forest::Shape shape = stored.shape();
  const size_t width = out.sums_votes() ? forest::vote_width(shape.target, shape.outputs) : 0;
  const size_t block = rows_per_block(context, out.rows, 8 * (shape.columns + width));
  parallel_for(context, out.rows, block, [&](size_t begin, size_t end, int) {
    std::vector<int64_t> totals((end - begin) * width);
    stored.visit([&](const auto& view) {
      walk_block(context, view, table, begin, end, [&](const auto& tree, uint32_t index, size_t row, uint32_t leaf) {
        const auto add = [&](uint32_t total, int64_t vote) { totals[row * width + total] += vote; };
        if (!forest::record_leaf(out, shape, tree, index, leaf, begin + row, add)) forest::throw_damaged();
      });
    });
    for (size_t row = begin; out.sums_votes() && row < end; ++row) {
      const int64_t* own = &totals[(row - begin) * width];
      forest::finish_row(out, shape, row, shape.trees, [&](uint32_t total) { return static_cast<double>(own[total]); });
    }
    context.set_progress(static_cast<double>(begin) / static_cast<double>(out.rows));
  });
}

}  // namespace zf::cpu
