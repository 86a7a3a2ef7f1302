//! Following a hint gives a better model, and collecting what `plan` advises gives what it projects.

use mtrl_linalg::Random;

use crate::draw::*;

/// The flags that a default fit of `study` says to try.
fn hinted(study: &Study) -> String {
    let said = study.fit("", "").said;
    said.lines()
        .find_map(|line| line.split_once("; try "))
        .unwrap_or_else(|| panic!("no hint in {said:?}"))
        .1
        .into()
}

/// Each row has a number, an id, and the mean and the target that `draw` makes of its score.
fn study(draw: impl Fn(f64, f64, &mut Random) -> [f64; 2]) -> Study {
    let random = &mut Random::new(1, &[]);
    let (tasks, items) = (normals(60, 0.5, random), normals(25, 1.0, random));
    Study::draw(60, [20, 20], |task| {
        let (x, item) = (random.normal(), random.below(25));
        let [truth, target] = draw(tasks[task] + 0.7 * x, items[item], random);
        Row { task, cells: vec![x.to_string(), (1000 + 7 * item).to_string()], target, truth }
    })
}

#[test]
fn a_hint_leads_nearer_to_the_truth() {
    let noisy = |mean: f64, random: &mut Random| [mean, mean + 0.5 * random.normal()];
    let cases = [
        ("--categorical x1", study(|score, item, random| noisy(score + item, random))),
        ("--model auto", study(|score, _, random| noisy(score.abs() * 2.0, random))),
        (
            "--loss student",
            study(|score, _, random| {
                [score, score + random.normal() * if random.uniform() < 0.05 { 6.0 } else { 0.5 }]
            }),
        ),
        (
            "--loss negative-binomial",
            study(|score, _, random| {
                let mean = (1.0 + score).exp();
                [mean, (random.uniform().ln() / (mean / (1.0 + mean)).ln()).floor()]
            }),
        ),
    ];
    for (flags, study) in cases {
        assert_eq!(hinted(&study), flags);
        let [before, after] = ["", flags].map(|flags| study.fit(flags, "").rmse());
        assert!(after < 0.95 * before, "{flags}: {after} against {before}");
    }
}

#[test]
fn the_hint_of_a_rating_leads_to_fewer_errors() {
    let study = study(|score, _, random| {
        let latent = 2.0 * score + random.normal();
        [0.0, 1.0 + [-0.9, -0.3, 0.3, 0.9].iter().filter(|cut| latent > **cut).count() as f64]
    });
    let errors = |flags: &str| {
        let found = study.fit(flags, "").predictions.numbers("prediction");
        mean(
            found
                .iter()
                .zip(&study.test)
                .map(|(own, row)| f64::from(own.round().clamp(1.0, 5.0) != row.target)),
        )
    };
    assert!(errors(&hinted(&study)) < 0.95 * errors(""));
}

#[test]
fn skewed_noise_gets_no_hint_to_predict_its_median() {
    let shapes: [fn(f64) -> f64; 2] = [f64::exp, |y| (y - 0.7).max(0.0).powi(2)];
    for shape in shapes {
        let said =
            study(|score, _, random| [0.0, shape(score + 0.7 * random.normal())]).fit("", "").said;
        assert!(!said.contains("student"), "{said}");
    }
}

#[test]
fn twice_the_rows_give_what_was_projected() {
    for (seed, dim, each) in [(1, 20, 12), (2, 30, 8), (3, 4, 16)] {
        let whole = related(seed, 100, 3 * each / 2, dim);
        // `plan` holds out a quarter of the rows, so its largest fit has half of those of the whole.
        let part = |rows: usize| Study {
            training: whole
                .training
                .chunks(3 * each / 2)
                .flat_map(|own| &own[..rows])
                .cloned()
                .collect(),
            test: whole.test.clone(),
        };
        let gain = part(each).write().json("plan train.csv")["twice_the_rows"].clone();
        let truth =
            1.0 - whole.fit("", "").score("nmse") / part(3 * each / 4).fit("", "").score("nmse");
        let [lower, upper] = [0, 1].map(|end| gain["interval"][end].as_f64().unwrap());
        assert!((lower..=upper).contains(&truth) && lower > 0.25 * truth, "{gain} for {truth}");
    }
}
