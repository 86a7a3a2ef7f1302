//! Marginal means and slopes on the link's scale, with all their pairwise differences.

use std::collections::BTreeMap;

use mtrl_data::{Column, Places, Table, find_name};
use mtrl_family::tukey_tail;
use mtrl_frame::{Wanted, cells, label, quoted};
use mtrl_linalg::{Matrix, axpy};
use mtrl_mixed::Estimate;
use mtrl_spec::{BLANK, Part, Product, UNSEEN};
use rayon::prelude::*;
use serde::Serialize;

use crate::grid::{Values, Variable};
use crate::study::Stated;

const LEVEL: f64 = 0.95;
/// The most differences.
const MOST_CONTRASTS: usize = 20_000;
/// The most points that one term is averaged over.
const MOST_POINTS: usize = 1_000_000;
/// A slope is the change over this many standard deviations each way.
const STEP: f64 = 1e-4;

/// Which means are wanted.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct MeansOptions {
    /// The columns whose levels are compared.
    pub of: Vec<String>,
    /// The columns within whose levels they are compared.
    pub by: Vec<String>,
    /// Values to hold columns at, in place of their means or of all their levels. A column may have several.
    pub at: Vec<(String, String)>,
    /// A number whose slopes are wanted in place of the means.
    pub slope: Option<String>,
}

impl MeansOptions {
    /// The means of the levels of these columns.
    pub fn of(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { of: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Adds to [`by`](#structfield.by).
    pub fn by(mut self, column: impl Into<String>) -> Self {
        self.by.push(column.into());
        self
    }

    /// Adds to [`at`](#structfield.at).
    pub fn at(mut self, column: impl Into<String>, value: impl ToString) -> Self {
        self.at.push((column.into(), value.to_string()));
        self
    }

    /// Sets [`slope`](#structfield.slope).
    pub fn slope(mut self, column: impl Into<String>) -> Self {
        self.slope = Some(column.into());
        self
    }
}

/// Marginal means, and their differences.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Means {
    /// The columns whose levels are compared, and those within whose levels they are.
    pub of: Vec<String>,
    /// See `of`.
    pub by: Vec<String>,
    /// The number whose slopes these are, if they are such.
    pub slope: Option<String>,
    /// The columns whose values are averaged over, with equal weights.
    pub averaged_over: Vec<String>,
    /// The columns that are held at one value.
    pub held_at: BTreeMap<String, String>,
    /// The means.
    pub means: Vec<Mean>,
    /// Each pair of them, within each level of `by`.
    pub contrasts: Vec<Contrast>,
}

/// One marginal mean. It has no numbers if it needs a combination of levels that no row has.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the textbook's")]
pub struct Mean {
    pub level: String,
    pub by: Option<String>,
    pub estimate: Option<f64>,
    pub standard_error: Option<f64>,
    /// There are none where the distribution is normal.
    pub df: Option<f64>,
    /// The ends of its 95% interval.
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

/// The first mean less the second.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the textbook's")]
pub struct Contrast {
    pub first: String,
    pub second: String,
    pub by: Option<String>,
    pub estimate: Option<f64>,
    pub standard_error: Option<f64>,
    pub df: Option<f64>,
    pub statistic: Option<f64>,
    /// Adjusted by Tukey's method for all the pairs within its level of `by`.
    pub p_value: Option<f64>,
}

/// Why there are no such means.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum MeansError {
    #[error("--{flag} names `{name}`, which the fixed effects do not use; they use: {}", quoted(.columns))]
    Column { flag: &'static str, name: String, columns: Vec<String> },
    #[error("--at gives `{column}` the value `{value}`, but it takes {allowed}")]
    Value { column: String, value: String, allowed: String },
    #[error(
        "`{0}` is a number, so give its values with --at {0}=1,2,3, or ask for its slope with --slope"
    )]
    NoLevels(String),
    #[error("--slope needs a number that varies, and `{0}` is none")]
    NoSlope(String),
    #[error("`{0}` is named twice")]
    Twice(String),
    #[error(
        "there would be more than {MOST_CONTRASTS} pairs, or {MOST_POINTS} points to average over; choose levels with --at"
    )]
    TooMany,
    #[error("each class of a multiclass model has a score of its own, so it has no one mean")]
    Classes,
    #[error(transparent)]
    Table(#[from] mtrl_frame::Error),
}

