//! A fit to a table in parts is the fit to the whole.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use mtrl_linalg::Random;
use mtrl_model::*;

enum Message {
    Numbers(Vec<f64>),
    Bytes(Vec<Vec<u8>>),
}

struct Link(Mutex<(Sender<Message>, Receiver<Message>)>);

impl Link {
    fn ask(&self, own: Message) -> Option<Message> {
        let ends = self.0.lock().unwrap();
        ends.0.send(own).ok()?;
        ends.1.recv().ok()
    }
}

impl Exchange for Link {
    fn sum(&self, own: Vec<f64>, _: usize) -> Option<Vec<f64>> {
        let Message::Numbers(sums) = self.ask(Message::Numbers(own))? else { return None };
        Some(sums)
    }

    fn gather(&self, own: Vec<u8>, _: usize) -> Option<Vec<Vec<u8>>> {
        let Message::Bytes(all) = self.ask(Message::Bytes(vec![own]))? else { return None };
        Some(all)
    }
}

fn combine(messages: &[Message]) -> Message {
    let (mut sums, mut all) = (None, Vec::new());
    for message in messages {
        match message {
            Message::Numbers(own) => {
                let sums = sums.get_or_insert_with(|| vec![0.0; own.len()]);
                assert_eq!(own.len(), sums.len(), "the parts are out of step");
                mtrl_linalg::axpy(1.0, own, sums);
            }
            Message::Bytes(own) => all.extend(own.iter().cloned()),
        }
    }
    assert!(sums.is_none() || all.is_empty(), "the parts are out of step");
    sums.map_or(Message::Bytes(all), Message::Numbers)
}

/// Each part's fit, in a thread of its own. The links break after `most` exchanges.
fn fit_parts(
    parts: Vec<Table>,
    roles: &Roles,
    settings: &Settings,
    most: usize,
) -> Vec<Result<Fitted, Error>> {
    std::thread::scope(|scope| {
        let start = |(number, table): (usize, Table)| {
            let ((say, said), (reply, replies)) = (channel(), channel());
            let table = table.with_team(Team::new(number, Link(Mutex::new((say, replies)))));
            (scope.spawn(|| Model::fit(table, roles, settings, None)), (said, reply))
        };
        let (threads, links): (Vec<_>, Vec<_>) = parts.into_iter().enumerate().map(start).unzip();
        for _ in 0..most {
            let messages = Vec::from_iter(links.iter().filter_map(|link| link.0.recv().ok()));
            if messages.is_empty() {
                break;
            }
            links.iter().for_each(|link| _ = link.1.send(combine(&messages)));
        }
        drop(links);
        threads.into_iter().map(|own| own.join().unwrap()).collect()
    })
}

/// A table, and each row's part.
struct Planted {
    table: Table,
    parts: Vec<usize>,
}

/// Ninety tasks of unequal sizes in three unequal parts. They share one direction and have a crossed category, one of whose
/// levels lies in one part, as does one colour. `target` makes a row's target from its score.
fn plant(target: impl Fn(f64, &mut Random) -> f64) -> Planted {
    let random = &mut Random::new(1, &[]);
    let tasks = Vec::from_iter((0..90).flat_map(|t| vec![t; 6 + t % 17]));
    let [heads, codes, items] =
        [90, 90, 41].map(|count| Vec::from_iter((0..count).map(|_| random.normal())));
    let [x, z, w] =
        [0.0, 5.0, -2.0].map(|mean| Vec::from_iter(tasks.iter().map(|_| mean + random.normal())));
    let item = Vec::from_iter(tasks.iter().map(|t| if *t == 7 { 40 } else { random.below(40) }));
    let colour = Vec::from_iter(tasks.iter().map(|t| random.below(if *t == 12 { 4 } else { 3 })));
    let score = |i: usize| {
        let (t, direction) = (tasks[i], x[i] - (z[i] - 5.0) + w[i] + 2.0);
        0.5 * (heads[t]
            + 0.8 * codes[t] * direction
            + x[i]
            + items[item[i]]
            + 0.3 * colour[i] as f64)
    };
    let y = Vec::from_iter((0..tasks.len()).map(|i| target(score(i), random)));
    let text = |values: &[usize], prefix: &str| {
        Column::Text(values.iter().map(|own| Some(format!("{prefix}{own}"))).collect())
    };
    let gappy =
        w.iter().enumerate().map(|(i, own)| if i % 50 == 3 { f64::NAN } else { *own }).collect();
    let columns = [
        ("task", text(&tasks, "t")),
        ("y", Column::Numbers(y)),
        ("x", Column::Numbers(x)),
        ("z", Column::Numbers(z)),
        ("w", Column::Numbers(gappy)),
        ("item", text(&item, "i")),
        ("colour", text(&colour, "c")),
    ];
    Planted {
        table: Table::new(columns).unwrap(),
        parts: tasks.iter().map(|t| (t % 5).min(2)).collect(),
    }
}

