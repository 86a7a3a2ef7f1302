//! `fit` and then `predict` on real exam scores, from the folder in `MTRL_DATA`.

use std::fs;

use crate::util::{Csv, Scratch, real_data};

/// The test nMSE of `model`, averaged over the splits and computed from the predictions alone.
fn mean_nmse(model: &str) -> Option<f64> {
    let data = fs::read_to_string(real_data("school.csv")?).unwrap();
    let splits = Csv::parse(&fs::read_to_string(real_data("school.splits.csv")?).unwrap());
    let (header, rows) = data.split_once('\n').unwrap();
    let scratch = Scratch::new();
    let nmse = |split: &String| {
        for (name, wanted) in [("train.csv", "1"), ("test.csv", "0")] {
            let rows = rows.lines().zip(splits.column(split)).filter(|(_, mark)| *mark == wanted);
            let lines: Vec<&str> = [header].into_iter().chain(rows.map(|(row, _)| row)).collect();
            scratch.write(name, lines.join("\n"));
        }
        scratch.run(&format!("fit train.csv --model {model} -o model.json"));
        scratch.run("predict model.json test.csv -o predictions.csv");
        let truth = scratch.csv("test.csv").numbers("y");
        let predicted = scratch.csv("predictions.csv").numbers("prediction");
        assert_eq!(truth.len(), predicted.len());
        let mean = truth.iter().sum::<f64>() / truth.len() as f64;
        let missed: f64 = truth.iter().zip(predicted).map(|(y, p)| (y - p).powi(2)).sum();
        missed / truth.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
    };
    Some(splits.header.iter().map(nmse).sum::<f64>() / splits.header.len() as f64)
}

#[test]
fn the_dictionary_shares_well_across_schools() {
    let Some(nmse) = mean_nmse("dictionary") else { return };
    assert!(nmse <= 0.65, "{nmse}");
}

#[test]
fn the_independent_baseline_is_a_fair_one() {
    let Some(nmse) = mean_nmse("independent") else { return };
    assert!(nmse <= 0.735, "{nmse}");
}
