//! A grid of panels.

use crate::Panel;
use crate::panel::Drawn;
use crate::svg::{Anchor, Canvas, INK, escape, round, text_width};

/// Renderers without system fonts drop all text unless the bundled family is named.
const FONTS: &str = "DejaVu Sans, Verdana, sans-serif";
const TITLE: f64 = 14.0;
const MARGIN: f64 = 10.0;

/// Panels in a grid, with their axes aligned.
#[derive(Debug, Clone)]
pub struct Figure {
    columns: usize,
    panels: Vec<Panel>,
    title: String,
}

impl Figure {
    /// Lays out `panels` row by row, `columns` to a row.
    pub fn new(columns: usize, panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels: Vec<Panel> = panels.into_iter().collect();
        Self { columns: columns.min(panels.len()).max(1), panels, title: String::new() }
    }

    /// Writes a title above all the panels.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// The figure as an SVG document, which is also valid inside HTML.
    pub fn to_svg(&self) -> String {
        let drawn: Vec<Drawn> = self.panels.iter().map(Panel::draw).collect();
        let columns = (0..self.columns).map(|column| {
            drawn.iter().skip(column).step_by(self.columns).map(|d| (d.before.0, d.after.0))
        });
        let rows =
            drawn.chunks(self.columns).map(|row| row.iter().map(|d| (d.before.1, d.after.1)));
        let (xs, grid_width) = origins(columns, 0.0);
        let (ys, height) = origins(rows, if self.title.is_empty() { 0.0 } else { 26.0 });
        let width = grid_width.max(text_width(&self.title, 1.14 * TITLE) + 2.0 * MARGIN).ceil();
        let height = height.ceil().max(1.0);

        let mut canvas = Canvas::default();
        canvas.raw(format_args!(
            concat!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" "#,
                r#"viewBox="0 0 {0} {1}" font-family="{2}" fill="{3}" stroke-linejoin="round">"#,
            ),
            width, height, FONTS, INK
        ));
        if !self.title.is_empty() {
            canvas.raw(format_args!("<title>{}</title>", escape(&self.title)));
        }
        canvas.raw(format_args!(r##"<rect width="{width}" height="{height}" fill="#fff"/>"##));
        canvas.group(r#"font-weight="bold""#, |canvas| {
            canvas.text((width / 2.0, 17.0), &self.title, TITLE, Anchor::Middle);
        });
        for (k, panel) in drawn.iter().enumerate() {
            let x = round(xs[k % self.columns] + (width - grid_width) / 2.0).round();
            let place = format!(r#"transform="translate({x} {})""#, ys[k / self.columns].round());
            canvas.group(&place, |canvas| canvas.0.push_str(&panel.canvas.0));
        }
        canvas.raw("</svg>");
        canvas.0
    }
}

impl From<Panel> for Figure {
    fn from(panel: Panel) -> Self {
        Self::new(1, [panel])
    }
}

/// The origin of each row or column, given how far its panels reach each way, and the last's end.
fn origins(
    lanes: impl Iterator<Item = impl Iterator<Item = (f64, f64)>>,
    mut end: f64,
) -> (Vec<f64>, f64) {
    let mut origins = Vec::new();
    for lane in lanes {
        let (before, after) = lane.fold((0.0, 0.0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
        origins.push(end + MARGIN + before);
        end += before + after + 2.0 * MARGIN;
    }
    (origins, end)
}
