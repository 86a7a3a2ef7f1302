//! From a fit's last state to a model.

use mtrl_data::Team;
use mtrl_linalg::{Matrix, axpy, dot, scale, triangulate};
use mtrl_spec::{Features, Hyperprior, NoiseRole, Placed, Sparse, fill};

use super::state::Fitter;
use super::step::Step;
use super::sweep::Run;
use crate::effects::estimator::flat_deviations;
use crate::error::Error;
use crate::learn::variances::{Unknown, step_alone};
use crate::model::fitted::{Model, Shared, SharedMean, Spread};
use crate::model::question::Question;
use crate::model::report::Fit;
use crate::model::store::{Draft, Shape, Store};
use crate::model::{importance, trapezoid};
use crate::posterior::heads::Posterior;
use crate::rows::sample::Chunk;

/// The kurtosis of Student's t with seven degrees of freedom.
const HEAVY_TAILED: f64 = 5.0;

impl Fitter<'_> {
    /// The model where `run` ended, with what each input accounts for, and the answers to some `questions`.
    pub fn finish(mut self, run: Run, questions: &[Question]) -> Result<Fit, Error> {
        let (diagnostics, step) = (self.diagnose(), &run.last_step);
        let loadings = self.integrate_sparse(!questions.is_empty())?;
        let answer = |(score, loadings)| self.answer(questions, score, loadings, step);
        let answers = loadings.iter().enumerate().map(answer).collect::<Result<_, _>>()?;
        let mut model = self.build_model(step)?;
        model.shared.has_outliers = diagnostics.kurtosis > HEAVY_TAILED;
        model.shared.importances = importance::measure(&model, &self.sample.tasks);
        Ok(Fit { model, report: run.report, diagnostics, answers, derived: self.sample.derived })
    }

    /// The model alone, which will only predict.
    pub fn into_model(mut self, run: &Run) -> Result<Model, Error> {
        self.integrate_sparse(false)?;
        self.build_model(&run.last_step)
    }

    /// Does so for each score, and returns the loadings. Effects that will be `unshrunk` need more accuracy.
    fn integrate_sparse(&mut self, unshrunk: bool) -> Result<Vec<Matrix>, Error> {
        let deviations = match unshrunk {
            true => flat_deviations(&self.spec, &self.design, |_| true),
            false => self.design.dense_deviations(),
        };
        let mut loadings = Vec::new();
        self.each_own_score(|problem, posterior| {
            posterior.mean.integrate_sparse(problem, &deviations).map(|own| loadings.push(own))
        })?;
        Ok(loadings)
    }

    /// The tasks, less the degrees of freedom that the intercept and the columns which describe a task take.
    pub(crate) fn free_tasks(&self, step: &Step) -> f64 {
        let design = &self.design;
        let describes_task =
            |input: usize| design.inputs.within_tasks.binary_search(&input).is_err();
        let describing =
            design.row_blocks().filter(|placed| placed.block.input().is_some_and(describes_task));
        let taken: f64 =
            describing.map(|placed| step.variances[&placed.term].evidence().expected).sum();
        let tasks = self.sample.whole.n_tasks as f64;
        (tasks - 1.0 - taken).max(0.5 * (tasks - 1.0))
    }

    /// The residuals' degrees of freedom.
    pub(crate) fn noise_freedom(&self) -> f64 {
        let rows = self.sites[0].iter().zip(&self.posteriors[0].cavities);
        let each = rows.map(|(site, cavity)| 1.0 / (1.0 + site.precision * cavity.variance));
        self.sample.team().sum(each.sum()).max(1.0)
    }

    /// The `step` gives the variances' degrees of freedom, and the order of the atoms.
    fn build_model(&mut self, step: &Step) -> Result<Model, Error> {
        arrange_atoms(self, step);
        self.lay_out()?;
        if self.spec.response.task_noise_for(NoiseRole::Intervals).is_some() {
            self.residuals = self.measure_residuals(NoiseRole::Intervals);
        }

        let (fitter, design) = (&*self, &self.design);
        let shape = Shape::new(&self.spec, design);
        let mut tasks = Store::new(shape);
        let of_chunk = |chunk: &Chunk, ()| store_chunk(fitter, chunk, shape);
        self.sample.fold_with(std::iter::repeat(()), of_chunk, |part| {
            part.iter().for_each(|task| tasks.push(task))
        })?;

        let population_means = population_means(&tasks, shape, self.sample.team());
        let mean = |posterior| shared_mean(fitter, posterior, &tasks, &population_means);
        let terms = design
            .row_blocks()
            .map(|placed| placed.term)
            .chain(design.sparse.iter().map(|placed| placed.term));
        let shared = Shared {
            spec: self.spec.clone(),
            means: self.posteriors.iter().map(mean).collect(),
            spreads: terms.map(|term| spread(&step.variances[&term].unknown)).collect(),
            task_freedom: task_freedom(fitter, step),
            noise_freedom: fitter.noise_freedom(),
            population_means,
            importances: Vec::new(),
            has_outliers: false,
            calibration: None,
            newcomer: None,
        };
        Model::from_parts(shared, tasks.arrays).map_err(|_| Error::Numerical)
    }
}

