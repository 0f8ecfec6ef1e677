#include "api/forest_leaves.h"

#include <algorithm>
#include <numeric>

#include "api/forest_cost.h"
#include "api/forest_use.h"
#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "cuda/forest/predict.h"
#include "forest/targets/leaf_values.h"

namespace zf::api {
namespace {

// Seconds, fitted roughly to the part "forests-inference" of inst/bench on an H100 and its host: for one multiplication
// of the jackknife, for one row's meeting another in a leaf, on the CPU for each row and tree, and on a GPU for each
// pair of rows.
constexpr double kCpuProduct = 2.5e-11;
constexpr double kGpuProduct = 4e-14;
constexpr double kCpuMeeting = 4e-10;
constexpr double kGpuMeeting = 7e-13;
constexpr double kCpuList = 2e-7;
constexpr double kGpuPair = 2e-12;

// Some adjacent rows of a table.
class Slice {
 public:
  Slice(const forest::Table& whole, size_t first, size_t count)
      : columns_(whole.columns.begin(), whole.columns.end()), rows_(static_cast<int64_t>(count)) {
    for (forest::Column& column : columns_)
      column.data = static_cast<const uint8_t*>(column.data) + first * column.cell_bytes();
  }

  forest::Table table() const { return {columns_, rows_}; }

 private:
  std::vector<forest::Column> columns_;
  int64_t rows_;
};

HostArray<uint32_t> leaves_of(Context& context, const forest::StoredForest& stored, const KeyedTable& rows) {
  const auto count = static_cast<size_t>(rows.table.rows);
  HostArray<uint32_t> leaves(count * stored.shape().trees);
  predict_forest(context, stored, rows.table, rows.key, {forest::Wanted::leaves, leaves.data(), count});
  return leaves;
}

// How often one row meets another in a leaf, judging by a few trees.
double count_meetings(const forest::Leafmates& mates) {
  const size_t sample = smaller<size_t>(mates.trees.size(), 4);
  double meetings = 0;
  for (uint32_t tree = 0; tree < sample; ++tree) {
    for (uint32_t row = 0; row < mates.rows; ++row) meetings += static_cast<double>(mates.of(tree, row).size());
  }
  return meetings * static_cast<double>(mates.trees.size()) / static_cast<double>(sample);
}

}  // namespace

forest::JackknifeNoise jackknife(Context& context, const forest::StoredForest& stored, const forest::Bags& bags,
                                 const forest::Table& table, CacheKey table_key, const forest::JackknifeOutput& out) {
  const forest::Shape& shape = stored.shape();
  const forest::Jackknife estimator(context, stored, bags);
  constexpr size_t kBatchBytes = size_t{1} << 27;
  const size_t batch = larger<size_t>(kBatchBytes / ((sizeof(uint32_t) + shape.outputs) * shape.trees), 1);
  const HostArray<uint32_t> leaves(smaller(batch, out.rows) * shape.trees);
  const auto in_batches = [&](const auto& predict, const forest::SquareProducts& square_products) {
    for (size_t first = 0; first < out.rows; first += batch) {
      const size_t count = smaller(batch, out.rows - first);
      predict(Slice(table, first, count).table(), count == out.rows ? table_key : 0,
              forest::Predictions{forest::Wanted::leaves, leaves.data(), count});
      estimator.estimate(leaves.span().slice(0, count * shape.trees), first, square_products, out);
      context.set_progress(static_cast<double>(first + count) / static_cast<double>(out.rows));
    }
  };

  const double draws = static_cast<double>(bags.units()) * shape.trees;
  const double products = draws * static_cast<double>(out.rows) * forest::distinct_outputs(shape);
  Cost cost = walk_cost(context, stored, table, table_key, 1);
  cost.cpu += products * kCpuProduct / context.threads;
  cost.gpu.overhead += kGpuCall + draws * kCopyByte;
  cost.gpu.compute += products * kGpuProduct;
  dispatch(
      context, cost,
      [&] {
        in_batches([&](const auto& rows, CacheKey, const auto& to) { cpu::predict(context, stored, rows, to); },
                   [&](const auto& series, const auto& bag_lines, auto sums) {
                     cpu::square_products(context, series, bag_lines, sums);
                   });
      },
      [&] {
        in_batches([&](const auto& rows, CacheKey key, const auto& to) { cuda::predict(stored, rows, key, to); },
                   cuda::square_products);
      });
  return estimator.noise();
}

void row_weights(Context& context, const forest::StoredForest& stored, const forest::Bags& bags,
                 const forest::Sources& sources, const KeyedTable& training, const KeyedTable& queries, bool out_of_bag,
                 const forest::SparseLines& out) {
  const HostArray<uint32_t> training_leaves = leaves_of(context, stored, training);
  const HostArray<uint32_t> query_leaves = leaves_of(context, stored, queries);
  forest::weigh_rows(context, stored, bags, sources, {training_leaves.span(), query_leaves.span(), out_of_bag}, out);
}

void proximities(Context& context, const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
                 uint32_t k, Span<int32_t> closest, Span<double> shares) {
  const auto rows = static_cast<uint32_t>(table.rows);
  const uint32_t trees = stored.shape().trees;
  const HostArray<uint32_t> leaves = leaves_of(context, stored, {table, table_key});
  const HostArray<uint32_t> members(leaves.size());
  parallel_each(context, leaves.size(), [&](size_t index) { members[index] = leaves[index]; });
  const HostArray<uint32_t> ends(stored.leaves());
  std::vector<int32_t> order(rows);
  std::iota(order.begin(), order.end(), 1);
  forest::build_leaf_lists(context, stored, order, members.span(), ends.span());
  const std::vector<forest::TreeLists> lists = forest::locate_lists(stored, ends.span(), members.size());

  const HostArray<uint64_t> keys(size_t{rows} * k);
  const forest::ProximityTask task{{rows, lists, leaves.span(), ends.span(), members.span()}, k, keys.span()};
  const double meetings = count_meetings(task.mates);
  const Cost cost{(meetings * kCpuMeeting + static_cast<double>(leaves.size()) * kCpuList) / context.threads,
                  {kGpuCall + static_cast<double>(2 * leaves.bytes() + ends.bytes()) * kCopyByte,
                   meetings * kGpuMeeting + static_cast<double>(rows) * rows * (1 + trees / 500.0) * kGpuPair}};
  dispatch(context, cost, [&] { cpu::find_closest(context, task); }, [&] { cuda::find_closest(task); });
  parallel_for(context, rows, divide_up(size_t{1} << 14, k), [&](size_t begin, size_t end, int) {
    for (size_t turn = begin; turn < end; ++turn) {
      const Span<uint64_t> own = keys.span().slice(turn * k, k);
      std::sort(own.begin(), own.end(), std::greater<>());
      for (size_t rank = 0, at = size_t{task.mates.row_at(turn)} * k; rank < k; ++rank, ++at) {
        closest[at] = static_cast<int32_t>(forest::close_row(own[rank])) + 1;
        shares[at] = static_cast<double>(forest::shared_leaves(own[rank])) / trees;
      }
    }
  });
}

}  // namespace zf::api
