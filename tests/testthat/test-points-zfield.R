expect_refusal <- function(code, message) expect_error(code, message, fixed = TRUE, class = "zforest_input_error")

# The emulator takes seconds over a few thousand points, and the backends give the same bits, which is tested apart.
on_card_or_cpu <- function(...) {
  zfield(..., device = if (gpu_row$usable && !gpu_is_emulated()) "gpu" else "cpu")
}

test_on_devices("summing every pair equals the definition", {
  x <- clumped_points(150)
  charges <- rnorm(150)
  query <- random_points(40, seed = 2)
  for (softening in c(0, 0.05)) {
    found <- zfield(x, charges, softening = softening, tolerance = 0)
    expect_equal(field_table(found), plain_field(x, charges, NULL, softening), tolerance = 1e-13)
    found <- zfield(x, charges, query, softening = softening)
    expect_equal(field_table(found), plain_field(x, charges, query, softening), tolerance = 1e-13)
  }
})

test_on_devices("no points, one and two have the fields that they should", {
  pair <- rbind(c(0, 0, 0), c(0, 2, 0))
  expect_equal(field_table(zfield(pair, c(3, -1))), rbind(c(-0.5, 0, 0.25, 0), c(1.5, 0, 0.75, 0)), tolerance = 1e-15)
  expect_identical(field_table(zfield(pair[1, , drop = FALSE], 5)), matrix(0, 1, 4))
  expect_identical(field_table(zfield(pair[0, ], 1, pair)), matrix(0, 2, 4))
  expect_identical(dim(zfield(pair[0, ], numeric())$field), c(0L, 3L))
  expect_identical(nrow(zfield(pair, 1, pair[0, ])), 0L)
  expect_equal(zfield(pair, 1, c(0, 0, 0), softening = 2)$potential, 1 / 2 + 1 / sqrt(8))
})

test_that("the field is minus the gradient of the potential", {
  x <- plummer_sphere(20000)
  query <- random_points(300)
  at <- function(places, tolerance) on_card_or_cpu(x, 1, places, softening = 0.05, tolerance = tolerance)
  slopes <- vapply(1:3, function(axis) {
    step <- rep(1e-5 * (1:3 == axis), each = 300)
    (at(query + step, 0)$potential - at(query - step, 0)$potential) / 2e-5
  }, numeric(300))
  expect_lt(relative_error(at(query, 0)$field, -slopes), 1e-7)
  expect_lt(relative_error(at(query, 1e-4)$field, -slopes), 1e-4)
})

test_that("the tolerance is met from 1e-2 to 1e-6", {
  inputs <- field_inputs(10000)
  for (name in names(inputs)) {
    input <- inputs[[name]]
    exact <- field_table(on_card_or_cpu(input$x, input$charges, tolerance = 0))
    rows <- seq(1, nrow(input$x), by = 500)
    expect_equal(exact[rows, ], plain_field(input$x, input$charges, rows = rows), tolerance = 1e-12)
    for (tolerance in 10^-(2:6)) {
      found <- on_card_or_cpu(input$x, input$charges, tolerance = tolerance)
      expect_true(uses_expansions(found))
      expect_field_within(found, exact, tolerance, label = paste(name, "at", tolerance))
      expect_lt(relative_error(found$potential, exact[, 1]), tolerance)
    }
  }
})

test_that("the tolerance is met on a million points", {
  skip_without_gpu()
  skip_if(gpu_is_emulated(), "needs a real GPU")
  for (input in field_inputs(1e6)) {
    exact <- field_table(zfield(input$x, input$charges, tolerance = 0, device = "gpu"))
    for (tolerance in 10^-(2:6)) {
      expect_field_within(zfield(input$x, input$charges, tolerance = tolerance, device = "gpu"), exact, tolerance)
      expect_lt(zforest_last_run()$peak_bytes / nrow(input$x), 400)
    }
  }
})

test_that("the tolerance is met in the water round a protein", {
  atoms <- real_table("protein_in_water")
  water <- atoms[atoms$name %in% c("OW", "HW1", "HW2"), c("x", "y", "z")]
  water$charge <- ifelse(atoms[rownames(water), "name"] == "OW", -0.834, 0.417)
  exact <- field_table(on_card_or_cpu(water, "charge", tolerance = 0))
  for (tolerance in 10^-(2:6)) {
    expect_field_within(on_card_or_cpu(water, "charge", tolerance = tolerance), exact, tolerance)
  }
})

