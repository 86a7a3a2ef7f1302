//! One HTML file that needs nothing else: no scripts, fonts or images to fetch.

use crate::Figure;
use crate::svg::escape;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 56rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; line-height: 1.25 }
h2 { font-size: 1.25rem; margin-top: 2.2rem; border-bottom: 1px solid #ddd }
.lead { font-size: 1.1rem; background: #eef5fa; border-left: 4px solid #0072b2; padding: .7rem 1rem }
.scroll { margin: 1rem 0 }
@media (max-width: 40rem) { .scroll { overflow-x: auto } }
table { border-collapse: collapse; font-size: .93rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: left; border-bottom: 1px solid #e6e6e6 }
th { border-bottom: 2px solid #999 }
.number { text-align: right }
td:not(.number) { overflow-wrap: anywhere }
figure { margin: 1.2rem 0; break-inside: avoid }
figure > svg { max-width: 100%; height: auto }
.gallery { display: flex; flex-wrap: wrap; gap: .4rem .2rem }
.gallery > svg { max-width: 100%; height: auto }
figcaption { font-size: .9rem; color: #555 }
</style>
"#;

/// A self-contained HTML page, built from top to bottom. All text is shown as text, never read
/// as markup.
#[derive(Debug, Clone)]
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// A page that opens with `title`.
    pub fn new(title: &str) -> Self {
        Self { title: element("title", title), body: element("h1", title) }
    }

    fn add(&mut self, markup: &str) -> &mut Self {
        self.body.push_str(markup);
        self
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.add(&element("h2", text))
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.add(&element("p", text))
    }

    /// Adds a paragraph that stands out, for the page's conclusion.
    pub fn lead(&mut self, text: &str) -> &mut Self {
        self.add(&format!("<p class=\"lead\">{}</p>\n", escape(text)))
    }

    /// Adds a bulleted list.
    pub fn list(&mut self, items: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        let items: String = items.into_iter().map(|item| element("li", item.as_ref())).collect();
        self.add(&format!("<ul>\n{items}</ul>\n"))
    }

    /// Adds a table. After the first, columns of numbers are aligned right.
    pub fn table(
        &mut self,
        header: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let numeric: Vec<bool> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
            .map(|j| j > 0 && rows.iter().filter_map(|row| row.get(j)).all(|c| is_numeric(c)))
            .collect();
        let line = |tag: &str, cells: Vec<&str>| {
            let cell = |(j, text)| {
                let class = if numeric.get(j) == Some(&true) { " class=\"number\"" } else { "" };
                format!("<{tag}{class}>{}</{tag}>", escape(text))
            };
            format!("<tr>{}</tr>\n", cells.into_iter().enumerate().map(cell).collect::<String>())
        };
        self.add("<div class=\"scroll\"><table>\n");
        if !header.is_empty() {
            self.add(&line("th", header.to_vec()));
        }
        for row in &rows {
            self.add(&line("td", row.iter().map(String::as_str).collect()));
        }
        self.add("</table></div>\n")
    }

    /// Adds a figure as inline SVG, with a caption.
    pub fn figure(&mut self, figure: &Figure, caption: &str) -> &mut Self {
        let (svg, caption) = (figure.to_svg(), element("figcaption", caption));
        self.add(&format!("<figure>\n{svg}{caption}</figure>\n"))
    }

    /// Adds small figures side by side, as many to a line as the screen has room for, with one caption.
    pub fn gallery(&mut self, figures: &[Figure], caption: &str) -> &mut Self {
        let svgs: String = figures.iter().map(Figure::to_svg).collect();
        let caption = element("figcaption", caption);
        self.add(&format!("<figure>\n<div class=\"gallery\">\n{svgs}</div>\n{caption}</figure>\n"))
    }

    /// The body alone, for a notebook or another page that has styles of its own.
    pub fn to_fragment(&self) -> String {
        format!("<div>\n{}</div>\n", self.body)
    }

    /// The whole document.
    pub fn to_html(&self) -> String {
        format!("{HEAD}{}</head>\n<body>\n{}</body>\n</html>\n", self.title, self.body)
    }
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

/// Whether a cell is blank or starts as a number does, like `−0.5 ± 0.1` and `12%`.
fn is_numeric(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['-', '−', '–', '+', '±', '<', ' ']);
    unsigned.chars().next().is_none_or(|c| c.is_ascii_digit())
}
