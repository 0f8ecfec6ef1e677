#' How a forest is grown
#'
#' Exactly what [gpu_forest()] and [gpu_causal_forest()] compute. Every device, number of threads and memory limit gives
#' the same trees.
#'
#' @section The sample:
#' A tree makes `round(sample_fraction * n)` draws, and at least one, from the `n` rows of positive weight, after
#' `counts` has repeated them. With `balance`, it makes `round(sample_fraction * m)` draws from each class, where `m` is
#' the size of the rarest. Criteria and leaves add up the rows' *mass*, which without weights is their draws.
#' `min_node_size` and `min_leaf_size` always count draws.
#'
#' @section Weights:
#' A pure leaf cancels a weight that only multiplies mass, so rows are drawn by weight. A row of weight \eqn{w}, times
#' its class's, has the *rate* \eqn{w \sum w / \sum w^2}{w sum(w) / sum(w^2)}. The rates add up to the effective number
#' of rows, which takes the place of `n`, or within a class of `m`. Four limits keep trees fed and rows out of bag:
#'
#' * In those two sums, no weight counts for more than 10 times the eleventh heaviest.
#' * No rate is above 3.
#' * If the rates add up to less than 100, or half the rows if that is less, all rise until they reach it.
#' * So do those of a class that add up to less than 10, or a tenth of its rows if that is less.
#'
#' With replacement, each draw picks a row in proportion to its rate. Without, a row's chance to be in the sample is in
#' proportion to its rate, up to 0.95, or to halfway between the mean chance and 1 if that is more. That sample is
#' systematic, in a random order. With `replace = FALSE, sample_fraction = 1` and no `balance`, a tree has every row.
#'
#' Whatever part of its weight a row's expected draws do not express multiplies its mass. With `balance`, a class's mass
#' is thus in proportion to its mean weight. In a weighted fit of format 1 or 2, all rates are 1.
#'
#' @section Clusters:
#' A tree draws clusters as it would rows, and each row gets its cluster's draws, up to 16. With weights or `balance`,
#' each row has the rate above, scaled with `balance` to the same total in each class. A cluster's rate is
#' \eqn{\sum r^2 / \sum r}{sum(r^2) / sum(r)} over its rows' rates, or with `balance` their highest. A row of a lower
#' rate keeps that share of the draws, rounded at random, so classes are balanced on average. A row is out of bag only
#' if its cluster has no draw.
#'
#' @section When a node is split:
#' A node stays a leaf if its rows have one response, if it has at most `min_node_size` draws, if it is at `max_depth`,
#' or if none of the columns that it tries has a cut that is allowed. Otherwise it is split, even for no gain, so
#' interactions without main effects are found.
#'
#' With `max_leaves`, the leaf whose split gains most is split next, and of equal gains the leftmost.
#'
#' A node's split does not depend on `min_node_size`, so a larger size only cuts the same tree short. That is how
#' `"auto"` scores every size from one growth. Of equal losses, the smallest size wins.
#'
#' A leaf holds its rows' mean response, or each class's share, by mass.
#'
#' @section The columns:
#' Each node puts the columns in a random order of its own, and tries the first `mtry` that vary among its rows. A
#' column varies if it has two values there, or one value and a missing one. Constant columns do not count, so sparse
#' indicators do not crowd out the rest.
#'
#' @section The cuts:
#' Only the order of a column's values matters. A value's *rank* is its place among the column's distinct values.
#'
#' A node of up to 2,048 distinct rows tries every cut between adjacent values. A larger node divides the ranks from
#' its own lowest to its own highest into 256 equal bins, and tries the cuts between bins. Where it spans at most 256
#' ranks, that is again every cut. The bins narrow with each split, so they do not limit a tree's resolution.
#'
#' A cut is allowed if each side gets `min_leaf_size` draws. Its threshold lies midway between the node's highest value
#' on the left and its lowest on the right. Values up to the threshold go left.
#'
#' Missing values are tried on both sides of every cut, and also alone on the right. Where the node has none, a missing
#' value will go to the side with more mass, or left on a tie.
#'
#' @section The criteria:
#' The best cut has the greatest fall in impurity: the node's, less its two children's. For mass \eqn{M}, class shares
#' \eqn{p}, and rows of mass \eqn{m} and response \eqn{y} with mean \eqn{\bar y}{mean(y)}:
#'
#' | `criterion` | Impurity |
#' |---|---|
#' | `"gini"` | \eqn{M \sum p (1 - p)}{M sum(p (1 - p))} |
#' | `"entropy"` | \eqn{-M \sum p \log p}{-M sum(p log(p))} |
#' | a function `f` | \eqn{M \sum f(p)}{M sum(f(p))}, over the classes in the node that is split |
#' | `"mse"` | \eqn{\sum m (y - \bar y)^2}{sum(m (y - mean(y))^2)} |
#' | `"poisson"` | \eqn{\sum m y \log(y / \bar y)}{sum(m y log(y / mean(y)))}; neither child may have a mean of 0 |
#'
#' `"balanced_gini"` multiplies Gini's fall by twice the lighter child's share of the mass, which makes shallower trees.
#'
#' Falls are compared in single precision. Ties go to the column drawn first, then to missing values on the right, then
#' to the lower threshold. A column's impurity importance is the sum of the falls at its splits.
#'
#' Sums are integers, so that their order does not matter. Weights and responses are scaled afresh in each node, to
#' sums of 31 bits where every cut is tried, and of 63 bits in larger nodes and in leaves. An outlier therefore costs
#' the other rows no precision once a split has parted it from them.
#'
#' @section Factors:
#' An ordered factor is split by its order. For any other, each tree orders the levels once, from its own distinct rows
#' and without weights, and splits by that order.
#'
#' A level's place depends on its mean response, as far as that can be trusted, and otherwise on chance. An analysis of
#' variance estimates the variance \eqn{s} between levels and \eqn{v} within them. A level of \eqn{k} rows has the trust
#' \eqn{t = (k s / (k s + v))^4}. It is placed at \eqn{t} times its deviation from the overall mean, plus \eqn{1 - t}
#' times a uniform random number of variance \eqn{s}. Well-filled levels are thus sorted by response, and thin ones
#' shuffled, which keeps a factor of thousands of levels from fitting noise.
#'
#' For this purpose a numeric response is clipped at 8 standard deviations. Two classes count as 0 and 1. With more,
#' each tree gives each class a random score.
#'
#' @section Random numbers:
#' All come from Philox4x32-10 (Salmon and others 2011). The key is `seed`. The counter is an index of 64 bits, the
#' tree's number from 0, and the number's use. For the sample, the use is 0 and the index counts pairs of even
#' draws. For the columns, the use is 1 and the index is a hash of the turns that lead to the node.
#'
#' A tree therefore depends only on the data, the arguments and its own number. That is why [add_trees()] and trees
#' shared between devices give the forest that one call would. R's generator is used only to pick a `seed` that is not
#' given.
#'
#' @references
#' Breiman, L. (2001). Random forests. *Machine Learning* 45, 5-32.
#'
#' Salmon, J. K., Moraes, M. A., Dror, R. O. and Shaw, D. E. (2011). Parallel random numbers: as easy as 1, 2, 3.
#' *Proceedings of SC11*.
#'
#' Wager, S., Hastie, T. and Efron, B. (2014). Confidence intervals for random forests: the jackknife and the
#' infinitesimal jackknife. *Journal of Machine Learning Research* 15, 1625-1651.
#' @examples
#' # The threshold lies midway between 2 and 10.
#' tiny <- data.frame(x = c(1, 2, 10, 11), y = c("a", "a", "b", "b"))
#' forest_tree(gpu_forest(y ~ x, tiny, trees = 1, replace = FALSE, sample_fraction = 1))
#' @name forest_algorithm
NULL