test_that("awkward charges meet the tolerance too", {
  x <- random_points(6000)
  sphere <- plummer_sphere(6000)
  cases <- list(
    salt = salt_grain(18),
    signs = list(x = x, charges = rep(c(-1, 1), 3000)),
    plates = list(x = cbind(x[, 1:2], 0:1 / 100), charges = rep(c(-1, 1), 3000)),
    line = list(x = cbind(x[, 1] + x[, 2] * 1e-6, 0, 0), charges = 1),
    star = list(x = sphere, charges = c(1e9, rep(1, 5999))),
    uncharged = list(x = sphere, charges = rep(0:1, c(5990, 10))),
    outliers = list(x = sphere * 10^c(1:40, rep(0, 5960)), charges = 1),
    nested = list(x = sphere * 2^-(1:6000 %/% 40), charges = 1),
    far_origin = list(x = x + rep(c(5e5, 5e6, 100), each = 6000), charges = 1),
    tight_pairs = list(x = rbind(x[1:3000, ], x[1:3000, ] + 1e-11), charges = 1),
    wide_softening = list(x = x, charges = 1, softening = 0.2),
    huge_softening = list(x = x, charges = 1, softening = 1e20),
    piles = list(x = x[rep(1:3, 2000), ], charges = 1, softening = 1e-3),
    sharp_piles = list(x = x[rep(1:3, 2000), ], charges = 1, softening = 1e-14),
    far_queries = list(x = sphere, charges = 1, query = x[1:1000, ] + 1e12),
    sparse_queries = list(x = sphere * 1e-3, charges = 1, query = x[1:1000, ] - 0.5),
    queries_on_top = list(x = x, charges = 1, query = x[1:1000, ], softening = 0.01),
    few_charges = list(x = sphere[1:20, ], charges = 1:20, query = random_points(3e5))
  )
  for (name in names(cases)) {
    exact <- field_table(do.call(on_card_or_cpu, c(cases[[name]], tolerance = 0)))
    for (tolerance in c(0.3, 1e-3, 1e-7)) {
      found <- do.call(on_card_or_cpu, c(cases[[name]], tolerance = tolerance))
      expect_field_within(found, exact, tolerance, label = paste(name, "at", tolerance))
      expect_lt(relative_error(found$potential, exact[, 1]), tolerance, label = paste(name, "potential at", tolerance))
    }
  }
})

test_that("a few close pairs do not excuse errors elsewhere", {
  x <- plummer_sphere(10000)
  x[1:200, ] <- x[201:400, ] + 1e-9
  rows <- seq(401, 10000, by = 20)
  expect_field_within(on_card_or_cpu(x, 1), plain_field(x, 1, rows = rows), 1e-3, rows)
})

test_that("a small clump whose charges cancel is right, though it holds few of the points", {
  turns <- 1:2500 / 1250
  x <- rbind(0.5 + 1e-4 * cbind(cospi(turns), sinpi(turns), 0), random_points(3e5))
  charges <- c(rep(c(-1, 1), 1250), rep(1, 3e5))
  rows <- seq(1, 2500, by = 47)
  exact <- plain_field(x, charges, rows = rows)
  for (tolerance in c(1e-2, 3e-4)) {
    expect_field_within(on_card_or_cpu(x, charges, tolerance = tolerance), exact, tolerance, rows)
  }
})

test_that("a field that cancels almost wholly is still right, and one of no charge is 0", {
  turns <- 1:8000 * (sqrt(5) - 1)
  heights <- (1:8000 - 4000.5) / 4000
  shell <- cbind(sqrt(1 - heights^2) * cbind(cospi(turns), sinpi(turns)), heights)
  inside <- (random_points(1000) - 0.5) / 2
  for (tolerance in c(1e-2, 1e-6)) {
    exact <- field_table(on_card_or_cpu(shell, 1, inside, tolerance = 0))
    expect_field_within(on_card_or_cpu(shell, 1, inside, tolerance = tolerance), exact, tolerance)
  }
  expect_identical(field_table(on_card_or_cpu(shell, 0)), matrix(0, 8000, 4))
  with_one_warning(warn_missed_tolerance(0.0123, 1e-3), c("`field`", "0.012", "tolerance = 0"))
})