impl Planted {
    fn split(&self) -> Vec<Table> {
        let part = |k: usize| {
            self.table
                .select(&Vec::from_iter((0..self.parts.len()).filter(|i| self.parts[*i] == k)))
        };
        (0..=*self.parts.iter().max().unwrap()).map(part).collect()
    }

    /// The model of the whole table, and that of its parts.
    fn fit(&self, roles: &Roles, settings: &Settings) -> [Model; 2] {
        let has_rows = |own: &Result<Fitted, Error>| {
            !matches!(own, Err(Error::Table(mtrl_frame::Error::EmptyPart)))
        };
        let parts =
            fit_parts(self.split(), roles, settings, usize::MAX).into_iter().filter(has_rows);
        let parts = Vec::from_iter(parts.map(|own| own.unwrap().model));
        [
            Model::fit(self.table.clone(), roles, settings, None).unwrap().model,
            Model::join(&Vec::from_iter(&parts)).unwrap(),
        ]
    }

    /// The largest difference between two models' predictions over their standard deviation, for known and for unseen tasks.
    fn distances(&self, models: &[Model; 2]) -> [f64; 2] {
        let mut unseen = self.table.clone();
        unseen
            .set_column("task", Column::Text(self.parts.iter().map(|_| Some("new")).collect()))
            .unwrap();
        [&self.table, &unseen].map(|table| {
            let [whole, joined] = models.each_ref().map(|model| {
                let found = model.predict(table, &PredictOptions::new()).unwrap().0;
                if found.probabilities.is_empty() { found.scores } else { found.probabilities }
            });
            let mean = whole.iter().sum::<f64>() / whole.len() as f64;
            let variance =
                whole.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / whole.len() as f64;
            whole.iter().zip(joined).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
                / variance.sqrt()
        })
    }

    fn assert_same(&self, roles: &Roles, settings: &Settings, tolerance: f64) -> [Model; 2] {
        let models = self.fit(roles, settings);
        let ([whole, joined], [known, unseen]) = (&models, self.distances(&models));
        let case = format!("{:?} {:?}: {known}, {unseen}", settings.loss, roles.formula);
        assert_eq!(
            (whole.tasks(), whole.task_rows()),
            (joined.tasks(), joined.task_rows()),
            "{case}"
        );
        assert_eq!(whole.settings().rank, joined.settings().rank, "{case}");
        assert!(known < tolerance && unseen < tolerance.max(0.01), "{case}");
        let effects = models.each_ref().map(|own| own.estimates().unwrap().effects);
        for (a, b) in effects[0].iter().zip(&effects[1]) {
            let close = |a: f64, b: f64, unit: f64| (a - b).abs() <= 10.0 * tolerance * unit;
            assert!(close(a.estimate, b.estimate, a.standard_error), "{case} {a:?} {b:?}");
            assert!(
                close(a.standard_error, b.standard_error, a.standard_error),
                "{case} {a:?} {b:?}"
            );
        }
        models
    }
}

fn number(score: f64, random: &mut Random) -> f64 {
    score + 0.4 * random.normal()
}

/// A target that each loss takes.
fn draw(loss: LossKind, score: f64, random: &mut Random) -> f64 {
    let noisy = number(score, random);
    match loss.support() {
        Support::Number => noisy,
        Support::TwoClasses | Support::Successes => f64::from(noisy + random.normal() > 0.0),
        Support::Count if loss == LossKind::NegativeBinomial => {
            (-(0.5 * noisy + 1.0).exp() * (1.0 - random.uniform()).ln()).floor()
        }
        Support::Count => (0.5 * noisy + 0.5).exp().floor(),
        Support::Amount if loss == LossKind::Tweedie && noisy < -0.5 => 0.0,
        Support::Amount => (0.5 * noisy).exp(),
        Support::Share => 1.0 / (1.0 + (-noisy).exp()),
        Support::OrderedClasses | Support::Classes => {
            (noisy + random.normal()).round().clamp(-1.0, 1.0)
        }
    }
}

