# data.table changes vectors in place, in any data frame. Nothing that we keep may change with them.

owned_points <- function(n = 300) as.data.frame(random_points(n, 2L)) |> stats::setNames(c("x", "y"))

test_that("the helper does change a table in place", {
  table <- data.frame(a = c(1, 2, 3), b = c("p", "q", "r"))
  column <- table$a
  reverse_all_in_place(table)
  expect_identical(column, c(3, 2, 1))
  expect_identical(table$b, c("r", "q", "p"))
})

test_on_devices("a clustering keeps its points when their table is sorted", {
  for (cluster in list(function(d) zfof(d, 0.05), function(d) zdbscan(d, 0.05, 4))) {
    table <- owned_points()
    result <- cluster(table)
    data.table::setkeyv(data.table::setDT(table), "x")
    expect_identical(fof_groups(result), fof_groups(cluster(owned_points())))
    expect_identical(predict(result, owned_points(20)), predict(cluster(owned_points()), owned_points(20)))
  }
})

test_on_devices("a tree made from one column keeps it", {
  table <- data.table::as.data.table(owned_points())
  tree <- ztree(table$x)
  data.table::setorderv(table, "x")
  zforest_release()
  expect_identical(zknn(tree, 2, query = c(0.2, 0.7, 0.9))$to, zknn(owned_points()$x, 2, query = c(0.2, 0.7, 0.9))$to)
})

test_that("no spatial object shares storage with its input, in any form or size", {
  forms <- list(
    frame = identity, vector = function(d) d$x, scaled = function(d) list2DF(list(x = scale(d$x), y = d$y)),
    one_column = function(d) `dim<-`(d$x, c(nrow(d), 1L)), as_is = function(d) I(d$x),
    named = function(d) `row.names<-`(d, paste0("p", seq_len(nrow(d))))
  )
  makers <- list(ztree, zmst, function(x) zfof(x, 1e-3), function(x) zdbscan(x, 1e-3))
  withr::local_options(zforest.device = "cpu")
  for (n in c(50, 100001)) for (form in forms[seq_len(if (n > 50) 2L else length(forms))]) for (make in makers) {
    input <- form(owned_points(n))
    object <- make(input)
    before <- state_of(object)
    reverse_all_in_place(list(input, names(input), if (is.data.frame(input)) attr(input, "row.names")))
    expect_true(identical(state_of(object), before))
  }
})

test_that("renaming a table's columns in place renames no axis or predictor", {
  table <- owned_points()
  tree <- ztree(table)
  fit <- cpu_forest(table, table$x)
  data <- gpu_data(table)
  before <- state_of(list(tree, fit, data))
  data.table::setnames(table, c("y", "x"))
  expect_identical(state_of(list(tree, fit, data)), before)
})

test_that("a table made from a result can be sorted", {
  converters <- list(as.data.frame, function(r) list2DF(as.list(r)), data.table::as.data.table)
  if (requireNamespace("tibble", quietly = TRUE)) converters <- c(converters, tibble::as_tibble)
  result <- zfof(owned_points(), 0.05)
  expected <- fof_groups(result)
  for (convert in converters) {
    table <- convert(result)
    data.table::setkeyv(data.table::setDT(table), "group")
    expect_false(is.unsorted(table$group))
    expect_identical(fof_groups(result), expected)
  }
  reverse_all_in_place(predict(result))
  expect_identical(fof_groups(result), expected)
})

test_that("a result whose columns were changed through another table is refused", {
  changes <- list(
    function(table) data.table::setorderv(table, "x"), function(table) data.table::set(table, 7L, "shared", 100L)
  )
  for (change in changes) {
    table <- owned_points()
    result <- zfof(table, 0.05)
    table$shared <- result$group
    change(table)
    expect_input_error(fof_groups(result), "columns have changed")
    expect_input_error(predict(result, owned_points(5)), "columns have changed")
    expect_s3_class(summary(result), "table")
  }
  for (column in c("from", "to", "dist")) {
    edges <- zmst(owned_points())
    reverse_all_in_place(edges[[column]])
    expect_input_error(as.hclust(edges), "columns have changed")
    expect_input_error(fof_sweep(edges, 0.05), "columns have changed")
  }
})

test_that("a long result's seal shows a sort, on any number of threads", {
  group <- rep_len(1:1000, 3e6)
  seal <- function(group, threads) zforest:::seal_of(list(group = group), list(threads = threads))
  expect_identical(seal(group, 1L), seal(group, 3L))
  expect_false(identical(seal(replace(group, 2e6 + 1:1e4, sort(group[2e6 + 1:1e4])), 1L), seal(group, 1L)))
})

test_that("every order of a few groups has its own seal, and a saved seal stays valid", {
  groups <- as.matrix(expand.grid(rep(list(c(1:3, NA)), 5L)))
  expect_identical(anyDuplicated(apply(groups, 1L, function(group) zforest:::seal_of(list(group = group)))), 0L)
  # 0x9E3779B97F4A7C15 xor its upper half.
  expect_identical(zforest:::seal_of(list(group = 1L)), c(group = "11400714820970677676"))
  result <- zfof(owned_points(), 0.05)
  expect_identical(fof_groups(through_rds(result)), fof_groups(result))
})

test_on_devices("gpu_data keeps its rows when their table is sorted", {
  table <- messy_table(200)
  y <- table$amount + 0
  data <- gpu_data(table)
  expected <- small_forest(amount ~ smooth + colour + log(count + 1), messy_table(200))
  data.table::setorderv(table, "noise")
  zforest_release()
  expect_same_forest(small_forest(amount ~ smooth + colour + log(count + 1), data), expected)
  expect_identical(forest_score(expected, data, y = y), forest_score(expected, messy_table(200)))
})

test_that("no fit shares storage with what it was given", {
  for (response in c("amount", "kind")) for (rows in c(60, 100001)) {
    table <- messy_table(rows)
    table$text <- as.character(table$colour)
    weights <- stats::runif(rows)
    class_weights <- if (response == "kind") c(small = 2, large = 3)
    x <- table[c(messy_predictors, "text")]
    objects <- list(
      gpu_data(table, device = "cpu"), gpu_scale(x, device = "cpu"),
      cpu_forest(x, table[[response]], weights = weights, class_weights = class_weights, trees = 1, max_depth = 2)
    )
    before <- state_of(objects)
    reverse_all_in_place(list(table, weights, class_weights, names(x), lapply(table, levels)))
    expect_true(identical(state_of(objects), before))
  }
})

test_that("no fit shares storage with what it gives", {
  table <- messy_table(80)
  data <- gpu_data(table, device = "cpu")
  for (response in c("amount", "kind")) {
    fit <- messy_forest(response, table)
    before <- state_of(list(fit, data))
    reverse_all_in_place(list(
      predict(fit), fitted(fit), predict(fit, table), forest_importance(fit), forest_tree(fit), summary(fit),
      partial_dependence(fit, "colour", table), as.data.frame(data), colnames(data), levels(fitted(fit))
    ))
    expect_identical(state_of(list(fit, data)), before)
  }
})
