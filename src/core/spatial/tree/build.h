// Builds plane trees from the caller's points, on either backend.
//
// The rows are embedded in a Cloud, scaled (space/scale.h), and sorted into cells (cells.h). The backend cuts each cell
// into leaves while the host plans the planes above (planes.h), and then the boxes are fitted from the leaves up.
#pragma once

#include <memory>
#include <optional>

#include "spatial/tree/cells.h"

namespace zf::spatial {

// Embedded points, row by row, before scaling.
template <class Backend>
struct Cloud {
  uint32_t count;
  Frame frame;
  typename Backend::template Array<double> coordinates;
};

// `axes` is that of the points, or more for axes of zeros.
template <class Backend>
auto embed_rows(Backend& backend, const Points& points, int axes) -> typename Backend::template Array<double> {
  const auto columns = backend.read_columns(points);
  const auto addresses = backend.to_array(columns.addresses);
  const auto along = backend.to_array(points.space.along());
  const auto groups = backend.input(points.groups, points.space.has_groups() ? points.count : 0);
  const Embedding embedding = points.space.embedding(addresses.data(), groups.data(), along.data(), axes);
  auto coordinate_array = backend.template array<double>(points.count * axes);
  double* coordinates = coordinate_array.data();
  const auto embed = [=] ZF_LAMBDA(size_t row) { embedding.embed(row, coordinates + row * axes); };
  axes > kMaxTreeAxes ? backend.for_each_task(points.count, embed) : backend.for_each(points.count, embed);
  return coordinate_array;
}

template <class Backend>
Cloud<Backend> embed_points(Backend& backend, const Points& points, int axes) {
  Cloud<Backend> cloud{static_cast<uint32_t>(points.count), {points.axes(), {}, points.space.embedded(axes, 1)}, {}};
  // Not within the braces: if an initialiser throws after a nested pair of them, GCC 12 destroys their object twice.
  cloud.coordinates = embed_rows(backend, points, axes);
  cloud.frame.extents =
      backend.survey(cloud.coordinates.data(), cloud.coordinates.size(), axes > kMaxTreeAxes ? 1 : axes);
  return cloud;
}

template <class Backend>
void scale_cloud(Backend& backend, Cloud<Backend>& cloud, double scale) {
  double* coordinates = cloud.coordinates.data();
  if (scale != 1) backend.for_each(cloud.coordinates.size(), [=] ZF_LAMBDA(size_t at) { coordinates[at] *= scale; });
  cloud.frame.scale = scale;
}

// 0 to count - 1, and then kNoRow up to a multiple of `step`.
template <class Backend>
auto rows_in_order(Backend& backend, size_t count, size_t step = 1) -> typename Backend::template Array<uint32_t> {
  auto row_array = backend.template array<uint32_t>(divide_up(count, step) * step);
  uint32_t* rows = row_array.data();
  backend.for_each(row_array.size(),
                   [=] ZF_LAMBDA(size_t at) { rows[at] = at < count ? static_cast<uint32_t>(at) : uint32_t{kNoRow}; });
  return row_array;
}

// The room for `count` values of an axis and zeros after them. Odd multiples of 32 keep the axes apart in a cache.
inline size_t padded_stride(size_t count) { return ((divide_up(count, kLeafSize) + 1) | 1) * kLeafSize; }

// Writes those zeros after each axis.
template <class Backend>
void clear_padding(Backend& backend, double* values, size_t count, int axes) {
  const size_t padding = padded_stride(count) - count;
  backend.for_each(padding * axes, [=] ZF_LAMBDA(size_t at) { values[(at / padding + 1) * count + at] = 0; });
}

// Gives a tree whose points are in their places its nodes and their boxes.
template <class Backend>
void add_planes(Backend& backend, const Planes& planes, Tree<Backend>& tree) {
  TreeView& view = tree.view;
  tree.plane_begin = planes.begin;
  view.top_count = planes.begin[1];
  view.first_leaf = planes.begin.end()[-2];
  view.node_count = planes.begin.back();
  tree.nodes = backend.to_array(planes.nodes, view.node_count);
  view.nodes = tree.nodes.data();
  view.box_stride = padded_stride(view.node_count);
  tree.corners = backend.template array<double>(view.box_stride * 2 * view.metric.axes);
  clear_padding(backend, tree.corners.data(), view.node_count, 2 * view.metric.axes);
  view.low = tree.corners.data();
  view.high = view.low + view.metric.axes * view.box_stride;

  // All of a cell's leaves but the last are full.
  Node* nodes = view.nodes;
  const uint32_t first_cell = planes.begin.end()[-3];
  const uint32_t no_child = view.node_count;
  backend.for_each(size_t{view.first_leaf - first_cell} * kMaxChildren, [=] ZF_LAMBDA(size_t at) {
    const Node cell = nodes[first_cell + at / kMaxChildren];
    const uint32_t leaf = at % kMaxChildren;
    const uint32_t begin = cell.begin + leaf * kLeafSize;
    if (begin < cell.end) nodes[cell.first_child + leaf] = {begin, smaller(begin + kLeafSize, cell.end), no_child, 0};
  });
  tree.each_plane_upwards([&](uint32_t first, uint32_t count) { backend.fit_boxes(view, first, count); });
}

// A tree of the source's points that `order` lists, which are scaled as `frame` says.
template <class Backend>
Tree<Backend> build_tree(Backend& backend, Source source, const Frame& frame,
                         typename Backend::template Array<uint32_t> order) {
  const auto count = static_cast<uint32_t>(order.size());
  const int axes = frame.space.axes();
  Tree<Backend> tree;
  tree.frame = frame;
  std::vector<Cut> cuts;
  if (axes <= kMaxTreeAxes && count > 0) cuts = sort_into_cells(backend, source, frame, order.data(), count);

  TreeView& view = tree.view;
  view.metric.axes = axes;
  view.count = count;
  view.stride = padded_stride(count);
  tree.coordinates = backend.template array<double>(view.stride * axes);
  view.coordinates = tree.coordinates.data();
  tree.rows = std::move(order);
  view.rows = tree.rows.data();
  if (cuts.empty()) {
    const TreeView flat = view;
    backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
      for (int axis = 0; axis < axes; ++axis)
        flat.coordinates[axis * flat.stride + at] = source.at(flat.rows[at], axis);
    });
  } else {
    backend.split_cells(view, source, backend.to_array(cuts));
  }

  // A GPU places the points while the host does the rest.
  clear_padding(backend, view.coordinates, count, axes);
  const Space scaled = frame.space.embedded(axes, frame.scale);
  tree.along = backend.to_array(scaled.along());
  if (scaled.is_skewed()) tree.translations = backend.to_array(std::vector{*scaled.translations()});
  view.metric = scaled.metric(tree.along.data(), tree.translations.data());
  if (!cuts.empty()) add_planes(backend, plan_planes(cuts), tree);
  return tree;
}

