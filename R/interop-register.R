# parsnip and mlr3 learn of the forest whenever both they and zforest are loaded, in either order. Neither is loaded
# for it.
registrars <- function() list(parsnip = register_parsnip, mlr3 = register_mlr3)

.onLoad <- function(libname, pkgname) {
  for (package in names(registrars())) {
    register <- registrars()[[package]]
    setHook(packageEvent(package, "onLoad"), register)
    if (isNamespaceLoaded(package)) register()
  }
}