/// The grid, and the variables that tell its means apart: first those compared, and then those of `by`.
struct Grid {
    variables: Vec<Variable>,
    shown: Vec<usize>,
    slope: Option<usize>,
}

impl Stated<'_> {
    /// The marginal means that `options` ask for.
    pub fn means(self, options: &MeansOptions) -> Result<Means, MeansError> {
        if self.spec.response.likelihood.scores() > 1 {
            return Err(MeansError::Classes);
        }
        let grid = Grid::new(&self.study.variables, options)?;
        let (of, by) = grid.shown.split_at(options.of.len());
        let (family, families) = (grid.size(of), grid.size(by));
        if families.saturating_mul(family.saturating_mul(family.max(2) - 1) / 2).max(families)
            > MOST_CONTRASTS
        {
            return Err(MeansError::TooMany);
        }
        // A row for each mean: the weights of the coefficients, and last the offset.
        let weights = self.average(&grid)?;
        let level = |mean: usize| grid.name(of, mean % family).unwrap_or_else(|| "all".into());
        let means: Vec<Mean> = (0..weights.n_rows())
            .map(|i| {
                let found = self.estimate(weights.row(i));
                let [lower, upper] = [0, 1].map(|side| found.map(|own| own.interval(LEVEL)[side]));
                let (estimate, standard_error, df) = numbers(found);
                Mean {
                    level: level(i),
                    by: grid.name(by, i / family),
                    estimate,
                    standard_error,
                    df,
                    lower,
                    upper,
                }
            })
            .collect();

        let contrast = |(i, j): (usize, usize)| {
            let mut difference = weights.row(i).to_vec();
            axpy(-1.0, weights.row(j), &mut difference);
            let (found, own) =
                (self.estimate(&difference), &means[i / family * family..][..family]);
            let count = own.iter().filter(|mean| mean.estimate.is_some()).count();
            let (statistic, p_value) = found
                .map(|own| (own.statistic(), tukey_tail(own.statistic(), count, own.freedom)))
                .unzip();
            let (estimate, standard_error, df) = numbers(found);
            Contrast {
                first: level(i),
                second: level(j),
                by: means[i].by.clone(),
                estimate,
                standard_error,
                df,
                statistic,
                p_value,
            }
        };
        let pairs: Vec<_> = (0..means.len())
            .flat_map(|i| (i + 1..(i / family + 1) * family).map(move |j| (i, j)))
            .collect();
        let names = |places: &[usize]| {
            places.iter().map(|place| grid.variables[*place].column.clone()).collect()
        };
        let others = || {
            grid.variables
                .iter()
                .enumerate()
                .filter(|own| !grid.shown.contains(&own.0))
                .map(|own| own.1)
        };
        Ok(Means {
            of: names(of),
            by: names(by),
            slope: grid.slope.map(|place| grid.variables[place].column.clone()),
            averaged_over: others()
                .filter(|own| own.values.len() > 1)
                .map(|own| own.column.clone())
                .collect(),
            held_at: others()
                .filter(|own| own.values.len() == 1)
                .map(|own| (own.column.clone(), own.values.name(0)))
                .collect(),
            contrasts: pairs.into_par_iter().map(contrast).collect(),
            means,
        })
    }

    fn estimate(self, weights: &[f64]) -> Option<Estimate> {
        let ((offset, weights), inference) = (weights.split_last()?, &self.study.inference);
        let found = inference.estimate(weights);
        inference.is_estimable(weights).then_some(Estimate { value: found.value + offset, ..found })
    }

    /// For each mean, the average of each fixed column and of the offset over its part of the grid. A column is
    /// averaged over its own variables alone, which is the same and far less work.
    fn average(self, grid: &Grid) -> Result<Matrix, MeansError> {
        let columns = self.spec.fixed.iter().enumerate().flat_map(|(j, term)| {
            term.block.products().into_iter().flatten().map(move |own| (j, own))
        });
        let offsets = self
            .spec
            .response
            .offsets
            .iter()
            .map(|part| (self.spec.fixed.len(), Product::new(vec![*part])));
        let mut by_variables: BTreeMap<Vec<usize>, Vec<(usize, Product)>> = BTreeMap::new();
        for (j, product) in columns.chain(offsets) {
            let sources: Vec<Wanted> =
                product.parts.iter().flat_map(|part| self.sources(*part)).collect();
            let own = (0..grid.variables.len()).filter(|v| {
                sources.iter().any(|source| source.column == grid.variables[*v].column)
            });
            by_variables.entry(own.collect()).or_default().push((j, product));
        }

        let mut weights = Matrix::zeros(grid.size(&grid.shown), self.spec.fixed.len() + 1);
        for (own, products) in &by_variables {
            if grid.size(own) > MOST_POINTS {
                return Err(MeansError::TooMany);
            }
            let shown: Vec<usize> =
                grid.shown.iter().copied().filter(|v| own.contains(v)).collect();
            let (mut sums, share) = (
                Matrix::zeros(grid.size(&shown), products.len()),
                grid.size(&shown) as f64 / grid.size(own) as f64,
            );
            for (shift, factor) in grid.differences() {
                for (point, row) in
                    self.inputs(grid, own, shift, products)?.rows().iter().enumerate()
                {
                    let sums = sums.row_mut(grid.project(own, point, &shown));
                    sums.iter_mut().zip(products).for_each(|(sum, (_, product))| {
                        *sum += share * factor * product.value(row)
                    });
                }
            }
            for mean in 0..weights.n_rows() {
                let sums = sums.row(grid.project(&grid.shown, mean, &shown));
                products.iter().zip(sums).for_each(|((j, _), sum)| weights[(mean, *j)] += sum);
            }
        }
        Ok(weights)
    }

    fn sources(self, part: Part) -> Vec<Wanted> {
        let own = self.encoding.features.get(part.input());
        own.map_or(Vec::new(), |own| {
            self.encoding.behind(Wanted {
                column: own.name.clone(),
                kind: mtrl_data::ColumnKind::Infer,
                is_category: false,
            })
        })
    }

    /// The inputs that some `products` read, at each point of the grid of the variables that are their `own`.
    fn inputs(
        self,
        grid: &Grid,
        own: &[usize],
        shift: f64,
        products: &[(usize, Product)],
    ) -> Result<Matrix, mtrl_frame::Error> {
        let mut table = Table::without_columns(grid.size(own));
        for v in own {
            let places = (0..table.n_rows()).map(|point| grid.project(own, point, &[*v]));
            let Variable { column, values } = &grid.variables[*v];
            table.set_column(
                column,
                values.column(places, if grid.slope == Some(*v) { shift } else { 0.0 }),
            )?;
        }
        let mut inputs = Matrix::from_fn(table.n_rows(), self.encoding.n_inputs(), |_, _| BLANK);
        let read: std::collections::BTreeSet<usize> =
            products.iter().flat_map(|own| &own.1.parts).map(|part| part.input()).collect();
        for (j, feature) in
            self.encoding.features.iter().enumerate().filter(|(j, _)| read.contains(j))
        {
            let column = match self.encoding.derived.iter().find(|own| own.name == feature.name) {
                Some(derived) => derived.compute(&table)?,
                None => table.column(&feature.name)?.clone(),
            };
            let level = |cell: Option<&str>| {
                cell.and_then(|own| label::find(own, &feature.levels))
                    .map_or(UNSEEN, |level| level as f64)
            };
            let values = match feature.is_category() {
                true => cells::labels(&column).iter().map(level).collect(),
                false => cells::quantities(&column, &feature.name, table.places())?.0,
            };
            values.into_iter().enumerate().for_each(|(point, value)| inputs[(point, j)] = value);
        }
        Ok(inputs)
    }
}

