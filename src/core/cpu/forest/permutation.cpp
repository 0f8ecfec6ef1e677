#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "forest/grow/bag.h"

namespace zf::cpu {

forest::PermutationSums permute_columns(Context& context, const forest::PermutationTask& task) {
  const forest::Shape shape = task.forest.shape();
  const forest::Response& response = task.permuter.response;
  const forest::Bags bags(response, task.sampling);
  std::vector<forest::PermutationSums> sums(context.threads);
  parallel_for(context, shape.trees, 1, [&](size_t tree, size_t, int worker) {
    const HostArray<uint8_t> draws(response.rows());
    bags.count_draws(static_cast<int64_t>(tree), draws.span());
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < draws.size(); ++row) {
      if (draws[row] == 0 && response.is_drawable(row)) rows.push_back(row);
    }
    const forest::OutOfBag bag{rows.data(), static_cast<uint32_t>(rows.size()), 0};
    std::vector<int64_t>& rises = sums[worker].rises;
    rises.resize(shape.columns);
    sums[worker].predictions += bag.count;
    for (uint32_t index = 0; index < bag.count; ++index) {
      if (index % 4096 == 0) context.poll();
      const auto add = [&](uint32_t column, int64_t rise) { rises[column] += rise; };
      if (!task.permuter.score_row(static_cast<uint32_t>(tree), bag, index, add)) forest::throw_damaged();
    }
    context.set_progress(static_cast<double>(tree) / shape.trees);
  });
  forest::PermutationSums total{std::vector<int64_t>(shape.columns)};
  for (const forest::PermutationSums& part : sums) {
    total.predictions += part.predictions;
    for (size_t column = 0; column < part.rises.size(); ++column) total.rises[column] += part.rises[column];
  }
  return total;
}

}  // namespace zf::cpu
