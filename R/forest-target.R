# A target is what a forest learns from its response, and all that differs from one sort of response to another. It is
# a list of what the training response was like, such as its classes, kept as `fit$target`. Each target has one file of
# methods for the generics below. The methods are not registered, so a generic must be called by name from this
# package, and not handed to a function such as lapply().

# Every target, with the responses that it takes. A response gets the first target that accepts it.
forest_targets <- c(
  mean = "one vector of numbers",
  means = "a matrix of numbers",
  classes = "a factor, text or logical values",
  survival = "survival times"
)

new_target <- function(name, ...) structure(list(...), class = c(paste0(name, "_target"), "forest_target"))

# What not every target supports, with what an error says that it needs.
target_features <- c(
  classes = "a response with classes", shares = "a forest that classifies",
  quantiles = "a numeric response of one column", quantize = "a response of one column",
  response = "a forest of numbers or classes, and not a survival or causal one",
  draws = "a forest that is the mean of its trees, which a causal forest is not",
  scores = "a response to compare predictions with, and no row's effect is ever observed",
  effects = "a forest from gpu_causal_forest()"
)

# What every target has whose prediction is an estimate of a row's response.
response_features <- c("response", "draws", "scores")

has_feature <- function(target, feature) feature %in% target_traits(target)$features

require_feature <- function(target, feature, what) {
  if (!has_feature(target, feature)) abort_input(what, " needs ", target_features[[feature]], ".")
}

# The facts about a target that a fit does not store:
#   code, outputs            the library's number for it, and how many values a leaf holds
#   storage, columns         the type of `fit$y`, and its number of columns
#   criteria                 the names that `criterion` takes, the default first
#   node_size, mtry_divisor  the default `min_node_size`, and what the default `mtry` divides the columns by
#   features                 which of `target_features` it supports
#   tree_bytes               the memory that `predict(type = "trees")` needs for each row and tree
#   losses                   what `forest_importance(loss)` takes, the default first, with the library's numbers
#   holds, title, error      words for the response, for the forest (with `%s` for `outputs`) and for `oob_error`
#   class, predicts          where it lacks the feature "response": the fit's own class, and what leaves predict
target_traits <- function(target) UseMethod("target_traits")

# The default `mtry` and `min_node_size`. A target with a method of its own needs neither trait for them.
default_growth <- function(target, rows, columns) UseMethod("default_growth")

default_growth.forest_target <- function(target, rows, columns) {
  list(mtry = default_mtry(columns, target), min_node_size = target_traits(target)$node_size)
}

# Whether a stored target has parts of the right types and lengths.
is_sound_target <- function(target) UseMethod("is_sound_target")

accepts_response <- function(target, y) UseMethod("accepts_response")

# A training response as `y`, a bare vector or matrix in which missing values stay, and the `target` that describes it.
read_response <- function(target, y, label) UseMethod("read_response")

# The same for the response of other rows, in the terms of the fit. Its `target` gains what is new, such as classes.
conform_response <- function(target, y, rows, fit) UseMethod("conform_response")

# The target, with what it must learn from the rows and weights that `fit` is about to be grown on.
learn_target <- function(target, fit) UseMethod("learn_target")

learn_target.forest_target <- function(target, fit) target

# Refuses the native_response() of a new batch if trees could not be grown on it soundly.
check_batch <- function(target, response, label) UseMethod("check_batch")

check_batch.forest_target <- function(target, response, label) invisible()

# The `y` and `scales` that the library takes, and whatever else the target changes in native_response().
encode_response <- function(target, y, weights, fit) UseMethod("encode_response")

encode_response.forest_target <- function(target, y, weights, fit) list(y = y, scales = NULL)

# The library's predictions of the type "response" or "trees" as the user gets them: a vector, or a matrix with a
# column for each response.
decode_predictions <- function(target, values, type = "response") UseMethod("decode_predictions")

decode_predictions.forest_target <- function(target, values, type = "response") values

# The predictions of a tree's nodes, from the one value of each or from the triples of node, output and value.
decode_nodes <- function(target, values, triples) UseMethod("decode_nodes")

decode_nodes.forest_target <- function(target, values, triples) decode_predictions(target, values)

# Those triples as a matrix of nodes by outputs.
node_values <- function(target, values, triples) {
  found <- matrix(NA_real_, length(values), target_traits(target)$outputs)
  found[t(triples[1:2, , drop = FALSE])] <- triples[3L, ]
  found
}

# The predictions for each point of a sweep, and with `ice` for each row.
sweep_predictions <- function(target, fit, table, sweep, ice, settings) UseMethod("sweep_predictions")

sweep_predictions.forest_target <- function(target, fit, table, sweep, ice, settings) {
  native(cpp_partial_dependence(native_model(fit), table, sweep, ice, settings))
}

# The last columns of partial_dependence(), from those predictions.
decode_dependence <- function(target, means) UseMethod("decode_dependence")

decode_dependence.forest_target <- function(target, means) list(prediction = means)

# The outputs' `names`, if there are several. `scales` turn the library's numbers into the user's, and dividing those by
# `spreads` makes the outputs comparable.
describe_outputs <- function(target) UseMethod("describe_outputs")

describe_outputs.forest_target <- function(target) {
  ones <- rep(1, target_traits(target)$outputs)
  list(names = target$classes, scales = ones, spreads = ones)
}

# `predict(type)` gives the library's predictions for the rows of `y`.
residuals_of <- function(target, y, predict) UseMethod("residuals_of")

residuals_of.forest_target <- function(target, y, predict) y - decode_predictions(target, predict("response"))

# How far each output typically varies between the training rows, in the library's units.
response_spreads <- function(target, fit) UseMethod("response_spreads")

response_spreads.forest_target <- function(target, fit) {
  y <- as.matrix(drawable_responses(fit, native_response(fit)$y))
  by_column(y, function(column) root_mean_square_error(list(predicted = mean(column), observed = column)))
}

# What forest_score() offers, the default first. With the feature "response", functions of a result of rows_to_score().
target_metrics <- function(target) UseMethod("target_metrics")

# One of those for an encoded table and its `observed` response, or out of bag if the table is NULL.
score_table <- function(target, fit, table, observed, weights, metric, cause, settings) UseMethod("score_table")

# For targets without the feature "response", which the library cannot judge row by row: the `loss` on the rows of a
# leaf_query(), as a function of their weights. Without a name, it is the loss that `oob_error` reports.
loss_by_weights <- function(target, fit, query, observed, weights, loss, cause = NULL, settings) {
  UseMethod("loss_by_weights")
}

# The parts of summary() that describe the out-of-bag `rows`. Without `detailed`, only those that print() shows.
describe_errors <- function(target, rows, detailed) UseMethod("describe_errors")

# Prints those parts, which are among `found`.
print_errors <- function(target, found) UseMethod("print_errors")
