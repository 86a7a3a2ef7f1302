//! Legends, which flow in rows beneath a panel and so never cover data.

use crate::Series;
use crate::svg::{Anchor, Canvas, SMALL, shorten, text_width};

const KEY: f64 = 25.0;
const GAP: f64 = 14.0;
const ROW: f64 = 17.0;

/// A series' index, its shown name, and where it starts in its row.
type Entry = (usize, String, f64);

/// Draws the named series centred in `width`, from `top` down, and returns the height taken.
pub fn draw(canvas: &mut Canvas, series: &[Series], width: f64, top: f64) -> f64 {
    let most = ((width - KEY) / (0.5 * SMALL)) as usize;
    let mut rows: Vec<(f64, Vec<Entry>)> = Vec::new();
    for (index, one) in series.iter().enumerate().filter(|(_, one)| !one.name.is_empty()) {
        let name = shorten(&one.name, most.max(12));
        let needed = KEY + text_width(&name, SMALL);
        match rows.last_mut() {
            Some((used, row)) if *used + GAP + needed <= width => {
                row.push((index, name, *used + GAP));
                *used += GAP + needed;
            }
            _ => rows.push((needed, vec![(index, name, 0.0)])),
        }
    }
    let widest = rows.iter().map(|(used, _)| *used).fold(0.0, f64::max);
    for (number, (_, row)) in rows.iter().enumerate() {
        let y = top + ROW * (number as f64 + 0.7);
        for (index, name, offset) in row {
            let x = (width - widest) / 2.0 + offset;
            series[*index].draw_key(canvas, *index, (x, y));
            canvas.text((x + KEY, y), name, SMALL, Anchor::Start);
        }
    }
    if rows.is_empty() { 0.0 } else { ROW * (rows.len() as f64 + 0.2) }
}