test_that("units that are powers of two change no digit, and others keep the tolerance", {
  x <- plummer_sphere(4000)
  usual <- on_card_or_cpu(x, 1, softening = 0.01)
  for (power in c(-500, -100, 100, 500)) {
    scaled <- on_card_or_cpu(x * 2^power, 2^power, softening = 0.01 * 2^power)
    expect_identical(scaled$potential, usual$potential)
    expect_identical(scaled$field * 2^power, usual$field)
  }
  exact <- field_table(on_card_or_cpu(x, 1, tolerance = 0))
  for (unit in c(1e-30, 1e30)) expect_field_within(on_card_or_cpu(x * unit, unit^2), exact, 1e-3)
})

# Between them these take both precisions, pairs in double, moments for single queries, a pile of copies, and leaves
# that are smaller than the softening.
bit_cases <- function(n) {
  x <- clumped_points(n)
  x[1:5, ] <- x[6:10, ] + 1e-9
  charges <- rnorm(n, 0.5)
  list(
    list(x, charges, tolerance = 1e-2),
    list(x, charges, rbind(x * 40 - 20, x[rep(1, 1100), ]), softening = 1e-3),
    list(x, charges, softening = 0.5, tolerance = 1e-2),
    list(cbind(x[, 1], 0, 0), charges, softening = 1e-4, tolerance = 1e-6),
    list(x, charges, x[1:70, ] / 2, tolerance = 0)
  )
}

test_that("threads and vector instructions change no bit", {
  for (case in bit_cases(5000)) {
    expected <- do.call(zfield, c(case, device = "cpu", threads = 1))
    for (simd in c("baseline", "avx2", "")) {
      withr::local_envvar(ZFOREST_SIMD = simd)
      expect_identical(do.call(zfield, c(case, device = "cpu", threads = 3)), expected)
    }
  }
})

test_that("the GPU gives the CPU's bits", {
  skip_without_gpu()
  for (case in bit_cases(if (gpu_is_emulated()) 2500 else 2e5)) {
    found <- do.call(zfield, c(case, device = "gpu"))
    expect_true(identical(found, do.call(zfield, c(case, device = "cpu")), num.eq = FALSE))
  }
})

test_that("a job that the GPU cannot hold goes to the CPU, unless the GPU was asked for", {
  skip_without_gpu()
  x <- random_points(30000)
  zfield(x[1:9, ], 1, device = "gpu")
  withr::local_options(zforest.gpu_memory = 1e5)
  expect_error(zfield(x, 1, device = "gpu"), class = "zforest_memory_error")
  found <- zfield(x, 1, device = "auto", threads = 1)
  expect_identical(zforest_last_run()$device, "cpu")
  expect_match(zforest_last_run()$reason, "memory")
  expect_identical(found, zfield(x, 1, device = "cpu"))
})

test_on_devices("points at one place are an error that names them", {
  x <- random_points(50)
  x[31, ] <- x[7, ]
  expect_refusal(zfield(x, 1), "Rows 7 and 31 of `x` are at the same place")
  expect_refusal(zfield(rbind(NA, x), 0, na = "omit"), "Rows 8 and 32 of `x`")
  expect_refusal(zfield(x, 1, rbind(2, x[9, ], x[3, ])), "Row 2 of `query` and row 9 of `x` are at the same place")
  expect_refusal(zfield(rbind(0, c(1e-200, 0, 0), 1), 1), "Rows 1 and 2 of `x` are too close")
  expect_equal(field_table(zfield(x, 1, x[1:2, ] + 1)), plain_field(x, 1, x[1:2, ] + 1))
})

test_that("they are found among many points too", {
  x <- random_points(20000)
  x[15000, ] <- x[123, ]
  for (tolerance in c(0, 1e-6, 1e-2)) expect_refusal(on_card_or_cpu(x, 1, tolerance = tolerance), "Rows 123 and 15000")
  expect_refusal(on_card_or_cpu(x[c(1:10000, rep(5, 1e5)), ], 1), "In all, 100,001 rows")
})
