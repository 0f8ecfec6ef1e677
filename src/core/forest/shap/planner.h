// Cuts trees into tours. The cuts depend on the tree alone, so every backend rounds alike.
#pragma once

#include <map>

#include "forest/shap/outputs.h"
#include "forest/shap/tour.h"

namespace zf::forest::shap {

// Each thread has its own, on cache lines that no other shares.
class alignas(128) Planner {
 public:
  explicit Planner(const Outputs& outputs);

  // Appends the tours of one tree and output. Throws if the tree is damaged.
  void plan(uint32_t tree, uint32_t output, Tours& tours);

 private:
  // A subtree that waits for a tour of its own. The last `path_edges` of `paths_` lead to it.
  struct Waiting {
    Node node;
    uint32_t path_edges;
    double value_above;
  };

  // Where the walk stands: below the edge `edge`, on a path with `columns` distinct columns.
  struct Place {
    uint32_t edge;
    uint32_t columns;
    uint32_t forks;
  };

  void read_leaves(uint32_t output);
  void plan_tour(const Waiting& start, uint32_t output);
  void add_passes(uint32_t output);
  uint32_t visit(Node node, Place place, double value_above);
  Place enter(const Node& node, const Split& rule, bool left, const Place& place);
  // Goes back up the path, from the edge `lowest` to just below `until`.
  void leave(uint32_t lowest, uint32_t until);
  void put_off(const Node& child, const Place& below, double value);

  Edge& edge(uint32_t index) const { return tours_->edges[first_edge_ + index]; }
  uint32_t edges() const { return static_cast<uint32_t>(tours_->edges.size() - first_edge_); }
  double draws(const Node& node) const { return draws_before_[node.leaf + node.splits + 1] - draws_before_[node.leaf]; }
  // Whether all its leaves have one value, so that it counts as a leaf.
  bool is_flat(const Node& node) const { return run_[node.leaf] == run_[node.leaf + node.splits]; }
  uint32_t size_of(const Node& node) const { return node.splits * static_cast<uint32_t>(!is_flat(node)); }

  const Outputs& outputs_;
  std::map<uint32_t, std::vector<QuadraturePoint>> rules_;

  // The tree being planned.
  Tree tree_{};
  Tours* tours_ = nullptr;
  size_t first_order_ = 0;
  std::vector<double> values_;
  std::vector<double> draws_before_;
  std::vector<uint32_t> run_;  // for each leaf, the number of its run of equal values
  std::vector<Waiting> waiting_;
  std::vector<Edge> paths_;

  // The tour being planned.
  size_t first_edge_ = 0;
  uint32_t full_edges_ = 0;
  uint32_t most_columns_ = 0;
  std::vector<uint32_t> last_edge_;  // for each column, its lowest edge on the path
};

}  // namespace zf::forest::shap
