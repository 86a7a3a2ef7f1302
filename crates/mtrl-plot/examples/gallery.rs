//! Prints a page with each kind of chart: `cargo run -p mtrl-plot --example gallery > page.html`.

use mtrl_plot::{Axis, Figure, HeatMap, Page, Panel, Point, Series};

fn main() {
    let models = ["independent", "pooled", "hierarchical"];
    let scores = [(0.73, 0.02), (0.66, 0.015), (0.63, 0.01)];
    let points = |scale: f64| {
        (0..3).map(move |i| Point::new(scale * scores[i].0, i as f64).error(scores[i].1))
    };
    let bars = Panel::new(Axis::linear("error"), Axis::categories("", models))
        .series(Series::bars(points(1.0)).name("known tasks"))
        .series(Series::bars(points(1.1)).name("new tasks"));
    let dots = Panel::new(Axis::linear("error"), Axis::categories("", models))
        .series(Series::scatter(points(1.0)))
        .rule_x(0.73);

    let rows = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0];
    let curve = |floor: f64| rows.map(|n| Point::new(n, floor + 0.4 / n.sqrt()).error(0.02));
    let lines = Panel::new(Axis::log("rows per task").ticks(rows), Axis::linear("error"))
        .title("Lines")
        .series(Series::line(curve(0.5)).markers().name("with error bars"))
        .series(Series::line(curve(0.3)).band().dashed().name("with a band"));
    let spiral = (0..60).map(f64::from).map(|t| {
        Point::new(t.sqrt() * (2.4 * t).cos(), t.sqrt() * (2.4 * t).sin())
            .label(format!("task {t}"))
    });
    let map = Panel::new(Axis::linear("atom 1"), Axis::linear("atom 2"))
        .title("Labelled points")
        .series(Series::scatter(spiral));

    let features = || (1..=14).map(|j| format!("feature <{j}>"));
    let wave = |i: usize, j: usize| ((i + 1) as f64 * j as f64 / 3.0).sin();
    let tall =
        Panel::new(Axis::categories("atom", ["1", "2", "3"]), Axis::categories("", features()))
            .heat_map(HeatMap::table(3, 14, wave).diverging().label("weight"))
            .size(150, 260);
    let wide =
        Panel::new(Axis::categories("", features()), Axis::categories("atom", ["1", "2", "3"]))
            .heat_map(HeatMap::table(14, 3, |j, i| wave(i, j)).limits(-0.5, 0.5).label("weight"));

    let table =
        (0..3).map(|i| vec![models[i].into(), format!("{} ± {}", scores[i].0, scores[i].1)]);
    let mut page = Page::new("Gallery");
    page.lead("Every number on this page is made up.").heading("A comparison");
    page.table(&["model", "error"], table);
    page.figure(&Figure::new(2, [bars, dots]), "Bars and dots on an axis of categories.");
    page.heading("Curves and maps");
    page.figure(&Figure::new(2, [lines, map]), "Points that have no room keep their tooltip.");
    page.figure(&Figure::new(2, [tall, wide]), "Heat maps with names on either axis.");
    print!("{}", page.to_html());
}
