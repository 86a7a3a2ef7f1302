//! A fit by the mixed-model engine.

use std::sync::Arc;

use mtrl_data::Tasks;
use mtrl_mixed::{Input, Likelihood, Settings as Structure};
use mtrl_opt::Observer;

use crate::body::{Solved, watched};
use crate::encode::{Encoded, Encoding, Feature, Order};
use crate::error::quoted;
use crate::family::Setting;
use crate::{Error, LossKind, Notice, Settings, tune};

/// A number whose range is below this share of its size may differ by rounding alone.
const FAINT: f64 = 1e-6;
/// The kurtosis above which tails are called heavy, besides chance: that of Student's t with seven
/// degrees of freedom.
const HEAVY_TAILED: f64 = 5.0;
/// The same where each task has its own noise level, which takes up part of the tails.
const HEAVY_TAILED_WITHIN_TASKS: f64 = 4.0;
/// The share of the residuals' variance that trees must explain for a hint to be worth reading.
const NONLINEAR: f64 = 0.01;
/// Among fewer tasks than this, held-out rows must confirm the atoms.
const FEW_TASKS: usize = 10;

/// Fits the rows, and returns `settings` with the chosen rank filled in.
pub(super) fn learn(
    encoded: &Encoded,
    encoding: &Encoding,
    mut settings: Settings,
    observer: Option<Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<(Solved, Settings), Error> {
    let loss = settings.loss.unwrap_or(LossKind::Squared);
    let unsuited = || Error::Setting(format!("a mixed model does not support --loss {loss}"));
    let likelihood = encoding.target.likelihood(loss).ok_or_else(unsuited)?;
    let mut own = engine_settings(encoding, &settings)?;
    let fit = watched(observer.as_ref(), |observer| {
        let engine = Engine { likelihood, observer };
        match settings.model.description().is_linear {
            true => engine.fit_linear(encoded, &mut own, notices),
            false => engine.fit_flexible(encoded, encoding, &own),
        }
    })?;
    if settings.slopes.is_none() && own.slopes.is_some() {
        settings = settings.slopes(["none"]);
    }
    settings.rank = settings.model.takes(Setting::Rank).then(|| fit.model.rank());
    notices.extend(
        hint(loss, &fit, encoded.tasks.n_rows()).filter(|_| !encoding.target.is_labelled()),
    );
    if settings.model.is_mixed() && fit.diagnostics.nonlinearity > NONLINEAR {
        notices.push(Notice::hint("the residuals show curves or interactions", "--model auto"));
    }
    Ok((fit.into(), settings))
}

fn engine_settings(encoding: &Encoding, settings: &Settings) -> Result<Structure, Error> {
    let size = encoding.width() + 1;
    if let Some(rank) = settings.rank.filter(|rank| *rank > size) {
        return Err(Error::Setting(format!(
            "the rank is {rank}, but must be at most {size}, the number of features plus one"
        )));
    }
    let inputs =
        encoding.features.iter().map(input).chain(encoding.has_size().then_some(Input::Size));
    let mut own = Structure::new(inputs.collect());
    own.sharing = settings.model.description().sharing.unwrap_or_default();
    own.slopes =
        settings.slopes.as_ref().map(|names| slopes(names, &encoding.features)).transpose()?;
    own.rank = if settings.model.takes(Setting::Rank) { settings.rank } else { Some(0) };
    if own.slopes.as_ref().is_some_and(Vec::is_empty) && settings.rank.is_some_and(|rank| rank > 0)
    {
        return Err(Error::Setting(
            "--rank has no use with --slopes none, since atoms are slopes".into(),
        ));
    }
    own.intercept = settings.intercept;
    own.task_traits = settings.model.is_mixed();
    own.tolerance = settings.tolerance.unwrap_or(own.tolerance);
    own.max_sweeps = settings.max_iterations.unwrap_or(own.max_sweeps);
    own.seed = settings.seed;
    Ok(own)
}

fn input(feature: &Feature) -> Input {
    let is_faint = |[least, most]: [f64; 2]| most - least < FAINT * least.abs().max(most.abs());
    match feature.levels.len() {
        0 if !feature.factors.is_empty() => Input::Interaction,
        0 if feature.range.is_some_and(is_faint) => Input::FaintNumber,
        0 => Input::Number,
        levels => Input::Category { levels },
    }
}

/// The features that `--slopes` names.
fn slopes(names: &[String], features: &[Feature]) -> Result<Vec<usize>, Error> {
    let listed: Vec<String> = features.iter().map(Feature::listed).collect();
    let mut distinct = listed.clone();
    distinct.dedup();
    let mut inputs = Vec::new();
    for name in names {
        match mtrl_data::find_name(&distinct, name)? {
            Some(found) => {
                inputs.extend((0..listed.len()).filter(|j| listed[*j] == distinct[found]))
            }
            None if names.len() == 1 && name.trim().eq_ignore_ascii_case("none") => {}
            None => {
                return Err(Error::Setting(format!(
                    "--slopes names `{name}`, which is not a feature; the features are {}",
                    quoted(&distinct)
                )));
            }
        }
    }
    Ok(inputs)
}

struct Engine<'a> {
    likelihood: Likelihood,
    observer: mtrl_mixed::Observer<'a>,
}

