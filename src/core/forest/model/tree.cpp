#include "forest/model/tree.h"

#include "base/error.h"

namespace zf::forest {

std::vector<size_t> tree_offsets(Span<const uint8_t> forest, int64_t trees, int classes) {
  const auto damaged = [](const std::string& how) { return InputError("The stored forest is damaged: " + how + "."); };
  std::vector<size_t> offsets{0};
  for (int64_t tree = 1; tree <= trees; ++tree) {
    const size_t rest = forest.size() - offsets.back();
    if (rest < sizeof(TreeHeader)) throw damaged("it ends before tree " + std::to_string(tree));
    const TreeHeader header = Tree::at(forest.data() + offsets.back()).header;
    const bool has_classes = header.leaf_kind == LeafKind::small_class || header.leaf_kind == LeafKind::class_code;
    const bool right_kind = classes == 0 ? header.leaf_kind == LeafKind::mean : has_classes;
    if (!right_kind || header.splits == kDamaged || header.bytes() > rest) {
      throw damaged("tree " + std::to_string(tree) + " has the wrong length or kind of leaf");
    }
    offsets.push_back(offsets.back() + header.bytes());
  }
  if (offsets.back() != forest.size()) throw damaged("it goes on after its last tree");
  return offsets;
}

}  // namespace zf::forest
