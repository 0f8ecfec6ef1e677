# Builds the site with pkgdown, makes its pages work without a server or a network, and checks them. tools/site runs it.
library(xml2)

site <- "build/site"

# pkgdown would ask CRAN about this package. downlit, which links code to its help, would ask the network where other
# packages keep theirs, and load each of those packages, which for Rmpi starts MPI. It has no option against either.
options(pkgdown.internet = FALSE)
assignInNamespace("package_urls", function(...) character(), "downlit")
assignInNamespace("href_topic_remote", function(...) NA_character_, "downlit")

# The README links to the sources of the news and the vignettes, which suits a checkout.
link_pages <- function(page) {
  news <- xml_find_all(page, "//a[@href = 'NEWS.html']")
  xml_attr(news, "href") <- "news/index.html"
  links <- xml_find_all(page, "//a[starts-with(@href, 'vignettes/')]")
  xml_attr(links, "href") <- sub("^vignettes/(.*)\\.Rmd", "articles/\\1.html", xml_attr(links, "href"))
}

# pkgdown leaves formulas as TeX, for a script from another host to draw.
draw_formulas <- function(page) {
  texts <- xml_find_all(page, "//main//text()[not(ancestor::pre or ancestor::code)]")
  texts <- texts[grepl("\\\\\\(|\\\\\\[|\\$\\$", xml_text(texts))]
  for (text in texts) {
    formulas <- gregexpr("(?s)\\\\\\(.*?\\\\\\)|\\\\\\[.*?\\\\\\]|\\$\\$.*?\\$\\$", xml_text(text), perl = TRUE)
    escape <- function(words) gsub("<", "&lt;", gsub("&", "&amp;", words))
    parts <- regmatches(xml_text(text), formulas, invert = NA)[[1]]
    is_formula <- seq_along(parts) %% 2 == 0
    parts[is_formula] <- vapply(parts[is_formula], as_mathml, "")
    parts[!is_formula] <- escape(parts[!is_formula])
    xml_replace(text, read_xml(paste(c("<span>", parts, "</span>"), collapse = ""), options = character()))
  }
}

as_mathml <- function(tex) {
  flags <- c("--from=markdown+tex_math_single_backslash", "--mathml", "--fail-if-warnings")
  html <- system2("pandoc", flags, input = tex, stdout = TRUE)
  if (!is.null(attr(html, "status"))) stop("pandoc cannot read the formula ", tex)
  gsub("</?p>", "", paste(html, collapse = " "))
}

# pkgdown gives articles a logo without a picture, and pandoc gives columns widths that ignore their text. Both go.
# Each table gets a box that scrolls on a narrow screen.
tidy_layout <- function(page) {
  xml_remove(xml_find_all(page, "//img[@src = ''] | //colgroup"))
  for (table in xml_find_all(page, "//main//table")) xml_add_parent(table, "div", class = "wide")
}

# What pkgdown/extra.js searches: pkgdown's index of sections, with the names that each help page documents.
write_search_index <- function() {
  topics <- pkgdown::as_pkgdown()$topics
  aliases <- setNames(vapply(topics$alias, paste, "", collapse = " "), paste0("/reference/", topics$file_out))
  found <- Filter(function(section) length(section$title) > 0, jsonlite::read_json(file.path(site, "search.json")))
  sections <- lapply(found, function(section) {
    list(
      link = paste0(sub("^/", "", section$path), if (length(section$id)) paste0("#", section$id)),
      names = if (section$path %in% names(aliases)) aliases[[section$path]] else "",
      title = section$title,
      heading = if (identical(section$what, section$title)) "" else section$what,
      text = paste(c(section$text, section$code), collapse = " ")
    )
  })
  index <- jsonlite::toJSON(sections, auto_unbox = TRUE)
  writeLines(paste0("window.siteSections = ", index, ";"), file.path(site, "search.js"), useBytes = TRUE)
}

# Describes each link of a page that leads nowhere, and each file that the page loads from outside the site.
faults_of <- function(path, pages) {
  addresses <- function(xpath) unique(xml_text(xml_find_all(pages[[path]], xpath)))
  is_remote <- function(address) grepl("^([a-z]+:|//)", address)
  loaded <- grep("^data:", addresses("//@src | //link/@href"), value = TRUE, invert = TRUE)
  local <- Filter(Negate(is_remote), c(loaded, addresses("//a/@href")))
  broken <- Filter(function(address) {
    file <- URLdecode(sub("[#?].*", "", address))
    target <- if (nzchar(file)) normalizePath(file.path(dirname(path), file), mustWork = FALSE) else path
    anchor <- URLdecode(sub("^[^#]*#?", "", address))
    if (!file.exists(target) || !startsWith(target, normalizePath(site))) {
      return(TRUE)
    }
    nzchar(anchor) && target %in% names(pages) && !anchor %in% xml_text(xml_find_all(pages[[target]], "//@id"))
  }, local)
  c(sprintf("%s has a broken link: %s", path, broken), sprintf("%s loads %s", path, Filter(is_remote, loaded)))
}

finish_site <- function() {
  write_search_index()
  # These three serve only a site with a public address.
  unlink(file.path(site, c("search.json", "sitemap.xml", "404.html")))
  paths <- normalizePath(list.files(site, "\\.html$", recursive = TRUE, full.names = TRUE))
  pages <- sapply(paths, read_html, encoding = "UTF-8", options = c("RECOVER", "NOERROR"), simplify = FALSE)
  for (path in paths) {
    link_pages(pages[[path]])
    draw_formulas(pages[[path]])
    tidy_layout(pages[[path]])
    write_html(pages[[path]], path, options = character())
  }
  faults <- unlist(lapply(paths, faults_of, pages))
  writeLines(as.character(faults), stderr())
  if (length(faults) > 0) stop("The site has the faults above.", call. = FALSE)
}

pkgdown::build_site(preview = FALSE, install = FALSE, new_process = FALSE)
finish_site()
