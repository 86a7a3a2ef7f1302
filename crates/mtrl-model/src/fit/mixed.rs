//! A mixed model, chosen by `mtrl-auto`.

use std::sync::Arc;

use mtrl_auto::{Chosen, Hint, Input, Options, Policy, Problem, Recipe};
use mtrl_data::{Order, Tasks};
use mtrl_family::LossKind;
use mtrl_frame::{Encoded, Encoding, Feature, Notice};
use mtrl_opt::Observer;

use crate::body::engines::watched;
use crate::body::questions::questions;
use crate::error::{Error, SettingError};
use crate::names::TaskPrior;
use crate::settings::family::Setting;
use crate::settings::values::Settings;

/// Fits the rows, and fills in what was chosen of `settings`. Neighbours that have no rows are added to the tasks' names.
pub(super) fn choose(
    encoded: &mut Encoded,
    encoding: &Encoding,
    settings: &mut Settings,
    recipe: Option<Recipe>,
    observer: Option<&Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<Chosen, Error> {
    let (model, mut options) = (settings.model, options(encoding, settings)?);
    options.recipe = recipe;
    if let Some(count) = settings
        .clusters
        .filter(|count| encoded.tasks.team().leads() && *count > encoded.names.len())
    {
        let allowed = format!("at most {}, the number of tasks", encoded.names.len());
        return Err(
            SettingError::Range { flag: "clusters", value: count.to_string(), allowed }.into()
        );
    }
    if let Some(neighbours) = settings.neighbours.take() {
        let (graph, others) = neighbours.graph(&encoded.names, notices)?;
        if encoding.is_wide() && !others.is_empty() {
            return Err(SettingError::Conflict(
                "--neighbours names a task that is none of --targets",
            )
            .into());
        }
        options.graph = Some(graph.into());
        encoded.names.extend(others);
    }
    let policy =
        if model.description().is_linear { mtrl_auto::hierarchical } else { mtrl_auto::auto };
    let mut chosen =
        apply(policy, (&encoded.tasks, encoded.order()), encoding, settings, &options, observer)?;

    // A constant target is predicted exactly, though its variances may go on falling for ever.
    if encoding.bounds.is_one_value() {
        chosen.fit.report.converged = true;
        chosen.hints.clear();
    }
    if chosen.rejects_slopes {
        settings.slopes = Some(vec!["none".into()]);
    }
    if chosen.fit.model.relations().is_some() {
        chosen.hints.retain(|hint| *hint != Hint::HeavyTails);
    }
    // What only serves beside a process in time calls for no other loss.
    chosen.hints.retain(|_| recipe.is_none());
    let relations = chosen.fit.model.relations().map(|own| own.0);
    match relations {
        Some(own) if own.prior.freedom.is_some() => settings.task_prior = Some(TaskPrior::Student),
        Some(own) if own.field.is_none() => {
            (settings.task_prior, settings.clusters) =
                (Some(TaskPrior::Mixture), Some(own.prior.components.len()))
        }
        _ => {}
    }
    notices.extend(
        (options.graph.is_some() && relations.is_none_or(|own| own.field.is_none()))
            .then_some(Notice::UselessNeighbours),
    );
    settings.rank = model.takes(Setting::Rank).then(|| chosen.fit.model.rank());
    notices.extend(chosen.ignores_order.then_some(Notice::RandomFolds));
    notices.extend(chosen.hints.iter().filter_map(|hint| notice(*hint, encoding)));
    Ok(chosen)
}

/// What a `policy` makes of some rows, with a model of any extra zeros.
pub(super) fn apply(
    policy: Policy,
    (tasks, order): (&Tasks, Order<'_>),
    encoding: &Encoding,
    settings: &Settings,
    options: &Options,
    observer: Option<&Arc<dyn Observer>>,
) -> Result<Chosen, Error> {
    let loss = settings.loss.unwrap_or(LossKind::Squared);
    let mut likelihood =
        loss.likelihood().ok_or(SettingError::Conflict("a mixed model takes no hinge"))?;
    likelihood.set_classes(encoding.target.classes().len());
    Ok(watched(observer, |observer| {
        let problem = Problem { tasks, likelihood, order, observer };
        match settings.zeros {
            true => mtrl_auto::with_zeros(
                policy,
                &problem,
                options,
                settings.zeros_beside(loss.support()),
            ),
            false => policy(&problem, options),
        }
    })?)
}

pub(super) fn options(encoding: &Encoding, settings: &Settings) -> Result<Options, Error> {
    let most = encoding.width() + 1;
    if let Some(rank) = settings.rank.filter(|rank| *rank > most) {
        let allowed = format!("at most {most}, the number of features plus one");
        return Err(SettingError::Range { flag: "rank", value: rank.to_string(), allowed }.into());
    }
    let inputs =
        encoding.features.iter().map(input).chain(encoding.has_size().then_some(Input::Size));
    let mut options = Options::new(inputs.collect());
    options.sharing = settings.model.description().sharing.unwrap_or_default();
    options.slopes =
        settings.slopes.as_ref().map(|names| slopes(names, &encoding.features)).transpose()?;
    options.rank = if settings.model.takes(Setting::Rank) { settings.rank } else { Some(0) };
    if options.slopes.as_ref().is_some_and(Vec::is_empty)
        && settings.rank.is_some_and(|rank| rank > 0)
    {
        return Err(SettingError::Conflict(
            "--rank has no use with --slopes none, since atoms are slopes",
        )
        .into());
    }
    options.time_input = encoding.time_input();
    options.intercept = settings.intercept;
    options.task_traits = settings.model.is_mixed();
    options.stopping.tolerance = settings.tolerance.unwrap_or(options.stopping.tolerance);
    options.stopping.max_sweeps = settings.max_iterations.unwrap_or(options.stopping.max_sweeps);
    options.seed = settings.seed;
    options.clusters = settings.clusters;
    options.task_prior = settings.prior().map(|prior| match prior {
        TaskPrior::Normal => mtrl_auto::TaskPrior::Normal,
        TaskPrior::Student => mtrl_auto::TaskPrior::Student,
        TaskPrior::Mixture => mtrl_auto::TaskPrior::Mixture,
    });
    if settings.model.description().is_linear {
        options.questions = questions(encoding);
    }
    Ok(options)
}

fn input(feature: &Feature) -> Input {
    match feature.levels.len() {
        0 if !feature.factors.is_empty() => Input::Interaction,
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
                return Err(SettingError::Slopes { name: name.clone(), features: distinct }.into());
            }
        }
    }
    Ok(inputs)
}

fn notice(hint: Hint, encoding: &Encoding) -> Option<Notice> {
    Some(match hint {
        Hint::Overdispersed { dispersion, loss } => {
            let reference =
                if loss == LossKind::NegativeBinomial { "Poisson's" } else { "a binomial's" };
            Notice::hint(
                format!("the counts vary {dispersion:.1} times as much as {reference} would"),
                &format!("--loss {loss}"),
            )
        }
        Hint::HeavyTails if encoding.target.has_classes() => return None,
        Hint::HeavyTails => Notice::hint("the residuals have heavy tails", "--loss student"),
        Hint::Grouping { input } => {
            let column = &encoding.features.get(input).filter(|own| own.date.is_none())?.name;
            let reason = format!(
                "each value of `{column}` has an effect of its own, as ids do, but it is used as an amount"
            );
            Notice::hint(reason, &format!("--categorical {column}"))
        }
        Hint::Curves => Notice::hint("the residuals show curves or interactions", "--model auto"),
    })
}
