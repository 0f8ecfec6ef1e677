// Growing forests and using them, with the same results on any number of threads.
#include "forest_fixture.h"

namespace zf::forest {
namespace {

class Growth : public Forest {
 protected:
  void expect_same_on_one_thread(const Data& data, Criterion criterion, const GrowthOptions& options = {}) {
    context_.threads = 3;
    const Fit fit = grow(data, criterion, 4, options);
    const std::vector<uint64_t> predictions = predict(fit, data, Wanted::response);
    for (const auto& use : uses(fit, data)) use();
    context_.threads = 1;
    const Fit alone = grow(data, criterion, 4, options);
    EXPECT_EQ(fit.bytes, alone.bytes);
    EXPECT_EQ(fit.votes, alone.votes);
    EXPECT_EQ(fit.importance, alone.importance);
    EXPECT_EQ(predictions, predict(alone, data, Wanted::response));
  }
};

TEST_F(Growth, ThreadsAgreeForEachCriterionAndSizeOfNode) {
  for (const size_t rows : {1, 5, 300, 5000}) {
    for (const bool weighted : {false, true}) {
      SCOPED_TRACE(testing::Message() << rows << " rows, weighted " << weighted);
      for (const int classes : {2, 5, 70}) expect_same_on_one_thread(Data(rows, classes, weighted), Criterion::gini);
      for (const Criterion criterion : {Criterion::entropy, Criterion::tabulated, Criterion::balanced_gini}) {
        expect_same_on_one_thread(Data(rows, 3, weighted), criterion);
      }
      expect_same_on_one_thread(Data(rows, 0, weighted), Criterion::mse);
      expect_same_on_one_thread(Data(rows, 0, weighted), Criterion::poisson);
      Data several(rows, 0, weighted);
      several.widen(3);
      expect_same_on_one_thread(several, Criterion::mse);
    }
  }
}

TEST_F(Growth, ThreadsAgreeOnManyRowsAndLimitedTrees) {
  GrowthOptions options;
  options.sampling = {7, false, 0.5, true};
  options.max_leaves = 20;
  options.min_leaf_size = 3;
  expect_same_on_one_thread(Data(140000, 2, false), Criterion::gini, options);
}

TEST_F(Growth, ThreadsAgreeForEachWayToDrawAndTune) {
  std::vector<int32_t> clusters(300);
  for (size_t row = 0; row < clusters.size(); ++row) clusters[row] = static_cast<int32_t>(row % 37 + 1);
  for (int way = 0; way < 16; ++way) {
    SCOPED_TRACE(way);
    const Data data(clusters.size(), way < 8 ? 0 : 3, true);
    const Criterion criterion = way < 8 ? Criterion::mse : Criterion::gini;
    GrowthOptions options;
    options.sampling = {
        7, (way & 1) != 0, 0.7, (way & 2) != 0, true, (way & 4) != 0 ? clusters : Span<const int32_t>()};
    options.min_node_size = kTuned;
    const Fit fit = grow(data, criterion, 20, options);
    for (const auto& use : uses_of_leaves(fit, data)) use();
    expect_same_on_one_thread(data, criterion, options);
    context_.threads = 3;
  }
}

TEST_F(Growth, ATrialOfSizesStartsWithTheVotesOfFullTrees) {
  const Data data(3000, 3, false);
  const Fit fit = grow(data, Criterion::gini, 8);
  std::vector<double> votes(kSizes * fit.votes.size());
  std::vector<int32_t> voters(data.rows());
  api::try_sizes(context_, data.table(), 0, data.response, fit.options, {votes, voters, {}});
  EXPECT_EQ(voters, fit.voters);
  EXPECT_TRUE(std::equal(fit.votes.begin(), fit.votes.end(), votes.begin()));
}

TEST_F(Growth, ThreadsAgreeOnSurvivalAndCausalForests) {
  for (const size_t rows : {2, 300, 9000}) {
    for (const uint32_t causes : {0, 1, 8}) {
      SCOPED_TRACE(testing::Message() << rows << " rows, " << causes << " causes");
      Data data(rows, 0, causes != 1);
      context_.threads = 3;
      const Fit fit = grow_relabelled(data, causes, 4);
      const std::vector<uint64_t> sums = sum_leaves(fit, data);
      context_.threads = 1;
      const Fit alone = grow(data, Criterion::mse, 4, fit.options);
      EXPECT_EQ(fit.bytes, alone.bytes);
      EXPECT_EQ(fit.votes, alone.votes);
      EXPECT_EQ(sums, sum_leaves(alone, data));
    }
  }
}

TEST_F(Growth, ItLearns) {
  const Data data(3000, 2, false);
  const Fit fit = grow(data, Criterion::gini, 20);
  EXPECT_LT(forest::out_of_bag_error(context_, fit.open().shape(), data.response, fit.votes.data(), fit.voters.data()),
            0.07);
  EXPECT_EQ(std::max_element(fit.importance.begin(), fit.importance.end()), fit.importance.begin());
}

}  // namespace
}  // namespace zf::forest
