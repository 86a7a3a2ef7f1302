//! Which terms a model has, and the variances that it starts from.

use mtrl_linalg::Matrix;

use crate::design::{Dense, Indexed, Survey};
use crate::likelihood::Origin;
use crate::prior::{Dictionary, Embedding, Hyperprior, Pool, Prior, Tenure, Term, placed, width};
use crate::sample::Sample;
use crate::{Input, Settings, Sharing, Trend};

/// A category with more levels is indexed, and has no effects of its own in the heads.
const MOST_DENSE_LEVELS: usize = 32;
/// A sweep takes the cube of the dense columns, so beyond this many they are indexed.
const MOST_DENSE_COLUMNS: usize = 1024;
/// Up to this many levels are too few to learn a variance from, and count as fixed effects.
const HANDFUL: usize = 6;
/// Fixed effects are all but unshrunk once the rows are this many times their number squared.
const ROWS_PER_SQUARED_EFFECT: usize = 3;
/// An effect with this prior variance, in units, is all but unshrunk, yet finite if classes separate.
const UNSHRUNK: f64 = 9.0;
/// Tasks or levels seldom differ by a larger standard deviation, in units. With one class a task, the
/// rows alone could not rule out an infinite one.
const LARGE_DEVIATION: f64 = 5.0;
const INTERCEPT_VARIANCE: f64 = 400.0;
/// The variance of the effects at the start, in units. Nearly collinear columns, such as a year and
/// its square, need huge effects together, which a small variance would never grow to find.
pub(crate) const FLAT: f64 = 1e6;
/// Task means are told apart from the tasks' intercepts only among this many tasks.
const FEWEST_TASKS_FOR_MEANS: usize = 5;
/// A level's entries in the atoms are learned only if it meets this many tasks, on average.
const TASKS_PER_EMBEDDED_LEVEL: usize = 5;

/// The prior that a fit starts from.
pub(crate) fn first_prior(
    sample: &Sample<'_>,
    surveys: &[Survey],
    settings: &Settings,
    origin: Origin,
) -> Prior {
    let (dense, indexed) = sort_columns(surveys, settings.intercept);
    let layout = Layout { sample, settings, unit: origin.unit, dense, indexed };
    let mut prior = Prior {
        n_inputs: surveys.len(),
        within_tasks: surveys
            .iter()
            .filter(|own| is_trusted_slope(own))
            .map(|own| own.input)
            .collect(),
        centre: if settings.intercept { origin.centre } else { 0.0 },
        ..Prior::default()
    };
    match settings.sharing {
        Sharing::Partial => {
            prior.mean = layout.mean(surveys);
            prior.fills = surveys.iter().filter_map(Survey::fill).collect();
            prior.task_means = layout.task_means();
            prior.indexed = layout.indexed();
            prior.heads = layout.heads();
            prior.dictionary = layout.dictionary(&prior);
        }
        Sharing::Complete => {
            prior.mean = layout.mean(surveys);
            prior.indexed = layout.indexed();
        }
        Sharing::None => {
            prior.mean = Vec::from_iter(layout.intercept());
            prior.heads = layout.lone_heads(surveys);
        }
    }
    let heads = prior.heads.iter_mut().map(|term| &mut term.hyperprior);
    for hyperprior in heads.chain(prior.indexed.iter_mut().map(|term| &mut term.hyperprior)) {
        hyperprior.restraint = 1.0 / (LARGE_DEVIATION * origin.unit.sqrt());
    }
    prior
}

/// A column that has an effect, and the block in which that is linear.
struct Column<'a> {
    survey: &'a Survey,
    block: Dense,
}

/// The columns that are written out, and those that are indexed.
fn sort_columns(surveys: &[Survey], centred: bool) -> (Vec<Column<'_>>, Vec<Column<'_>>) {
    let column = |survey| Some(Column { survey, block: Survey::linear_block(survey, centred)? });
    let columns: Vec<Column<'_>> = surveys.iter().filter_map(column).collect();
    let within = |most: &usize| {
        let widths = columns.iter().map(|column| column.block.width());
        widths.filter(|width| width <= most).sum::<usize>() <= MOST_DENSE_COLUMNS
    };
    let widest = (1..=MOST_DENSE_LEVELS).rev().find(within).unwrap_or(0);
    columns.into_iter().partition(|column| column.block.width() <= widest)
}

