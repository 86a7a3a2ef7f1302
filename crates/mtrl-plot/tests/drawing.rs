//! Figures are read back with an XML parser.

use mtrl_plot::{Axis, Figure, HeatMap, Page, Panel, Point, Series};
use proptest::prelude::*;
use roxmltree::Document;

fn texts(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    let nodes = document.descendants().filter(|node| node.has_tag_name("text"));
    nodes.filter_map(|node| node.text().map(String::from)).collect()
}

fn dots(panel: Panel) -> Vec<[f64; 2]> {
    let svg = Figure::from(panel.size(200, 100)).to_svg();
    let document = Document::parse(&svg).unwrap();
    let nodes = document.descendants().filter(|node| node.has_tag_name("circle"));
    nodes.map(|node| ["cx", "cy"].map(|a| node.attribute(a).unwrap().parse().unwrap())).collect()
}

/// A figure with `text` in every place that takes one.
fn labelled(text: &str) -> Figure {
    let panel = Panel::new(Axis::linear(text), Axis::categories(text, [text]))
        .title(text)
        .size(900, 200)
        .heat_map(HeatMap::table(1, 1, |_, _| 1.0).label(text))
        .series(Series::scatter([Point::new(0.0, 0.0).label(text)]).name(text));
    Figure::from(panel).title(text)
}

#[test]
fn points_land_where_the_axes_say() {
    let panel = Panel::new(Axis::log("").range(1.0, 100.0), Axis::linear("").range(0.0, 4.0));
    let points = [(10.0, 1.0), (0.0, 1.0), (100.0, 4.0), (1.0, f64::NAN)];
    assert_eq!(dots(panel.series(Series::scatter(points))), [[100.0, 75.0], [200.0, 0.0]]);

    let panel = Panel::new(Axis::categories("", ["a", "b"]), Axis::categories("", ["c", "d"]));
    assert_eq!(dots(panel.series(Series::scatter([(1.0, 0.0)]))), [[150.0, 25.0]]);
}

#[test]
fn bars_start_at_zero_and_errors_follow_the_value() {
    let panel = Panel::new(Axis::linear("").range(-1.0, 3.0), Axis::categories("", ["a"]))
        .series(Series::bars([Point::new(2.0, 0.0).error(0.5)]));
    let svg = Figure::from(panel.size(200, 100)).to_svg();
    assert!(svg.contains("M50 14H150V86H50z") && svg.contains("M125 50L175 50"), "{svg}");
}

#[test]
fn a_diverging_scale_is_white_at_zero_whatever_the_data() {
    let map = HeatMap::table(3, 1, |i, _| [-1.0, 0.0, 9.0][i]).diverging();
    let panel = Panel::new(Axis::linear(""), Axis::linear("")).heat_map(map).size(300, 100);
    let svg = Figure::from(panel).to_svg();
    let [low, zero, high] = ["M0 100H100", "M100 100H200", "M200 100H300"].map(|cell| {
        let fill = svg.split_once(cell).unwrap().1.split_once('#').unwrap().1;
        [0, 2, 4].map(|at| u8::from_str_radix(&fill[at..at + 2], 16).unwrap())
    });
    assert!(zero.iter().all(|channel| *channel > 230), "{zero:?}");
    assert!(low[2] > low[0] && high[0] > high[2], "{low:?} {high:?}");
}

#[test]
fn names_stay_text() {
    let name = "</svg><b a='\"'>&lt;";
    assert_eq!(texts(&labelled(name).to_svg()).iter().filter(|text| *text == name).count(), 8);
    let mut page = Page::new(name);
    page.heading(name).lead(name).paragraph(name).list([name]).figure(&labelled(name), name);
    let html = page.table(&[name], [vec![name.into()]]).to_html();
    assert!(!html.contains("<b "));
    assert_eq!(html.matches("&lt;/svg&gt;&lt;b a=&#39;&quot;&#39;&gt;&amp;lt;").count(), 19);
}

#[cfg(feature = "png")]
#[test]
fn a_png_shows_its_text_and_refuses_absurd_sizes() {
    let png = |text| labelled(text).to_png(1.0).unwrap();
    assert!(png("δ").starts_with(b"\x89PNG"));
    assert_ne!(png("δ"), png("ε"));
    for zoom in [0.0, -1.0, f32::NAN, 1e6] {
        assert!(labelled("").to_png(zoom).is_err(), "{zoom}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_well_formed_xml(chars in prop::collection::vec(any::<char>(), 0..60)) {
        let svg = labelled(&String::from_iter(chars)).to_svg();
        prop_assert!(Document::parse(&svg).is_ok());
    }

    #[test]
    fn any_numbers_give_finite_coordinates(
        values in prop::collection::vec(prop_oneof![prop::num::f64::ANY, -2.0..2.0], 0..6),
        log in any::<bool>(),
    ) {
        let axis = || if log { Axis::log("") } else { Axis::linear("") };
        let at = |i: usize| values.get(i).copied().unwrap_or(1.0);
        let points = || (0..values.len()).map(|i| Point::new(at(i), at(i + 1)).error(at(i + 2)));
        let chart = Panel::new(axis(), axis().range(at(3), at(4)))
            .series(Series::line(points()).band())
            .series(Series::bars(points()))
            .rule_y(at(0));
        let map = HeatMap::from_fn(&values, &values, |i, j| at(i + j)).boundary(at(1));
        let map = Panel::new(axis(), axis()).heat_map(map.limits(at(2), at(3)));
        let svg = Figure::new(2, [chart, map]).to_svg();
        prop_assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
    }
}
