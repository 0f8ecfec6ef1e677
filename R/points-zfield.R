#' Potentials and fields of charges or masses
#'
#' `zfield()` computes the electric or gravitational potential and field of a set of charges or masses, either at each
#' of them or at the points of `query`. From these you get the forces and the energy of a molecule or a cluster of
#' stars. It uses the fast multipole method, which approximates distant groups of charges to an accuracy that you
#' choose. Its time therefore grows in proportion to the number of points, where summing every pair grows with the
#' square.
#'
#' The points must have three coordinates, and cannot lie in a periodic box.
#'
#' @section What is computed:
#' At a point `p`, the `potential` is the sum of `q / sqrt(r^2 + softening^2)` over the charges `q`, each at a distance
#' `r`. The `field` is minus its gradient, the sum of `q * (p - x) / (r^2 + softening^2)^1.5` over their places `x`. It
#' points away from a positive charge. Without a `query`, each point leaves out its own charge.
#'
#' No physical constant is applied, and results are bare numbers in the units of the charges and the coordinates.
#'
#' - For charges, the force is `k * charges * field` and the energy is `k * sum(charges * potential) / 2`, where `k` is
#'   Coulomb's constant: 138.935 for kJ/mol from nanometres and elementary charges.
#' - Masses attract, so the acceleration is `-G * field`, and the gravitational potential is `-G * potential`.
#'
#' Without softening, the potential on top of a charge is infinite. So two points at one place, or a query at the place
#' of a point, are an error that names the rows, whatever their charges.
#'
#' @section Accuracy:
#' `tolerance` limits the relative error of the whole field, `sqrt(sum((field - exact)^2) / sum(exact^2))`, which
#' usually comes out at under half of it. It does not limit the error of each row: where the field is far weaker than
#' elsewhere, it has fewer correct digits. The potential is usually more accurate than the field.
#'
#' The error is checked on a sample, and is not proven. `zfield()` first computes the exact field at 128 of the points
#' or queries, some spread evenly and some from the densest places. It plans the work from the typical field in that
#' sample, so that a few close pairs with huge fields do not excuse errors elsewhere, and so that charges which cancel,
#' as in a crystal, get the extra work that they need. It then compares its result with the sample, and computes it
#' again more strictly if it falls short. Even that can fail, as where the field is 0 by symmetry. In that case every
#' pair is summed if there are at most 4 billion pairs, and otherwise a warning gives the error. `summary()` shows the
#' error in the sample.
#'
#' Nothing is approximated if `tolerance` is under `1e-8`, or if the job is small (up to 256 queries, or about 4 million
#' pairs). Every pair is then summed in double precision.
#'
#' The result is `identical()` on every device and with any number of threads. Reordering the rows, or changing which
#' other queries are asked for, can change a row's result within the tolerance.
#'
#' @section Time and memory:
#' Below the default, dividing `tolerance` by 10 makes the call take two to four times as long. The work moves from
#' single to double precision, which is far slower on a GPU, if `tolerance` is under about `1e-5`, if the fields nearly
#' cancel, or if scales in the data differ by a factor of a billion.
#'
#' The device needs 100 to 200 bytes for each point, and must hold all the points at once. If a GPU cannot,
#' `device = "auto"` uses the CPU, and `device = "gpu"` gives an error.
#'
#' @inheritParams zknn
#' @param x Points in three dimensions, one per row: a numeric matrix or data frame, sf points with Z, or a [ztree()].
#'   They cannot lie in a periodic box or on the globe.
#' @param charges The charges or masses: one number for all points, one for each, or the name of a column of `x`.
#' @param query Points at which to find the field, in any form that `x` takes, or `NULL` for `x` itself. Its columns are
#'   matched to those of `x` by name where both have names, and otherwise by position. A vector of three is one point.
#' @param softening A length within which each charge's field is smoothed, so that close pairs do not give huge values.
#'   The charge acts as if it were spread over a Plummer sphere of this radius.
#' @param tolerance The relative error that the field may have, from 0 to 1: see "Accuracy". With 0, every pair is
#'   summed.
#' @param na What to do with a row whose coordinate or charge is missing. `"fail"` gives an error. `"omit"` leaves the
#'   row out, and gives it `NA` as its result.
#'
#' @return A data frame with a row for each point or query. `potential` is the potential there, and `field` is a matrix
#'   with the field's component along each coordinate.
#'
#' @seealso [plot()][plot.zfield] maps the result. For forces that end at a cutoff, also in periodic space, use
#'   [zradius()]. `vignette("molecules")` shows both.
#' @examples
#' # A cluster of stars of total mass 1, and its most bound one
#' set.seed(1)
#' stars <- matrix(rnorm(15000), ncol = 3)
#' gravity <- zfield(stars, 1 / 5000, softening = 0.05)
#' gravity
#' summary(gravity)
#' stars[which.max(gravity$potential), ]
#' plot(gravity)
#'
#' # Madelung's constant, 1.7476, at the middle of a grain of salt
#' salt <- expand.grid(x = 1:16, y = 1:16, z = 1:16)
#' salt$charge <- (-1)^rowSums(salt)
#' ions <- zfield(salt, "charge", tolerance = 1e-5)
#' -ions$potential[salt$x == 8 & salt$y == 8 & salt$z == 8]
#'
#' # The field of a dipole, on a plane above it
#' dipole <- data.frame(x = c(-1, 1), y = 0, z = 0)
#' plane <- expand.grid(x = seq(-3, 3, 0.3), y = seq(-3, 3, 0.3), z = 0.5)
#' plot(zfield(dipole, c(1, -1), plane), type = "field")
#' @export
zfield <- function(x, charges, query = NULL, ..., softening = 0, tolerance = 1e-3, coords = NULL,
                   na = c("fail", "omit"), device = getOption("zforest.device", "auto"),
                   threads = getOption("zforest.threads"), progress = interactive()) {
  refuse_other_spaces(names(substitute(list(...))))
  check_dots(...)
  if (missing(x)) abort_input("`x` is missing, and has no default.")
  if (missing(charges)) abort_input("`charges` is missing, and has no default. Use 1 for equal masses.")
  tolerance <- check_number(tolerance, "tolerance", max = 1)
  run <- run_settings(device, threads, progress)
  sets <- resolve_charges(x, charges, query, coords, na)
  softening <- length_among(check_length(softening, "softening"), sets$x, "softening")
  if (softening == Inf) abort_argument("softening", "a finite length", softening)
  found <- with_named_rows(sets, native(cpp_field(
    sets$x, sets$query, sets$charges, softening, tolerance, own(axis_names(sets$x)), run
  )))
  if (found$is_singular) refuse_coincident(sets, softening, device, threads)
  if (found$error > tolerance) warn_missed_tolerance(found$error, tolerance)
  queries <- sets$query %||% sets$x
  new_result(
    lapply(found[c("potential", "field")], pad_omitted, queries), "zfield",
    points = kept_points(queries, query %||% x, run), charges = if (!is.null(query)) count_rows(sets$x$columns),
    softening = softening, tolerance = tolerance, error = if (found$order > 0L) found$error, .labels = sets$labels
  )
}