fn numbers(found: Option<Estimate>) -> (Option<f64>, Option<f64>, Option<f64>) {
    (
        found.map(|own| own.value),
        found.map(|own| own.standard_error),
        found.map(|own| own.freedom).filter(|own| own.is_finite()),
    )
}

impl Grid {
    fn new(variables: &[Variable], options: &MeansOptions) -> Result<Self, MeansError> {
        let columns: Vec<String> = variables.iter().map(|own| own.column.clone()).collect();
        let find = |flag, name: &String| {
            let inner = name
                .strip_prefix("factor(")
                .and_then(|rest| rest.strip_suffix(')'))
                .unwrap_or(name);
            let found = [name.as_str(), inner]
                .into_iter()
                .find_map(|own| find_name(&columns, own).ok().flatten());
            found.ok_or_else(|| MeansError::Column {
                flag,
                name: name.clone(),
                columns: columns.clone(),
            })
        };
        let (mut variables, mut given) = (variables.to_vec(), BTreeMap::<usize, Vec<&str>>::new());
        for (name, value) in &options.at {
            given.entry(find("at", name)?).or_default().push(value);
        }
        given.iter().try_for_each(|(place, values)| hold(&mut variables[*place], values))?;

        let mut shown = Vec::new();
        for (flag, name) in options
            .of
            .iter()
            .map(|name| ("of", name))
            .chain(options.by.iter().map(|name| ("by", name)))
        {
            match find(flag, name)? {
                place if shown.contains(&place) => return Err(MeansError::Twice(name.clone())),
                place
                    if matches!(&variables[place].values, Values::Numbers { points, .. } if points.len() == 1)
                        && !given.contains_key(&place) =>
                {
                    return Err(MeansError::NoLevels(columns[place].clone()));
                }
                place => shown.push(place),
            }
        }
        let slope = options.slope.as_ref().map(|name| find("slope", name)).transpose()?;
        match slope.filter(|place| !matches!(variables[*place].values, Values::Numbers { deviation, .. } if deviation > 0.0)) {
            Some(place) => Err(MeansError::NoSlope(columns[place].clone())),
            None => Ok(Self { variables, shown, slope }),
        }
    }

