// The fast multipole method against a plain sum, on shapes of tree that stretch its lists and stacks.
#include <gtest/gtest.h>

#include <random>

#include "api/field.h"
#include "spatial/field/tree.h"

namespace zf::field {
namespace {

struct Cloud {
  std::array<std::vector<double>, 3> columns;
  std::vector<double> charges;

  // Normal coordinates, times size_of(row).
  template <class SizeOf>
  Cloud(size_t count, SizeOf size_of) {
    std::mt19937 random(count);
    std::normal_distribution<double> normal;
    for (size_t row = 0; row < count; ++row) {
      for (auto& column : columns) column.push_back(normal(random) * size_of(row));
      charges.push_back(normal(random) + 0.5);
    }
  }

  spatial::Points points() const {
    spatial::Points view;
    view.count = charges.size();
    view.columns = {columns[0].data(), columns[1].data(), columns[2].data()};
    view.space = spatial::Space(std::vector<spatial::Axis>(3));
    return view;
  }
};

struct Solved {
  std::array<std::vector<double>, 4> sums;
  Report report;

  Solved(const Cloud& sources, const Cloud* queries, double softening, double tolerance, int threads) {
    Context context;
    context.device = kCpuDevice;
    context.threads = threads;
    const spatial::Points points = sources.points();
    const spatial::Points others = (queries == nullptr ? sources : *queries).points();
    Request request{points, queries == nullptr ? nullptr : &others, sources.charges.data(), softening, tolerance, {}};
    for (size_t which = 0; which < sums.size(); ++which) {
      sums[which].resize(others.count);
      request.results[which] = sums[which].data();
    }
    report = api::find_field(context, request);
  }
};

void expect_accurate(const Cloud& sources, const Cloud* queries, double softening, double tolerance) {
  const Solved solved(sources, queries, softening, tolerance, 3);
  ASSERT_FALSE(solved.report.is_singular);
  const Cloud& at = queries == nullptr ? sources : *queries;
  double error = 0;
  double total = 0;
  for (size_t row = 0; row < at.charges.size(); row += 7) {
    std::array<double, 3> field{};
    for (size_t other = 0; other < sources.charges.size(); ++other) {
      if (queries == nullptr && other == row) continue;
      std::array<double, 3> offset{};
      double square = softening * softening;
      for (int axis = 0; axis < 3; ++axis) {
        offset[axis] = at.columns[axis][row] - sources.columns[axis][other];
        square += offset[axis] * offset[axis];
      }
      for (int axis = 0; axis < 3; ++axis)
        field[axis] += sources.charges[other] * offset[axis] / (square * sqrt(square));
    }
    for (int axis = 0; axis < 3; ++axis) {
      error += std::pow(solved.sums[1 + axis][row] - field[axis], 2);
      total += field[axis] * field[axis];
    }
  }
  EXPECT_LE(sqrt(error), larger(tolerance, 1e-13) * sqrt(total));
}

double even(size_t /*row*/) { return 1; }

TEST(Field, MeetsTheToleranceInBothPrecisions) {
  for (const size_t count : {1, 2, 33, 1025}) expect_accurate(Cloud(count, even), nullptr, 0, 0);
  for (const double tolerance : {1e-2, 1e-6}) expect_accurate(Cloud(2500, even), nullptr, 0, tolerance);
}

TEST(Field, TakesNestedClustersPilesAndWideQueries) {
  const Cloud nested(4000, [](size_t row) { return std::ldexp(1.0, -static_cast<int>(row / 30)); });
  expect_accurate(nested, nullptr, 0, 1e-2);
  const Cloud piled(4000, [](size_t row) { return row % 2 == 0 ? 0.0 : 1.0; });
  expect_accurate(piled, nullptr, 1e-3, 1e-3);
  EXPECT_TRUE(Solved(piled, nullptr, 0, 1e-3, 3).report.is_singular);
  const Cloud wide(1100, [](size_t /*row*/) { return 100.0; });
  expect_accurate(Cloud(4000, even), &wide, 0, 1e-3);
}

TEST(Field, DoesNotDependOnThreads) {
  const Cloud cloud(5000, even);
  EXPECT_EQ(Solved(cloud, nullptr, 0, 1e-2, 1).sums, Solved(cloud, nullptr, 0, 1e-2, 4).sums);
}

// A walk's stack has room for kMaxDepth levels, of which a cell's halvings take five.
TEST(Field, BoundsTheDepthOfAChainOfCells) {
  constexpr uint32_t kCells = 5000;
  std::vector<spatial::Cut> cuts;
  for (uint32_t cell = 0; cell <= kCells; ++cell) cuts.push_back({cell * 100, cell % kCells});
  const Outline outline = outline_tree(cuts);
  EXPECT_LE(outline.level_begin.size() - 2 + 5, size_t{kMaxDepth});
  EXPECT_EQ(outline.tiers.back().size(), kCells);
}

}  // namespace
}  // namespace zf::field
