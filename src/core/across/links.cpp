// A union-find forest spread over the ranks, in which a parent's label is lower than its child's.
//
// A rank that hangs another's label under a parent tells that rank. The link then has its higher end at home, and any
// link that it gives rise to goes to a lower rank, so the exchange ends within as many rounds as there are ranks,
// however often a group winds through them.
#include "across/links.h"

#include <algorithm>

namespace zf::across {
namespace {

// Each label's parent, in one array with open addressing: a map of nodes spends five times as long on cache misses.
class Parents {
 public:
  struct Entry {
    Label label = 0;  // No group has the number 0.
    Label parent = 0;
  };

  explicit Parents(size_t expected) : entries_(size_t{4} << bit_width(expected / 2)) {}

  // A new label is its own parent. The reference lasts until the next new label.
  Label& operator[](Label label) {
    Entry* entry = find(label);
    if (entry->label == 0) {
      if (2 * ++used_ > entries_.size()) {
        for (const Entry old : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
          if (old.label != 0) *find(old.label) = old;
        }
        entry = find(label);
      }
      *entry = {label, label};
    }
    return entry->parent;
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  Entry* find(Label label) {
    const size_t mask = entries_.size() - 1;
    size_t at = label * 0x9E3779B97F4A7C15ULL >> 32 & mask;
    while (entries_[at].label != label && entries_[at].label != 0) at = (at + 1) & mask;
    return &entries_[at];
  }

  std::vector<Entry> entries_;
  size_t used_ = 0;
};

class Forest {
 public:
  Forest(int rank, size_t links) : rank_(rank), parents_(2 * links) {}

  bool is_own(Label label) const { return label >> 32 == static_cast<Label>(rank_); }

  // Adds the label if it is new.
  Label root_of(Label label) {
    Label root = label;
    for (Label parent = 0; (parent = parents_[root]) != root;) root = parent;
    while (label != root) label = std::exchange(parents_[label], root);
    return root;
  }

  // Returns the links that other ranks must hear of, each for the rank of its end `a`.
  std::vector<Link> unite(Span<const Link> links) {
    std::vector<Link> news;
    for (const Link link : links) {
      const Label a = root_of(link.a);
      const Label b = root_of(link.b);
      if (a == b) continue;
      parents_[larger(a, b)] = smaller(a, b);
      if (!is_own(larger(a, b))) news.push_back({larger(a, b), smaller(a, b)});
    }
    return news;
  }

  std::vector<Label> own_labels() const {
    std::vector<Label> labels;
    for (const Parents::Entry entry : parents_.entries()) {
      if (entry.label != 0 && is_own(entry.label)) labels.push_back(entry.label);
    }
    return labels;
  }

  // Asks the rank of each label's root for that root's own, and returns whether any was lower.
  bool climb(Team& team, const std::vector<Label>& labels) {
    std::vector<Label> roots;
    for (const Label label : labels) {
      if (const Label root = root_of(label); !is_own(root)) roots.push_back(root);
    }
    const Route route(team, roots.size(), [&](size_t at) { return roots[at] >> 32; });
    const auto asked = route.send([&](size_t at) { return roots[at]; });
    const auto answers = route.answer([&](size_t at) { return root_of(asked[at]); });
    bool moved = false;
    for (size_t at = 0; at < roots.size(); ++at) {
      if (answers[at] == roots[at]) continue;
      parents_[roots[at]] = answers[at];
      moved = true;
    }
    return moved;
  }

 private:
  int rank_;
  Parents parents_;
};

}  // namespace

Fragments::Fragments(Team& team, const std::vector<Link>& links, size_t own_groups)
    : team_(team), words_(own_groups / 32 + 1), before_(words_.size()) {
  Forest forest(team.rank(), links.size());
  for (std::vector<Link> news = forest.unite(links); team.highest(news.size()) > 0;) {
    const Route route(team, news.size(), [&](size_t link) { return news[link].a >> 32; });
    news = forest.unite(route.send([&](size_t link) { return news[link]; }).span());
  }
  const std::vector<Label> linked = forest.own_labels();
  while (team.highest(forest.climb(team, linked) ? 1 : 0) > 0) {
  }

  // Being asked has told each rank which of its groups are roots.
  const std::vector<Label> labels = forest.own_labels();
  for (const Label label : labels) words_[static_cast<uint32_t>(label) / 32] |= 1U << label % 32;
  for (size_t word = 1; word < words_.size(); ++word) before_[word] = before_[word - 1] + count_bits(words_[word - 1]);
  roots_.resize(labels.size());
  groups_.resize(labels.size());
  for (const Label label : labels) {
    const size_t fragment = index_of(static_cast<uint32_t>(label));
    groups_[fragment] = static_cast<uint32_t>(label);
    roots_[fragment] = forest.root_of(label);
  }
}

}  // namespace zf::across
