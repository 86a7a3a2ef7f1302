//! Rasterising, with a bundled font so that every machine draws the same picture.

use resvg::{tiny_skia, usvg};

use crate::Figure;

const MOST_PIXELS: f32 = 2e8;

/// Why a figure could not be rasterised.
#[derive(Debug, Clone, thiserror::Error)]
#[error("cannot draw the PNG: {0}")]
pub struct PngError(String);

impl Figure {
    /// The figure as a PNG file, with `zoom` pixels to each pixel of the SVG.
    pub fn to_png(&self, zoom: f32) -> Result<Vec<u8>, PngError> {
        let fonts = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_font_data(dejavu::sans::regular().to_vec());
            fonts.load_font_data(dejavu::sans::bold().to_vec());
            fonts
        });
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.to_svg(), &usvg::Options::default(), &resolvers)
            .map_err(|error| PngError(error.to_string()))?;
        let (width, height) = (tree.size().width() * zoom, tree.size().height() * zoom);
        let mut pixmap = (width * height <= MOST_PIXELS)
            .then(|| tiny_skia::Pixmap::new(width as u32, height as u32))
            .flatten()
            .ok_or_else(|| PngError(format!("zoom {zoom} gives {width} by {height} pixels")))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());
        pixmap.encode_png().map_err(|error| PngError(error.to_string()))
    }
}
