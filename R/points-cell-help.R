#' Periodic cells, images and displacements
#'
#' Every spatial function but [zfield()] works in periodic space. `period` describes a box with right angles, and
#' `cell` any other shape: a crystal's primitive cell, the rhombic dodecahedron of a simulation, a slab or a wire.
#'
#' @section Giving a cell:
#' `cell` is a square matrix with one of the cell's vectors in each **row**, in the unit of the coordinates. The
#' coordinates are Cartesian, not fractions of the cell, and may lie outside it. A row of `NA` is a direction that does
#' not repeat: a slab has one such row, and a wire two. If the columns have the names of the coordinates they are
#' matched by name, and otherwise by position.
#'
#' The cell may be as skewed as you like. Distances are to the true nearest image, which in a skewed cell is not always
#' the one that rounding the fractional coordinates gives. A cell whose rows lie along the axes is the same as a
#' `period`, to the last bit. Any other needs 2 or 3 columns, vectors from 1e-100 to 1e100 long, and a length of at most
#' 1e9 times its thickness. A singular cell is an error.
#'
#' @section Nearest image or all images:
#' By default a point counts once, at its nearest image, and never meets an image of itself. Clusters, trees and nearest
#' neighbours always work so. That is all there is to find until the radius passes half the shortest vector by which the
#' cell repeats. Beyond it, [zradius()], [zcount()] and [pair_counts()] warn, unless you give `images`. The warning
#' has the class `zforest_past_half_period`.
#'
#' With `images = "all"` they count every image within the radius, however many cells away, and a point's own images
#' too. That is what a force field or a coordination number needs in a small cell. Two rows may then be paired many
#' times, and `vectors = TRUE` tells those pairs apart. All images near the cell are held in memory.
#'
#' @section Vectors and forces:
#' With `vectors = TRUE`, [zradius()] and [zknn()] add the matrix column `vector`, which leads from the point `from` to
#' the image of `to` that was found. Its length is `dist`. So `vector / dist` is the gradient of that distance with
#' respect to the position of `to`, and its negation is the gradient with respect to `from`.
#'
#' With `half = TRUE`, [zradius()] lists each pair once, with `from <= to`. Of a point's own images it lists one of each
#' two that lie opposite each other. A sum over the rows is then the energy of one cell.
#'
#' @seealso `vignette("molecules")`, and [points_algorithm] for the exact definitions.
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