# `given` names arguments, or properties of the points, that would put them in another space.
refuse_other_spaces <- function(given) {
  if (any(c("period", "cell") %in% given)) {
    abort_input(
      "`zfield()` works only in open space, not in a periodic box or cell: there the sum over all images needs ",
      "Ewald's method. Give the points without `period` or `cell` to treat them as one isolated cluster."
    )
  }
  if ("lonlat" %in% given) {
    abort_input("`zfield()` needs x, y and z in open space, not longitude and latitude.")
  }
  if ("metric" %in% given) {
    abort_input("`zfield()` works only with Euclidean distances, and takes no `metric`.")
  }
}

check_field_space <- function(points) {
  others <- c(
    period = any(is.finite(points$period)), cell = !is.null(points[["cell"]]), lonlat = points$lonlat,
    metric = metric_of(points) != "euclidean"
  )
  refuse_other_spaces(names(which(others)))
  if (length(points$period) != 3L) {
    abort_input(
      "`zfield()` needs 3 coordinates, but `x` has ", length(points$period), ". ",
      if (length(points$period) > 3L) "Choose them with `coords`." else "Add a column of zeros for each that it lacks."
    )
  }
}

# The point sets of a call, with the `charges` of the rows of `x$columns`, or one for all.
resolve_charges <- function(x, charges, query, coords, na) {
  if (is.null(charges)) abort_argument("charges", "numbers or the name of a column", charges)
  given <- columns_beside(charges, x, "charges", "x")
  charges <- numbers_beside(given, "`charges`")
  if (!is.null(given$names) && is.null(coords)) {
    x <- without_charges(x, given$names)
    query <- without_charges(query, given$names)
  }
  sets <- resolve_points(x, query, coords, NULL, NULL, metrics, na)
  check_field_space(sets$x)
  if (inherits(query, "ztree")) check_field_space(tree_points(query, "query"))
  if (length(charges) == 1L && is.finite(charges)) {
    return(c(sets, list(charges = charges)))
  }
  if (length(charges) == 1L) charges <- rep_len(charges, sets$x$n)
  check_row_count(charges, sets$x, "`charges`", "x")
  with_charges(sets, without_omitted(charges, sets$x), check_choice(na, c("fail", "omit"), "na"))
}

without_charges <- function(table, name) {
  if (is_geometry(table) || !name %in% colnames(table)) {
    return(table)
  }
  if (is.data.frame(table)) `[[<-`(table, name, value = NULL) else table[, colnames(table) != name, drop = FALSE]
}

with_charges <- function(sets, charges, na) {
  if (na == "omit" && anyNA(charges)) {
    sets$x <- subset_points(sets$x, which(!is.na(charges)))
    charges <- charges[!is.na(charges)]
  }
  if (!is.finite(sum(charges))) refuse_not_finite(charges, sets$x, "`charges`", "x")
  sets$charges <- charges
  sets
}

# The library only notices that some sum is infinite. Finding the rows is left until then.
refuse_coincident <- function(sets, softening, device, threads) {
  query <- if (!is.null(sets$query)) new_ztree(sets$query)
  nearest <- zknn(new_ztree(sets$x), 1L, query, device = device, threads = threads, progress = FALSE)
  first <- which.min(nearest$dist)
  rows <- if (is.null(query)) {
    paste("Rows", nearest$from[first], "and", nearest$to[first], "of `x`")
  } else {
    paste("Row", nearest$from[first], "of `query` and row", nearest$to[first], "of `x`")
  }
  if (softening > 0 || nearest$dist[first] > 0) {
    abort_input(
      rows, " are too close, beside the size of the whole, for their field to be computed in double precision. ",
      "Give a larger `softening`."
    )
  }
  count <- sum(nearest$dist == 0)
  abort_input(
    rows, " are at the same place, where the potential is infinite. ",
    if (count > 1L + is.null(query)) paste0("In all, ", count_of(count, "row"), " lie on a charge. "),
    "Give a `softening` above 0, or ", if (is.null(query)) "merge such points." else "leave out such queries."
  )
}

warn_missed_tolerance <- function(error, tolerance) {
  warn(
    "`field` has a relative error of about ", format(error, digits = 2L), ", not the `tolerance` of ",
    format(tolerance), ", because the charges' fields cancel almost exactly. `tolerance = 0` sums every pair."
  )
}
