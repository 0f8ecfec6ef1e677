#include "cpu/spatial/walk.h"

#include <gtest/gtest.h>

#include <numeric>

#include "cpu/spatial/backend.h"
#include "spatial/tree/build.h"

namespace zf::cpu {
namespace {

// Would look at every node, and cancels its call at the first.
struct Canceller : WithinLimit {
  Context& context;
  uint32_t entered = 0;

  bool enter(uint32_t /*node*/, double /*least*/) {
    context.set_cancelled(true);
    ++entered;
    return true;
  }
  static void visit(uint32_t /*leaf*/) {}
};

TEST(Walk, OneQueryCanBeStoppedOnItsWay) {
  std::vector<double> line(size_t{1} << 19);
  std::iota(line.begin(), line.end(), 0);
  Context context;
  SpatialBackend backend(context);
  const auto trees =
      spatial::build_trees(backend, {line.size(), {line.data()}, spatial::Space({spatial::Axis{}})}, nullptr);
  Canceller canceller{{kInfinity}, context};
  const double point[spatial::kMaxTreeAxes] = {};
  EXPECT_THROW(Walker(context, trees.points->view).walk({point, point}, canceller), Cancelled);
  EXPECT_LE(canceller.entered, trees.points->view.count / spatial::kLeafSize / 4);
}

}  // namespace
}  // namespace zf::cpu
