//! The objective: the negative log marginal likelihood, with every effect integrated out. It is exact for
//! Gaussian noise and dense blocks. Other likelihoods use expectation propagation, and sparse blocks
//! belief propagation.

use std::collections::BTreeMap;

use mtrl_family::ParameterScore;
use mtrl_spec::{NoiseRole, TermId};

use super::state::Fitter;
use crate::error::Error;
use crate::learn::variances;
use crate::posterior::evidence::{AtomSums, Evidence};
use crate::posterior::heads::Workspace;
use crate::posterior::{residuals, sites};

/// The objective at a model's present parameters, with its slope and curvature in each kind of them.
pub(crate) struct Objective {
    pub value: f64,
    /// How far the sites were from their goals, in log likelihood.
    pub site_gain: f64,
    pub family: FamilyEvidence,
    pub variances: BTreeMap<TermId, Evidence>,
    pub atoms: AtomSums,
}

/// What the rows say about the likelihood's own parameters.
pub(crate) enum FamilyEvidence {
    /// On the variance of Gaussian noise.
    Noise(Evidence),
    /// On those of any other likelihood.
    Parameters(ParameterScore),
}

impl Fitter<'_> {
    /// Brings the posterior up to date with the model, and moves the sites towards it.
    pub(crate) fn evaluate(&mut self, workspace: &Workspace) -> Result<Objective, Error> {
        // 1. The posterior of the effects, given the variances and the rows' Gaussian sites.
        self.lay_out()?;
        let accuracy = self.solve_accuracy();
        self.each_own_score(|problem, posterior| {
            posterior.infer_mean(problem, accuracy, workspace)?;
            posterior.infer_heads(problem, workspace)
        })?;
        let mut value = self.posteriors.iter().map(|own| own.misfit + own.mean.occam).sum();
        let mut atoms = AtomSums::new(&self.design);
        self.posteriors.iter().for_each(|posterior| atoms.add(&posterior.atom_sums));
        let variances = variances::gather(&self.design, &self.posteriors);

        // 2. Each row against its leave-one-out prediction. With Gaussian noise that sums the residuals,
        //    and otherwise it updates the row's site.
        let likelihood = &self.spec.response.likelihood;
        let (family, site_gain) = if let Some(noise) = likelihood.gaussian_variance() {
            self.residuals = self.measure_residuals(NoiseRole::Noise);
            (
                FamilyEvidence::Noise(residuals::evidence(
                    &self.residuals,
                    noise,
                    self.sample.team(),
                )),
                0.0,
            )
        } else {
            let (centre, share) = (self.design.centre, self.step_size.sqrt());
            let refined = sites::refine(
                &self.sample,
                likelihood,
                centre,
                share,
                &self.posteriors,
                &mut self.sites,
            )?;
            value -= refined.correction;
            (FamilyEvidence::Parameters(refined.score), refined.distance)
        };
        Ok(Objective { value, site_gain, family, variances, atoms })
    }
}

#[cfg(test)]
mod tests {
    use mtrl_data::Tasks;
    use mtrl_family::{LossKind, Support};
    use mtrl_linalg::{Matrix, Random};
    use mtrl_spec::*;

    use super::*;
    use crate::fitter::state::Stopping;
    use crate::fitter::step::{pack, unpack};

    /// Thirty tasks of one to six rows, with two numbers and a category of four levels.
    fn tasks(support: Support) -> Tasks {
        let (random, sizes) =
            (&mut Random::new(0, &[]), Vec::from_iter((0..30).map(|t| 1 + t % 6)));
        let cell = |_, j| if j == 2 { random.below(4) as f64 } else { random.normal() };
        let inputs = Matrix::from_fn(sizes.iter().sum(), 3, cell);
        let target = |row: &[f64]| match (support, row[0] + random.normal()) {
            (Support::Number, score) => score,
            (Support::TwoClasses, score) => score.signum(),
            (Support::Count, score) => score.exp().floor(),
            (_, score) => score.round().clamp(-1.0, 1.0) + 1.0,
        };
        let targets = inputs.rows().iter().map(target).collect();
        Tasks::new(inputs, targets, &sizes).unwrap()
    }

    /// A model with every kind of dense term.
    fn spec(loss: LossKind, tasks: &Tasks) -> Spec {
        let mut likelihood = loss.likelihood().unwrap();
        likelihood.set_classes(3);
        let mut spec = Spec::new(Response::new(likelihood, None, tasks).unwrap(), 3);
        let line = |input| Block::Line { input, centre: 0.1, slope: 0.8 };
        let (variance, blocks) =
            (Variance::learned(0.4, Pool::Alone), vec![Block::Constant, line(0), line(1)]);
        spec.fixed.extend(blocks.iter().map(|block| FixedTerm::new(block.clone(), variance)));
        spec.fixed.push(FixedTerm { is_task_mean: true, ..FixedTerm::new(line(0), variance) });
        let levels = Block::Levels { input: 2, first: 0, shares: vec![0.25; 4] };
        spec.random = vec![
            RandomTerm::scalar(Grouping::Task, Block::Constant, variance),
            RandomTerm::scalar(Grouping::Population, levels, variance),
            RandomTerm::scalar(Grouping::Task, line(1), variance),
            RandomTerm::dictionary(blocks),
        ];
        let atoms = Matrix::new(2, 3, vec![0.3, 0.5, -0.2, 0.0, 0.2, 0.4]).unwrap();
        *spec.factor_mut().unwrap() = Factor { atoms, uncertainty: vec![0.0; 2] };
        spec
    }

    /// The objective once the sites have settled, and its gradient in the packed parameters.
    fn objective(tasks: &Tasks, spec: Spec) -> (f64, Vec<f64>) {
        let mut fitter = Fitter::new(tasks, spec, Stopping::default(), &|| true).unwrap();
        let found = (0..60)
            .map(|_| fitter.evaluate(&Workspace::default()).unwrap())
            .reduce(|_, last| last)
            .unwrap();
        let mut rises = match &found.family {
            FamilyEvidence::Noise(evidence) => vec![evidence.at(0.0).0],
            FamilyEvidence::Parameters(score) => {
                score.gradient[..score.gradient.len() - 2].to_vec()
            }
        };
        rises.extend(found.variances.values().map(|evidence| evidence.at(0.0).0));
        rises.extend(found.atoms.gradient(&fitter.design).values());
        (found.value, rises.iter().map(|rise| -rise).collect())
    }

    #[test]
    fn the_gradient_agrees_with_finite_differences() {
        const STEP: f64 = 1e-3;
        for (loss, tolerance) in [
            (LossKind::Squared, 1e-5),
            (LossKind::Logistic, 2e-3),
            (LossKind::NegativeBinomial, 2e-3),
            (LossKind::Ordinal, 2e-3),
        ] {
            let tasks = tasks(loss.support());
            let spec = spec(loss, &tasks);
            let gradient = objective(&tasks, spec.clone()).1;
            assert_eq!(gradient.len(), pack(&spec).len());
            for (j, slope) in gradient.iter().enumerate() {
                let [below, above] = [-STEP, STEP].map(|step| {
                    let (mut moved, mut point) = (spec.clone(), pack(&spec));
                    point[j] += step;
                    unpack(&mut moved, &point);
                    objective(&tasks, moved).0
                });
                let measured = (above - below) / (2.0 * STEP);
                assert!(
                    (slope - measured).abs() < tolerance * (1.0 + measured.abs()),
                    "{loss}, {j}: {slope} for {measured}"
                );
            }
        }
    }
}
