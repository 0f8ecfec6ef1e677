# The degenerate inputs, at a size where a quadratic step would never end.

test_that("two million degenerate points give the CPU's results", {
  skip_unless_large()
  n <- 128^3
  uniform <- random_points(n)
  sets <- list(
    identical = uniform * 0, rounded = round(uniform, 1), outlier = rbind(uniform, 1e30),
    halving = uniform * 2^-(seq_len(n) %% 400), line = uniform[, c(1, 1, 1)],
    lattice = unname(as.matrix(expand.grid(1:128, 1:128, 1:128))) / 128
  )
  for (name in names(sets)) {
    results <- function(device) {
      tree <- ztree(sets[[name]], device = device)
      groups <- zfof(tree, 1 / 128, device = device)
      list(
        zknn(tree, 8, device = device), groups, fof_groups(groups, device = device),
        zdbscan(tree, 1 / 128, device = device), zcount(tree, 1 / 128, device = device), zmst(tree, device = device)
      )
    }
    expect_true(identical(results("gpu"), results("cpu")), label = name)
  }
})
