// Skewed cells and tables of images, for the sanitizers. Brute force tries far more translations than a search does.
#include <gtest/gtest.h>

#include <random>

#include "api/image_search.h"
#include "api/points.h"

namespace zf::spatial {
namespace {

Lattice random_lattice(int rank, double spread, std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::vector<LatticeVector> vectors(rank);
  for (LatticeVector& vector : vectors) {
    const double length = std::exp(spread * normal(random));
    for (double& value : vector) value = length * normal(random);
  }
  return Lattice::spanned_by(vectors);
}

double least_of_many_translations(const Lattice& lattice, const double* offset) {
  double least = kInfinity;
  for (int choice = 0; choice < 9 * 9 * 9; ++choice) {
    const int digits[] = {choice % 9, choice / 9 % 9, choice / 81};
    const double steps[] = {digits[0] - 4.0, digits[1] - 4.0, digits[2] - 4.0};
    least = smaller(least, lattice.square_after(offset, steps));
  }
  return least;
}

TEST(Cell, TheTableHoldsEveryNearestImage) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 150; ++trial) {
    const Lattice lattice = random_lattice(1 + trial % 3, trial % 2 * 2, random);
    const Translations table = Translations::of(lattice);
    for (int pair = 0; pair < 20; ++pair) {
      // The cube root favours the corners, which need the longest translations.
      const double turns[] = {std::cbrt(uniform(random)), std::cbrt(uniform(random)), std::cbrt(uniform(random))};
      double offset[] = {lattice.translation(turns, 0), lattice.translation(turns, 1), lattice.translation(turns, 2)};
      const double least = least_of_many_translations(lattice, offset);
      EXPECT_EQ(table.square(offset[0], offset[1], offset[2]), least);
      lattice.shorten(offset);
      EXPECT_EQ(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2], least);
    }
  }
}

TEST(Cell, HalfOfAllImagesIsHalfOfTheirCount) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform(-9, 9);
  Context context;
  context.threads = 3;
  context.device = kCpuDevice;
  for (int rank = 1; rank <= 3; ++rank) {
    constexpr size_t kCount = 300;
    std::vector<double> values(3 * kCount);
    for (double& value : values) value = uniform(random);
    const Lattice lattice = random_lattice(rank, 0, random);
    const Points points{kCount, {&values[0], &values[kCount], &values[2 * kCount]}, Space::skewed(3, lattice)};
    const Radii radii{1.2 * lattice.shortest};
    const api::ImageSearch search(context, {points, nullptr, false}, radii, true);
    const Subjects subjects = search.subjects();
    uint64_t unselected = 0;
    const PairListing listing = search.listing(true, [&](uint64_t count) { unselected = count; });
    std::vector<int32_t> from, to;
    std::vector<double> dist, vectors;
    api::run_spatial(context, {api::SpatialTask::kWithin, subjects.points, subjects.queries}, [&](Engine& engine) {
      engine.within(subjects, radii, listing, [&](uint64_t count) {
        from = to = std::vector<int32_t>(count);
        dist.resize(count);
        vectors.resize(3 * count);
        return PairColumns{from.data(), to.data(), dist.data(), vectors.data()};
      });
    });
    const size_t count = from.size();
    EXPECT_EQ(2 * count + kCount, unselected);
    for (size_t pair = 0; pair < count; ++pair) {
      EXPECT_LE(from[pair], to[pair]);
      EXPECT_DOUBLE_EQ(std::hypot(vectors[pair], vectors[count + pair], vectors[2 * count + pair]), dist[pair]);
    }
  }
}

}  // namespace
}  // namespace zf::spatial
