// The dendrogram against adding one edge at a time, and HDBSCAN on enough points for several threads.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "api/points.h"
#include "cpu/spatial/backend.h"
#include "spatial/cluster/dendrogram.h"
#include "spatial/space/separation.h"

namespace zf::spatial {
namespace {

enum class Form : uint8_t { kPath, kStar, kRandom, kForest };

struct Forest {
  uint32_t points;
  std::vector<int32_t> from, to;

  Forest(uint32_t points, Form form, bool shuffles) : points(points) {
    std::mt19937 random(points);
    std::vector<int32_t> rows(points - 1);
    std::iota(rows.begin(), rows.end(), 2);
    if (shuffles) std::shuffle(rows.begin(), rows.end(), random);
    for (const int32_t row : rows) {
      if (form == Form::kForest && random() % 4 == 0) continue;
      const auto earlier = static_cast<int32_t>(1 + random() % (row - 1));
      from.push_back(form == Form::kPath ? row - 1 : form == Form::kStar ? 1 : earlier);
      to.push_back(row);
    }
  }

  OrderedEdges edges() const { return {from.data(), to.data(), static_cast<uint32_t>(from.size()), points}; }
};

class Hierarchy : public testing::Test {
 protected:
  Hierarchy() {
    context_.device = kCpuDevice;
    context_.threads = 3;
  }

  void check_dendrogram(const Forest& forest) {
    std::vector<int32_t> weights(forest.points);
    for (uint32_t point = 0; point < forest.points; ++point) weights[point] = static_cast<int32_t>(1 + point % 3);
    std::vector<uint32_t> sizes(weights.begin(), weights.end());
    std::vector<uint32_t> parents(forest.points + forest.from.size(), kNoNode);
    std::vector<uint32_t> tops(parents.size());
    std::iota(tops.begin(), tops.end(), 0);
    for (size_t edge = 0; edge < forest.from.size(); ++edge) {
      const uint32_t one = find_root(tops.data(), forest.from[edge] - 1);
      const uint32_t other = find_root(tops.data(), forest.to[edge] - 1);
      parents[one] = parents[other] = tops[one] = tops[other] = sizes.size();
      sizes.push_back(sizes[one] + sizes[other]);
    }
    cpu::SpatialBackend backend(context_);
    const auto found = build_dendrogram(backend, forest.edges(), weights.data());
    EXPECT_TRUE(std::equal(parents.begin(), parents.end(), found.parents.begin(), found.parents.end()));
    EXPECT_TRUE(std::equal(sizes.begin(), sizes.end(), found.sizes.begin(), found.sizes.end()));
  }

  Context context_;
};

TEST_F(Hierarchy, DendrogramsEqualAddingEdgesInTurn) {
  for (const Form form : {Form::kPath, Form::kStar, Form::kRandom, Form::kForest}) {
    for (const uint32_t points : {1, 2, 3, 100, 1000, 140000}) {
      for (const bool shuffles : {false, true}) {
        SCOPED_TRACE(testing::Message() << points << " points, form " << static_cast<int>(form));
        check_dendrogram(Forest(points, form, shuffles));
      }
    }
  }
}

TEST_F(Hierarchy, ACycleOrAStrayRowIsRefused) {
  cpu::SpatialBackend backend(context_);
  for (const int32_t row : {1, 500, 1000, 0, 1001, kMissingInteger}) {
    Forest forest(1000, Form::kPath, true);
    forest.from.push_back(1000);
    forest.to.push_back(row);
    EXPECT_THROW(build_dendrogram(backend, forest.edges(), nullptr), InputError);
  }
}

TEST_F(Hierarchy, ThreadsAgreeOnWeightedGroupsOfTiedPoints) {
  constexpr size_t kCount = 70000;
  std::mt19937 random(1);
  std::vector<double> values(2 * kCount);
  for (double& value : values) value = static_cast<double>(random() % 300);
  std::vector<int32_t> codes(kCount);
  for (int32_t& code : codes) code = static_cast<int32_t>(1 + random() % 3);
  Points points{kCount, {values.data(), values.data() + kCount}, Space(std::vector<Axis>(2))};
  points.groups = codes.data();
  separate_groups(context_, points, nullptr, 3);

  const auto found_on = [&](int threads) {
    context_.threads = threads;
    std::vector<int32_t> group(kCount), size(kCount);
    std::vector<double> probability(kCount), outlier(kCount), core(kCount);
    const HdbscanRequest request{
        {4, codes.data()}, 10,         {false, 0}, {group.data(), size.data()}, probability.data(),
        outlier.data(),    core.data()};
    api::run_spatial(context_, {api::SpatialTask::kHdbscan, points},
                     [&](Engine& engine) { EXPECT_GT(engine.hdbscan(points, request).clusters.size(), 100U); });
    return std::tuple(group, probability, outlier);
  };
  EXPECT_TRUE(found_on(3) == found_on(1));
}

}  // namespace
}  // namespace zf::spatial
