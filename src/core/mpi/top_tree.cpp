#include "mpi/top_tree.h"

#include <algorithm>
#include <set>

#include "spatial/space/row_block.h"

namespace zf::mpi {
namespace {

using spatial::Points;

// A process's share may end this far from where an even split would end it, which saves many small cells.
constexpr double kUnevenness = 0.03;
constexpr size_t kSamplesPerProcess = 16384;
constexpr size_t kMostSampledValues = size_t{1} << 22;

// The roundest binary number above `low` and at most `high`, and its lowest power of two.
struct Divide {
  int level;
  double plane;
};

Divide divide(double low, double high) {
  if (low == high) return {std::numeric_limits<int>::min(), low};
  if (low < 0 && high >= 0) return {std::numeric_limits<int>::max(), 0};
  if (low < 0) {
    const Divide mirrored = divide(-high, -low);
    return {mirrored.level, std::nextafter(-mirrored.plane, 0.0)};
  }
  const auto bits = bit_cast<uint64_t>(high);
  const int bit = smaller(bit_width(bits ^ bit_cast<uint64_t>(low)) - 1, 52);
  return {static_cast<int>(larger<uint64_t>(bits >> 52, 1)) + bit, bit_cast<double>(bits >> bit << bit)};
}

std::vector<double> empty_boxes(size_t sides) {
  std::vector<double> boxes(2 * sides, kInfinity);
  for (size_t side = 0; side < sides; ++side) boxes[2 * side + 1] = -kInfinity;
  return boxes;
}

void join_boxes(double* boxes, const double* others, size_t sides) {
  for (size_t end = 0; end < 2 * sides; end += 2) {
    boxes[end] = smaller(boxes[end], others[end]);
    boxes[end + 1] = larger(boxes[end + 1], others[end + 1]);
  }
}

}  // namespace

// Rows that pass down the tree together.
struct TopTree::Block : spatial::RowBlock {
  using RowBlock::RowBlock;

