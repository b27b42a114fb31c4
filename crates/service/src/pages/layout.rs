//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

pub(super) fn page(title: &str, search: &str, body: Markup) -> Markup {
    page_under("./", title, search, body)
}

/// `root` leads from the page's own address to the overview's.
pub(super) fn page_under(root: &str, title: &str, search: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · mcp-probe" }
                link rel="stylesheet" href={ (root) "style.css" };
                link rel="icon" href={ (root) "icon.svg" };
            }
            body {
                a.skip href="#main" { "Skip to content" }
                header.site {
                    div.bar {
                        a.brand href=(root) { img src={ (root) "icon.svg" } alt="" width="24" height="24"; "mcp-probe" }
                        nav aria-label="Site" {
                            a href=(root) { "Overview" }
                            a href={ (root) "machines" } { "Machines" }
                            a href={ (root) "receipts" } { "Receipts" }
                            a href={ (root) "openapi.json" } { "API" }
                        }
                        form role="search" action={ (root) "search" } {
                            input type="search" name="q" value=(search) aria-label="Search"
                                placeholder="Package, tool, dependency, digest";
                            button { "Search" }
                        }
                    }
                }
                main #main tabindex="-1" { (body) }
                footer { "This service keeps receipts and vouches for none. Every host verifies them again." }
            }
        }
    }
}
