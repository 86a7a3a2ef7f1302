//! From a model frame to a fitted model and its study.

use mtrl_data::Tasks;
use mtrl_exact::{Fit, Method, Problem, type_three};
use mtrl_family::{Likelihood, LossKind, Support, WithZeros, Zeros};
use mtrl_frame::{Draft, Encoded, Encoding, ModelFrame, Notice, Options};
use mtrl_linalg::Matrix;
use mtrl_mixed::{Model, Observer};
use mtrl_spec::{Block, FixedTerm, Grouping, RandomTerm, Response, Spec, Variance};

use crate::approximate;
use crate::design::Design;
use crate::error::Error;
use crate::grid::Variable;
use crate::study::{Coefficient, Likelihoods, Process, RandomPart, Study, TermTest};

/// The most effects of one level in one term, and the most variance parameters of that term.
const WIDEST_TERM: usize = 100;
const MOST_PARAMETERS: usize = 500;

/// How to fit.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The loss, unless it is to be told from the target.
    pub loss: Option<LossKind>,
    /// How any model of extra zeros that the frame has shares them.
    pub zeros: Zeros,
    /// The criterion; by default REML for the squared loss, and ML for the others.
    pub method: Option<Method>,
    /// The most steps, unless there is no such wish.
    pub max_iterations: Option<usize>,
    /// It is asked now and then whether to go on.
    pub observer: Observer<'a>,
}

/// A stated model's parts.
pub struct Fitted {
    /// How a table becomes its inputs.
    pub encoding: Encoding,
    /// The tasks' names,
    pub tasks: Vec<String>,
    /// and their numbers of rows.
    pub rows: Vec<usize>,
    /// The loss.
    pub loss: LossKind,
    /// What predicts.
    pub model: Model,
    /// What is reported.
    pub study: Study,
    /// The same two for any extra zeros.
    pub zeros: Option<(Model, Study)>,
    /// The steps that were taken,
    pub iterations: usize,
    /// and whether they reached the maximum.
    pub converged: bool,
}

/// Fits the formula of `frame`, and adds what a user should hear to `notices`.
pub fn fit(
    mut frame: ModelFrame,
    request: Request<'_>,
    notices: &mut Vec<Notice>,
) -> Result<Fitted, Error> {
    // 1. The rows, and the formula's columns.
    take_weights_as_trials(&mut frame, request.loss);
    let options = Options {
        loss: request.loss,
        has_zeros: frame.framing.formula.zeros.is_some(),
        takes_many_classes: true,
        indexed: true,
        time_is_feature: false,
        standardize: false,
        intercept: true,
    };
    let draft = Draft::of_frame(&frame, &options, notices)?;
    let (loss, variables) = (draft.loss, Variable::list(&frame, &draft)?);
    let (encoding, encoded) = draft.encode(frame.table, &options, notices)?;
    let designs = Design::list(&frame.framing, &encoding, &encoded.tasks)?;
    let spec = state(&designs, &encoding, &encoded.tasks, loss, request.zeros)?;
    let totals = totals(&encoded, &spec.response);
    let by_task = spec.random.iter().any(|term| term.grouping == Grouping::Task);
    if !(encoded.tasks.team().is_alone() || by_task || spec.random.is_empty()) {
        return Err(Error::TaskIsNoGrouping);
    }
    designs.iter().try_for_each(|design| check(design, &spec, &encoded.tasks, totals[0]))?;

    // 2. The fit.
    let method =
        request.method.unwrap_or(if loss == LossKind::Squared { Method::Reml } else { Method::Ml });
    let mut problem = Problem::new(&encoded.tasks, &spec, method);
    (problem.frequencies, problem.spanned, problem.observer) =
        (encoded.frequencies.as_deref(), &designs[0].cells, request.observer);
    problem.max_iterations = request.max_iterations.unwrap_or(problem.max_iterations);
    let (mut found, is_exact) = match mtrl_exact::fit(&problem) {
        Err(mtrl_exact::Error::AliasedRandom { term }) => {
            let group = designs
                .iter()
                .flat_map(|design| &design.random)
                .nth(term)
                .map(|own| own.group.clone());
            return Err(Error::AliasedRandom(group.unwrap_or_default()));
        }
        Err(mtrl_exact::Error::Reml) => {
            return Err(Error::Unsupported(loss, "--method reml, which is for normal noise"));
        }
        Err(mtrl_exact::Error::TooLarge) => (approximate::fit(&problem)?, false),
        found => (found?, true),
    };

    // 3. Its results, by name.
    let named =
        |design, found| Naming { design, tasks: &encoded.tasks, method, totals }.study(found);
    let zeros = found.zeros.take().map(|own| named(&designs[1], *own));
    let (terms, iterations, converged) =
        (test_terms(&designs[0], &found), found.iterations, found.converged);
    let (model, mut study) = named(&designs[0], found);
    (study.terms, study.variables) = (terms, variables);
    study.likelihoods.take_if(|_| !is_exact);
    notices.extend(study.findings(model.spec()));
    notices.extend(
        zeros.iter().flat_map(|(model, study)| study.findings(model.spec())).map(Notice::of_zeros),
    );
    let rows = model.parts().1.rows.iter().map(|own| *own as usize).collect();
    Ok(Fitted {
        encoding,
        tasks: encoded.names,
        rows,
        loss,
        model,
        study,
        zeros,
        iterations,
        converged,
    })
}

