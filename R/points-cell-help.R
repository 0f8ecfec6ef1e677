#' Periodic cells, images and displacements
#'
#' Simulations and crystals are often *periodic*: the points lie in a cell that repeats without end, so that a point
#' near one face is a neighbour of points near the opposite face. The copies of a point in the other cells are called
#' its *images*.
#'
#' Every spatial function but [zfield()] can work in such a space. Give `period` for a box with right angles. Give
#' `cell` for any other shape, such as a crystal's primitive cell or the rhombic dodecahedron of a simulation.
#'
#' @section Giving a cell:
#' `cell` is a square matrix with one of the cell's vectors in each **row**, in the same unit as the coordinates. The
#' coordinates are Cartesian, not fractions of the cell, and may lie outside it. A row of `NA` stands for a direction
#' that does not repeat: a slab has one such row, and a wire has two. If the columns of `cell` have the names of the
#' coordinates they are matched by name, and otherwise by position.
#'
#' Distances are to the true nearest image, however skewed the cell is. (In a skewed cell, that is not always the image
#' that you get by rounding the fractional coordinates.) A cell whose vectors lie along the axes gives exactly the same
#' results as a `period`. Any other cell needs points in 2 or 3 columns, and must not be singular or nearly so: see
#' [zforest_limits].
#'
#' @section Nearest image or all images:
#' By default, a point counts once, at its nearest image, and is never the neighbour of its own images. Clusterings,
#' spanning trees and [zknn()] always work this way. It misses nothing as long as the search reaches less than half the
#' shortest distance at which the cell repeats. Beyond that, several images of one point can be in reach, so
#' [zradius()], [zcount()] and [pair_counts()] warn unless you say with `images` which you want. The warning has the
#' class `zforest_past_half_period`.
#'
#' With `images = "all"`, those three functions count every image within the radius, however many cells away, including
#' a point's own images. That is what a force field or a coordination number needs in a small cell. The same two rows
#' may then be paired many times, and `vectors = TRUE` in `zradius()` tells those pairs apart. All the images near the
#' cell are held in memory.
#'
#' @section Vectors and forces:
#' With `vectors = TRUE`, [zradius()] and [zknn()] add the matrix column `vector`, which leads from the point `from` to
#' the image of `to` that was found. Its length is `dist`. So `vector / dist` is the gradient of that distance with
#' respect to the position of `to`, and `-vector / dist` is the gradient with respect to the position of `from`. The
#' last example turns these into forces.
#'
#' With `half = TRUE`, [zradius()] lists each pair once, with `from <= to`. A point's own images come in opposite pairs,
#' and it lists one of each pair. Summing a pair potential over the rows then gives the energy of one cell.
#'
#' @seealso `vignette("molecules")` for a worked example, and [points_algorithm] for the exact definitions.
#' @examples
#' # Copper has one atom in its primitive cell, and twelve nearest neighbours
#' fcc <- 3.61 / 2 * rbind(c(0, 1, 1), c(1, 0, 1), c(1, 1, 0))
#' copper <- matrix(0, 1, 3)
#' zcount(copper, 3, cell = fcc, images = "all")
#'
#' # A cell from its three lengths and angles, as crystallographers give it
#' cell_from <- function(lengths, degrees) {
#'   cosines <- cospi(degrees / 180)
#'   between <- rbind(c(1, cosines[3:2]), c(cosines[3], 1, cosines[1]), c(cosines[2:1], 1))
#'   t(chol(outer(lengths, lengths) * between))
#' }
#' hexagonal <- cell_from(c(3.21, 3.21, 5.21), c(90, 90, 120))
#' magnesium <- rbind(c(1 / 3, 2 / 3, 1 / 4), c(2 / 3, 1 / 3, 3 / 4)) %*% hexagonal
#' zcount(magnesium, 3.5, cell = hexagonal, images = "all")
#'
#' # One layer of it, as a slab
#' zcount(magnesium[1, , drop = FALSE], 3.5, cell = rbind(hexagonal[1:2, ], NA), images = "all")
#'
#' # The energy of a pair potential, and the force on each atom after one is pushed aside
#' magnesium[1, 1] <- magnesium[1, 1] + 0.1
#' pairs <- zradius(magnesium, 8, cell = hexagonal, images = "all", half = TRUE, vectors = TRUE)
#' sum(exp(-pairs$dist))
#' gradient <- -exp(-pairs$dist) * pairs$vector / pairs$dist
#' rowsum(rbind(gradient, -gradient), c(pairs$from, pairs$to))
#' @name zforest_cells
NULL