template <class Backend>
Tree<Backend> build_tree(Backend& backend, Cloud<Backend> cloud, double scale) {
  scale_cloud(backend, cloud, scale);
  return build_tree(backend, Source{cloud.coordinates.data(), cloud.frame.space.along().size(), 1, nullptr},
                    cloud.frame, rows_in_order(backend, cloud.count));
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

// A set of points on its way to a tree or an atlas, which the cache may hold already.
template <class Built, class Backend>
class Pending {
 public:
  Pending(Backend& backend, const Points& points, int axes)
      : backend_(backend),
        points_(points),
        axes_(axes),
        kept_(std::static_pointer_cast<Built>(find_cached(points.key, backend.device(), typeid(Built)))) {
    if (!kept_) cloud_ = embed_points(backend, points, axes);
  }

  Extent extent() const { return (kept_ ? kept_->frame : cloud_->frame).whole_extent(); }

  // Returns the cached one if it is on this scale. Otherwise make(cloud) builds one, which goes into the cache.
  template <class Make>
  std::shared_ptr<const Built> build(double scale, Make make) {
    if (kept_ && kept_->frame.scale == scale) return kept_;
    auto built = std::make_shared<Built>(make(cloud_ ? std::move(*cloud_) : embed_points(backend_, points_, axes_)));
    store_cached(points_.key, backend_.device(), typeid(Built), built, built->bytes(), backend_.cache_limit());
    return built;
  }

 private:
  Backend& backend_;
  const Points& points_;
  int axes_;
  std::shared_ptr<Built> kept_;
  std::optional<Cloud<Backend>> cloud_;
};

template <class Backend>
Trees<Backend> build_trees(Backend& backend, const Points& points, const Points* queries) {
  const int axes = points.space.padded_axes();
  Pending<Tree<Backend>, Backend> pending_points(backend, points, axes);
  std::optional<Pending<Tree<Backend>, Backend>> pending_queries;
  Extent extent = pending_points.extent();
  if (queries != nullptr) extent.add(pending_queries.emplace(backend, *queries, axes).extent());
  const double scale = choose_scale(extent, points, queries);
  const auto make = [&](Cloud<Backend> cloud) { return build_tree(backend, std::move(cloud), scale); };
  Trees<Backend> trees{pending_points.build(scale, make), nullptr, points.space.ruler(scale, points.in_squares)};
  trees.queries = pending_queries ? pending_queries->build(scale, make) : trees.points;
  return trees;
}

}  // namespace zf::spatial
