// The CPU as a Backend of spatial/engine_on.h: the arrays, loops and searches from which the shared steps are made. The
// GPU's, in cuda/spatial/backend.cuh, has the same members, and the comments here hold for both.
#pragma once

#include "cpu/primitives.h"
#include "spatial/cluster/groups.h"
#include "spatial/queries/reduction.h"
#include "spatial/wide/atlas.h"

namespace zf::spatial {
struct PairSearch;
}  // namespace zf::spatial

namespace zf::cpu {

class SpatialBackend {
 public:
  explicit SpatialBackend(Context& context) : context_(context) {}

  static int device() { return kCpuDevice; }
  static size_t cache_limit() { return host_cache_limit(); }

  // Arrays, in the backend's memory. array() leaves one uninitialised, and filled() sets each of its bytes.
  template <class T>
  using Array = HostArray<T>;

  template <class T>
  Array<T> array(size_t count) const {
    return Array<T>(count);
  }

  template <class T>
  Array<T> filled(size_t count, int byte) const {
    Array<T> values(count);
    parallel_for(context_, count, chunk_size(context_, count), [&](size_t begin, size_t end, int) {
      memset(static_cast<void*>(&values[begin]), byte, (end - begin) * sizeof(T));
    });
    return values;
  }

  // An array that starts with `values`, of at least `count` elements.
  template <class T>
  Array<T> to_array(const std::vector<T>& values, size_t count = 0) const {
    Array<T> copy(larger(values.size(), count));
    std::copy(values.begin(), values.end(), copy.begin());
    return copy;
  }

  template <class T>
  std::vector<T> to_host(const T* values, size_t count) const {
    return {values, values + count};
  }

  // The caller's memory. A GPU copies it in for read_columns() and input(), and copies an output() back for deliver().
  // The CPU reads and writes it in place.
  struct Columns {
    std::vector<const double*> addresses;
  };
  // Whether a search writes a wide result as the R matrix that it is. If not, it writes list by list, and
  // deliver_by_ordinal() transposes that.
  static constexpr bool kWritesByOrdinal = true;
  static constexpr bool kCountsByAnchors = true;                         // See spatial/cluster/cores.h.
  static constexpr bool kSievesPlainPairs = true;                        // See spatial/queries/pair_sieve.h.
  static constexpr size_t kListedPairs = spatial::kMostListedPairs / 8;  // In one batch of the nearest.
  static Columns read_columns(const spatial::Points& points) { return {points.columns}; }

  template <class T>
  Span<const T> input(const T* values, size_t count) const {
    return {values, count};
  }
  template <class T>
  Span<T> output(T* destination, size_t count) const {
    return {destination, count};
  }
  // For an output of structs, whose padding no one writes: a GPU would otherwise deliver bytes that were never set.
  template <class Output>
  static void clear_gaps(const Output& /*output*/) {}
  template <class... Outputs>
  void deliver(const Outputs&... /*outputs*/) const {}
  template <class Output>
  void deliver_by_ordinal(const Output& /*output*/, uint32_t /*ordinals*/) const {}

  // Loops. A body is called once for each index, in any order.
  template <class Body>
  void for_each(size_t count, Body body) const {
    parallel_each(context_, count, body);
  }
  // For steps that are long or uneven.
  template <class Body>
  void for_each_task(size_t count, Body body) const {
    parallel_for(context_, count, 256, [&](size_t begin, size_t end, int) {
      for (size_t index = begin; index < end; ++index) body(index);
    });
  }
  // A stable sort by the lowest `key_bits`. It may replace the arrays, so take their data() again afterwards.
  template <class Key>
  void sort_pairs(Array<Key>& keys, Array<uint32_t>& values, int key_bits) const {
    cpu::sort_pairs(context_, keys, values, key_bits);
  }
  template <class T>
  void exclusive_sum(T* values, size_t count) const {
    cpu::exclusive_sum(context_, values, count);
  }
  // The indices whose flags are not 0, ascending.
  Array<uint32_t> flagged_indices(const uint8_t* flags, size_t count) const {
    return cpu::flagged_indices(context_, flags, count);
  }

  // The same without a wait for the device: the count is in the backend's memory, and the array may be longer.
  struct Flagged {
    Array<uint32_t> indices;
    uint32_t found = static_cast<uint32_t>(indices.size());

    const uint32_t* count() const { return &found; }
  };
  Flagged select(const uint8_t* flags, size_t count) const { return {flagged_indices(flags, count)}; }
  // How many items to make room for, where `count` is such a count and at most `most`. A GPU may answer `most`, which
  // spares it the wait.
  static size_t room_for(const uint32_t* count, size_t /*most*/) { return *count; }

  // The extent of each axis of row-major values.
  std::vector<spatial::Extent> survey(const double* values, size_t count, int axes) const;
  // Orders the points of each cell into leaves, and copies them into the tree. tree.rows comes with each point's index
  // in the source, and leaves with its row.
  void split_cells(const spatial::TreeView& tree, const spatial::Source& source, const Array<spatial::Cut>& cuts) const;
  // Sets the boxes and first rows of some nodes from their points or children.
  void fit_boxes(const spatial::TreeView& tree, uint32_t first, uint32_t count) const;

  // Searches of a tree: see spatial/queries/searches.h. After nearest() or within(), call wait() before any use of the
  // results but their delivery.
  static void wait() {}
  void nearest(const spatial::TreeView& tree, const spatial::TreeView& queries,
               const spatial::NearestSearch& search) const;
  void within(const spatial::TreeView& tree, const spatial::TreeView& queries,
              const spatial::RadiusSearch& search) const;
  // Defined in fold.h.
  template <class Reducer>
  void fold(const spatial::TreeView& tree, const spatial::TreeView& queries,
            const spatial::Fold<Reducer>& search) const;
  void count_pairs(const spatial::TreeView& tree, const spatial::TreeView& queries,
                   const spatial::PairSearch& search) const;
  void link_within_leaves(const spatial::TreeView& tree, const spatial::LinkSearch& search) const;
  void link_across_leaves(const spatial::TreeView& tree, const spatial::LinkSearch& search) const;
  void find_bridges(const spatial::TreeView& tree, const spatial::BridgeSearch& search) const;
  // Adds each point to its root's tally.
  void tally(const spatial::Grouping& points, spatial::Tally* tallies) const;
  // Sorts and finishes the lists that a RadiusErrand leaves.
  void sort_lists(const spatial::RadiusSearch& search, size_t queries) const;

  // Searches of an atlas, which have ended when they return. A panel's rough points lie axis by axis.
  struct PanelLayout {
    using Rough = spatial::Single;

    static int width(int axes) { return axes; }
    static size_t place(size_t slot, int axis, int width) {
      return (slot / spatial::kPanelSize * width + axis) * spatial::kPanelSize + slot % spatial::kPanelSize;
    }
  };
  // Whether the nearest neighbours of so many queries are found sooner in an atlas than by brute force.
  static bool repays_atlas(const spatial::Points& /*points*/, size_t queries, bool is_built) {
    return is_built || queries >= 768;
  }
  void find_shortfalls(const spatial::ShortfallSearch& search) const;
  // Defined in screen.h.
  template <class Errand>
  void screen(const spatial::Screening& screening, const Errand& errand) const;

 private:
  Context& context_;
};

}  // namespace zf::cpu