fn families() -> impl Iterator<Item = (Planted, Settings)> {
    let losses = LossKind::ALL.iter().filter(|loss| loss.likelihood().is_some());
    let plain = losses.map(|loss| (*loss, false, false));
    let with_zeros = [
        (LossKind::Poisson, true, false),
        (LossKind::NegativeBinomial, true, true),
        (LossKind::Gamma, true, true),
    ];
    plain.chain(with_zeros).map(|(loss, zeros, hurdle)| {
        let mut settings = Settings::new(Family::Hierarchical);
        (settings.loss, settings.zeros, settings.hurdle) = (Some(loss), zeros, hurdle);
        (
            plant(|score, random| {
                draw(loss, score, random) * f64::from(!zeros || random.uniform() > 0.3)
            }),
            settings,
        )
    })
}

fn stated(formula: &str) -> Roles {
    let mut roles = Roles::new().task("");
    roles.formula = Some(formula.into());
    roles
}

#[test]
fn the_default_model_is_that_of_one_process_in_every_family() {
    for (planted, settings) in families() {
        // Single trials say nothing of a dispersion. Along so flat a ridge, rounding decides where a fit stops.
        let tolerance = if settings.loss == Some(LossKind::BetaBinomial) { 2e-3 } else { 1e-5 };
        let [whole, _] = planted.assert_same(&Roles::new(), &settings, tolerance);
        assert!(settings.loss != Some(LossKind::Squared) || whole.settings().rank == Some(1));
    }
}

#[test]
fn counts_with_no_extra_dispersion_are_within_a_hundredth() {
    let mut settings = Settings::new(Family::Hierarchical);
    settings.loss = Some(LossKind::NegativeBinomial);
    plant(|score, random| draw(LossKind::Poisson, score, random)).assert_same(
        &Roles::new(),
        &settings,
        0.01,
    );
}

#[test]
fn a_stated_model_is_that_of_one_process_in_every_family() {
    for (planted, settings) in families() {
        for formula in ["y ~ x + colour + (1 | task)", "y ~ scale(z) + w + (1 | task) + (1 | item)"]
        {
            planted.assert_same(&stated(formula), &settings, 2e-3);
        }
    }
}

#[test]
fn nested_groupings_slopes_and_tests_are_those_of_one_process() {
    let (planted, settings) = (plant(number), Settings::new(Family::Hierarchical));
    for formula in [
        "y ~ x * colour + (x + z | task) + (x | item)",
        "y ~ x + (1 | task/colour)",
        "y ~ x + (1 | task) + (1 | task:item)",
    ] {
        let models = planted.assert_same(&stated(formula), &settings, 1e-5);
        let [whole, joined] = models.each_ref().map(|own| own.stated().unwrap().study);
        let [a, b] = [whole, joined].map(|own| own.likelihoods.unwrap().log_likelihood);
        assert!((a - b).abs() < 1e-5 && whole.rows == joined.rows, "{formula}");
        for (a, b) in whole.terms.iter().zip(&joined.terms) {
            assert!((a.df_error.unwrap() / b.df_error.unwrap() - 1.0).abs() < 1e-2, "{formula}");
        }
        for (a, b) in whole.levels.iter().zip(&joined.levels) {
            let mut pairs = a.deviations.values().iter().zip(b.deviations.values());
            assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-4), "{formula}");
        }
    }
    planted.assert_same(&stated("y ~ x + colour"), &settings, 1e-8);
}

#[test]
fn codes_copies_and_a_part_with_no_target_are_found_across_parts() {
    let mut planted = plant(number);
    let edited = |name: &str, edit: &dyn Fn(usize, f64) -> f64| {
        let Ok(Column::Numbers(values)) = planted.table.column(name) else { panic!("{name}") };
        Column::Numbers(values.iter().enumerate().map(|(i, own)| edit(i, *own)).collect())
    };
    // The code comes once in each of two parts, which is too seldom for either to know it.
    let (z, y) = (
        edited("z", &|i, z| if i == 0 || i == 6 { -999.0 } else { z }),
        edited("y", &|i, y| if i >= 1200 { f64::NAN } else { y }),
    );
    planted.table.set_column("z", z).unwrap();
    planted.table.set_column("y", y).unwrap();
    planted.parts[1200..].fill(3);
    let twice = Vec::from_iter((0..planted.parts.len()).chain(100..400));
    let planted = Planted {
        table: planted.table.select(&twice),
        parts: twice.iter().map(|i| planted.parts[*i]).collect(),
    };

    let [_, joined] =
        planted.assert_same(&Roles::new(), &Settings::new(Family::Hierarchical), 1e-5);
    assert_eq!(joined.roles().codes["z"], ["-999"]);
    assert_eq!(joined.task_rows().iter().sum::<usize>(), 1200);
}

