#include "spatial/space/space.h"

namespace zf::spatial {

Space Space::skewed(int columns, const Lattice& lattice) {
  Space space(std::vector<Axis>(static_cast<size_t>(columns)));
  space.translations_ = std::make_shared<Translations>(Translations::of(lattice));
  return space;
}

Space Space::globe() {
  Space space(std::vector<Axis>(3));
  space.surface_ = Surface::kGlobe;
  return space;
}

Space Space::normalised(int columns, Surface surface) {
  Space space(std::vector<Axis>(static_cast<size_t>(columns)));
  space.surface_ = surface;
  return space;
}

Space Space::separated(Separation separation) const {
  Space space = *this;
  space.along_.resize(along_.size() + separation.axes);
  space.separation_ = separation;
  return space;
}

bool Space::operator==(const Space& other) const {
  const Lattice own = lattice();
  const Lattice others = other.lattice();
  for (int vector = 0; vector < kLatticeAxes; ++vector) {
    if (!std::equal(own.vectors[vector], own.vectors[vector] + kLatticeAxes, others.vectors[vector])) return false;
  }
  return surface_ == other.surface_ &&
         std::equal(along_.begin(), along_.end(), other.along_.begin(), other.along_.end(),
                    [](Axis a, Axis b) { return a.period == b.period; });
}

Space Space::embedded(int axes, double scale) const {
  Space flat(along_);
  flat.along_.resize(axes);
  for (Axis& axis : flat.along_) axis.period *= scale;
  if (is_skewed()) flat.translations_ = std::make_shared<Translations>(translations_->scaled(scale));
  flat.is_embedded_ = true;
  return flat;
}

double Space::longest_turn() const {
  double longest = lattice().longest;
  for (const Axis axis : along_) longest = larger(longest, axis.wraps() ? axis.period : 0);
  return longest;
}

}  // namespace zf::spatial
