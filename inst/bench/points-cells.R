# Lists for force fields, in a skewed cell and in a cube of the same volume.

# Atoms spread evenly over a cell of this shape, at 0.08 per cubic angstrom.
atoms_in <- function(shape, n = 1e6) {
  turns <- uniform_input(n)
  cell <- shape * (nrow(turns) / 0.08 / det(shape))^(1 / 3)
  list(x = turns %*% cell, cell = cell)
}

# By rounding the fractions, which finds the nearest image in a mildly skewed cell that is large beside the radius.
sampled_pairs_hold <- function(found, atoms, radius, half) {
  all(vapply(spread_rows(nrow(atoms$x), 5), function(row) {
    turns <- sweep(atoms$x, 2, atoms$x[row, ]) %*% solve(atoms$cell)
    offsets <- (turns - round(turns)) %*% atoms$cell
    near <- which(rowSums(offsets^2) <= radius^2)
    near <- near[if (half) near > row else near != row]
    own <- which(found$from == row)
    setequal(found$to[own], near) &&
      (is.null(found$vector) || all(abs(found$vector[own, ] - offsets[found$to[own], ]) < 1e-9))
  }, NA))
}

cutoff_job <- function(atoms, vectors = TRUE, half = FALSE) {
  list(
    n = nrow(atoms$x),
    call = function(...) zradius(atoms$x, 5, cell = atoms$cell, vectors = vectors, half = half, ...),
    check = function(found) sampled_pairs_hold(found, atoms, 5, half)
  )
}

bench_part("points-cells", "pairs within 5 angstroms of 10^6 atoms, and other searches in a skewed cell", function() {
  shapes <- list(skewed = rbind(c(1, 0, 0), c(0.3, 1, 0), c(0.2, 0.1, 1)), cube = diag(3))
  for (name in names(shapes)) {
    atoms <- atoms_in(shapes[[name]])
    run_job(cutoff_job(atoms), workload = "zradius with vectors", cell = name)
    run_job(cutoff_job(atoms, half = TRUE), workload = "zradius with vectors, half", cell = name)
    run_job(cutoff_job(atoms, vectors = FALSE), workload = "zradius", cell = name)
    nearest <- plain_job(atoms$x, function(...) zknn(atoms$x, 16, cell = atoms$cell, ...))
    run_job(nearest, workload = "zknn, k = 16", cell = name)
    friends <- plain_job(atoms$x, function(...) zfof(atoms$x, 1.6, cell = atoms$cell, ...))
    run_job(friends, workload = "zfof at 1.6", cell = name)
  }
})