/// What gives a fit's results their names.
struct Naming<'a> {
    design: &'a Design,
    tasks: &'a Tasks,
    method: Method,
    totals: [f64; 5],
}

impl Naming<'_> {
    /// The model that predicts, and its study, which has no tests of terms yet.
    fn study(self, found: Fit) -> (Model, Study) {
        let coefficient = |own: &mtrl_exact::FixedColumn| Coefficient {
            name: self.design.fixed[own.term].name.clone(),
            column: own.term,
            score: own.score,
        };
        let phis =
            found.model.spec().random.iter().map(|term| Some(term.blocks.first()?.knot()?.phi));
        let part =
            |((term, component), phi): ((&crate::design::RandomTerm, _), Option<f64>)| RandomPart {
                process: term.time.clone().zip(phi).map(|(time, phi)| Process { time, phi }),
                group: term.group.clone(),
                levels: n_levels(term.grouping, self.tasks),
                effects: term.columns.iter().map(|own| own.name.clone()).collect(),
                component,
            };
        let likelihoods = Likelihoods {
            log_likelihood: found.log_likelihood,
            by_laplace: found.laplace_log_likelihood,
            parameters: found.n_parameters,
        };
        let study = Study {
            method: self.method,
            coefficients: found.columns.iter().map(coefficient).collect(),
            terms: Vec::new(),
            inference: found.inference,
            separated: found.separated,
            random: self.design.random.iter().zip(found.components).zip(phis).map(part).collect(),
            levels: found.levels,
            likelihoods: Some(likelihoods),
            noise_interval: found.noise_interval,
            variances: found.variances,
            residuals: found.residuals,
            variables: Vec::new(),
            rows: self.totals[0],
            totals: self.totals[1..].to_vec(),
        };
        (found.model, study)
    }
}

/// As in R, the weights of shares of successes are their trials.
fn take_weights_as_trials(frame: &mut ModelFrame, loss: Option<LossKind>) {
    let roles = &mut frame.framing.roles;
    let has_shares = || match frame.table.column(&roles.target) {
        Ok(mtrl_data::Column::Numbers(values)) => values.iter().any(|own| own.fract() != 0.0),
        _ => false,
    };
    if loss.is_some_and(|loss| loss.support() == Support::Successes)
        && roles.trials.is_none()
        && frame.table.team().any(has_shares())
    {
        roles.trials = roles.weight.take();
    }
}

/// The model, with its parameters still to be learned.
fn state(
    designs: &[Design],
    encoding: &Encoding,
    tasks: &Tasks,
    loss: LossKind,
    zeros: Zeros,
) -> Result<Spec, Error> {
    let mut likelihood = loss
        .likelihood()
        .ok_or(Error::Unsupported(loss, "a formula, since it has no likelihood"))?;
    likelihood.set_classes(encoding.target.classes().len());
    let has_zeros = designs.len() > 1;
    if has_zeros {
        likelihood = Likelihood::WithZeros(WithZeros::new(likelihood.beside(zeros)));
    }
    let size_input = encoding.has_size().then_some(encoding.features.len());
    let mut response =
        Response::new(likelihood, size_input, tasks).map_err(mtrl_exact::Error::from)?;
    response.offsets.clone_from(&designs[0].offsets);
    // The weight of a number is a precision. Any other multiplies its row's log likelihood, as in R.
    if response.likelihood.noise_deviation().is_none() {
        response.unit_weight = 1.0;
    }
    let flat = Variance::fixed(Variance::FLAT * response.origin.unit);
    let mut spec = Spec::new(response, encoding.n_inputs());
    for (k, design) in designs.iter().enumerate() {
        let score = has_zeros.then_some(k);
        spec.fixed.extend(
            design
                .fixed
                .iter()
                .map(|column| FixedTerm { score, ..FixedTerm::new(column.block.clone(), flat) }),
        );
        for term in &design.random {
            let blocks = term.columns.iter().map(|own| own.block.clone()).collect();
            spec.random.push(RandomTerm {
                score,
                ..RandomTerm::correlated(term.grouping, blocks, term.rank)
            });
        }
    }
    Ok(spec)
}

