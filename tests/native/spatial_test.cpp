// Each spatial search against brute force. Results lie in vectors of their exact size, so that a stray write shows.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "api/catalogue.h"
#include "api/points.h"
#include "mpi/friends.h"
#include "mpi/nearest.h"
#include "pieces/engine.h"
#include "spatial/queries/pairs.h"
#include "thread_processes.h"

namespace zf::spatial {
namespace {

enum class Spread : uint8_t { kUniform, kTied, kIdentical, kHalving };

struct Cloud {
  std::vector<std::vector<double>> columns;
  Points points;

  Cloud(size_t count, int axes, Spread spread, double period) : columns(axes, std::vector<double>(count)) {
    std::mt19937 random(count + axes);
    for (std::vector<double>& column : columns) {
      for (double& value : column) {
        const double uniform = std::ldexp(random(), -32);
        value = spread == Spread::kUniform     ? uniform
                : spread == Spread::kTied      ? std::floor(8 * uniform) / 8
                : spread == Spread::kIdentical ? 0.25
                                               : std::ldexp(0.5, -static_cast<int>(200 * uniform));
      }
      points.columns.push_back(column.data());
    }
    points.space = Space(std::vector<Axis>(axes, {period}));
    points.count = count;
  }

  // Every point's squared distance from a query and its row from 1, in the order of results.
  std::vector<std::pair<double, int32_t>> by_distance(const Cloud& queries, size_t query) const {
    std::vector<std::pair<double, int32_t>> found;
    for (size_t row = 0; row < points.count; ++row) {
      double square = 0;
      for (size_t axis = 0; axis < columns.size(); ++axis) {
        const double direct = std::fabs(columns[axis][row] - queries.columns[axis][query]);
        const double gap = std::min(direct, points.space.along()[axis].period - direct);
        square += gap * gap;
      }
      if (&queries != this || row != query) found.emplace_back(square, row + 1);
    }
    std::sort(found.begin(), found.end());
    return found;
  }
};

struct Pairs {
  std::vector<int32_t> from, to;
  std::vector<double> dist;

  PairColumns resize(size_t count) {
    *this = {std::vector<int32_t>(count), std::vector<int32_t>(count), std::vector<double>(count)};
    return {from.data(), to.data(), dist.data()};
  }

  void add(size_t query, std::pair<double, int32_t> neighbour) {
    from.push_back(static_cast<int32_t>(query + 1));
    to.push_back(neighbour.second);
    dist.push_back(std::sqrt(neighbour.first));
  }
};

// For each point, the first row of the group that the pairs up to a length put it in.
std::vector<int32_t> components(size_t count, const Pairs& pairs, double length) {
  std::vector<int32_t> first(count);
  std::iota(first.begin(), first.end(), 0);
  const auto root = [&](int32_t row) {
    while (first[row] != row) row = first[row] = first[first[row]];
    return row;
  };
  for (size_t pair = 0; pair < pairs.to.size(); ++pair) {
    const int32_t from = root(pairs.from[pair] - 1);
    const int32_t to = root(pairs.to[pair] - 1);
    if (pairs.dist[pair] <= length) first[std::max(from, to)] = std::min(from, to);
  }
  for (int32_t& row : first) row = root(row);
  return first;
}

std::vector<int32_t> first_rows(std::vector<int32_t> groups) {
  std::vector<int32_t> first(groups.size() + 1);
  for (size_t row = groups.size(); row-- > 0;) first.at(groups[row]) = static_cast<int32_t>(row);
  for (int32_t& group : groups) group = first[group];
  return groups;
}

class Spatial : public testing::Test {
 protected:
  Spatial() {
    context_.device = kCpuDevice;
    context_.threads = 3;
  }

  void run(const Cloud& cloud, const std::function<void(Engine&)>& work) {
    api::run_spatial(context_, {api::SpatialTask::kBuild, cloud.points}, [&](Engine& engine) {
      work(piece_ == 0 ? engine : *pieces::engine_in_pieces(context_, engine, {piece_, 4 * piece_}));
    });
  }

  void check_nearest(const Cloud& cloud, const Cloud& queries, uint32_t k) {
    Pairs expected;
    for (size_t query = 0; query < queries.points.count; ++query) {
      const auto sorted = cloud.by_distance(queries, query);
      for (uint32_t at = 0; at < k; ++at) expected.add(query, sorted[at]);
    }
    Pairs found;
    const PairColumns columns = found.resize(expected.to.size());
    const Subjects subjects{cloud.points, &queries == &cloud ? nullptr : &queries.points, false};
    run(cloud, [&](Engine& engine) {
      engine.nearest(subjects, {k, kInfinity, NeighbourLayout::kLong, columns.to, columns.dist});
    });
    EXPECT_EQ(found.to, expected.to);
    EXPECT_EQ(found.dist, expected.dist);
  }

