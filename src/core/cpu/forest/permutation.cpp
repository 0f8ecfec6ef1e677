// The two kinds of permutation importance on the CPU. A thread takes a tree for forest/predict/permutation.h, and a
// block of rows for forest/predict/reliance.h.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "forest/grow/bag.h"

namespace zf::cpu {

std::vector<int64_t> permute_columns(Context& context, const forest::PermutationTask& task) {
  const forest::Shape shape = task.forest.shape();
  const forest::Response& response = task.permuter.response;
  const forest::Bags bags(response, task.sampling);
  std::vector<std::vector<int64_t>> sums(context.threads);
  parallel_for(context, shape.trees, 1, [&](size_t tree, size_t, int worker) {
    const HostArray<uint8_t> draws = bags.bag_of(tree);
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < draws.size(); ++row) {
      if (draws[row] == 0 && response.is_drawable(row)) rows.push_back(row);
    }
    const forest::OutOfBag bag{rows.data(), static_cast<uint32_t>(rows.size()), 0};
    std::vector<int64_t>& rises = sums[worker];
    rises.resize(task.sums);
    for (uint32_t index = 0; index < bag.count; ++index) {
      if (index % 4096 == 0) context.poll();
      const auto add = [&](size_t sum, int64_t rise) { rises[sum] += rise; };
      if (!task.permuter.score_row(static_cast<uint32_t>(tree), bag, index, add)) forest::throw_damaged();
    }
    context.set_progress(static_cast<double>(tree) / shape.trees);
  });
  std::vector<int64_t> total(task.sums);
  for (const std::vector<int64_t>& part : sums) {
    for (size_t sum = 0; sum < part.size(); ++sum) total[sum] += part[sum];
  }
  return total;
}

void measure_reliance(Context& context, const forest::RelianceTask& task) {
  const forest::Reliance& reliance = task.reliance;
  const forest::Shape shape = task.forest.shape();
  const size_t rows = reliance.rows;
  const size_t row_sums = reliance.sums_per_row();
  // A thread's block of rows goes down one tree after another, and its sums should stay in the cache meanwhile.
  constexpr size_t kBlockSums = size_t{1} << 18;
  const size_t block = std::clamp<size_t>(kBlockSums / row_sums, 1, divide_up(rows, context.threads));
  const size_t batch = smaller(block * context.threads, rows);
  const HostArray<int64_t> sums(batch * row_sums);
  const HostArray<double> rises(batch * shape.columns);
  for (uint32_t round = 0; round < task.rounds; ++round) {
    for (size_t first = 0; first < rows; first += batch) {
      const size_t count = smaller(batch, rows - first);
      parallel_for(context, count, block, [&](size_t begin, size_t end, int) {
        std::fill_n(&sums[begin * row_sums], (end - begin) * row_sums, 0);
        for (uint32_t tree = 0; tree < shape.trees; ++tree) {
          context.poll();
          for (size_t row = begin; row < end; ++row) {
            const auto add = [own = &sums[row * row_sums]](size_t sum, int64_t amount) { own[sum] += amount; };
            if (!reliance.cast(round, tree, static_cast<uint32_t>(first + row), add)) forest::throw_damaged();
          }
        }
        for (size_t row = begin; row < end; ++row) {
          for (uint32_t group = 0; group < shape.columns; ++group) {
            rises[group * count + row] =
                reliance.rise(static_cast<uint32_t>(first + row), group, &sums[row * row_sums]);
          }
        }
      });
      task.take(first, count, rises.data());
    }
  }
}

}  // namespace zf::cpu
