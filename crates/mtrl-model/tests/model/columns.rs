//! Columns mean the same in every table, whatever their order, company or gaps.

use mtrl_model::{
    Column, ColumnKind, Family, Model, Notice, PredictOptions, Purpose, Roles, Settings,
    UnknownTask, limits,
};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn columns_are_matched_by_name() {
    let data = shops(0..4, 0);
    let (model, extra) = (fit(&data), text(vec!["note"; 48]));
    let moved = with(&only(&data, &["colour", "X2", "x1", " Task "]), "extra", extra);
    assert_eq!(predict(&model, &moved), predict(&model, &data));
    let kinds = model.column_kinds(moved.names(), Purpose::Predict).unwrap();
    use ColumnKind::*;
    assert_eq!(kinds, [Text, Number, Number, Id, Skip]);

    let short = only(&data, &["task", "x1", "colour"]);
    refused(model.predict(&short, &PredictOptions::new()), &["`x2`"]);
    refused(model.column_kinds(short.names(), Purpose::Transform), &["`x2`"]);
}

#[test]
fn one_column_never_stands_in_for_two_features() {
    let model = fit(&table("task,y,t,T a,1,1,5 a,2,2,3 a,4,3,9"));
    refused(model.predict(&table("task,t a,1"), &PredictOptions::new()), &["`t`", "`T`"]);
}

#[test]
fn a_row_alone_or_in_a_chunk_gets_its_value_in_the_whole() {
    let data = shops(0..50, 0);
    let model = fit(&data);
    let whole = predict(&model, &data);
    let mut predictor = model.predictor(&PredictOptions::new()).unwrap();
    for row in [0, 31, 599] {
        assert_eq!(predictor.predict(&data.select(&[row])).unwrap().scores, [whole[row]]);
    }
    assert!(predictor.predict(&data.select(&[])).unwrap().scores.is_empty());
}

#[test]
fn task_ids_are_text() {
    let model = fit(&table("task,y,x 007,10,0 007,11,1 7,-10,0 7,-9,1"));
    assert_eq!(model.tasks(), ["007", "7"]);
    let scores = predict(&model, &table("task,x 7,0 007,0"));
    assert!(scores[0] < -8.0 && scores[1] > 8.0);
}

#[test]
fn gaps_and_strangers_are_filled_in_and_counted_over_chunks() {
    let data = shops(0..4, 0);
    let model = fit(&data);
    let mean = numbers(&data, "x2").iter().sum::<f64>() / 48.0;
    let full =
        table(&format!("task,x1,x2,colour t1,1,{mean},red t1,1,{mean},green t1,1,{mean},blue"));
    let expected = predict(&model, &full).iter().sum::<f64>() / 3.0;

    let mut predictor = model.predictor(&PredictOptions::new()).unwrap();
    for chunk in ["t1,1,,pink", "t1,1,,", "t1,1,,pink"] {
        let found = predictor.predict(&table(&format!("task,x1,x2,colour {chunk}"))).unwrap();
        assert_close(&found.scores, &[expected], 1e-12);
    }
    let strangers = table("task,x1,x2,colour new,1,2,red ,1,2,red");
    predictor.predict(&strangers).unwrap();
    let notices = [
        Notice::Imputed { column: "x2".into(), count: 3 },
        Notice::Imputed { column: "colour".into(), count: 1 },
        Notice::UnseenCategories {
            column: "colour".into(),
            count: 2,
            examples: vec!["pink".into()],
        },
        Notice::UnknownTasks { count: 2, examples: vec!["new".into(), String::new()] },
    ];
    assert_eq!(predictor.notices(), notices);
    let strict = PredictOptions::new().unknown_task(UnknownTask::Error);
    refused(model.predict(&strangers, &strict), &["row 1", "`new`"]);
}

#[test]
fn rows_without_a_target_or_a_weight_leave_no_trace() {
    let kept = "task,y,x,c,w a,1,1,u,1 a,2,,v,2 b,4,3,u,1 b,3,5,v,1";
    let roles = Roles::new().weight("w");
    let all = try_fit(&table(&format!("{kept} a,,99,z,1 c,7,-50,q,0 ,,,,")), &roles).unwrap();
    assert_eq!(json(&all.model), json(&try_fit(&table(kept), &roles).unwrap().model));
    for notice in [
        Notice::MissingTarget { count: 2 },
        Notice::ZeroWeight { count: 1 },
        Notice::EmptyTasks { tasks: vec!["c".into()] },
        Notice::Imputed { column: "x".into(), count: 1 },
    ] {
        assert!(all.notices.contains(&notice), "{notice}");
    }
}