fn n_levels(grouping: Grouping, tasks: &Tasks) -> usize {
    if let Grouping::Category { levels, .. } = grouping { levels } else { tasks.whole().n_tasks }
}

/// Refuses what so many `rows` cannot determine, and what the memory cannot hold.
fn check(design: &Design, spec: &Spec, tasks: &Tasks, rows: f64) -> Result<(), Error> {
    let likelihood = &spec.response.likelihood;
    let has_intercept = spec.fixed.iter().any(|term| term.block == Block::Constant);
    match likelihood.support() {
        Support::OrderedClasses if !has_intercept => {
            return Err(Error::Unsupported(
                likelihood.kind(),
                "a formula without an intercept, since its cut points are such",
            ));
        }
        Support::Classes if !design.offsets.is_empty() => {
            return Err(Error::Unsupported(likelihood.kind(), "an offset"));
        }
        _ => {}
    }
    for term in &design.random {
        let (group, count, levels, rank) =
            (term.group.clone(), term.columns.len(), n_levels(term.grouping, tasks), term.rank);
        let limit = WIDEST_TERM.min((MOST_PARAMETERS + rank * (rank - 1) / 2) / rank);
        if levels < 2 {
            return Err(Error::OneLevel(group));
        } else if term.time.is_some() {
            continue;
        } else if rank > count {
            return Err(Error::Rank { group, rank, count });
        } else if count > limit {
            return Err(Error::TooWide {
                group,
                count,
                limit: if rank < count { limit } else { (2 * MOST_PARAMETERS).isqrt() },
            });
        } else if likelihood.noise_deviation().is_some() && (levels * rank) as f64 >= rows {
            return Err(Error::TooManyEffects {
                group,
                effects: levels * rank,
                rows: rows as usize,
            });
        }
    }
    let random: usize = design.random.iter().map(|term| term.columns.len()).sum();
    let (n_scores, n_rows) = (likelihood.scores(), tasks.n_rows());
    let columns = (design.fixed.len() + random) * n_scores + design.cells.len();
    // The design twice while it is transformed, and a few numbers for each pair of scores.
    let numbers = n_rows as f64 * (2 * columns + 3 * n_scores * n_scores + 12) as f64
        + 8.0 * (columns as f64).powi(2)
        + design
            .random
            .iter()
            .map(|term| {
                6.0 * n_levels(term.grouping, tasks) as f64
                    * ((term.columns.len() * n_scores) as f64).powi(2)
            })
            .sum::<f64>();
    let size = || format!("{n_rows} rows of {columns} columns");
    Ok(mtrl_data::require_memory("the formula's design", size, numbers)
        .map_err(mtrl_frame::Error::from)?)
}

/// The number of rows, and then [`Study::totals`].
fn totals(Encoded { tasks, frequencies, .. }: &Encoded, response: &Response) -> [f64; 5] {
    let (mut totals, has_trials) = ([0.0; 5], response.likelihood.support() == Support::Successes);
    for (i, row) in tasks.iter().flat_map(|task| response.observations(task)).enumerate() {
        let own = [
            1.0,
            row.target,
            row.target.powi(2),
            row.weight * response.unit_weight,
            if has_trials { row.size } else { 0.0 },
        ];
        mtrl_linalg::axpy(frequencies.as_ref().map_or(1.0, |all| all[i]), &own, &mut totals);
    }
    tasks.team().sums(totals)
}

/// With several scores, a term is tested in all of them together.
fn test_terms(design: &Design, found: &Fit) -> Vec<TermTest> {
    let (inference, width) = (&found.inference, design.fixed.len());
    let kept = |place: &usize| {
        design.terms[*place].columns.clone().filter(|j| !inference.aliased.contains(j))
    };
    let test = |(place, term): (usize, &crate::design::FixedTerm)| {
        let cells: Vec<usize> =
            term.containing.iter().flat_map(|other| design.terms[*other].cells.clone()).collect();
        let cells = Matrix::from_fn(cells.len(), width, |i, j| found.combinations[(cells[i], j)]);
        let own = type_three(
            &Vec::from_iter(kept(&place)),
            &Vec::from_iter(term.containing.iter().flat_map(kept)),
            &cells,
        );
        let copies = found.columns.len() / width;
        let mut hypothesis = Matrix::zeros(copies * own.n_rows(), found.columns.len());
        (0..copies).for_each(|copy| hypothesis.set_block(copy * own.n_rows(), copy * width, &own));
        let test = inference.test(&hypothesis)?;
        Some(TermTest {
            term: term.label.clone(),
            columns: term.sources.clone(),
            df: test.freedom,
            df_error: test.error_freedom,
            statistic: test.statistic,
            p_value: test.p_value,
        })
    };
    design.terms.iter().enumerate().filter_map(test).collect()
}
