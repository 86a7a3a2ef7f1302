//! Trees against a search of every split.

use mtrl_linalg::{Matrix, Random};
use mtrl_trees::{BLANK, Bins, Column, Gradient, Grower, Shape, Tree};

/// A tree for the squared loss, and its value on each row.
fn grow(inputs: &Matrix, columns: &[Column], targets: &[f32], leaves: usize) -> (Tree, Vec<f32>) {
    let table = Bins::learn(inputs.rows(), columns).apply(inputs.rows());
    let gradients: Vec<_> =
        targets.iter().map(|y| Gradient { slope: *y, curvature: 1.0 }).collect();
    let rows: Vec<u32> = (0..targets.len() as u32).collect();
    let mut shape = Shape::new(leaves);
    shape.ridge_rows = 0.0;
    let tree = Grower::new(&table, shape, Random::new(0, &[])).grow(&rows, &gradients);
    let values = (0..targets.len()).map(|i| tree.value(table.row(i))).collect();
    (tree, values)
}

/// The squared error that is left when the rows on each side get their mean.
fn error_of_split(targets: &[f32], is_inside: impl Fn(usize) -> bool) -> f32 {
    let of_side = |side: bool| {
        let own = || (0..targets.len()).filter(|i| is_inside(*i) == side).map(|i| targets[i]);
        let mean = own().sum::<f32>() / own().count().max(1) as f32;
        own().map(|y| (y - mean).powi(2)).sum::<f32>()
    };
    of_side(true) + of_side(false)
}

#[test]
fn a_stump_makes_the_best_of_all_splits() {
    const LEVELS: usize = 6;
    for seed in 0..50 {
        let random = &mut Random::new(seed, &[]);
        let inputs = Matrix::from_fn(300, 2, |_, j| match random.below(LEVELS) {
            0 if j == 0 => BLANK,
            value => value as f64,
        });
        let targets: Vec<f32> = (0..300).map(|_| random.normal() as f32).collect();
        let mut errors = Vec::new();
        for (cut, blanks_inside) in (0..LEVELS).flat_map(|cut| [(cut, false), (cut, true)]) {
            let is_inside = |x: f64| if x == BLANK { blanks_inside } else { x <= cut as f64 };
            errors.push(error_of_split(&targets, |i| is_inside(inputs[(i, 0)])));
        }
        for set in 0..1 << LEVELS {
            errors.push(error_of_split(&targets, |i| set >> inputs[(i, 1)] as usize & 1 == 1));
        }
        let best = errors.into_iter().fold(f32::INFINITY, f32::min);
        let columns = [Column::Number, Column::Category { levels: LEVELS }];
        let values = grow(&inputs, &columns, &targets, 2).1;
        let error: f32 = values.iter().zip(&targets).map(|(value, y)| (value - y).powi(2)).sum();
        assert!((error - best).abs() < 2e-3, "seed {seed}: {error} against {best}");
    }
}

#[test]
fn an_interaction_is_fitted_exactly_and_survives_saving() {
    let inputs = Matrix::from_fn(400, 2, |i, j| [i % 10, i / 10 % 4][j] as f64);
    let target = |row: &[f64]| f32::from(row[0] > 2.0) * if row[1] == 2.0 { 3.0 } else { 1.0 };
    let targets: Vec<f32> = inputs.rows().iter().map(target).collect();
    let (tree, values) =
        grow(&inputs, &[Column::Number, Column::Category { levels: 4 }], &targets, 4);
    assert!(values.iter().zip(&targets).all(|(value, y)| (value - y).abs() < 1e-4));
    let loaded: Tree = serde_json::from_str(&serde_json::to_string(&tree).unwrap()).unwrap();
    assert!(loaded == tree && loaded.is_sound(2) && !loaded.is_sound(1));
}

#[test]
fn a_tree_that_loops_is_not_sound() {
    let looping = r#"{"splits": [[0, [0, 1], [0, 2]]], "leaves": [0.0, 1.0]}"#;
    let is_sound = |text: &str| serde_json::from_str::<Tree>(text).unwrap().is_sound(1);
    assert!(!is_sound(looping) && is_sound(&looping.replace("[0, 2]", "[1, 2]")));
}

#[test]
fn a_sum_of_trees_is_the_sum_of_their_values() {
    let random = &mut Random::new(0, &[]);
    let inputs = Matrix::from_fn(300, 2, |_, _| random.below(12) as f64);
    let columns = [Column::Number, Column::Category { levels: 12 }];
    // They differ in depth, and the first is a single leaf.
    let tree = |leaves| {
        let targets: Vec<f32> = (0..300).map(|_| random.normal() as f32).collect();
        grow(&inputs, &columns, &targets, leaves)
    };
    let (trees, values): (Vec<Tree>, Vec<Vec<f32>>) = (1..20).map(tree).unzip();
    let table = Bins::learn(inputs.rows(), &columns).apply(inputs.rows());
    for i in 0..300 {
        let expected: f64 = values.iter().map(|own| f64::from(own[i])).sum();
        assert_eq!(Tree::sum(&trees, table.row(i)), expected);
    }
}
