//! Sweeps against an independent implementation, and against themselves.

use std::fs;

use mtrl_experiments::{Cell, Error, Sweep};

fn run(sweep: &Sweep) -> Vec<Cell> {
    sweep.run(|_| true).unwrap()
}

fn small() -> Sweep {
    Sweep::new(2, 2, [3, 6, 9], [4, 12]).dim(8).trials(2)
}

#[test]
fn cells_agree_with_a_separate_numpy_implementation() {
    // True rank, rank, noise, T, n and trials; then the mean and one trial's standard deviation
    // of the ITL, MTL and LTL errors.
    let expected = [
        ((2, 2, 0.0, 40, 15, 20.0), [(0.3639, 0.0051), (0.1288, 0.0068), (0.1321, 0.0074)]),
        ((5, 5, 0.0, 40, 40, 20.0), [(0.2800, 0.0046), (0.1338, 0.0058), (0.1449, 0.0056)]),
        ((2, 5, 0.0, 40, 40, 20.0), [(0.2827, 0.0033), (0.1015, 0.0027), (0.0840, 0.0032)]),
        ((5, 2, 0.0, 40, 40, 20.0), [(0.2879, 0.0058), (0.2865, 0.0117), (0.3167, 0.0127)]),
        ((2, 2, 1.0, 40, 40, 20.0), [(0.3494, 0.0057), (0.1629, 0.0114), (0.1607, 0.0083)]),
    ];
    for ((true_rank, rank, noise, tasks, samples, trials), errors) in expected {
        let cell = &run(&Sweep::new(true_rank, rank, [tasks], [samples]).noise(noise).trials(5))[0];
        let found = [cell.itl_error, cell.mtl_error, cell.ltl_error];
        for (found, (mean, sd)) in found.into_iter().zip(errors) {
            let tolerance = 0.01 + 4.0 * sd * f64::sqrt(1.0 / 5.0 + 1.0 / trials);
            assert!((found - mean).abs() <= tolerance, "expected {mean} in {cell:?}");
        }
        assert!(cell.oracle_error < cell.mtl_error && cell.span_similarity <= 1.0, "{cell:?}");
        assert_eq!(cell.unconverged, 0);
    }
}

#[test]
fn small_cells_escape_poor_local_minima() {
    // The separate implementation gives 0.8022, and 0.059 for one trial's spread, over 40 trials.
    let cell = &run(&Sweep::new(2, 2, [15], [15]).trials(10))[0];
    let tolerance = 0.01 + 4.0 * 0.059 * f64::sqrt(1.0 / 10.0 + 1.0 / 40.0);
    assert!((cell.similarity - 0.8022).abs() <= tolerance, "{cell:?}");
}

#[test]
fn sampled_error_agrees_with_the_exact_one() {
    // With noise, counting disagreements with the labels would give a larger error.
    let sweep = Sweep::new(2, 2, [20], [15]).dim(10).noise(1.0).trials(2);
    let errors = |sweep| {
        let cell = &run(&sweep)[0];
        [cell.itl_error, cell.mtl_error, cell.ltl_error, cell.oracle_error, cell.itl_new_error]
    };
    for (exact, sampled) in errors(sweep.clone()).into_iter().zip(errors(sweep.test_points(2000))) {
        let deviation = (exact * (1.0 - exact) / (2.0 * 20.0 * 2000.0)).sqrt();
        assert!(exact != sampled && (exact - sampled).abs() < 4.0 * deviation, "{exact} {sampled}");
    }
}

#[test]
fn the_printed_protocol_loses_the_benefit_of_sharing() {
    let sweep = Sweep::new(5, 5, [40], [150]).trials(1);
    let (corrected, printed) = (&run(&sweep)[0], &run(&sweep.clone().as_printed(true))[0]);
    assert!(corrected.mtl_error < 0.5 * corrected.itl_error && corrected.train_error < 0.04);
    assert!(printed.mtl_error > printed.itl_error && printed.train_error > 0.1, "{printed:?}");
}