/// Turns the atoms so that their codes are uncorrelated and the best measured comes first, with each
/// one's largest entry positive.
fn arrange_atoms(fitter: &mut Fitter<'_>, step: &Step) {
    let Some((update, factor)) = step.atoms.as_ref().zip(fitter.spec.factor_mut()) else { return };
    let mut mixture = update.basis.clone();
    for (k, atom) in update.basis.times(factor.atoms.view()).rows().iter().enumerate() {
        let dense = fitter.design.dictionary.entries.iter().map(|entry| atom[*entry]);
        let largest = dense.max_by(|a, b| a.abs().total_cmp(&b.abs()));
        scale(largest.map_or(1.0, f64::signum), mixture.row_mut(k));
    }
    factor.mix(&mixture);
    for Posterior { heads, .. } in &mut fitter.posteriors {
        for t in 0..heads.n_rows() {
            let code = &mut heads.row_mut(t)[fitter.design.code_entries()];
            let unturned = code.to_vec();
            mixture.rows().scores(&unturned, code);
        }
    }
}

fn store_chunk(fitter: &Fitter<'_>, chunk: &Chunk, shape: Shape) -> Result<Store, Error> {
    let Fitter { sample, design, .. } = fitter;
    let (mut store, mut features) = (Store::new(shape), Features::new(design));
    let (mut draft, mut root) = (Draft::default(), Matrix::default());
    for batch in &chunk.batches {
        sample.poll()?;
        features.load_tasks(design, sample.task_rows(batch));
        for t in batch.tasks.clone() {
            let in_sample = sample.tasks.range(t);
            let rows = in_sample.start - batch.rows.start..in_sample.end - batch.rows.start;
            if rows.is_empty() {
                store.push(Draft::empty(shape).stored());
                continue;
            }
            draft.clear(rows.len());
            draft.means.extend(&features.dense.row(rows.start)[design.task_mean_columns.clone()]);
            fill::add_rows(
                &design.inputs.fills,
                sample.inputs(in_sample.clone()),
                &mut draft.fills,
            );
            draft.residuals = fitter.residuals.get(t).copied().unwrap_or_default();
            for (sites, posterior) in fitter.sites.iter().zip(&fitter.posteriors) {
                root.resize(rows.len(), shape.head);
                root.values_mut().copy_from_slice(features.heads.band(rows.clone()));
                for (i, site) in sites[in_sample.clone()].iter().enumerate() {
                    scale(site.precision.sqrt(), root.row_mut(i));
                }
                triangulate(&mut root);
                draft.roots.extend(trapezoid::pack(&root));
                draft.heads.extend(&posterior.heads.row(t)[..shape.head]);
                draft.reliances.push(posterior.heads[(t, shape.head)] as f32);
            }
            store.push(draft.stored());
        }
    }
    Ok(store)
}

fn population_means(tasks: &Store, shape: Shape, team: &Team) -> Vec<f64> {
    let seen = || tasks.iter().filter(|task| task.rows > 0);
    let (mut means, share) = (vec![0.0; shape.task_means], 1.0 / team.sum(seen().count() as f64));
    seen().for_each(|task| axpy(share, task.means, &mut means));
    team.add_up(&mut means);
    means
}

fn shared_mean(
    fitter: &Fitter<'_>,
    posterior: &Posterior,
    tasks: &Store,
    population: &[f64],
) -> SharedMean {
    let (mean, design) = (&posterior.mean, &fitter.design);
    let mut root = mean.root.clone();
    root.scale_rows(&mean.deviations.iter().map(|deviation| deviation.recip()).collect::<Vec<_>>());
    let shares = |placed: &Placed<Sparse>| {
        let totals = posterior.messages.totals[placed.columns.clone()].iter();
        totals.map(|total| (1.0 / (1.0 + placed.variance.value * total.max(0.0))) as f32).collect()
    };
    let effects = &mean.dense[design.task_mean_columns.clone()];
    let seen = || tasks.iter().filter(|task| task.rows > 0);
    let squares = seen().map(|task| (dot(effects, task.means) - dot(effects, population)).powi(2));
    let [squares, count] = fitter.sample.team().sums([squares.sum(), seen().count() as f64]);
    SharedMean {
        dense: mean.dense.clone(),
        root: trapezoid::entries(&root).collect(),
        sparse: design
            .sparse
            .iter()
            .map(|placed| mean.sparse[placed.columns.clone()].to_vec())
            .collect(),
        sparse_variances: design.sparse.iter().map(shares).collect(),
        task_means_variance: squares / (count - 1.0).max(1.0),
    }
}

/// The variance of a term's coefficients, even if its prior was held wider than that.
fn spread(unknown: &Unknown) -> Spread {
    let mut free =
        Unknown { hyperprior: Hyperprior { floor: 0.0, ..unknown.hyperprior }, ..*unknown };
    if unknown.hyperprior.floor > 0.0 {
        free.variance *= step_alone(&free).exp();
    }
    Spread { variance: free.variance, freedom: unknown.evidence.freedom().max(1.0) }
}

/// The degrees of freedom behind the variance of the tasks' intercepts.
fn task_freedom(fitter: &Fitter<'_>, step: &Step) -> f64 {
    let (most, intercept) = (fitter.free_tasks(step), fitter.design.task_intercept());
    intercept
        .map_or(most, |placed| step.variances[&placed.term].evidence().freedom().min(most))
        .max(1.0)
}
