//! A wide table is its long form, with the inputs stored once.

use mtrl_model::{AdaptOptions, Model, PredictOptions, Roles};

use crate::support::*;

const WIDE: &str = "x,c,q,p,r 1,u,2,,1 2,v,3,1,3 3,u,,2,4 ,v,9,4,2 5,u,7,6,8 9,w,,,1";
const LONG: &str = "task,y,x,c q,2,1,u q,3,2,v q,9,,v q,7,5,u p,1,2,v p,2,3,u p,4,,v p,6,5,u";

fn wide_model() -> Model {
    try_fit(&table(WIDE), &Roles::new().targets(["q", "p"]).ignore(["r"])).unwrap().model
}

#[test]
fn a_wide_table_fits_and_scores_as_its_long_form() {
    let (wide, long) = (wide_model(), fit(&table(LONG)));
    let found = wide.predict(&table("c,x u,4 v,0"), &PredictOptions::new()).unwrap().0;
    assert_eq!((found.width, wide.roles().targets), (2, vec!["q".to_owned(), "p".to_owned()]));
    let expected = predict(&long, &table("task,c,x q,u,4 p,u,4 q,v,0 p,v,0"));
    assert_close(&found.scores, &expected, 1e-6);
    let (a, b) = (wide.score(&table(WIDE)).unwrap().0, long.score(&table(LONG)).unwrap().0);
    assert_eq!((a.rows, a.tasks), (8, 2));
    assert_close(&[a.nmse.unwrap()], &[b.nmse.unwrap()], 1e-6);
}

#[test]
fn inputs_are_stored_once_and_row_order_does_not_matter() {
    let tasks = wide_model().roles().encode(table(WIDE), true).unwrap().0;
    assert_eq!((tasks.inputs().n_rows(), tasks.n_rows()), (5, 8));
    let roles = Roles::new().targets(["q", "p"]).ignore(["r"]);
    let again = try_fit(&shuffled(&table(WIDE), 1), &roles).unwrap().model;
    assert_eq!(json(&again), json(&wide_model()));
}

#[test]
fn a_wide_model_adapts_to_a_new_column() {
    let (model, data) = (wide_model(), table(WIDE));
    let adapted =
        model.adapt(data.clone(), &AdaptOptions::new().targets(["r"]), None).unwrap().model;
    assert_eq!(adapted.roles().targets, ["q", "p", "r"]);
    let old: Vec<f64> =
        predict(&adapted, &data).chunks(3).flat_map(|row| [row[0], row[1]]).collect();
    assert_eq!(old, predict(&model, &data));
    let respelled = only(&data, &["x", "c", "Q"]);
    refused(model.adapt(respelled, &AdaptOptions::new(), None), &["`q`", "--replace"]);
    refused(model.adapt(only(&data, &["x", "c", "r"]), &AdaptOptions::new(), None), &["--targets"]);
}

#[test]
fn wide_classes_are_shared_between_columns() {
    let data = table("x,a,b 1,yes,no 2,yes, 3,no,no 4,no,no");
    let model = try_fit(&data, &Roles::new().targets(["a", "b"])).unwrap().model;
    let scores = predict(&model, &table("x 1"));
    assert_eq!((model.class_of(scores[0]), model.class_of(scores[1])), (Some("yes"), Some("no")));
    refused(model.score(&table("x,a,b 1,yes,no 2,no,maybe")), &["row 2", "`b`", "`maybe`"]);
}
