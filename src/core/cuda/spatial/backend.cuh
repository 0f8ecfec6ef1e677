// The GPU as a Backend of spatial/engine_on.h. cpu/spatial/backend.h says what each member is for.
#pragma once

#include "cuda/primitives.cuh"
#include "cuda/watchdog.cuh"
#include "spatial/cluster/groups.h"
#include "spatial/queries/reduction.h"
#include "spatial/wide/atlas.h"

namespace zf::spatial {
struct PairSearch;
}  // namespace zf::spatial

namespace zf::cuda {

template <class Body>
__global__ void call_each(size_t count, Body body) {
  if (thread_index() < count) body(thread_index());
}

// A result on the device, and where in the caller's memory it belongs.
template <class T>
struct Output {
  DeviceArray<T> values;
  T* destination;

  T* data() const { return values.data(); }
  Copy copy() const { return copy_of(destination, values.data(), values.size()); }
};

[[noreturn]] inline void refuse_long_list(uint32_t longest) {
  throw DeviceError("This GPU drives a display, so its driver would stop it before it had sorted over " +
                    std::to_string(longest) + " neighbours of one point. Use device = \"cpu\".");
}

class SpatialBackend {
 public:
  explicit SpatialBackend(Context& /*context*/) {}

  static int device() { return Session::current().device(); }
  static size_t cache_limit() { return cuda::cache_limit(); }

  template <class T>
  using Array = DeviceArray<T>;

  template <class T>
  Array<T> array(size_t count) const {
    return Array<T>(count);
  }

  template <class T>
  Array<T> filled(size_t count, int byte) const {
    Array<T> values(count);
    values.fill_bytes(byte);
    return values;
  }

  template <class T>
  Array<T> to_array(const std::vector<T>& values, size_t count = 0) const {
    return to_device(values, count);
  }

  template <class T>
  std::vector<T> to_host(const T* values, size_t count) const {
    return cuda::to_host(values, count);
  }

  struct Columns {
    std::vector<const double*> addresses;
    Array<double> values;
  };
  static Columns read_columns(const spatial::Points& points);

  template <class T>
  Array<T> input(const T* values, size_t count) const {
    return uploaded(Span(values, count));
  }

  // A query's ordinals lie side by side on the device, where scattered writes would cost more than the search.
  static constexpr bool kWritesByOrdinal = false;
  // Counting by anchors has too few queries a round to fill a card, and takes longer than counting for every point.
  static constexpr bool kCountsByAnchors = false;
  static constexpr bool kSievesPlainPairs = false;
  static constexpr size_t kListedPairs = spatial::kMostListedPairs / kEmulatorSlowness;

  template <class T>
  Output<T> output(T* destination, size_t count) const {
    return {Array<T>(count), destination};
  }

  template <class T>
  static void clear_gaps(const Output<T>& output) {
    output.values.fill_bytes(0);
  }

  template <class... Outputs>
  void deliver(const Outputs&... outputs) const {
    deliver_copies({outputs.copy()...});
  }

  template <class T>
  void deliver(const std::vector<Output<T>>& outputs) const {
    std::vector<Copy> copies(outputs.size());
    std::transform(outputs.begin(), outputs.end(), copies.begin(), [](const auto& output) { return output.copy(); });
    deliver_copies(copies);
  }

  template <class T>
  void deliver_by_ordinal(const Output<T>& output, uint32_t ordinals) const;

  template <class Body>
  void for_each(size_t count, Body body) const {
    launch(call_each<Body>, grid_for(count), count, body);
  }
  template <class Body>
  void for_each_task(size_t count, Body body) const {
    for_each(count, body);
  }
  template <class Key>
  void sort_pairs(Array<Key>& keys, Array<uint32_t>& values, int key_bits) const {
    cuda::sort_pairs(keys, values, key_bits);
  }
  template <class T>
  void exclusive_sum(T* values, size_t count) const {
    cuda::exclusive_sum(values, count);
  }
  static Array<uint32_t> flagged_indices(const uint8_t* flags, size_t count) {
    return cuda::flagged_indices(flags, count);
  }
  static Flagged select(const uint8_t* flags, size_t count) { return select_flagged(flags, count); }
  // Reading the count means waiting for the device. Up to a million items, working on spare ones costs less.
  static size_t room_for(const uint32_t* count, size_t most) {
    return most <= size_t{1} << 20 ? most : read_value(count);
  }

  static std::vector<spatial::Extent> survey(const double* values, size_t count, int axes);
  static void split_cells(const spatial::TreeView& tree, const spatial::Source& source,
                          const Array<spatial::Cut>& cuts);
  static void fit_boxes(const spatial::TreeView& tree, uint32_t first, uint32_t count);

  // An interrupt makes long kernels return early, so their results may be used only after a wait, which then throws.
  // Most searches wait themselves. nearest() and within() do not, since delivering their results does; any other use of
  // those must call wait() first. Linking needs no wait: cut short, it still leaves a valid union-find forest.
  static void wait() { synchronize(); }
  static void nearest(const spatial::TreeView& tree, const spatial::TreeView& queries,
                      const spatial::NearestSearch& search);
  void within(const spatial::TreeView& tree, const spatial::TreeView& queries,
              const spatial::RadiusSearch& search) const;
  template <class Reducer>
  void fold(const spatial::TreeView& tree, const spatial::TreeView& queries,
            const spatial::Fold<Reducer>& search) const;
  static void count_pairs(const spatial::TreeView& tree, const spatial::TreeView& queries,
                          const spatial::PairSearch& search);
  static void link_within_leaves(const spatial::TreeView& tree, const spatial::LinkSearch& search);
  static void link_across_leaves(const spatial::TreeView& tree, const spatial::LinkSearch& search);
  static void find_bridges(const spatial::TreeView& tree, const spatial::BridgeSearch& search);
  static void tally(const spatial::Grouping& points, spatial::Tally* tallies);
  void sort_lists(const spatial::RadiusSearch& search, size_t queries) const;

  // Rough points lie as tensor cores take them: in squares of 8 points by 8 axes, four of which make a group of 16 by
  // 16. A panel has eight groups for its first 16 axes, and then those for the next. See products.cuh.
  struct PanelLayout {
    using Rough = spatial::Half;

    static int width(int axes) { return divide_up(axes, 16) * 16; }
    ZF_HD static size_t place(size_t slot, int axis, int width) {
      const uint32_t point = slot % spatial::kPanelSize;
      const uint32_t square = point / 16 * 4 + axis % 16 / 8 * 2 + point % 16 / 8;
      return (slot / spatial::kPanelSize * width + axis / 16 * 16) * spatial::kPanelSize + square * 64 + point % 8 * 8 +
             axis % 8;
    }
  };
  static bool repays_atlas(const spatial::Points& points, size_t queries, bool is_built);
  static void find_shortfalls(const spatial::ShortfallSearch& search);
  // Defined in screen.cu, for each Errand.
  template <class Errand>
  static void screen(const spatial::Screening& screening, const Errand& errand);

  // Throws if a watchdog would end the sort of a list. nvcc allows no device lambda in a private member.
  void refuse_long_lists(const spatial::RadiusSearch& search, size_t queries) const;

 private:
  static void deliver_copies(const std::vector<Copy>& copies) {
    prepare_download(copies);
    download(copies);
  }
};

}  // namespace zf::cuda
