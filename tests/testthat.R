library(testthat)
library(zforest)

test_check("zforest")
