# Points in the classes of other spatial packages.

is_geometry <- function(x) is_sf(x)

# The start of a point set, as read_input() gives it.
read_geometry <- function(x, arg, lonlat) read_sf(x, arg, lonlat)
