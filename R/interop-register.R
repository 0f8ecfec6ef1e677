# These packages learn of the forest whenever both they and zforest are loaded, in either order. None is loaded for it.
# Those that need only S3 methods get them through NAMESPACE, which waits for them in the same way.
registrars <- function() {
  list(parsnip = register_parsnip, mlr3 = register_mlr3, marginaleffects = register_marginaleffects)
}

.onLoad <- function(libname, pkgname) {
  for (package in names(registrars())) {
    register <- registrars()[[package]]
    setHook(packageEvent(package, "onLoad"), register)
    if (isNamespaceLoaded(package)) register()
  }
}
