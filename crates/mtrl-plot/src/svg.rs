//! SVG elements and text measurement. Nothing here uses an `id`, so figures can share a page.

use std::fmt::Write;
use std::ops::Range;

pub const INK: &str = "#222";
/// The size of tick labels and legends, in pixels.
pub const SMALL: f64 = 11.0;
/// The size of axis labels.
pub const NORMAL: f64 = 12.0;

/// A position in pixels, y downwards.
pub type Pixel = (f64, f64);

/// Makes text safe inside elements and quoted attributes of both XML and HTML.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '"' => safe.push_str("&quot;"),
            '\'' => safe.push_str("&#39;"),
            '\t' | '\n' | '\r' => safe.push(' '),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(c),
        }
    }
    safe
}

/// About how wide `text` is in DejaVu Sans, which is wider than the fonts that replace it.
pub fn text_width(text: &str, size: f64) -> f64 {
    let em = |c| match c {
        'i' | 'j' | 'l' | 'I' | ' ' | '.' | ',' | ':' | ';' | '\'' | '|' => 0.32,
        'f' | 'r' | 't' | '(' | ')' | '-' | '/' | '²' | '³' | '¹' | '⁰'..='⁻' => 0.41,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' | '\u{2e80}'.. => 1.0,
        '−' | '+' | '=' | '<' | '>' | '±' | '×' | '≤' | '≥' => 0.84,
        'A'..='Z' | '&' => 0.72,
        _ => 0.64,
    };
    text.chars().map(em).sum::<f64>() * size
}

/// `text`, with its middle left out if it is long: names often differ only at one end.
pub fn shorten(text: &str, most: usize) -> String {
    let chars: Vec<char> = text.chars().collect();
    if chars.len() <= most {
        return text.into();
    }
    let (head, tail) = (&chars[..most / 2], &chars[chars.len() - (most - 1) / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// Rounds to a tenth of a pixel, and keeps far-away points within what renderers can draw.
pub fn round(pixels: f64) -> f64 {
    (pixels.clamp(-1e6, 1e6) * 10.0).round() / 10.0 + 0.0
}

/// Path data through `points`.
pub fn through(points: &[Pixel]) -> String {
    let mut data = String::new();
    for (i, (x, y)) in points.iter().enumerate() {
        let _ = write!(data, "{}{} {}", if i == 0 { 'M' } else { 'L' }, round(*x), round(*y));
    }
    data
}

/// Path data for the rectangle with these opposite corners.
pub fn rectangle(from: Pixel, to: Pixel) -> String {
    let [x0, y0, x1, y1] = [from.0, from.1, to.0, to.1].map(round);
    format!("M{x0} {y0}H{x1}V{y1}H{x0}z")
}

/// Which part of a text sits at its position.
#[derive(Debug, Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// A sequence of SVG elements.
#[derive(Debug, Default)]
pub struct Canvas(pub String);

impl Canvas {
    pub fn raw(&mut self, markup: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{markup}");
    }

    pub fn stroke(&mut self, data: &str, color: &str, width: f64, dashed: bool) {
        let dashes = if dashed { r#" stroke-dasharray="5 3""# } else { "" };
        self.raw(format_args!(
            r#"<path d="{data}" fill="none" stroke="{color}" stroke-width="{width}"{dashes}/>"#
        ));
    }

    pub fn fill(&mut self, data: &str, color: &str, opacity: f64) {
        self.raw(format_args!(r#"<path d="{data}" fill="{color}" opacity="{opacity}"/>"#));
    }

    /// Fills without smoothing, so that neighbours show no seam.
    pub fn tile(&mut self, data: &str, color: &str) {
        self.raw(format_args!(r#"<path d="{data}" fill="{color}" shape-rendering="crispEdges"/>"#));
    }

    /// A disc, with a tooltip unless `title` is empty.
    pub fn dot(&mut self, at: Pixel, radius: f64, color: &str, title: &str) {
        let (x, y) = (round(at.0), round(at.1));
        let start = format!(r#"<circle cx="{x}" cy="{y}" r="{radius}" fill="{color}""#);
        match title {
            "" => self.raw(format_args!("{start}/>")),
            _ => self.raw(format_args!("{start}><title>{}</title></circle>", escape(title))),
        }
    }

    /// Text centred vertically on `at`.
    pub fn text(&mut self, at: Pixel, text: &str, size: f64, anchor: Anchor) {
        self.turned_text(at, text, size, anchor, 0.0);
    }

    /// Text turned anticlockwise about `at`.
    pub fn turned_text(&mut self, at: Pixel, text: &str, size: f64, anchor: Anchor, degrees: f64) {
        if text.is_empty() {
            return;
        }
        let (x, y, baseline) = (round(at.0), round(at.1), round(at.1 + 0.36 * size));
        let anchor = ["start", "middle", "end"][anchor as usize];
        let turn = match degrees {
            0.0 => String::new(),
            _ => format!(r#" transform="rotate({} {x} {y})""#, -degrees),
        };
        let place = format!(r#"x="{x}" y="{baseline}" text-anchor="{anchor}"{turn}"#);
        self.raw(format_args!(r#"<text {place} font-size="{size}">{}</text>"#, escape(text)));
    }

    /// Draws inside a group with these attributes.
    pub fn group(&mut self, attributes: &str, draw: impl FnOnce(&mut Self)) {
        self.raw(format_args!("<g {attributes}>"));
        draw(self);
        self.raw("</g>");
    }
}

/// The pixels that dots and labels already cover.
#[derive(Debug)]
pub struct Occupied {
    area: Pixel,
    covered: Vec<bool>,
}

impl Occupied {
    pub fn new(area: Pixel) -> Self {
        Self { area, covered: vec![false; area.0 as usize * area.1 as usize] }
    }

    /// For each row of the box around `centre`, the indices of its pixels inside the area.
    fn rows(&self, (x, y): Pixel, size: Pixel) -> impl Iterator<Item = Range<usize>> + use<> {
        let ends = |at: f64, size: f64, most: f64| {
            [at - size / 2.0, at + size / 2.0].map(|end| end.min(most) as usize)
        };
        let ([left, right], [top, bottom]) =
            (ends(x, size.0, self.area.0), ends(y, size.1, self.area.1));
        let width = self.area.0 as usize;
        (top..bottom).map(move |row| row * width + left..row * width + right)
    }

    pub fn cover(&mut self, centre: Pixel, size: Pixel) {
        self.rows(centre, size).for_each(|row| self.covered[row].fill(true));
    }

    /// Covers the box around `centre` if it is free and inside the area.
    pub fn claim(&mut self, centre: Pixel, size: Pixel) -> bool {
        let fits = |at: f64, size: f64, most: f64| size / 2.0 <= at && at + size / 2.0 <= most;
        let free = fits(centre.0, size.0, self.area.0)
            && fits(centre.1, size.1, self.area.1)
            && !self.rows(centre, size).any(|row| self.covered[row].contains(&true));
        if free {
            self.cover(centre, size);
        }
        free
    }
}
