//! For rows that come in time: whether trends go on, and whether trees help, as the latest rows show.

use mtrl_data::{Folds, Tasks};
use mtrl_mixed::{Error, Fit};

use crate::options::{Options, Trend};

/// What a flexible model is made of.
#[derive(Debug, Clone)]
pub(crate) struct Recipe {
    pub options: Options,
    pub has_trees: bool,
}

/// The recipe that, fitted to the earlier rows of each task, best predicts the latest quarter.
pub(crate) fn choose(
    tasks: &Tasks,
    times: &[f64],

    whole: Recipe,
    fit: impl Fn(&Tasks, &Recipe) -> Result<Fit, Error>,
) -> Result<Recipe, Error> {
    let (earlier, latest) = Folds::by_time(tasks, times, 2)?.split(tasks, 1);
    if latest.n_rows() == 0 {
        return Ok(whole);
    }
    let judge = |recipe: Recipe| {
        let loss = fit(&earlier, &recipe)?.model.loss(&latest);
        Ok::<_, Error>((loss, recipe))
    };
    let with = |trend| {
        let mut recipe = Recipe { has_trees: false, ..whole.clone() };
        recipe.options.trend = whole.options.time_input.map(|_| trend);
        recipe
    };
    let mut best = judge(with(Trend::ALL[0]))?;
    for trend in Trend::ALL[1..].iter().filter(|_| whole.options.time_input.is_some()) {
        let other = judge(with(*trend))?;
        best = if other.0 < best.0 { other } else { best };
    }
    let with_trees = judge(Recipe { has_trees: true, ..best.1.clone() })?;
    Ok(if with_trees.0 < best.0 { with_trees.1 } else { best.1 })
}