    /// The number of points of the grid of some variables.
    fn size(&self, variables: &[usize]) -> usize {
        variables
            .iter()
            .fold(1, |size: usize, v| size.saturating_mul(self.variables[*v].values.len()))
    }

    /// A `point` of the grid of `all` some variables, on the grid of a few that are among them. The first variable
    /// changes fastest.
    fn project(&self, all: &[usize], point: usize, few: &[usize]) -> usize {
        let place = |v: &usize| {
            point / self.size(&all[..all.iter().position(|own| own == v).unwrap_or(0)])
                % self.size(&[*v])
        };
        few.iter().rev().fold(0, |sum, v| sum * self.size(&[*v]) + place(v))
    }

    fn name(&self, variables: &[usize], point: usize) -> Option<String> {
        let names = variables
            .iter()
            .map(|v| self.variables[*v].values.name(self.project(variables, point, &[*v])));
        names.reduce(|all, own| format!("{all}:{own}"))
    }

    /// How far to move the slope's variable, in its deviations, and the weight of the columns there.
    fn differences(&self) -> Vec<(f64, f64)> {
        match self.slope.map(|place| &self.variables[place].values) {
            Some(Values::Numbers { deviation, .. }) => {
                [-STEP, STEP].map(|shift| (shift, 0.5 / (shift * deviation))).into()
            }
            _ => vec![(0.0, 1.0)],
        }
    }
}

/// Gives a variable only these `values` on the grid.
fn hold(Variable { column, values }: &mut Variable, given: &[&str]) -> Result<(), MeansError> {
    let refuse = |value: &str, allowed: String| MeansError::Value {
        column: column.clone(),
        value: value.into(),
        allowed,
    };
    match values {
        Values::Levels(levels) => {
            let level = |value: &&str| {
                label::find(value, levels)
                    .map(|place| levels[place].clone())
                    .ok_or_else(|| refuse(value, quoted(levels)))
            };
            *levels = given.iter().map(level).collect::<Result<_, _>>()?;
        }
        Values::Numbers { points, is_date, .. } => {
            let number = |value: &&str| {
                let found = cells::quantities(
                    &Column::Text([Some(value)].into_iter().collect()),
                    column,
                    &Places::default(),
                )
                .ok();
                let found = found.filter(|(_, has_date)| has_date == is_date).map(|own| own.0[0]);
                found.ok_or_else(|| {
                    refuse(
                        value,
                        if *is_date { "dates, with the year first" } else { "numbers" }.into(),
                    )
                })
            };
            *points = given.iter().map(number).collect::<Result<_, _>>()?;
        }
    }
    Ok(())
}