  Pairs check_within(const Cloud& cloud, double radius) {
    Pairs found;
    std::vector<int32_t> counts(cloud.points.count);
    const Subjects subjects{cloud.points, nullptr, false};
    run(cloud, [&](Engine& engine) {
      engine.within(subjects, {radius}, {}, [&](uint64_t count) { return found.resize(count); });
      engine.reduce(subjects, counting({radius}, counts.data()));
      const std::vector<uint64_t> bins = engine.count_pairs(subjects, {{-1, radius / 2, radius}}).pairs;
      EXPECT_EQ(2 * (bins[0] + bins[1]), found.to.size());
    });
    for (const int32_t from : found.from) --counts[from - 1];
    EXPECT_EQ(counts, std::vector<int32_t>(counts.size()));
    return found;
  }

  void check_groups(const Cloud& cloud, double length, const Pairs& near) {
    const size_t count = cloud.points.count;
    const std::vector<int32_t> expected = components(count, near, length);
    std::vector<int32_t> group(count), size(count), core(count);
    Pairs edges;
    run(cloud, [&](Engine& engine) {
      engine.dbscan(cloud.points, length, {4}, {group.data(), size.data()}, core.data());
      engine.friends(cloud.points, length, 1, {group.data(), size.data()});
      if (piece_ == 0) engine.spanning_tree(cloud.points, {}, [&](uint64_t found) { return edges.resize(found); });
    });
    EXPECT_EQ(first_rows(group), expected);
    if (piece_ == 0) {
      EXPECT_EQ(components(count, edges, length), expected);
    }
    std::vector<int32_t> within(count, 1);
    for (const int32_t from : near.from) ++within[from - 1];
    for (int32_t& points : within) points = points >= 4 ? 1 : 0;
    EXPECT_EQ(core, within);
    if (cloud.points.axes() <= kMaxTreeAxes) check_catalogue(cloud, group, size);
  }

  void check_catalogue(const Cloud& cloud, const std::vector<int32_t>& group, const std::vector<int32_t>& size) {
    const auto groups = static_cast<uint32_t>(*std::max_element(group.begin(), group.end()));
    std::vector<int32_t> sizes(groups);
    std::vector<std::vector<double>> reals(5 + cloud.columns.size(), std::vector<double>(groups));
    std::vector<double*> centre;
    for (size_t column = 5; column < reals.size(); ++column) centre.push_back(reals[column].data());
    api::catalogue(context_, {cloud.points, group.data(), groups, nullptr, {cloud.columns[0].data()}},
                   {sizes.data(),
                    reals[0].data(),
                    centre,
                    reals[1].data(),
                    reals[2].data(),
                    {reals[3].data()},
                    {reals[4].data()}});
    for (size_t row = 0; row < group.size(); ++row) ASSERT_EQ(sizes[group[row] - 1], size[row]);
  }

  // The sum and the vote of the neighbours' rows, of which the vote goes to the lowest, since all tie.
  void check_local(const Cloud& cloud, Reduction reduction, const Pairs& near) {
    const size_t count = cloud.points.count;
    std::vector<int32_t> codes(count), lowest(count, LocalVote::kNoCode);
    std::iota(codes.begin(), codes.end(), 1);
    std::vector<double> values(codes.begin(), codes.end()), sums(count), expected(count);
    for (size_t pair = 0; pair < near.to.size(); ++pair) {
      expected[near.from[pair] - 1] += near.to[pair];
      lowest[near.from[pair] - 1] = std::min(lowest[near.from[pair] - 1], near.to[pair]);
    }
    std::vector<LocalVote::Ballot> ballots(count);
    LocalFigures figures{{}, {}, values.data()};
    figures.sum = sums.data();
    reduction.reducers = {figures, LocalVote{{}, {}, codes.data(), nullptr, ballots.data()}};
    run(cloud, [&](Engine& engine) { engine.reduce({cloud.points, nullptr, false}, reduction); });
    EXPECT_EQ(sums, expected);
    for (size_t row = 0; row < count; ++row) {
      ASSERT_EQ(ballots[row].winner, expected[row] > 0 ? lowest[row] : kMissingInteger);
    }
  }

  void check_all(const Cloud& cloud, const Cloud& queries) {
    const size_t count = cloud.points.count;
    check_nearest(cloud, cloud, std::min<uint32_t>(count - 1, 17));
    check_nearest(cloud, queries, count);

    const double radius = std::sqrt(cloud.by_distance(cloud, 0)[count / 100].first);
    Pairs expected;
    for (size_t query = 0; query < count; ++query) {
      for (const auto& neighbour : cloud.by_distance(cloud, query)) {
        if (std::sqrt(neighbour.first) <= radius) expected.add(query, neighbour);
      }
    }
    EXPECT_EQ(check_within(cloud, radius).to, expected.to);
    check_groups(cloud, radius, expected);
    check_local(cloud, {{}, {radius}}, expected);
    Pairs nearest;
    for (size_t query = 0; query < count; ++query) nearest.add(query, cloud.by_distance(cloud, query)[0]);
    check_local(cloud, {{}, {}, 1}, nearest);
  }