#[test]
fn a_cell_does_not_depend_on_the_grid_or_the_shard() {
    let whole = run(&small());
    for cell in &whole {
        let alone = Sweep::new(2, 2, [cell.tasks], [cell.samples]).dim(8).trials(2);
        assert_eq!(&run(&alone)[0], cell);
    }
    for count in [2, 3, 10] {
        let mut parts: Vec<Cell> =
            (1..=count).flat_map(|i| run(&small().shard(i, count))).collect();
        parts.sort_by_key(|cell| (cell.tasks, cell.samples));
        assert_eq!(parts, whole);
    }
    assert_eq!(run(&small().shard(1, 2)).len(), 3);
    assert_ne!(run(&small().seed(1)), whole);
}

#[test]
fn the_spread_is_that_of_one_trial() {
    let (one, two) = (&run(&small().trials(1))[0], &run(&small())[0]);
    let second = 2.0 * two.mtl_error - one.mtl_error;
    assert!((two.mtl_sd.unwrap() - (second - one.mtl_error).abs() / 2f64.sqrt()).abs() < 1e-12);
    assert_eq!(one.mtl_sd, None);
}

#[test]
fn csv_columns_hold_the_fields_that_they_name() {
    let cells = run(&small().noise(0.5));
    let (text, fields) = (Cell::to_csv(&cells), serde_json::json!(cells[0]));
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!([lines[0].len(), lines[1].len()], [fields.as_object().unwrap().len(); 2]);
    for (name, value) in lines[0].iter().zip(&lines[1]) {
        assert!((fields[name].as_f64().unwrap() - value.parse::<f64>().unwrap()).abs() < 6e-6);
    }
}

#[test]
fn an_interrupted_run_resumes_to_the_same_cells() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("progress");
    let sweep = small().resume_file(&path);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(matches!(pool.install(|| sweep.run(|done| done < 0.7)), Err(Error::Cancelled)));
    // Two columns of three fits were recorded. A crash in mid-line loses one of those fits.
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 10]).unwrap();
    for expected_fits in [12 - 5, 0] {
        let mut fits = 0;
        let count = |_| {
            fits += 1;
            true
        };
        assert_eq!(sweep.run(count).unwrap(), run(&small()));
        assert_eq!(fits, expected_fits);
    }
}

#[test]
fn a_foreign_resume_file_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("progress");
    let sweep = small().resume_file(&path);
    run(&sweep);
    let good = fs::read_to_string(&path).unwrap();
    let cases = [
        (good.clone(), sweep.clone().noise(1.0), "its noise is 0.0, and this run's is 1.0"),
        (good.replace("\"version\":\"", "\"version\":\"9"), sweep.clone(), "its version is"),
        (good.replacen("[{", "[", 1), sweep.clone(), "line 2 is damaged"),
        ("notes".into(), sweep.clone(), "not a sweep's resume file"),
    ];
    for (text, sweep, words) in cases {
        fs::write(&path, &text).unwrap();
        let message = sweep.run(|_| true).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    let held = fs::File::open(&path).unwrap();
    held.lock().unwrap();
    assert!(sweep.run(|_| true).unwrap_err().to_string().contains("another run"));
}

#[test]
fn bad_settings_are_named() {
    let cases = [
        (small().dim(1), "the true rank is 2"),
        (Sweep::new(2, 0, [5], [5]), "the rank is 0"),
        (Sweep::new(2, 2, [], [5]), "tasks is 0"),
        (Sweep::new(2, 2, [5], [0, 5]), "samples is 0"),
        (small().trials(0), "trials is 0"),
        (small().test_points(0), "test points is 0"),
        (small().noise(f64::NAN), "noise is NaN"),
        (small().shard(0, 4), "shard is 0, but must be from 1 to 4"),
    ];
    for (sweep, words) in cases {
        let error = sweep.run(|_| true).unwrap_err();
        assert!(
            matches!(error, Error::Setting { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
}
