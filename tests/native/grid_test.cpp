// The steps that follow a search, for the sanitizers. The points form a square grid, so every answer is known.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "api/linkage.h"
#include "api/neighbourhoods.h"
#include "api/pair_counts.h"
#include "api/shared_neighbours.h"

namespace zf::spatial {
namespace {

// Enough points for several threads.
constexpr size_t kSide = 200;
constexpr size_t kCount = kSide * kSide;

// Points 1 apart in the first two axes, and at 0 in any others.
struct SquareGrid {
  std::vector<std::vector<double>> columns;
  Points points;

  SquareGrid(size_t side, int axes, bool wraps) : columns(axes, std::vector<double>(side * side)) {
    for (size_t across = 0; across < side; ++across) {
      for (size_t along = 0; along < side; ++along) {
        columns[0][across * side + along] = static_cast<double>(along);
        columns[1][across * side + along] = static_cast<double>(across);
      }
    }
    for (const std::vector<double>& column : columns) points.columns.push_back(column.data());
    points.space = Space(std::vector<Axis>(axes, {wraps ? static_cast<double>(side) : kInfinity}));
    points.count = side * side;
  }

  Subjects subjects() const { return {points, nullptr, false}; }
};

void expect_all_near(const std::vector<double>& values, double expected) {
  const auto is_near = [&](double value) { return std::fabs(value - expected) < 1e-12; };
  EXPECT_TRUE(std::all_of(values.begin(), values.end(), is_near)) << "expected " << expected;
}

class Grid : public testing::Test {
 protected:
  Grid() {
    context_.device = kCpuDevice;
    context_.threads = 3;
  }

  std::vector<int32_t> four_nearest(const SquareGrid& grid, NeighbourLayout layout) {
    std::vector<int32_t> to(4 * grid.points.count);
    std::vector<double> dist(to.size());
    api::find_nearest(context_, grid.subjects(), {4, kInfinity, layout, to.data(), dist.data()});
    expect_all_near(dist, 1);
    return to;
  }

  Context context_;
};

TEST_F(Grid, EveryNeighbourhoodIsAFlatCross) {
  const SquareGrid grid(kSide, 3, true);
  for (const uint32_t k : {0, 5}) {
    std::vector<std::vector<double>> found(6, std::vector<double>(kCount));
    const api::ShapeColumns columns{{found[0].data(), found[1].data(), found[2].data()},
                                    {found[3].data(), found[4].data(), found[5].data()}};
    api::find_shapes(context_, {grid.points, k, k == 0 ? 1 : kInfinity}, grid.points, columns);
    const double expected[] = {std::sqrt(0.4), std::sqrt(0.4), 0, 0, 0, 1};
    for (size_t column = 0; column < found.size(); ++column) expect_all_near(found[column], expected[column]);
  }
}

TEST_F(Grid, NeighbourhoodsInManyColumnsAreEachShownOnce) {
  constexpr size_t kShortSide = 50;
  const SquareGrid grid(kShortSide, 9, false);
  for (const uint32_t k : {0, 5}) {
    std::vector<double> visits(grid.points.count);
    std::atomic<size_t> members = 0;
    api::each_neighbourhood(
        context_, {grid.points, k, k == 0 ? 1 : kInfinity}, [](size_t most) { EXPECT_EQ(most, 5U); },
        [&](Span<const uint32_t> rows) {
          ++visits[rows[0]];
          members += rows.size();
        });
    expect_all_near(visits, 1);
    // Within a radius, each point on an edge of the grid lacks a neighbour.
    EXPECT_EQ(members, 5 * grid.points.count - (k == 0 ? 4 * kShortSide : 0));
  }
}

TEST_F(Grid, NoPointIsAnOutlier) {
  const SquareGrid grid(kSide, 2, true);
  std::vector<double> factor(kCount), reach(kCount), piled(kCount);
  api::find_outliers(context_, grid.points, 4, {factor.data(), reach.data(), piled.data()});
  expect_all_near(factor, 1);
  expect_all_near(piled, 0);
}

TEST_F(Grid, NeighboursShareOnlyEachOther) {
  const std::vector<int32_t> to = four_nearest(SquareGrid(kSide, 2, true), NeighbourLayout::kWide);
  HostPairs pairs;
  api::share_neighbours(
      context_, {{nullptr, to.data(), to.size(), kCount}, 0, [&](uint64_t count) { return pairs.resize(count); }});
  EXPECT_EQ(pairs.dist.size(), 2 * kCount);
  expect_all_near({pairs.dist.begin(), pairs.dist.end()}, 2.0 / 8);
}

TEST_F(Grid, VectorsAreSingleStepsAcrossTheFacesToo) {
  const SquareGrid grid(kSide, 2, true);
  std::vector<int32_t> to = four_nearest(grid, NeighbourLayout::kLong);
  std::vector<double> vectors(2 * to.size()), steps(to.size());
  api::find_vectors(context_, grid.subjects(), {nullptr, to.data(), nullptr, vectors.data()}, to.size());
  for (size_t pair = 0; pair < to.size(); ++pair) steps[pair] = std::fabs(vectors[pair] + vectors[to.size() + pair]);
  expect_all_near(steps, 1);
}

TEST_F(Grid, WeightedPairsFallInTheirBinsOfDepth) {
  const SquareGrid grid(kSide, 2, true);
  const std::vector<double> weights(kCount, 3);
  const PairRequest request{{0, 0.5, 1.5}, weights.data(), nullptr, SecondBinning::kDepth, {0, 0.5, 1.5}};
  const PairTotals totals = api::count_pairs(context_, grid.subjects(), request);
  EXPECT_EQ(totals.pairs, (std::vector<uint64_t>{0, kCount, kCount, 2 * kCount}));
  EXPECT_EQ(totals.weight(3), 9.0 * 2 * kCount);
}

TEST_F(Grid, AllImagesContinueASmallGrid) {
  const SquareGrid grid(3, 2, true);
  // An endless grid has 28 other points within 3.1 of each.
  EXPECT_EQ(api::count_pairs_of_images(context_, grid.subjects(), {{0, 3.1}}, 3.1).pairs,
            std::vector<uint64_t>{9 * 28 / 2});
}

TEST_F(Grid, APathThroughThePointsJoinsOneAtEachStep) {
  std::vector<int32_t> rows(kCount);
  std::iota(rows.begin(), rows.end(), 1);
  const OrderedEdges path{rows.data(), rows.data() + 1, kCount - 1, kCount};
  const std::vector<int32_t> linked{0, 7, kCount - 1};
  std::vector<int32_t> largest(linked.size()), merge(2 * (kCount - 1)), order(kCount);
  api::link_edges(context_, {path, linked, largest.data()});
  EXPECT_EQ(largest, (std::vector<int32_t>{1, 8, kCount}));
  api::link_edges(context_, {path, {}, nullptr, merge.data(), order.data()});
  std::sort(order.begin(), order.end());
  EXPECT_EQ(order, rows);
}

}  // namespace
}  // namespace zf::spatial