  Context context_;
  size_t piece_ = 0;  // The points in a piece, or 0 for all at once.
};

TEST_F(Spatial, EverySearchEqualsBruteForce) {
  for (const int axes : {1, 2, 3, 5, 8, 21}) {
    for (const Spread spread : {Spread::kUniform, Spread::kTied, Spread::kIdentical, Spread::kHalving}) {
      for (const size_t count : {2, 33, 257}) {
        const double period = (axes + count) % 2 == 0 ? 1 : kInfinity;
        SCOPED_TRACE(testing::Message() << count << " points, " << axes << " axes, spread "
                                        << static_cast<int>(spread));
        check_all(Cloud(count, axes, spread, period), Cloud(9, axes, Spread::kUniform, period));
      }
    }
  }
}

TEST_F(Spatial, PiecesEqualBruteForce) {
  piece_ = 40;
  for (const Spread spread : {Spread::kUniform, Spread::kTied, Spread::kIdentical, Spread::kHalving}) {
    for (const double period : {1.0, kInfinity}) {
      SCOPED_TRACE(testing::Message() << "period " << period << ", spread " << static_cast<int>(spread));
      check_all(Cloud(200, 2, spread, period), Cloud(50, 2, Spread::kUniform, period));
    }
  }
}

TEST(IntegerSum, GivesTheSameBitsInAnyOrderAndSplit) {
  std::mt19937_64 random(1);
  for (const int spread : {1, 30, 200, 2000}) {
    std::vector<double> terms(500);
    for (double& term : terms) {
      term =
          std::ldexp(static_cast<double>(static_cast<int64_t>(random())), static_cast<int>(random() % spread) - 1070);
    }
    const auto sum_split_at = [&](size_t split) {
      IntegerSum parts[2];
      for (size_t at = 0; at < terms.size(); ++at) parts[at < split ? 0 : 1].add(WideNumber::of(terms[at]));
      parts[0].merge(parts[1]);
      return parts[0].value().narrow();
    };
    const double whole = sum_split_at(0);
    EXPECT_NEAR(whole / std::accumulate(terms.begin(), terms.end(), 0.0), 1, 1e-12);
    for (const size_t split : {1, 77, 499}) {
      std::shuffle(terms.begin(), terms.end(), random);
      EXPECT_EQ(sum_split_at(split), whole);
    }
  }
}

TEST_F(Spatial, UnevenProcessesEqualOneProcess) {
  constexpr uint32_t kK = 5;
  constexpr double kLength = 0.05;
  const mpi::Starts offsets{0, 2, 2, 700, 3000};
  for (const Spread spread : {Spread::kUniform, Spread::kTied, Spread::kIdentical, Spread::kHalving}) {
    const Cloud cloud(offsets.back(), 3, spread, 1);
    std::vector<int32_t> to(kK * offsets.back()), group(offsets.back()), size(offsets.back());
    std::vector<double> dist(to.size());
    run(cloud, [&](Engine& engine) {
      engine.nearest({cloud.points, nullptr, false}, {kK, kInfinity, NeighbourLayout::kLong, to.data(), dist.data()});
      engine.friends(cloud.points, kLength, 2, {group.data(), size.data()});
    });
    mpi::run_as_processes(4, [&](mpi::Communicator& world) {
      const size_t first = offsets[world.process()];
      mpi::OwnPoints own{cloud.points, nullptr, offsets};
      own.points.count = offsets[world.process() + 1] - first;
      for (const double*& column : own.points.columns) column += first;
      std::vector<int32_t> own_to(kK * own.points.count), own_group(own.points.count), own_size(own.points.count);
      std::vector<double> own_dist(own_to.size());
      // A null address would mean wide numbers.
      for (std::vector<int32_t>* numbers : {&own_to, &own_group, &own_size}) numbers->reserve(1);
      mpi::nearest(world, own, nullptr, {kK, false, kInfinity, false, {own_to.data(), nullptr}, own_dist.data()});
      mpi::friends(world, own.points, kLength, 2, {own_group.data(), nullptr}, {own_size.data(), nullptr});
      EXPECT_TRUE(std::equal(own_to.begin(), own_to.end(), &to[kK * first]));
      EXPECT_TRUE(std::equal(own_group.begin(), own_group.end(), &group[first]));
    });
  }
}

// Only this many points give every loop several pieces, and so several threads.
TEST_F(Spatial, ThreadsAgreeOnManyPoints) {
  const Cloud cloud(140000, 3, Spread::kUniform, 1);
  check_nearest(cloud, Cloud(5, 3, Spread::kTied, 1), 40);
  check_groups(cloud, 0.015, check_within(cloud, 0.015));

  const auto nearest_on = [&](int threads) {
    context_.threads = threads;
    Pairs found;
    const PairColumns columns = found.resize(3 * cloud.points.count);
    run(cloud, [&](Engine& engine) {
      engine.nearest({cloud.points, nullptr, true}, {3, 0.01, NeighbourLayout::kWide, columns.to, columns.dist});
    });
    return found.to;
  };
  EXPECT_EQ(nearest_on(4), nearest_on(1));
}

}  // namespace
}  // namespace zf::spatial
