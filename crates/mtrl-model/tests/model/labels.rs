//! What a target is taken to be.

use mtrl_model::{Column, LossKind, Model, Notice, PredictOptions, Roles};

use crate::support::*;

#[test]
fn every_spelling_of_two_classes_gives_one_model() {
    let data = shops(0..5, 0);
    let expected = predict(&fit(&classes(&data, ["0", "1"])), &data);
    let pairs = [["-1", "1"], ["no", "yes"], ["FALSE", "TRUE"], ["no", "Yes"], ["9", "10"]];
    for (seed, labels) in (0..).zip(pairs) {
        let model = fit(&shuffled(&classes(&data, labels), seed));
        assert_eq!(
            (model.classes(), model.loss()),
            (&labels.map(String::from)[..], LossKind::Logistic)
        );
        assert_eq!(predict(&model, &data), expected);
    }
}

#[test]
fn the_positive_class_can_be_named() {
    let data = classes(&shops(0..5, 0), ["no", "yes"]);
    let fitted = try_fit(&data, &Roles::new().positive("no")).unwrap();
    assert_eq!(
        fitted.notices,
        [Notice::Classes {
            classes: vec!["yes".into(), "no".into()],
            ordered: false,
            positive: Some("no".into())
        }]
    );
    let opposite: Vec<f64> = predict(&fit(&data), &data).iter().map(|score| -score).collect();
    assert_close(&predict(&fitted.model, &data), &opposite, 1e-4);
    assert_eq!(fitted.model.class_of(0.3), Some("no"));
    refused(try_fit(&data, &Roles::new().positive("maybe")), &["`maybe`", "`no`", "`yes`"]);
}

#[test]
fn classes_keep_the_files_spelling_and_match_by_value() {
    let mut data = classes(&shops(0..3, 0), ["-1", "1"]);
    data.set_spelling(1, 1.0, "+1");
    let model = fit(&data);
    assert_eq!(model.classes(), ["-1", "+1"]);
    let respelled = text(numbers(&data, "y").iter().map(|y| format!("{y:.1}")));
    assert_eq!(model.score(&with(&data, "y", respelled)).unwrap(), model.score(&data).unwrap());
    refused(model.score(&mapped(&data, "y", |_| 0.0)), &["row 1", "`0` is neither class"]);
}

#[test]
fn other_numbers_of_classes_are_refused_or_regressed() {
    let with_targets =
        |y: [&str; 3]| table(&format!("task,y,x a,{},1 a,{},2 a,{},4", y[0], y[1], y[2]));
    let roles = Roles::new();
    refused(try_fit(&with_targets(["low", "mid", "high"]), &roles), &["`high`, `low`, `mid`"]);
    refused(try_fit(&with_targets(["no", "no", "no"]), &roles), &["only one value"]);
    let few = with_targets(["1", "2", "3"]);
    let notices = try_fit(&few, &roles).unwrap().notices;
    assert!(
        matches!(&notices[..], [Notice::FewValues { count: 3 }, Notice::Hint { flag, .. }] if flag == "--loss ordinal")
    );
    let logistic = fixed().loss(LossKind::Logistic);
    refused(Model::fit(few, &roles, &logistic, None), &["--loss logistic", "3 values"]);

    let squared = fixed().loss(LossKind::Squared);
    let two = Model::fit(with_targets(["0", "1", "1"]), &roles, &squared, None).unwrap();
    assert!(two.model.classes().is_empty());
    let constant = try_fit(&with_targets(["5", "5", "5"]), &roles).unwrap();
    assert_eq!(constant.notices, [Notice::ConstantTarget]);
    assert_close(&predict(&constant.model, &table("task,x a,9")), &[5.0], 1e-9);
}

#[test]
fn extreme_inputs_give_probabilities() {
    let data = classes(&shops(0..5, 0), ["no", "yes"]);
    let model = fit(&data);
    let far = Column::Numbers(vec![1e4, -1e4, f64::MAX, f64::MIN]);
    let asked = with(&data.select(&[0; 4]), "x1", far);
    let found = model.predict(&asked, &PredictOptions::new()).unwrap().0;
    assert_close(&found.probabilities, &[1.0, 0.0, 1.0, 0.0], 1e-9);
    assert!(found.scores.iter().all(|score| score.is_finite()));
    assert!(model.score(&asked).unwrap().0.log_loss.unwrap().is_finite());
}