impl Engine<'_> {
    fn fit(&self, tasks: &Tasks, settings: &Structure) -> Result<mtrl_mixed::Fit, Error> {
        Ok(mtrl_mixed::fit(tasks, self.likelihood.clone(), settings, self.observer)?)
    }

    /// Where the evidence cannot be trusted, held-out rows may prefer a simpler model, which then
    /// replaces `settings`.
    fn fit_linear(
        &self,
        encoded: &Encoded,
        settings: &mut Structure,
        notices: &mut Vec<Notice>,
    ) -> Result<mtrl_mixed::Fit, Error> {
        let fit = self.fit(&encoded.tasks, settings)?;
        let rivals = rivals(encoded, settings, &fit);
        if rivals.len() < 2 {
            return Ok(fit);
        }
        let splits = tune::splits(&encoded.tasks, encoded.order(), 3, settings.seed, notices)?;
        let mut best = (f64::INFINITY, 0);
        for (place, rival) in rivals.iter().enumerate() {
            let loss =
                |(train, test): &(Tasks, Tasks)| Ok(self.fit(train, rival)?.model.loss(test));
            let loss = splits.iter().map(loss).sum::<Result<f64, Error>>()?;
            if loss < best.0 {
                best = (loss, place);
            }
        }
        if best.1 == 0 {
            return Ok(fit);
        }
        *settings = rivals[best.1].clone();
        self.fit(&encoded.tasks, settings)
    }

    fn fit_flexible(
        self,
        encoded: &Encoded,
        encoding: &Encoding,
        settings: &Structure,
    ) -> Result<mtrl_mixed::Fit, Error> {
        let is_time =
            |own: &Feature| Some(&own.name) == encoding.columns.time.as_ref() && !own.is_category();
        let order = match encoded.order() {
            Order::Exchangeable => mtrl_mixed::Order::Exchangeable,
            Order::Time(times) => {
                mtrl_mixed::Order::Time(times, encoding.features.iter().position(is_time))
            }
            Order::Groups(groups) => mtrl_mixed::Order::Groups(groups),
        };
        Ok(mtrl_mixed::fit_flexible(
            &encoded.tasks,
            self.likelihood,
            settings,
            order,
            self.observer,
        )?)
    }
}

/// The structure that `fit` chose, and then the simpler ones that held-out rows must judge against it.
fn rivals(encoded: &Encoded, settings: &Structure, fit: &mtrl_mixed::Fit) -> Vec<Structure> {
    if settings.rank.is_some() {
        return Vec::new();
    }
    let of_rank = |rank: usize| {
        let mut own = settings.clone();
        own.rank = Some(rank);
        own
    };
    // The evidence takes rows as independent and tasks as many. Rows that are not can pass for
    // atoms, and so can the peculiarities of a few tasks.
    let trusts_rank =
        matches!(encoded.order(), Order::Exchangeable) && encoded.tasks.n_tasks() >= FEW_TASKS;
    let halved = |rank: &usize| (*rank > 0 && !trusts_rank).then_some(rank / 2);
    let mut rivals: Vec<_> =
        std::iter::successors(Some(fit.model.rank()), halved).map(of_rank).collect();
    // It also takes the likelihood at its word. Counts that vary more than that allows can pass for
    // slopes, which then predict absurd rates.
    if settings.slopes.is_none() && is_overdispersed(fit, encoded.tasks.n_rows()) {
        let mut intercepts_only = of_rank(0);
        intercepts_only.slopes = Some(Vec::new());
        rivals.push(intercepts_only);
    }
    rivals
}

fn is_overdispersed(fit: &mtrl_mixed::Fit, rows: usize) -> bool {
    fit.model.likelihood().overdispersed().is_some() && fit.diagnostics.is_overdispersed(rows)
}

/// A hint if the residuals of this many `rows` call for another loss.
fn hint(loss: LossKind, fit: &mtrl_mixed::Fit, rows: usize) -> Option<Notice> {
    let found = &fit.diagnostics;
    let chance = (rows as f64).sqrt().recip();
    if is_overdispersed(fit, rows) {
        let (reference, flag) = match loss {
            LossKind::Poisson => ("Poisson's", "--loss negative-binomial"),
            _ => ("a binomial's", "--loss beta-binomial"),
        };
        let reason =
            format!("the counts vary {:.1} times as much as {reference} would", found.dispersion);
        return Some(Notice::hint(reason, flag));
    }
    let heavy = if fit.model.has_task_noise() { HEAVY_TAILED_WITHIN_TASKS } else { HEAVY_TAILED };
    let is_heavy = loss == LossKind::Squared && found.kurtosis > heavy + 15.0 * chance;
    is_heavy.then(|| Notice::hint("the residuals have heavy tails", "--loss student"))
}