struct Layout<'a> {
    sample: &'a Sample<'a>,
    settings: &'a Settings,
    unit: f64,
    dense: Vec<Column<'a>>,
    indexed: Vec<Column<'a>>,
}

impl Layout<'_> {
    /// A term that starts at its anchor, which is this `share` of the unit.
    fn term<Block>(&self, block: Block, share: f64, pool: Pool, tenure: Tenure) -> Term<Block> {
        let anchor = share * self.unit;
        Term {
            block,
            variance: anchor,
            hyperprior: Hyperprior { pool, anchor, tenure, ..Hyperprior::default() },
        }
    }

    fn intercept(&self) -> Option<Term<Dense>> {
        let term = self.term(Dense::Constant, INTERCEPT_VARIANCE, Pool::Fixed, Tenure::Permanent);
        self.settings.intercept.then_some(term)
    }

    /// The intercept, the columns' linear effects, and the effects of blanks. Terms that may be
    /// dropped come last, so that the dictionary's columns keep their places.
    fn mean(&self, surveys: &[Survey]) -> Vec<Term<Dense>> {
        let share = 0.5 / self.dense.len().max(1) as f64;
        let effect = |column: &Column<'_>| {
            let pool = if column.block.width() == 1 { Pool::Slopes } else { Pool::Alone };
            let faint = column.survey.kind == Input::FaintNumber;
            let tenure = if faint { Tenure::OnEvidence } else { Tenure::Permanent };
            self.term(column.block.clone(), share, pool, tenure)
        };
        let blank = |block| self.term(block, share, Pool::Alone, Tenure::Permanent);
        let mut terms: Vec<_> = self.dense.iter().map(effect).collect();
        terms.extend(
            surveys.iter().filter_map(Survey::blank_block).take(MOST_DENSE_COLUMNS).map(blank),
        );
        terms.sort_by_key(|term| term.hyperprior.tenure != Tenure::Permanent);

        let is_fixed = |term: &Term<Dense>| term.block.width() <= HANDFUL;
        let freedom = |term: &Term<Dense>| term.block.width().saturating_sub(1).max(1);
        let fixed: usize = terms.iter().filter(|term| is_fixed(term)).map(freedom).sum();
        let ample = self.sample.n_rows() >= ROWS_PER_SQUARED_EFFECT * fixed * fixed;
        let determined = self.sample.n_rows() >= 2 * width(&terms);
        for term in terms.iter_mut().filter(|term| is_fixed(term)) {
            if determined {
                term.variance = FLAT * self.unit;
            }
            if ample && determined {
                term.hyperprior.floor = UNSHRUNK * self.unit;
                term.hyperprior.pool = Pool::Alone;
            }
        }
        self.intercept().into_iter().chain(terms).collect()
    }

    /// Mundlak's (1978) terms, which keep a column's effect within tasks apart from the way that
    /// its task means go with the tasks' intercepts.
    fn task_means(&self) -> Vec<Term<Dense>> {
        let columns = || self.dense.iter().filter(|column| is_trusted_slope(column.survey));
        let count: usize = columns().map(|column| column.block.width()).sum();
        let learnable = self.sample.n_tasks() >= FEWEST_TASKS_FOR_MEANS.max(count);
        if !(self.settings.task_traits && self.settings.intercept && learnable) {
            return Vec::new();
        }
        let term = |column: &Column<'_>| Term {
            variance: self.unit,
            ..self.term(
                column.block.clone(),
                0.5 / count as f64,
                Pool::TaskMeans,
                Tenure::OnEvidence,
            )
        };
        columns().map(term).collect()
    }

    /// A term for each indexed category, and one for all the indexed numbers.
    fn indexed(&self) -> Vec<Term<Indexed>> {
        let (mut blocks, mut inputs, mut centres, mut slopes) = (vec![], vec![], vec![], vec![]);
        for Column { survey, block } in &self.indexed {
            if let Dense::Line { input, centre, slope } = *block {
                inputs.push(input);
                centres.push(centre);
                slopes.push(slope);
            } else {
                blocks.push((
                    Indexed::Levels { input: survey.input, count: survey.counts.len() },
                    0.1,
                ));
            }
        }
        let share = 0.5 / inputs.len() as f64;
        blocks.extend(
            (!inputs.is_empty()).then_some((Indexed::Lines { inputs, centres, slopes }, share)),
        );
        let term = |(block, share)| self.term(block, share, Pool::Alone, Tenure::Permanent);
        blocks.into_iter().map(term).collect()
    }

    /// Whether tasks may differ in a column's effect.
    fn has_slopes(&self, survey: &Survey) -> bool {
        match &self.settings.slopes {
            _ if [Trend::Shared, Trend::Level]
                .iter()
                .any(|own| self.settings.has_trend(survey.input, *own)) =>
            {
                false
            }
            Some(listed) => listed.contains(&survey.input),
            None if self.settings.intercept => is_trusted_slope(survey),
            None => survey.kind != Input::FaintNumber,
        }
    }

    /// Each task's intercept, and a slope for each number and for each level of a small category.
    fn heads(&self) -> Vec<Term<Dense>> {
        let small = |column: &&Column<'_>| column.block.width() <= MOST_DENSE_LEVELS;
        let columns = self.dense.iter().chain(&self.indexed).filter(small);
        let columns: Vec<_> = columns.filter(|column| self.has_slopes(column.survey)).collect();
        let share = 0.2 / columns.len() as f64;
        let listed = self.settings.slopes.is_some();
        let tenure = if listed { Tenure::Permanent } else { Tenure::WhileUseful };
        let mut terms = Vec::from_iter(self.task_intercept());
        for Column { survey, block } in columns {
            match block {
                Dense::Levels { input, shares, .. } if shares.len() > 1 => {
                    terms.extend(shares.iter().enumerate().map(|(first, own)| {
                        let block = Dense::Levels { input: *input, first, shares: vec![*own] };
                        self.term(block, share, Pool::HeadLevels(survey.input), tenure)
                    }));
                }
                _ => terms.push(self.term(block.clone(), share, Pool::HeadSlopes, tenure)),
            }
        }
        terms
    }

    fn task_intercept(&self) -> Option<Term<Dense>> {
        let term = self.term(Dense::Constant, 0.3, Pool::Alone, Tenure::Permanent);
        self.settings.intercept.then_some(term)
    }

    /// Each task's own ridge regression.
    fn lone_heads(&self, surveys: &[Survey]) -> Vec<Term<Dense>> {
        let small = |column: &&Column<'_>| column.block.width() <= MOST_DENSE_LEVELS;
        let linear = self.dense.iter().chain(&self.indexed).filter(small);
        let blanks = surveys.iter().filter_map(Survey::blank_block);
        let blocks: Vec<Dense> = linear.map(|column| column.block.clone()).chain(blanks).collect();
        let share = 0.5 / blocks.len() as f64;
        let slope = |block| self.term(block, share, Pool::Ridge, Tenure::Permanent);
        self.task_intercept().into_iter().chain(blocks.into_iter().map(slope)).collect()
    }

    /// A dictionary with no atoms yet, over the intercept and the columns whose effects may differ.
    fn dictionary(&self, prior: &Prior) -> Dictionary {
        let survey_of = |input: usize| {
            let mut all = self.dense.iter().chain(&self.indexed).map(|column| column.survey);
            all.find(|survey| survey.input == input)
        };
        let spans = |term: &Term<Dense>| match &term.block {
            Dense::Constant => true,
            Dense::Blank { .. } => false,
            block => {
                let survey = block.input().and_then(survey_of);
                term.hyperprior.tenure == Tenure::Permanent
                    && survey.is_some_and(|own| self.has_slopes(own))
            }
        };
        let columns = placed(&prior.mean).filter(|(term, _)| spans(term));
        let columns: Vec<usize> = columns.flat_map(|(_, columns)| columns).collect();
        let embeds = |block: &Indexed| match block {
            Indexed::Lines { .. } => self.settings.slopes.is_none(),
            Indexed::Levels { input, count } => survey_of(*input).is_some_and(|survey| {
                self.has_slopes(survey) && survey.cells >= TASKS_PER_EMBEDDED_LEVEL * count
            }),
        };
        let embedded = prior.indexed.iter().enumerate().filter(|(_, own)| embeds(&own.block));
        let embedding = |(term, own): (usize, &Term<Indexed>)| Embedding {
            term,
            entries: Matrix::zeros(own.block.width(), 0),
        };
        Dictionary {
            atoms: Matrix::zeros(0, columns.len()),
            columns,
            embeddings: embedded.map(embedding).collect(),
            uncertainty: Vec::new(),
        }
    }
}

/// Whether a column's effect can be seen within a task, apart from the task's intercept.
fn is_trusted_slope(survey: &Survey) -> bool {
    survey.varies_within_tasks && !matches!(survey.kind, Input::FaintNumber | Input::Interaction)
}
