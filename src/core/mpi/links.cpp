// A union-find forest spread over the processes, in which a parent's label is lower than its child's.
//
// A process that hangs another's label under a parent tells that process. The link then has its higher end at home, and
// any link that it gives rise to goes to a lower process, so the exchange ends within as many rounds as there are
// processes, however often a group winds through them.
#include "mpi/links.h"

#include "cpu/primitives.h"

namespace zf::mpi {
namespace {

// Each label's parent, in one array with open addressing: the time goes to cache misses.
class Parents {
 public:
  static constexpr Label kNone = ~Label{0};
  struct Entry {
    Label label;
    Label parent;
  };

  explicit Parents(size_t expected) : entries_(empty_entries(size_t{4} << bit_width(expected / 2))) {}

  // A new label is its own parent. The reference lasts until the next new label.
  Label& operator[](Label label) {
    Entry* entry = find(label);
    if (entry->label == kNone) {
      if (2 * ++used_ > entries_.size()) {
        for (const Entry old : std::exchange(entries_, empty_entries(2 * entries_.size()))) {
          if (old.label != kNone) *find(old.label) = old;
        }
        entry = find(label);
      }
      *entry = {label, label};
    }
    return entry->parent;
  }

  // Changes nothing, so threads may share it.
  Label root_of(Label label) const {
    for (const Entry* entry = find(label); entry->label != kNone && entry->parent != label; entry = find(label)) {
      label = entry->parent;
    }
    return label;
  }

  void prefetch(Label label) const { __builtin_prefetch(&entries_[home_of(label)]); }
  Span<const Entry> entries() const { return entries_.span(); }

 private:
  static HostArray<Entry> empty_entries(size_t count) {
    HostArray<Entry> entries(count);
    std::fill(entries.begin(), entries.end(), Entry{kNone, kNone});
    return entries;
  }

  size_t home_of(Label label) const { return label * 0x9E3779B97F4A7C15ULL >> 32 & (entries_.size() - 1); }

  Entry* find(Label label) const {
    size_t at = home_of(label);
    while (entries_[at].label != label && entries_[at].label != kNone) at = (at + 1) & (entries_.size() - 1);
    return &entries_[at];
  }

  HostArray<Entry> entries_;
  size_t used_ = 0;
};

// How many labels ahead a loop asks for their entries.
constexpr size_t kAhead = 8;

class Forest {
 public:
  Forest(int process, size_t links) : process_(process), parents_(2 * links) {}

  bool is_own(Label label) const { return label >> 32 == static_cast<Label>(process_); }

  // Adds the label if it is new.
  Label root_of(Label label) {
    Label root = label;
    for (Label parent = 0; (parent = parents_[root]) != root;) root = parent;
    while (label != root) label = std::exchange(parents_[label], root);
    return root;
  }

  // Returns the links that other processes must hear of, each for the process of its end `a`.
  std::vector<Link> unite(Span<const Link> links) {
    std::vector<Link> news;
    for (size_t at = 0; at < links.size(); ++at) {
      const Link link = links[at];
      const Link soon = links[smaller(at + kAhead, links.size() - 1)];
      parents_.prefetch(soon.a);
      parents_.prefetch(soon.b);
      const Label a = root_of(link.a);
      const Label b = root_of(link.b);
      if (a == b) continue;
      parents_[larger(a, b)] = smaller(a, b);
      if (!is_own(larger(a, b))) news.push_back({larger(a, b), smaller(a, b)});
    }
    return news;
  }

  // The first points of this process's fragments, in no order.
  std::vector<uint32_t> own_points() const {
    std::vector<uint32_t> points;
    for (const Parents::Entry entry : parents_.entries()) {
      if (is_own(entry.label)) points.push_back(static_cast<uint32_t>(entry.label));
    }
    return points;
  }

  std::vector<Label> roots_of(Context& context, Span<const uint32_t> points) const {
    std::vector<Label> roots(points.size());
    parallel_for(context, points.size(), size_t{1} << 12, [&](size_t begin, size_t end, int) {
      for (size_t at = begin; at < end; ++at) roots[at] = parents_.root_of(label_of(process_, points[at]));
    });
    return roots;
  }

  // Asks each label's process for its root. Returns the roots that were lower than their labels, since the processes of
  // those may know of lower ones still.
  std::vector<Label> climb(Communicator& world, const std::vector<Label>& labels) {
    const Route route(world, labels.size(),
                      [&](size_t at) { return is_own(labels[at]) ? kNowhere : labels[at] >> 32; });
    const auto asked = route.send([&](size_t at) { return labels[at]; });
    const auto answers = route.answer([&](size_t at) {
      parents_.prefetch(asked[smaller(at + kAhead, asked.size() - 1)]);
      return root_of(asked[at]);
    });
    std::vector<Label> lower;
    for (size_t at = 0; at < labels.size(); ++at) {
      if (is_own(labels[at]) || answers[at] == labels[at]) continue;
      parents_[labels[at]] = answers[at];
      lower.push_back(root_of(answers[at]));
    }
    return lower;
  }

 private:
  int process_;
  Parents parents_;
};

}  // namespace

Fragments::Fragments(Communicator& world, const std::vector<Link>& links) {
  Context& context = world.context();
  Forest forest(world.process(), links.size());
  for (std::vector<Link> news = forest.unite(links); world.highest(news.size()) > 0;) {
    const Route route(world, news.size(), [&](size_t link) { return news[link].a >> 32; });
    news = forest.unite(route.send([&](size_t link) { return news[link]; }).span());
  }
  std::vector<uint32_t> points = forest.own_points();
  for (std::vector<Label> tops = forest.roots_of(context, points); world.highest(tops.size()) > 0;) {
    tops = forest.climb(world, tops);
  }

  // Being asked has told each process which of its groups are roots.
  points = forest.own_points();
  firsts_ = HostArray<uint32_t>(points.size());
  std::copy(points.begin(), points.end(), firsts_.begin());
  HostArray<uint32_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  cpu::sort_pairs(context, firsts_, order, 31);
  const std::vector<Label> roots = forest.roots_of(context, firsts_.span());
  const Route& route = to_roots_.emplace(world, size(), [&](size_t fragment) { return roots[fragment] >> 32; });
  roots_ = route.send([&](size_t fragment) { return static_cast<uint32_t>(roots[fragment]); });
  parallel_for(context, roots_.size(), size_t{1} << 12, [&](size_t begin, size_t end, int) {
    for (uint32_t& root : roots_.span().slice(begin, end - begin)) {
      root = static_cast<uint32_t>(std::lower_bound(firsts_.begin(), firsts_.end(), root) - firsts_.begin());
    }
  });
}

}  // namespace zf::mpi
