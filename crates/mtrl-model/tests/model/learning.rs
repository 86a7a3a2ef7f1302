//! Fitting, adapting and scoring, for every family.

use std::sync::Arc;

use mtrl_model::{
    AdaptOptions, Error, Family, LossKind, Model, Notice, PredictOptions, Roles, Setting, Settings,
};

use crate::support::*;

pub fn families() -> impl Iterator<Item = Family> {
    Family::ALL.iter().copied()
}

/// Settings that leave `family` little to tune.
pub fn quick(family: Family) -> Settings {
    let mut settings = Settings::new(family);
    settings.rank = family.takes(Setting::Rank).then_some(2);
    settings.penalty = family.takes(Setting::Penalty).then_some(0.02);
    settings.head_norm =
        (family.takes(Setting::HeadNorm) && settings.penalty.is_none()).then_some(2.0);
    settings.intercept_penalty = family.takes(Setting::InterceptPenalty).then_some(0.05);
    settings.layers = family.takes(Setting::Layers).then(|| vec![8]);
    settings.landmarks = family.takes(Setting::Landmarks).then_some(20);
    settings
}

#[test]
fn adapting_learns_new_tasks_and_leaves_the_old_bit_for_bit() {
    let (old, new, test) = (shops(0..20, 0), shops(20..30, 0), shops(20..30, 1));
    for family in families() {
        let model = Model::fit(old.clone(), &Roles::new(), &quick(family), None).unwrap().model;
        let adapted = model.adapt(new.clone(), &AdaptOptions::new(), None).unwrap();
        assert_eq!((adapted.tasks, adapted.rows, adapted.model.tasks().len()), (10, 120, 30));
        assert_eq!(predict(&adapted.model, &old), predict(&model, &old), "{family}");
        let [before, after] =
            [&model, &adapted.model].map(|m| m.score(&test).unwrap().0.nmse.unwrap());
        assert!(after < before || family == Family::Pooled, "{family}: {before} to {after}");
    }
}

#[test]
fn a_known_task_is_refitted_only_on_request() {
    let data = shops(0..4, 0);
    let (model, again) = (fit(&data), mapped(&shops(1..2, 1), "y", |y| y + 10.0));
    refused(model.adapt(again.clone(), &AdaptOptions::new(), None), &["`t1`", "--replace"]);
    let replaced = model.adapt(again, &AdaptOptions::new().replace(true), None).unwrap().model;
    assert_eq!(replaced.tasks(), model.tasks());
    for (row, (new, old)) in
        predict(&replaced, &data).iter().zip(predict(&model, &data)).enumerate()
    {
        assert!(if row / 12 == 1 { new - old > 5.0 } else { *new == old });
    }
}

#[test]
fn tiny_and_degenerate_tables_give_finite_fits() {
    let tables = [
        "task,y,x a,1.5,1",
        "task,y,x,z a,1.5,1,1 b,2,3,3 b,4,4,4 b,1,5,5",
        "task,y,x,k a,1,1,7 a,1,2,7 a,0,3,7 a,0,4,7 a,0,5,7 a,0,6,7 a,0,7,7 a,0,8,7",
        "task,y,x a,0,1 b,1,2",
        "task,y,k a,1,7 a,2,7 b,4,7",
    ];
    for (family, rows) in families().flat_map(|family| tables.map(|rows| (family, rows))) {
        let fitted = Model::fit(table(rows), &Roles::new(), &Settings::new(family), None);
        let model = fitted.unwrap_or_else(|error| panic!("{family} on {rows}: {error}")).model;
        let scores = predict(&model, &table(rows));
        assert!(scores.iter().all(|score| score.abs() < 1e3), "{family} on {rows}: {scores:?}");
    }
}

#[test]
fn regression_scores_match_their_definitions() {
    let (model, test) = (fit(&shops(0..5, 0)), shops(0..5, 1));
    let (y, found) = (numbers(&test, "y"), model.score(&test).unwrap().0);
    let errors: Vec<f64> = predict(&model, &test).iter().zip(&y).map(|(s, y)| s - y).collect();
    let mean =
        |values: &[f64], f: &dyn Fn(f64) -> f64| values.iter().map(|x| f(*x)).sum::<f64>() / 60.0;
    let (mse, center) = (mean(&errors, &|e| e * e), mean(&y, &|y| y));
    let expected =
        [mse / mean(&y, &|y| (y - center).powi(2)), mse.sqrt(), mean(&errors, &f64::abs)];
    assert_close(&[found.nmse, found.rmse, found.mae].map(Option::unwrap), &expected, 1e-12);
    assert_eq!(model.score(&test.select(&[0])).unwrap().0.nmse, None);
}

