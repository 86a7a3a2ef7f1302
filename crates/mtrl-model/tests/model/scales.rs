//! Units change predictions only as they should.

use mtrl_model::{Column, Family, Model, Notice, Roles, Settings};

use crate::support::*;

#[test]
fn a_features_units_do_not_matter() {
    let data = shops(0..5, 0);
    let expected = predict(&fit(&data), &data);
    for (factor, shift) in [(1e-300, 0.0), (5e307, 0.0), (-1e200, 1e201), (1.0, 1e9), (1e-9, 1.0)] {
        let changed = mapped(&data, "x1", |x| factor * x + shift);
        assert_close(&predict(&fit(&changed), &changed), &expected, 1e-4);
    }
}

#[test]
fn predictions_and_errors_follow_the_targets_units() {
    let data = shops(0..5, 0);
    let (expected, scores) = (predict(&fit(&data), &data), fit(&data).score(&data).unwrap().0);
    for (factor, shift) in [(1e-250, 0.0), (1e300, 0.0), (-3.0, 1e8)] {
        let changed = mapped(&data, "y", |y| factor * y + shift);
        let model = fit(&changed);
        let back: Vec<f64> = predict(&model, &data).iter().map(|y| (y - shift) / factor).collect();
        assert_close(&back, &expected, 1e-4);
        let found = model.score(&changed).unwrap().0;
        let found = [found.nmse.unwrap(), found.rmse.unwrap() / factor.abs()];
        assert_close(&found, &[scores.nmse.unwrap(), scores.rmse.unwrap()], 1e-5);
    }
}

#[test]
fn a_constant_or_empty_column_has_no_effect_whatever_comes_later() {
    let data = shops(0..5, 0);
    let rounded = (0..60).map(|row| if row % 2 == 0 { 0.3 } else { 0.1 + 0.2 }).collect();
    for cells in [vec![7.0; 60], vec![f64::NAN; 60], rounded] {
        let fitted = try_fit(&with(&data, "k", Column::Numbers(cells)), &Roles::new()).unwrap();
        assert!(fitted.notices.contains(&Notice::ConstantColumns { columns: vec!["k".into()] }));
        let asked = with(&data, "k", Column::Numbers(vec![1e9; 60]));
        assert_close(&predict(&fitted.model, &asked), &predict(&fit(&data), &data), 1e-5);
    }
}

#[test]
fn coefficients_in_the_files_units_reproduce_predictions() {
    let (data, asked) =
        (shops(0..5, 0), table("task,x1,x2,colour t3,0.5,8,green other,0.5,8,green"));
    for (intercept, standardize) in [(true, true), (true, false), (false, true), (false, false)] {
        let settings =
            Settings::new(Family::SharedOffset).intercept(intercept).standardize(standardize);
        let model = Model::fit(data.clone(), &Roles::new(), &settings, None).unwrap().model;
        assert_eq!(
            model.feature_names(),
            ["x1", "x2", "colour=blue", "colour=green", "colour=red"]
        );
        let by_hand = [model.task_index("t3"), None].map(|task| {
            let own = model.coefficients(task).unwrap();
            assert_eq!(own.intercept != 0.0, intercept);
            own.intercept + 0.5 * own.weights[0] + 8.0 * own.weights[1] + own.weights[3]
        });
        assert_close(&by_hand, &predict(&model, &asked), 1e-10);
    }
}

#[test]
fn without_standardising_the_fit_is_the_textbook_ridge() {
    // mean(xy) / (mean(x²) + λ) = 6.5 / (2.5 + 1.5)
    let settings = Settings::new(Family::Pooled).penalty(1.5).intercept(false).standardize(false);
    let settings = settings.loss(mtrl_model::LossKind::Squared).tolerance(1e-12);
    let fit = |rows| Model::fit(table(rows), &Roles::new(), &settings, None);
    let model = fit("task,y,x a,3,1 a,5,2").unwrap().model;
    assert_close(&model.coefficients(Some(0)).unwrap().weights, &[1.625], 1e-6);
    refused(fit("task,y,x a,3,1e200 a,5,2"), &["`x`", "--no-standardize"]);
}