  size_t first = 0;
  int worker = 0;
  std::array<uint16_t, kRows> members{};
  std::array<uint16_t, kRows> spare{};
};

TopTree::TopTree(Communicator& world, const Points& points)
    : world_(world), axes_(points.axes()), space_(points.space), nodes_(1) {
  std::vector<double> region;
  for (int axis = 0; axis < axes_; ++axis) region.insert(region.end(), {-kInfinity, kInfinity});
  const std::vector<double> sample = gather_sample(points);
  std::vector<const double*> samples;
  for (size_t at = 0; at < sample.size(); at += axes_) samples.push_back(&sample[at]);
  split(0, samples, 0, samples.size(), region);
  const bool reads_columns_as_they_are = space_.surface() == spatial::Surface::kFlat && !space_.is_skewed();
  if (reads_columns_as_they_are && axes_ <= spatial::kMaxTreeAxes && !samples.empty()) describe_axes(samples);
}

void TopTree::describe_axes(Span<const double*> samples) {
  for (int axis = 0; axis < axes_; ++axis) {
    const auto sample_at = [&](size_t place) {
      std::nth_element(samples.begin(), &samples[place], samples.end(),
                       [=](const double* a, const double* b) { return a[axis] < b[axis]; });
      return samples[place][axis];
    };
    // The range leaves out the outermost samples, lest an outlier put all the rest in one bin.
    const size_t outer = samples.size() / 1000;
    const spatial::Axis along = space_.along()[axis];
    OwnerTable::Axis described{0, along.at_turns(1), along.wraps(), {}};
    if (!described.wraps) described = {sample_at(outer), sample_at(samples.size() - 1 - outer), false, {}};
    std::set<double> planes;
    for (const Node& node : nodes_) {
      if (node.first_child != 0 && node.axis == axis) planes.insert(node.plane);
    }
    described.planes.assign(planes.begin(), planes.end());
    table_axes_.push_back(described);
  }
}

int TopTree::process_of(const double* point) const {
  const Node* node = nodes_.data();
  while (node->first_child != 0) node = &nodes_[node->first_child + (point[node->axis] < node->plane ? 0 : 1)];
  return cells_[node->cell].process;
}

std::vector<double> TopTree::gather_sample(const Points& points) const {
  const Starts starts = world_.stack(points.count);
  const size_t processes = world_.size();
  const size_t wanted = smaller(kSamplesPerProcess * processes, kMostSampledValues / axes_);
  const size_t stride =
      std::max({starts.back() / wanted, smaller<size_t>(8, starts.back() / (32 * processes)), size_t{1}});
  const size_t offset = starts[world_.process()];
  std::vector<double> sample;
  for (size_t step = offset / stride; step * stride < offset + points.count; ++step) {
    // The place within each stride varies, lest it keep step with a lattice.
    const size_t row = step * stride + (step * 0x9E3779B97F4A7C15ULL >> 24) % stride;
    if (row < offset || row >= offset + points.count) continue;
    sample.resize(sample.size() + axes_);
    if (!points.embed(row - offset, &sample[sample.size() - axes_])) spatial::throw_bad_coordinate();
  }
  return world_.gather(sample);
}

void TopTree::split(size_t node, Span<const double*> samples, size_t before, size_t total,
                    std::vector<double>& region) {
  const double shares_per_sample = world_.size() / static_cast<double>(larger<size_t>(total, 1));
  const double from = static_cast<double>(before) * shares_per_sample;
  const double to = static_cast<double>(before + samples.size()) * shares_per_sample;
  Divide best{std::numeric_limits<int>::min(), 0};
  int axis = -1;
  for (int tried = 0; tried < axes_ && std::floor(from + kUnevenness) + 1 < to - kUnevenness; ++tried) {
    const auto [low, high] = std::minmax_element(samples.begin(), samples.end(),
                                                 [&](const double* a, const double* b) { return a[tried] < b[tried]; });
    const Divide found = divide((*low)[tried], (*high)[tried]);
    if (found.level > best.level) std::tie(best, axis) = std::pair(found, tried);
  }
  if (axis < 0) {
    nodes_[node].cell = cells_.size();
    Cell& cell = cells_.emplace_back(Cell{static_cast<int>((from + to) / 2), {}});
    for (int side = 0; side < 2 * axes_; ++side) {
      if (fabs(region[side]) < kInfinity) {
        cell.walls.push_back({side / 2, region[side]});
      } else if (space_.along()[side / 2].wraps() && fabs(region[side ^ 1]) < kInfinity) {
        cell.walls.push_back({side / 2, space_.along()[side / 2].at_turns(side % 2)});
      }
    }
    return;
  }

  const auto is_below = [&](const double* sample) { return sample[axis] < best.plane; };
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the test reads the values, not the addresses.
  const size_t below = std::partition(samples.begin(), samples.end(), is_below) - samples.begin();
  const size_t child = nodes_.size();
  nodes_.resize(child + 2);
  nodes_[node] = {axis, best.plane, child, 0};
  const double high = std::exchange(region[2 * axis + 1], best.plane);
  split(child, samples.slice(0, below), before, total, region);
  region[2 * axis + 1] = high;
  const double low = std::exchange(region[2 * axis], best.plane);
  split(child + 1, samples.slice(below, samples.size() - below), before + below, total, region);
  region[2 * axis] = low;
}

void TopTree::locate(const Points& points, const Visit& visit, const Shortcut& shortcut) const {
  parallel_for(world_.context(), points.count, 64 * Block::kRows, [&](size_t begin, size_t end, int worker) {
    Block block(points);
    block.worker = worker;
    for (block.first = begin; block.first < end; block.first += Block::kRows) {
      const size_t count = smaller(Block::kRows, end - block.first);
      Members members(block.members.data(), count);
      if (shortcut) {
        members = shortcut(block.first, members);
      } else {
        std::iota(members.begin(), members.end(), 0);
      }
      if (!block.read(block.first, count, members)) spatial::throw_bad_coordinate();
      descend(0, block, members, visit);
    }
  });
}

void TopTree::descend(size_t node, Block& block, Members members, const Visit& visit) const {
  if (members.empty()) return;
  const Node here = nodes_[node];
  if (here.first_child == 0) {
    visit(here.cell, block, members);
    return;
  }
  // Writing each member to both sides and keeping one has no branch to mispredict.
  const double* values = block.axis(here.axis);
  size_t below = 0;
  for (size_t at = 0; at < members.size(); ++at) {
    const uint16_t member = members[at];
    members[below] = block.spare[at - below] = member;
    below += static_cast<size_t>(values[member] < here.plane);
  }
  const Members above = members.slice(below, members.size() - below);
  std::copy_n(block.spare.begin(), above.size(), above.begin());
  descend(here.first_child, block, members.slice(0, below), visit);
  descend(here.first_child + 1, block, above, visit);
}

// A straight distance that is surely not less than any whose reported length is `length`. It only has to pick the
// points to send: the search itself decides what is within the length.
double TopTree::reach_of(double length) const {
  return space_.straight(length) * (1 + 1e-9) + wrap_error_ + std::numeric_limits<double>::min();
}

HostArray<Destination> TopTree::assign(const Points& points, double length) const {
  HostArray<Destination> processes(points.count);
  const double reach = reach_of(larger(length, 0.0));
  Shortcut shortcut;
  if (OwnerTable::suits(table_axes_)) {
    const OwnerTable table(table_axes_, reach, [&](const double* point) { return process_of(point); });
    shortcut = [&, table](size_t first, Members members) {
      return members.slice(0, table.look_up(points, first, members, &processes[first]));
    };
  }
  const auto visit = [&](size_t index, const Block& block, Members members) {
    const Cell& cell = cells_[index];
    Destination* own = &processes[block.first];
    for (const uint16_t member : members) own[member] = static_cast<Destination>(cell.process);
    if (length < 0) return;
    for (const Wall wall : cell.walls) {
      const double* values = block.axis(wall.axis);
      for (const uint16_t member : members) {
        if (fabs(values[member] - wall.place) <= reach) own[member] |= kFlag;
      }
    }
    for (const uint16_t member : space_.is_skewed() ? members : Members()) {
      if (is_near_face(block, member, reach)) own[member] |= kFlag;
    }
  };
  locate(points, visit, shortcut);
  return processes;
}

void TopTree::exchange_boxes(const Points& own) {
  const auto first_of = [&](int process) {
    return std::partition_point(cells_.begin(), cells_.end(),
                                [=](const Cell& cell) { return cell.process < process; }) -
           cells_.begin();
  };
  const size_t first = first_of(world_.process());
  const size_t sides = (first_of(world_.process() + 1) - first) * axes_;
  std::vector<std::vector<double>> parts(world_.context().threads, empty_boxes(sides));
  locate(own, [&](size_t cell, const Block& block, Members members) {
    for (int axis = 0; axis < axes_; ++axis) {
      std::array<double, 2> ends{kInfinity, -kInfinity};
      for (const uint16_t member : members) {
        ends = {smaller(ends[0], block.axis(axis)[member]), larger(ends[1], block.axis(axis)[member])};
      }
      join_boxes(&parts[block.worker].at(2 * ((cell - first) * axes_ + axis)), ends.data(), 1);
    }
  });
  for (const std::vector<double>& part : parts) join_boxes(parts[0].data(), part.data(), sides);

  const std::vector<double> of_cells = world_.gather(parts[0]);
  boxes_ = empty_boxes(nodes_.size() * axes_);
  for (size_t node = nodes_.size(); node-- > 0;) {
    double* box = &boxes_[2 * node * axes_];
    const Node here = nodes_[node];
    if (here.first_child != 0) {
      for (const size_t child : {here.first_child, here.first_child + 1}) {
        join_boxes(box, &boxes_[2 * child * axes_], axes_);
      }
    } else if (cells_[here.cell].process != world_.process()) {
      join_boxes(box, &of_cells[2 * here.cell * axes_], axes_);
    }
  }
}

bool TopTree::is_near_face(const Block& block, size_t member, double reach) const {
  if (!space_.is_skewed()) return false;
  double point[spatial::kLatticeAxes];
  for (int axis = 0; axis < axes_; ++axis) point[axis] = block.axis(axis)[member];
  return lattice_.clearance(point, 1, axes_) <= reach;
}

bool TopTree::box_is_near(size_t node, const Block& block, size_t member, double reach) const {
  const double* box = &boxes_[2 * node * axes_];
  if (box[0] > box[1]) return false;
  if (reach == kInfinity) return true;
  const auto is_near_after = [&](const double* translation) {
    // In units of the reach, a square that overflows or vanishes still gives the right answer.
    double sum = 0;
    for (int axis = 0; axis < axes_ && sum <= 1; ++axis) {
      const double by = translation != nullptr ? translation[axis] : 0;
      const double below = (box[2 * axis] - block.axis(axis)[member]) - by;
      const double above = (block.axis(axis)[member] - box[2 * axis + 1]) + by;
      const double gap = smaller(larger(below, above), space_.along()[axis].way_round(-smaller(below, above)));
      if (gap > 0) sum += (gap / reach) * (gap / reach);
    }
    return sum <= 1;
  };
  if (is_near_after(nullptr)) return true;
  const spatial::Translations* table = space_.translations();
  return is_near_face(block, member, reach) &&
         std::any_of(table->vectors, table->vectors + table->count, is_near_after);
}

Crossings TopTree::crossings(const Points& own, const std::function<double(size_t)>& length_of) const {
  std::vector<Crossings> parts(world_.context().threads);
  locate(own, [&](size_t cell, const Block& block, Members members) {
    const std::vector<Wall>& walls = cells_[cell].walls;
    Crossings& found = parts[block.worker];
    std::vector<size_t> pending;
    for (const uint16_t member : members) {
      const double reach = reach_of(length_of(block.first + member));
      const auto is_near = [&](Wall wall) { return fabs(block.axis(wall.axis)[member] - wall.place) <= reach; };
      if (std::any_of(walls.begin(), walls.end(), is_near) || is_near_face(block, member, reach)) pending.push_back(0);
      // Cells are met in z-order, so those of one process come together.
      for (int last_process = -1; !pending.empty();) {
        const size_t node = pending.back();
        pending.pop_back();
        if (!box_is_near(node, block, member, reach)) continue;
        const Node here = nodes_[node];
        if (here.first_child != 0) {
          pending.insert(pending.end(), {here.first_child + 1, here.first_child});
        } else if (cells_[here.cell].process != last_process) {
          last_process = cells_[here.cell].process;
          found.points.push_back(static_cast<uint32_t>(block.first + member));
          found.processes.push_back(static_cast<Destination>(last_process));
        }
      }
    }
  });
  Crossings all;
  for (const Crossings& part : parts) {
    all.points.insert(all.points.end(), part.points.begin(), part.points.end());
    all.processes.insert(all.processes.end(), part.processes.begin(), part.processes.end());
  }
  return all;
}

}  // namespace zf::mpi
