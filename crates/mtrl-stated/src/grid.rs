//! The reference grid of marginal means (Searle, Speed and Milliken, 1980), as emmeans lays it out: every level of
//! each category, both values of a number that has only two, and the mean of any other number.

use mtrl_data::{Column, Table, Team};
use mtrl_frame::{Draft, ModelFrame, Running, Wanted, cells, label};

/// A column of the table that the fixed effects read.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    /// Its name.
    pub column: String,
    /// Its values on the grid.
    pub values: Values,
}

/// A variable's values on the grid.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Values {
    /// Its levels, with the reference first.
    Levels(Vec<String>),
    /// Its one or two `points`, and its standard `deviation` over the rows. A date is in days.
    Numbers { points: Vec<f64>, deviation: f64, is_date: bool },
}

impl Variable {
    /// Those of a model frame's fixed terms and offsets.
    pub(crate) fn list(
        frame: &ModelFrame,
        Draft { encoding, examples, .. }: &Draft,
    ) -> Result<Vec<Self>, mtrl_frame::Error> {
        let formula = &frame.framing.formula;
        let names = formula
            .fixed
            .terms
            .iter()
            .flatten()
            .map(|own| &formula.variables[*own])
            .chain(&formula.offsets);
        let names: std::collections::HashSet<String> = names.map(|own| own.label()).collect();
        let mut all: Vec<Self> = Vec::new();
        for feature in encoding.features.iter().filter(|own| names.contains(&own.name)) {
            let own = Wanted {
                column: feature.name.clone(),
                kind: mtrl_data::ColumnKind::Infer,
                is_category: feature.is_category(),
            };
            let sources = encoding.behind(own);
            for Wanted { column, is_category, .. } in &sources {
                let cells = frame.table.column(column)?;
                let levels =
                    if *is_category { levels(cells, frame.table.team()) } else { Vec::new() };
                let values = match feature.levels.len() {
                    _ if !is_category => {
                        numbers(cells, column, &frame.table, examples.frequencies.as_deref())?
                    }
                    // The feature is the column itself, or its levels.
                    1.. if sources.len() == 1
                        && levels.len() == feature.levels.len()
                        && feature.levels.contains(&levels[0]) =>
                    {
                        Values::Levels(
                            feature
                                .ordered()
                                .into_iter()
                                .map(|level| feature.levels[level].clone())
                                .collect(),
                        )
                    }
                    _ => Values::Levels(levels),
                };
                match all.iter_mut().find(|known| known.column == *column) {
                    Some(known) if *is_category => known.values = values,
                    Some(_) => {}
                    None => all.push(Self { column: column.clone(), values }),
                }
            }
        }
        Ok(all)
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.values.len() > 0
    }
}

fn levels(cells: &Column, team: &Team) -> Vec<String> {
    let mut levels = team.union(cells::labels(cells).levels().to_vec());
    levels.sort_by(|a, b| label::order(a, b));
    levels
}

fn numbers(
    cells: &Column,
    name: &str,
    table: &Table,
    frequencies: Option<&[f64]>,
) -> Result<Values, mtrl_frame::Error> {
    let (values, is_date) = cells::quantities(cells, name, table.places())?;
    let (mut moments, mut distinct) = (Running::default(), Vec::new());
    for (row, value) in values.iter().enumerate().filter(|own| !own.1.is_nan()) {
        moments.add(*value, frequencies.and_then(|all| all.get(row).copied()).unwrap_or(1.0));
        distinct.extend((distinct.len() < 3 && !distinct.contains(value)).then_some(*value));
    }
    let (moments, mut distinct) =
        (moments.of_all_parts(table.team()), table.team().concat(distinct));
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    Ok(Values::Numbers {
        points: if distinct.len() == 2 { distinct } else { vec![moments.mean] },
        deviation: moments.deviation,
        is_date,
    })
}

impl Values {
    /// How many there are.
    #[allow(clippy::len_without_is_empty, reason = "there is always one")]
    pub fn len(&self) -> usize {
        match self {
            Self::Levels(levels) => levels.len(),
            Self::Numbers { points, .. } => points.len(),
        }
    }

    /// The name of one of its values.
    pub(crate) fn name(&self, place: usize) -> String {
        match self {
            Self::Levels(levels) => levels[place].clone(),
            Self::Numbers { points, is_date: true, .. } => cells::spell_days(points[place]),
            Self::Numbers { points, .. } => mtrl_frame::brief(points[place]),
        }
    }

    /// A column with the values at these `places`, and with a number moved by so many of its deviations.
    pub(crate) fn column(&self, places: impl Iterator<Item = usize>, shift: f64) -> Column {
        match self {
            Self::Levels(levels) => {
                Column::Text(places.map(|place| Some(&levels[place])).collect())
            }
            Self::Numbers { points, deviation, .. } => {
                Column::Numbers(places.map(|place| points[place] + shift * deviation).collect())
            }
        }
    }
}
