# Neighbours, clusters, a forest and its explanation, on real data that R packages ship. tools/demo runs this.
library(zforest)

devices <- zforest_devices()
gpu <- match(TRUE, devices$usable[-1]) + 1
options(zforest.device = if (is.na(gpu)) "cpu" else devices$device[gpu])
cat("\nRunning on", devices$name[if (is.na(gpu)) 1 else gpu], "\n")
if (is.na(gpu)) writeLines(strwrap(paste("No GPU is used:", devices$reason[2])))

step <- function(title, call) {
  cat("\n== ", title, "\n> ", paste(trimws(deparse(substitute(call))), collapse = " "), "\n", sep = "")
  seconds <- system.time(result <- call)[["elapsed"]]
  print(result)
  cat(sprintf("(%.3f s on %s)\n", seconds, zforest_last_run()$device))
  invisible(result)
}

data(world.cities, package = "maps")
nearest <- step(
  "The nearest city to each of 1,000 earthquakes near Fiji",
  zknn(world.cities, query = quakes, coords = c("long", "lat"), lonlat = TRUE)
)
cat("Most often the nearest:", toString(names(head(sort(-table(world.cities$name[nearest$to])), 3))), "\n")

regions <- step(
  "Urban regions: the world's cities, linked within 20 km",
  zfof(world.cities, 20e3, coords = c("long", "lat"), lonlat = TRUE)
)
for (group in 1:5) {
  members <- world.cities[regions$group == group, ]
  cat(sprintf("Region %d: %d cities, the largest %s\n", group, nrow(members), members$name[which.max(members$pop)]))
}

swarms <- step(
  "Swarms of earthquakes, of any density, with no length to choose (HDBSCAN)",
  zhdbscan(quakes, min_size = 25, coords = c("long", "lat"), lonlat = TRUE)
)
cat("Median depth of each swarm, in km:", toString(round(tapply(quakes$depth, swarms$group, median))), "\n")

data(LetterRecognition, package = "mlbench")
held_out <- seq_len(nrow(LetterRecognition)) %% 5 == 0
fit <- step(
  "A random forest that reads 26 letters, grown on 16,000 images",
  gpu_forest(lettr ~ ., LetterRecognition[!held_out, ], seed = 1)
)
right <- predict(fit, LetterRecognition[held_out, ]) == LetterRecognition$lettr[held_out]
cat(sprintf("Right on %.1f%% of the %d held-out images\n", 100 * mean(right), length(right)))

image <- LetterRecognition[which(held_out)[1], ]
letter <- as.character(predict(fit, image))
shares <- step(
  paste0("Why it reads one of them as ", letter, ": what each measurement adds to that probability (SHAP values)"),
  round(forest_shap(fit, image)$values[1, , letter], 3)
)