#[test]
fn tasks_with_their_own_noise_and_a_floor_are_those_of_one_process() {
    let mut planted = plant(number);
    let (random, Ok(Column::Numbers(y))) = (&mut Random::new(2, &[]), planted.table.column("y"))
    else {
        panic!()
    };
    let noisy = |(y, part): (&f64, &usize)| (y + [0.0, 2.0, 0.0][*part] * random.normal()).max(0.0);
    planted
        .table
        .set_column("y", Column::Numbers(y.iter().zip(&planted.parts).map(noisy).collect()))
        .unwrap();
    let [_, joined] =
        planted.assert_same(&Roles::new(), &Settings::new(Family::Hierarchical), 1e-5);
    assert_eq!(joined.encoding().bounds.floor, Some(0.0));
}

#[test]
fn an_embedding_is_that_of_one_process() {
    let (random, tasks) = (&mut Random::new(3, &[]), Vec::from_iter((0..24 * 6).map(|i| i / 6)));
    let means = Vec::from_iter((0..24 * 130).map(|_| 0.3 * random.normal()));
    let sign = |i: usize| [-1.0, 1.0][i % 2];
    let mut columns = Vec::from_iter((0..130).map(|j| {
        let cells =
            tasks.iter().enumerate().map(|(i, t)| sign(i) * means[t * 130 + j] + random.normal());
        (format!("x{j}"), Column::Numbers(cells.collect()))
    }));
    columns.push(("y".into(), Column::Numbers((0..tasks.len()).map(sign).collect())));
    columns
        .push(("task".into(), Column::Text(tasks.iter().map(|t| Some(t.to_string())).collect())));
    let planted = Planted {
        table: Table::new(columns).unwrap(),
        parts: tasks.iter().map(|t| t % 2).collect(),
    };
    let models = planted.fit(&Roles::new(), &Settings::new(Family::Hierarchical));
    assert!(planted.distances(&models)[0] < 1e-5);
}

#[test]
fn auto_finds_curves_on_all_the_parts_and_says_what_it_sampled() {
    let mut planted = plant(number);
    let [Ok(Column::Numbers(x)), Ok(Column::Numbers(y))] =
        ["x", "y"].map(|name| planted.table.column(name))
    else {
        panic!()
    };
    let y = Vec::from_iter(x.iter().zip(y).map(|(x, y)| y + (2.0 * x).sin()));
    planted.table.set_column("y", Column::Numbers(y.clone())).unwrap();
    let error = |model: &Model| {
        let scores = model.predict(&planted.table, &PredictOptions::new()).unwrap().0.scores;
        scores.iter().zip(&y).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
    };
    let [whole, joined] =
        planted.fit(&Roles::new(), &Settings::new(Family::Auto)).each_ref().map(error);
    let lines = error(&planted.fit(&Roles::new(), &Settings::new(Family::Hierarchical))[0]);
    assert!(joined < 1.1 * whole && joined < 0.6 * lines, "{joined} against {whole} and {lines}");

    let parts = fit_parts(planted.split(), &Roles::new(), &Settings::new(Family::Auto), usize::MAX);
    let notices = parts.into_iter().flat_map(|own| own.unwrap().notices);
    assert_eq!(notices.filter(|own| matches!(own, Notice::FromSample { .. })).count(), 1);
}

#[test]
fn parts_that_lose_their_link_stop_without_a_model() {
    let planted = plant(number);
    for (roles, most) in [Roles::new(), stated("y ~ x + (1 | task) + (1 | item)")]
        .iter()
        .flat_map(|own| [0, 5, 40, 90].map(|most| (own, most)))
    {
        let parts = fit_parts(planted.split(), roles, &Settings::new(Family::Hierarchical), most);
        assert!(parts.iter().all(|own| matches!(own, Err(Error::Cancelled))), "{most}");
    }
}

#[test]
fn a_task_in_two_parts_is_refused() {
    let mut planted = plant(number);
    planted.parts[0] = 1;
    let parts =
        fit_parts(planted.split(), &Roles::new(), &Settings::new(Family::Hierarchical), usize::MAX);
    let error = Model::join(&Vec::from_iter(parts.iter().map(|own| &own.as_ref().unwrap().model)))
        .unwrap_err();
    assert!(error.to_string().contains("task `t0` has rows in two parts"), "{error}");
}
