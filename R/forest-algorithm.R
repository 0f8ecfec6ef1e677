#' How a forest is grown
#'
#' This page defines exactly what [gpu_forest()] and [gpu_causal_forest()] compute, for readers who need to check a
#' result or describe the method. You do not need it to use them. Every device, number of threads and memory limit gives
#' the same trees.
#'
#' @section Terms:
#' * A *draw* is one pick of a row for a tree's sample. A row that is picked twice has two draws.
#' * A row that a tree did not draw is *out of bag* for that tree.
#' * A row's *mass* is how much it counts in a tree, both in choosing splits and in the values of leaves. Without
#'   weights it is the row's number of draws. `min_node_size` and `min_leaf_size` always count draws, and not mass.
#' * A *cut* is one possible way to divide a node's rows by one column. The cut that is chosen is the node's *split*.
#'
#' @section The sample:
#' Let `n` be the number of rows of positive weight, after `counts` has repeated them. A tree makes
#' `round(sample_fraction * n)` draws from these, and at least one. With `balance`, it instead makes
#' `round(sample_fraction * m)` draws from each class, where `m` is the number of rows in the rarest class.
#'
#' @section Weights:
#' If weights only made rows count for more, they would have no effect in a leaf whose rows all have the same response.
#' So heavy rows are also drawn more often.
#'
#' Let \eqn{w} be a row's weight times that of its class. The row's *rate* is
#' \eqn{w \sum w / \sum w^2}{w sum(w) / sum(w^2)}, which is its expected number of draws when `sample_fraction` is 1.
#' The rates add up to the effective number of rows. That number takes the place of `n` above, and within a class it
#' takes the place of `m`.
#'
#' Very unequal weights would leave a tree with few rows, and would seldom leave the heavy rows out of bag. Four limits
#' prevent that:
#'
#' * In the two sums above, no weight counts for more than 10 times the eleventh heaviest.
#' * No rate is above 3.
#' * The rates must add up to at least 100, or to half the number of rows if that is less. Otherwise all are raised
#'   until they do.
#' * The rates of each class must add up to at least 10, or to a tenth of its rows if that is less. They are raised in
#'   the same way.
#'
#' With replacement, each draw picks a row with a chance in proportion to its rate. Without replacement, a row's chance
#' of being in the sample is in proportion to its rate, up to a limit. The limit is 0.95, or halfway between the mean
#' chance and 1 if that is more. The rows are then picked by systematic sampling, in a random order. With
#' `replace = FALSE, sample_fraction = 1` and no `balance`, a tree has every row.
#'
#' Because of such limits, a row's expected draws may not be in proportion to its weight. Its mass makes up the
#' difference: it is the row's draws times whatever factor of its weight they do not express. With `balance`, the mass
#' of a class is therefore in proportion to its mean weight.
#'
#' In a weighted fit whose `fit$format` is 1 or 2, as from zforest 0.1.0, all rates are 1, and weights act only through
#' mass.
#'
#' @section Clusters:
#' A tree draws clusters as it would otherwise draw rows, and each row gets as many draws as its cluster, up to 16. A
#' row is out of bag only if its cluster has no draw.
#'
#' With weights or `balance`, each row has a rate \eqn{r} as above, and a cluster's rate is
#' \eqn{\sum r^2 / \sum r}{sum(r^2) / sum(r)} over its rows. With `balance`, the rows' rates are first scaled to the
#' same total in each class, and a cluster's rate is instead the highest among its rows. A row whose rate is below its
#' cluster's keeps only that share of the cluster's draws, rounded at random. Classes are therefore balanced on average,
#' but not in every tree.
#'
#' @section When a node is split:
#' A node stays a leaf in four cases: its rows all have the same response; it has at most `min_node_size` draws; it is
#' at `max_depth`; or none of the columns that it tries has a cut that is allowed. Otherwise it is split, even if the
#' split gains nothing. That lets a tree find columns that matter only in combination.
#'
#' With `max_leaves`, the next leaf to be split is the one whose split gains most. Of equal gains, the leftmost goes
#' first.
#'
#' The split that a node chooses does not depend on `min_node_size`, so a larger size only cuts the same tree short.
#' That is how `"auto"` can score every size after growing the trees once. Of sizes with equal losses, the smallest
#' wins.
#'
#' A leaf holds the mean response of its rows, or the share of each class, with each row counted by its mass.
#'
#' @section The columns:
#' Each node puts the columns in a random order of its own, and tries the first `mtry` that vary among its rows. A
#' column varies if it has two different values there, or one value and a missing one. Constant columns do not count
#' towards `mtry`, so indicators that are nearly always 0 do not crowd out the other columns.
#'
#' @section The cuts:
#' Only the order of a column's values matters. A value's *rank* is its place among the column's distinct values.
#'
#' A node of up to 2,048 distinct rows tries every cut between adjacent values. A larger node divides the ranks between
#' its own lowest and highest into 256 equal bins, and tries the cuts between the bins. If it spans at most 256 ranks,
#' that is again every cut. The bins get narrower with each split, so they do not limit how finely a tree can divide a
#' column.
#'
#' A cut is allowed if each side gets at least `min_leaf_size` draws. Its threshold lies midway between the node's
#' highest value on the left and its lowest on the right. Values up to the threshold go left.
#'
#' Missing values are tried on both sides of every cut. One further cut puts them alone on the right. If the node has no
#' missing values in training, a later one will go to the side with more mass, or to the left in a tie.
#'
#' @section The criteria:
#' A node's *impurity* measures how much its responses differ. The best cut is the one with the greatest fall in
#' impurity, which is the node's own minus those of its two children. In the table, \eqn{M} is the node's mass and
#' \eqn{p} is a class's share of it. A row has the mass \eqn{m} and the response \eqn{y}, and the node's mean response
#' is \eqn{\bar y}{mean(y)}.
#'
#' | `criterion` | Impurity |
#' |---|---|
#' | `"gini"` | \eqn{M \sum p (1 - p)}{M sum(p (1 - p))} |
#' | `"entropy"` | \eqn{-M \sum p \log p}{-M sum(p log(p))} |
#' | a function `f` | \eqn{M \sum f(p)}{M sum(f(p))}, over the classes in the node that is split |
#' | `"mse"` | \eqn{\sum m (y - \bar y)^2}{sum(m (y - mean(y))^2)} |
#' | `"poisson"` | \eqn{\sum m y \log(y / \bar y)}{sum(m y log(y / mean(y)))}; neither child may have a mean of 0 |
#'
#' `"balanced_gini"` multiplies the fall in Gini impurity by twice the lighter child's share of the mass. It thus
#' prefers even splits, which makes shallower trees.
#'
#' Falls are compared in single precision. A tie goes first to the column that comes earlier in the node's random order,
#' then to the cut with missing values on the right, and then to the lower threshold. A column's impurity importance is
#' the sum of the falls at its splits, averaged over the trees.
#'
#' All sums are taken in integers, so that the order of adding cannot change them. For that, weights and responses are
#' scaled afresh in each node. The sums have 31 bits where every cut is tried, and 63 bits in larger nodes and in
#' leaves. So once a split has parted an outlier from the other rows, it costs them no precision.
#'
#' @section Factors:
#' An ordered factor is split by its order. For any other factor, each tree puts the levels in an order once, and then
#' splits by that order. It works the order out from the distinct rows of its own sample, without weights.
#'
#' Levels with many rows are sorted by their mean response, and levels with few rows are shuffled. That keeps a factor
#' of thousands of levels from fitting noise. In detail, an analysis of variance estimates the variance \eqn{s} between
#' levels and the variance \eqn{v} within them. The mean of a level with \eqn{k} rows is trusted to the degree
#' \eqn{t = (k s / (k s + v))^4}. The level is placed at \eqn{t} times its deviation from the overall mean, plus
#' \eqn{1 - t} times a uniform random number of variance \eqn{s}.
#'
#' For this purpose a numeric response is clipped at 8 standard deviations, and two classes count as 0 and 1. With more
#' classes, each tree gives each class a random score.
#'
#' @section Random numbers:
#' A tree depends only on the data, the arguments and its own number. That is why [add_trees()], and trees that are
#' shared between devices, give the same forest as one call on one device. R's generator is used only to pick a `seed`
#' if none is given.
#'
#' All other random numbers come from the generator Philox4x32-10 (Salmon and others 2011), which computes each number
#' from a key and a counter. The key is `seed`. The counter has three parts: an index of 64 bits, the tree's number
#' (from 0), and a code for what the number is used for. For the sample, the code is 0, and where all rows are equally
#' likely each index gives two draws. For a node's columns, the code is 1, and the index is a hash of the left and right
#' turns that lead to the node.
#'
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
