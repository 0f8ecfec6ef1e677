# tools/site builds the site. Its pages load nothing from other hosts: see pkgdown/templates/head.html.
destination: build/site
lang: en-GB

template:
  bootstrap: 5

home:
  sidebar:
    structure: [toc, license, citation]

news:
  cran_dates: false

articles:
- title: Get started
  contents: [zforest]
- title: Neighbours and clusters
  navbar: Neighbours and clusters
  contents: [places, haloes, molecules, images]
- title: Forests
  navbar: Forests
  contents: [forests, explaining, survival, causal]
- title: Size and speed
  navbar: Size and speed
  contents: [scaling, performance]

reference:
- title: Overview
  desc: A guide from each task to its function.
  contents: [zforest-package]

- title: Points
- subtitle: Find neighbours
  contents: [zknn, zradius, ztree, shared_neighbours]
- subtitle: Describe each point's neighbourhood
  contents: [zlocal, zlof, zshape]
- subtitle: Find clusters
  contents: [zfof, zdbscan, zhdbscan, predict.zhdbscan, zmst, fof_groups]
- subtitle: Analyse a simulation
  contents: [pair_counts, zfield, zforest_cells]
- subtitle: Print and plot results
  contents: [zforest_result, plot.zfof, plot.zhdbscan, plot.zshape, plot.zfield]
- subtitle: Pass results to other packages
  contents: [as_igraph, as_nb, as_listw, st_as_sf.fof_groups]

- title: Forests
- subtitle: Fit and predict
  contents: [gpu_forest, predict.gpu_forest, survival_forests, add_trees, quantize_forest]
- subtitle: Judge a forest
  contents: [summary.gpu_forest, forest_score]
- subtitle: Explain a forest
  contents: [forest_importance, forest_shap, plot.forest_shap, partial_dependence, forest_inbag, forest_tree]
- subtitle: Estimate the effect of a treatment
  contents: [gpu_causal_forest, predict.gpu_causal_forest, average_effect]
- subtitle: Prepare predictors
  contents: [select_features, lag_features, gpu_scale, gpu_data]
- subtitle: Work with other packages
  contents: [forest_arguments, zforest_parsnip, zforest_mlr3, zforest_caret, zforest_broom, zforest_explainers]

- title: Running a job
  contents: [zforest_devices, zforest_mpi, zforest_data, zforest_limits]

- title: Exactly what is computed
  contents: [points_algorithm, forest_algorithm]