#[test]
fn classification_scores_match_their_definitions() {
    let model = fit(&classes(&shops(0..6, 0), ["0", "1"]));
    // Rounding makes scores tie, and the last task has one class.
    let test = mapped(&classes(&shops(0..6, 1), ["0", "1"]), "x1", f64::round);
    let test = mapped(&test, "x2", |_| 10.0).select(&(0..61).collect::<Vec<_>>());
    let (y, found) = (numbers(&test, "y"), model.score(&test).unwrap().0);
    let p = model.predict(&test, &PredictOptions::new()).unwrap().0.probabilities;
    let auc = |t: usize| {
        let pairs = (0..144).map(|k| (12 * t + k / 12, 12 * t + k % 12));
        let wins = pairs.filter(|(a, b)| y[*a] > y[*b]).map(|(a, b)| p[a].total_cmp(&p[b]) as i32);
        let wins: Vec<f64> = wins.map(|order| 0.5 + 0.5 * f64::from(order)).collect();
        (!wins.is_empty()).then(|| wins.iter().sum::<f64>() / wins.len() as f64)
    };
    let areas: Vec<f64> = (0..5).filter_map(auc).collect();
    let wrong = p.iter().zip(&y).map(|(p, y)| (p - y).abs());
    let expected = [
        areas.iter().sum::<f64>() / areas.len() as f64,
        wrong.clone().filter(|miss| *miss > 0.5).count() as f64 / 61.0,
        wrong.map(|miss| -(1.0 - miss).ln()).sum::<f64>() / 61.0,
    ];
    assert_close(
        &[found.auc, found.error_rate, found.log_loss].map(Option::unwrap),
        &expected,
        1e-9,
    );
    assert_eq!(found.auc_tasks, Some(areas.len()));
}

#[test]
fn a_dictionary_transforms_and_names_its_atoms() {
    let data = shops(0..10, 0);
    let fit = |family| Model::fit(data.clone(), &Roles::new(), &quick(family), None).unwrap().model;
    let model = fit(Family::Dictionary);
    let features = model.transform(&only(&data, &["x1", "x2", "colour"])).unwrap().0;
    assert_eq!((features.n_rows(), features.n_columns(), model.summary().rank), (120, 2, Some(2)));
    assert_eq!(model.atoms().iter().map(Vec::len).collect::<Vec<_>>(), [5, 5]);
    refused(fit(Family::Independent).transform(&data), &["independent learns no shared features"]);
    refused(model.predictor(&PredictOptions::new().interval(0.9)), &["hierarchical"]);
}

#[test]
fn a_fit_can_be_cancelled_and_says_when_it_stopped_early() {
    let (data, roles) = (classes(&shops(0..10, 0), ["0", "1"]), Roles::new());
    let settings = quick(Family::Dictionary).loss(LossKind::Hinge);
    let cancelled = Model::fit(data.clone(), &roles, &settings, Some(Arc::new(|_| false)));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    let early = Model::fit(data, &roles, &settings.max_iterations(1), None).unwrap();
    assert!(!early.report.converged);
    assert!(matches!(early.notices.last(), Some(Notice::NotConverged { .. })));
}

#[test]
fn the_thread_count_changes_no_byte() {
    let saved = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| json(&fit(&shuffled(&shops(0..200, 0), 0))))
    });
    assert_eq!(saved[0], saved[1]);
}

#[test]
fn a_group_that_divides_no_task_still_lets_the_rank_be_tuned() {
    let environment = mtrl_data::Environment::new(mtrl_data::EnvironmentKind::Linear, 8, 1, 0.1, 0);
    let tasks = environment.unwrap().sample(0..40, 6, 0).unwrap();
    let numbers =
        |cell: &dyn Fn(usize) -> f64| mtrl_model::Column::Numbers((0..240).map(cell).collect());
    let names = |size: usize| {
        mtrl_model::Column::Text((0..240).map(|i| Some(format!("n{}", i / size))).collect())
    };
    let features = (0..8).map(|j| (format!("x{j}"), numbers(&|i| tasks.inputs()[(i, j)])));
    let roles =
        [("task", names(6)), ("district", names(24)), ("y", numbers(&|i| tasks.targets()[i]))];
    let table = mtrl_model::Table::new(
        roles.map(|(name, column)| (name.to_owned(), column)).into_iter().chain(features),
    );
    let fitted =
        Model::fit(table.unwrap(), &Roles::new().group("district"), &Settings::default(), None)
            .unwrap();
    assert_eq!((fitted.notices, fitted.model.rank()), (vec![Notice::RandomFolds], Some(1)));
}
