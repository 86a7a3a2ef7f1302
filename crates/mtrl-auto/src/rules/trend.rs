//! For rows that come in time: whether trends go on, and whether trees help, as the latest rows show.

use mtrl_data::{Folds, Tasks};
use mtrl_mixed::{Error, Fit};

use crate::options::{Options, Recipe, Trend};

/// The recipe that, fitted to the earlier rows of each task, best predicts the latest quarter.
pub(crate) fn choose(
    tasks: &Tasks,
    times: &[f64],
    options: &Options,
    fit: impl Fn(&Tasks, &Options) -> Result<Fit, Error>,
) -> Result<Option<Recipe>, Error> {
    let (earlier, latest) = Folds::by_time(tasks, times, 2)?.split(tasks, 1);
    if latest.n_rows() == 0 {
        return Ok(None);
    }
    let judge = |recipe: Recipe| {
        let loss = fit(&earlier, &Options { recipe: Some(recipe), ..options.clone() })?
            .model
            .loss(&latest);
        Ok::<_, Error>((loss, recipe))
    };
    let with = |trend| Recipe { trend: options.time_input.map(|_| trend), has_trees: false };
    let mut best = judge(with(Trend::ALL[0]))?;
    for trend in Trend::ALL[1..].iter().filter(|_| options.time_input.is_some()) {
        let other = judge(with(*trend))?;
        best = if other.0 < best.0 { other } else { best };
    }
    let with_trees = judge(Recipe { has_trees: true, ..best.1 })?;
    Ok(Some(if with_trees.0 < best.0 { with_trees.1 } else { best.1 }))
}