#[test]
fn a_weight_of_two_is_the_row_twice() {
    let data = shops(0..3, 0);
    let weights =
        Column::Numbers((0..36).map(|row| if row % 5 == 0 { 2.0 } else { 1.0 }).collect());
    let weighted = try_fit(&with(&data, "w", weights), &Roles::new().weight("w")).unwrap().model;
    let repeated = fit(&data.select(&(0..36).chain((0..36).step_by(5)).collect::<Vec<_>>()));
    assert_close(&predict(&weighted, &data), &predict(&repeated, &data), 1e-5);
}

#[test]
fn bad_cells_are_named_by_row_and_column() {
    let weighted = Roles::new().weight("w");
    for (row, roles, words) in [
        ("a,3,inf,1,2024-01-03", &weighted, "column `x`: `inf`"),
        ("a,-inf,1,1,2024-01-03", &weighted, "column `y`: `-inf`"),
        ("a,3,1,-1,2024-01-03", &weighted, "column `w`: a weight must be"),
        ("a,3,1,,2024-01-03", &weighted, "column `w`: the weight is missing"),
        (",3,1,1,2024-01-03", &weighted, "column `task`: the task is missing"),
        ("a,3,1,1,03/01/2024", &Roles::new().time("day"), "column `day`: `03/01/2024` could start"),
        ("a,3,1,1,", &Roles::new().time("day"), "column `day`: the time is missing"),
        ("a,3,1,1,", &Roles::new().group("day"), "column `day`: the group is missing"),
    ] {
        let data = table(&format!("task,y,x,w,day a,1,1,1,2024-01-01 a,2,2,1,2024-01-02 {row}"));
        refused(try_fit(&data, roles), &["row 3", words]);
    }
    let model = fit(&shops(0..2, 0));
    let asked = table("task,x1,x2,colour t0,1,2,red t0,12kg,2,red");
    refused(model.predict(&asked, &PredictOptions::new()), &["row 2", "`x1`", "`12kg`"]);
    refused(try_fit(&table("task,y,x"), &Roles::new()), &["no rows"]);
    refused(try_fit(&table("task,y,x a,,1"), &Roles::new()), &["no row has a target"]);
}

#[test]
fn ids_are_not_taken_for_features() {
    let data = shops(0..3, 0);
    let named = with(&data, "name", text((0..36).map(|row| format!("n{row}"))));
    refused(try_fit(&named, &Roles::new()), &["`name`", "--ignore"]);
    try_fit(&named, &Roles::new().categorical(["name"])).unwrap();
    let numbered = with(&data, "id", Column::Numbers((1..=36).map(f64::from).collect()));
    let notices = try_fit(&numbered, &Roles::new()).unwrap().notices;
    assert_eq!(notices, [Notice::RowNumbers { column: "id".into() }]);
}

#[test]
fn numeric_codes_can_be_categories() {
    let data = table("task,y,zip a,1,10 a,5,20 a,2,30 a,1,10 a,5,20 a,2,30");
    let model = try_fit(&data, &Roles::new().categorical(["zip"])).unwrap().model;
    assert_eq!(model.feature_names(), ["zip=10", "zip=20", "zip=30"]);
    let asked = with(&table("task a a"), "zip", text(["20", "20.0"]));
    assert_close(&predict(&model, &asked), &[5.0, 5.0], 0.01);
}

#[test]
fn truth_values_match_in_any_letter_case() {
    let model = fit(&table("task,y,new a,1,TRUE a,5,FALSE a,2,TRUE a,4,FALSE"));
    let [python, r] =
        ["a,True a,False", "a,TRUE a,FALSE"].map(|rows| table(&format!("task,new {rows}")));
    assert_eq!(predict(&model, &python), predict(&model, &r));
}

#[test]
fn oversized_problems_are_refused_before_they_start() {
    let count = limits::MAX_CATEGORIES + 1;
    let data = shops(0..1, 0).select(&vec![0; 2 * count]);
    let many = with(&data, "colour", text((0..2 * count).map(|row| (row / 2).to_string())));
    refused(try_fit(&many, &Roles::new()), &["`colour`", "10001 categories", "--ignore"]);

    let data = data.select(&vec![0; 400_000]);
    let settings = Settings::new(Family::Kernel).landmarks(400_000);
    refused(Model::fit(data, &Roles::new(), &settings, None), &["GB of memory", "--landmarks"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn row_order_changes_no_byte_of_the_model(seed: u64, tasks in 1..40u64) {
        // Rounding makes rows tie on their features.
        let data = mapped(&mapped(&shops(0..tasks, seed), "x1", f64::round), "x2", |x| if x > 10.0 { f64::NAN } else { 1.0 });
        prop_assert_eq!(json(&fit(&shuffled(&data, seed))), json(&fit(&data)));
    }
}
