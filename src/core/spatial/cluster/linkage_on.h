// The steps of a LinkageRequest, written once for a Backend as in spatial/engine_on.h.
#pragma once

#include "spatial/cluster/dendrogram.h"
#include "spatial/sorted.h"

namespace zf::spatial {

template <class Backend>
void find_largest(Backend& backend, const Dendrogram<Backend>& dendrogram, const LinkageRequest& request) {
  const size_t cuts = request.linked.size();
  const auto linked_array = backend.input(request.linked.data(), cuts);
  // The largest of the groups that the edges between two cuts make, inverted so that it can only fall.
  const auto inverted_array = backend.template filled<uint32_t>(cuts, 0xFF);
  const auto* linked = reinterpret_cast<const uint32_t*>(linked_array.data());
  const uint32_t* sizes = dendrogram.sizes.data() + request.edges.points;
  uint32_t* inverted = inverted_array.data();
  backend.for_each(request.linked[cuts - 1], [=] ZF_LAMBDA(size_t edge) {
    atomic_lower(inverted + count_below(linked, cuts, edge + 1), ~sizes[edge]);
  });
  uint32_t largest = 1;
  int32_t* next = request.largest;
  for (const uint32_t found : backend.to_host(inverted, cuts)) {
    largest = larger(largest, ~found);
    *next++ = static_cast<int32_t>(largest);
  }
}

// Of a node's two children the lower goes left: points come before steps, and earlier ones of either before later.
template <class Backend>
void lay_out(Backend& backend, const Dendrogram<Backend>& dendrogram, const LinkageRequest& request) {
  const uint32_t points = request.edges.points;
  const uint32_t steps = request.edges.count;
  const uint32_t* parents = dendrogram.parents.data();
  const uint32_t* sizes = dendrogram.sizes.data();
  const size_t children = size_t{2} * steps;
  const auto left_array = backend.template filled<uint32_t>(steps, 0xFF);
  uint32_t* lefts = left_array.data();
  backend.for_each(children, [=] ZF_LAMBDA(size_t node) {
    atomic_lower(lefts + (parents[node] - points), static_cast<uint32_t>(node));
  });

  // A node's link leads to its parent, and its length is how far into the parent's points its own begin.
  const auto merge_output = backend.output(request.merge, children);
  const auto link_array = backend.template array<uint64_t>(children + 1);
  int32_t* merge = merge_output.data();
  uint64_t* links = link_array.data();
  backend.for_each(children + 1, [=] ZF_LAMBDA(size_t node) {
    links[node] = node;
    if (node == children) return;
    const uint32_t step = parents[node] - points;
    const bool is_left = lefts[step] == node;
    merge[is_left ? step : size_t{steps} + step] =
        node < points ? -static_cast<int32_t>(node + 1) : static_cast<int32_t>(node - points + 1);
    links[node] = uint64_t{is_left ? 0 : sizes[parents[node]] - sizes[node]} << 32 | parents[node];
  });
  follow_to_ends(backend, links, children + 1);
  const auto order_output = backend.output(request.order, points);
  int32_t* order = order_output.data();
  backend.for_each(points,
                   [=] ZF_LAMBDA(size_t point) { order[links[point] >> 32] = static_cast<int32_t>(point + 1); });
  backend.deliver(merge_output, order_output);
}

template <class Backend>
void link_edges(Backend& backend, const LinkageRequest& request) {
  const OrderedEdges edges = request.edges;
  require_forest(request.merge == nullptr || edges.count + 1 == edges.points);
  const auto from = backend.input(edges.from, edges.count);
  const auto to = backend.input(edges.to, edges.count);
  const auto dendrogram = build_dendrogram(backend, {from.data(), to.data(), edges.count, edges.points}, nullptr);
  if (!request.linked.empty()) find_largest(backend, dendrogram, request);
  if (request.merge != nullptr) lay_out(backend, dendrogram, request);
}

}  // namespace zf::spatial
