// Using forests whose stored form is damaged.
#include "forest_fixture.h"

namespace zf::forest {
namespace {

bool is_refused(const std::function<void()>& use) {
  try {
    use();
  } catch (const InputError&) {
    return true;
  }
  return false;
}

TEST_F(Forest, DamagedCohortsAndMomentsGiveAResultOrAnInputError) {
  context_.threads = 1;
  for (const uint32_t causes : {0, 2}) {
    Data data(30, 0, true);
    const Fit sound = grow_relabelled(data, causes, 2);
    size_t refusals = 0;
    for (size_t byte = 0; byte < sound.bytes.size(); ++byte) {
      for (const uint8_t value : {0, 3, 255}) {
        Fit fit = sound;
        fit.bytes[byte] = value;
        refusals += is_refused([&] { sum_leaves(fit, data); }) ? 1 : 0;
      }
    }
    EXPECT_GT(refusals, sound.bytes.size() / 8);
  }
}

// Damage may go unnoticed, as a changed threshold must. It may never lead outside the bytes, or round in a circle.
TEST_F(Forest, DamagedBytesGiveAResultOrAnInputError) {
  constexpr std::array<uint8_t, 6> kTelling{0, 1, 3, 127, 128, 255};
  context_.threads = 1;
  std::mt19937 random(1);
  for (const int classes : {0, 3}) {
    const Data data(40, classes, classes != 0);
    GrowthOptions options;
    options.min_leaf_size = 3;
    const Fit full = grow(data, classes == 0 ? Criterion::mse : Criterion::gini, 2, options);
    for (const Fit& sound : {full, quantize(full)}) {
      size_t refusals = 0;
      // Every byte takes its turn, with up to two others.
      for (size_t round = 0; round < kTelling.size() * sound.bytes.size(); ++round) {
        Fit fit = sound;
        fit.bytes[round / kTelling.size()] = kTelling[round % kTelling.size()];
        for (size_t more = random() % 3; more > 0; --more) fit.bytes[random() % fit.bytes.size()] = random();
        for (const auto& use : uses(fit, data)) refusals += is_refused(use) ? 1 : 0;
      }
      EXPECT_GT(refusals, sound.bytes.size());
      for (size_t length = 0; length < sound.bytes.size(); ++length) {
        Fit fit = sound;
        fit.bytes = std::vector<uint8_t>(sound.bytes.data(), sound.bytes.data() + length);
        EXPECT_TRUE(is_refused([&] { fit.open(); })) << "cut to " << length << " bytes";
      }
    }
  }
}

TEST_F(Forest, DamagedBytesAreSafeInTheUsesOfLeaves) {
  context_.threads = 1;
  std::mt19937 random(1);
  for (const int classes : {0, 3}) {
    const Data data(20, classes, false);
    const Fit sound = grow(data, classes == 0 ? Criterion::mse : Criterion::gini, 4);
    size_t refusals = 0;
    for (size_t byte = 0; byte < sound.bytes.size(); ++byte) {
      Fit fit = sound;
      fit.bytes[byte] = random();
      for (const auto& use : uses_of_leaves(fit, data)) refusals += is_refused(use) ? 1 : 0;
    }
    EXPECT_GT(refusals, sound.bytes.size() / 2);
  }
}

TEST_F(Forest, DamagedListsGiveAResultOrAnInputError) {
  context_.threads = 1;
  std::mt19937 random(1);
  const auto damage = [&](std::vector<uint32_t>& words) {
    if (random() % 2 == 0) words[random() % words.size()] = random() % 4 == 0 ? random() : random() % 64;
  };
  for (const bool weighted : {false, true}) {
    const Data data(60, 0, weighted);
    const Fit fit = grow(data, Criterion::mse, 3);
    int refusals = 0;
    for (int round = 0; round < 1000; ++round) refusals += is_refused([&] { medians(fit, data, damage); }) ? 1 : 0;
    EXPECT_GT(refusals, 100);
  }
}

}  // namespace
}  // namespace zf::forest
