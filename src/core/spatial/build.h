// From the caller's points to trees, on either backend.
#pragma once

#include <memory>
#include <optional>

#include "spatial/cells.h"

namespace zf::spatial {

// Embedded points, row by row, before scaling.
template <class Backend>
struct Cloud {
  uint32_t count;
  Frame frame;
  typename Backend::template Array<double> coordinates;
};

template <class Backend>
Cloud<Backend> embed_points(Backend& backend, const Points& points) {
  const int axes = padded_axes(points.axes());
  Cloud<Backend> cloud{static_cast<uint32_t>(points.count), {points.axes(), {}, points.period}, {}};
  cloud.frame.period.resize(axes, kInfinity);
  const auto columns = backend.read_columns(points);
  const auto addresses = backend.to_array(columns.addresses);
  const auto period = backend.to_array(cloud.frame.period);
  const Embedding embedding{addresses.data(), period.data(), static_cast<int>(points.columns.size()), axes,
                            points.lonlat};
  cloud.coordinates = backend.template array<double>(points.count * axes);
  double* coordinates = cloud.coordinates.data();
  backend.for_each(points.count, [=] ZF_LAMBDA(size_t row) { embedding.embed(row, coordinates + row * axes); });
  cloud.frame.extents = backend.survey(coordinates, cloud.coordinates.size(), axes > kMaxTreeAxes ? 1 : axes);
  return cloud;
}

// Room for `count` values per axis, and zeros after them. Odd multiples of 32 keep the axes apart in a cache.
template <class Backend>
auto padded_array(Backend& backend, size_t count, int axes, size_t& stride) ->
    typename Backend::template Array<double> {
  stride = ((divide_up(count, kLeafSize) + 1) | 1) * kLeafSize;
  auto array = backend.template array<double>(stride * axes);
  double* values = array.data();
  const size_t padding = stride - count;
  backend.for_each(padding * axes, [=] ZF_LAMBDA(size_t at) { values[(at / padding + 1) * count + at] = 0; });
  return array;
}

// A tree of the source's points that `order` lists, which are scaled as `frame` says.
template <class Backend>
Tree<Backend> build_tree(Backend& backend, Source source, const Frame& frame,
                         typename Backend::template Array<uint32_t> order) {
  const auto count = static_cast<uint32_t>(order.size());
  const int axes = static_cast<int>(frame.period.size());
  Tree<Backend> tree;
  tree.frame = frame;
  Planes planes;
  if (axes <= kMaxTreeAxes && count > 0)
    planes = plan_planes(sort_into_cells(backend, source, frame, order.data(), count));

  std::vector<double> period = frame.period;
  for (double& length : period) length *= frame.scale;
  tree.period = backend.to_array(period);
  TreeView& view = tree.view;
  view.metric = {axes, *std::min_element(period.begin(), period.end()) < kInfinity, tree.period.data()};
  view.count = count;
  tree.coordinates = padded_array(backend, count, axes, view.stride);
  view.coordinates = tree.coordinates.data();
  tree.rows = std::move(order);
  view.rows = tree.rows.data();
  if (planes.nodes.empty()) {
    const TreeView flat = view;
    backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
      for (int axis = 0; axis < axes; ++axis)
        flat.coordinates[axis * flat.stride + at] = source.at(flat.rows[at], axis);
    });
    return tree;
  }

  tree.plane_begin = planes.begin;
  view.top_count = planes.begin[1];
  view.first_leaf = planes.begin.end()[-2];
  view.node_count = planes.begin.back();
  tree.nodes = backend.to_array(planes.nodes, view.node_count);
  view.nodes = tree.nodes.data();
  tree.corners = padded_array(backend, view.node_count, 2 * axes, view.box_stride);
  view.low = tree.corners.data();
  view.high = view.low + axes * view.box_stride;
  backend.split_cells(view, source, planes.begin.end()[-3]);
  tree.each_plane_upwards([&](uint32_t first, uint32_t nodes) { backend.fit_boxes(view, first, nodes); });
  return tree;
}

template <class Backend>
Tree<Backend> build_tree(Backend& backend, Cloud<Backend> cloud, double scale) {
  double* coordinates = cloud.coordinates.data();
  if (scale != 1) backend.for_each(cloud.coordinates.size(), [=] ZF_LAMBDA(size_t at) { coordinates[at] *= scale; });
  cloud.frame.scale = scale;
  auto order = backend.template array<uint32_t>(cloud.count);
  uint32_t* rows = order.data();
  backend.for_each(cloud.count, [=] ZF_LAMBDA(size_t row) { rows[row] = static_cast<uint32_t>(row); });
  return build_tree(backend, Source{coordinates, cloud.frame.period.size(), 1, nullptr}, cloud.frame, std::move(order));
}

// A tree of the points of `whole` whose flags, by position, are set.
template <class Backend>
Tree<Backend> build_subtree(Backend& backend, const Tree<Backend>& whole, const uint8_t* flags) {
  const TreeView& view = whole.view;
  return build_tree(backend, Source{view.coordinates, 1, view.stride, view.rows}, whole.frame,
                    backend.flagged_indices(flags, view.count));
}

// The trees of one search, on one scale.
template <class Backend>
struct Trees {
  std::shared_ptr<const Tree<Backend>> points;
  std::shared_ptr<const Tree<Backend>> queries;  // The same tree, if the points are their own queries.
  Ruler ruler;
};

// A set of points on its way to a tree, which the cache may hold already.
template <class Backend>
class PendingTree {
 public:
  PendingTree(Backend& backend, const Points& points)
      : backend_(backend),
        points_(points),
        kept_(
            std::static_pointer_cast<Tree<Backend>>(find_cached(points.key, backend.device(), typeid(Tree<Backend>)))) {
    if (!kept_) cloud_ = embed_points(backend, points);
  }

  Extent extent() const { return (kept_ ? kept_->frame : cloud_->frame).whole_extent(); }

  std::shared_ptr<const Tree<Backend>> build(double scale) {
    if (kept_ && kept_->frame.scale == scale) return kept_;
    auto tree = std::make_shared<Tree<Backend>>(
        build_tree(backend_, cloud_ ? std::move(*cloud_) : embed_points(backend_, points_), scale));
    store_cached(points_.key, backend_.device(), typeid(Tree<Backend>), tree, tree->bytes(), backend_.cache_limit());
    return tree;
  }

 private:
  Backend& backend_;
  const Points& points_;
  std::shared_ptr<Tree<Backend>> kept_;
  std::optional<Cloud<Backend>> cloud_;
};

template <class Backend>
Trees<Backend> build_trees(Backend& backend, const Points& points, const Points* queries = nullptr) {
  PendingTree<Backend> pending_points(backend, points);
  std::optional<PendingTree<Backend>> pending_queries;
  Extent extent = pending_points.extent();
  if (queries != nullptr) extent.add(pending_queries.emplace(backend, *queries).extent());
  const double scale = points.in_squares ? 1 : choose_scale(extent, points, queries);
  Trees<Backend> trees{pending_points.build(scale), nullptr, {1 / scale, points.lonlat, points.in_squares}};
  trees.queries = pending_queries ? pending_queries->build(scale) : trees.points;
  return trees;
}

}  // namespace zf::spatial
