//! A formula's columns, as R's `model.matrix` makes them with treatment contrasts.

use std::ops::Range;

use mtrl_data::Tasks;
use mtrl_frame::limits::MAX_TERMS;
use mtrl_frame::{
    Encoding, Feature, Formula, FormulaError, FormulaProblem, Framing, Predictor, Structure, Term,
    Terms,
};
use mtrl_spec::{Block, Grouping, Part};

use crate::error::Error;
use crate::knots;

/// A column and its name, such as `Time:Diet=2`.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub name: String,
    pub block: Block,
}

pub(crate) struct FixedTerm {
    pub label: String,
    /// The table's columns that it reads.
    pub sources: Vec<String>,
    /// Its place among the fixed columns.
    pub columns: Range<usize>,
    /// The terms that have its numbers, its categories and more categories.
    pub containing: Vec<usize>,
    /// If it contains another, its place among [`Design::cells`].
    pub cells: Range<usize>,
}

pub(crate) struct RandomTerm {
    pub group: String,
    pub grouping: Grouping,
    pub columns: Vec<Column>,
    pub rank: usize,
    /// If it is a process, its column of times.
    pub time: Option<String>,
}

pub(crate) struct Design {
    pub fixed: Vec<Column>,
    pub terms: Vec<FixedTerm>,
    /// A column for every combination of levels of the terms that contain others.
    pub cells: Vec<Block>,
    pub random: Vec<RandomTerm>,
    pub offsets: Vec<Part>,
}

/// The features behind a formula's variables, each with its input.
struct Variables<'a>(Vec<(usize, &'a Feature)>);

impl Design {
    /// That of the target, and that of any extra zeros.
    pub fn list(framing: &Framing, encoding: &Encoding, tasks: &Tasks) -> Result<Vec<Self>, Error> {
        let formula = &framing.formula;
        let of_zeros = formula.zeros.clone().map(|Predictor { fixed, random }| Formula {
            fixed,
            random,
            offsets: Vec::new(),
            ..formula.clone()
        });
        [formula]
            .into_iter()
            .chain(&of_zeros)
            .map(|own| Self::new(own, framing, encoding, tasks))
            .collect()
    }

    fn new(
        formula: &Formula,
        framing: &Framing,
        encoding: &Encoding,
        tasks: &Tasks,
    ) -> Result<Self, Error> {
        let find = |name: &str| {
            let found = encoding.features.iter().enumerate().find(|(_, own)| own.name == name);
            found.ok_or(mtrl_frame::Error::NoFeatures)
        };
        let variables = Variables(
            formula.variables.iter().map(|own| find(&own.label())).collect::<Result<_, _>>()?,
        );
        let offset = |name: String| match find(&name)? {
            (_, feature) if feature.is_category() => Err(Error::CategoryAsOffset(name)),
            (input, feature) => Ok(Part::Number { input, mean: feature.scales[0].mean }),
        };

        let (fixed, spans) = variables.columns(&formula.fixed)?;
        let (mut terms, mut cells) = (Vec::new(), Vec::new());
        for (term, columns) in formula.fixed.terms.iter().zip(spans) {
            let (all, first_cell) = (|| formula.fixed.terms.iter().enumerate(), cells.len());
            if all().any(|(_, other)| variables.contains(term, other)) {
                cells.extend(
                    variables
                        .product(term, &|_| true, 8 * MAX_TERMS - first_cell)?
                        .into_iter()
                        .map(|own| own.block),
                );
            }
            let mut sources: Vec<String> =
                term.iter().flat_map(|v| formula.columns_of(*v)).collect();
            sources.dedup();
            terms.push(FixedTerm {
                sources,
                label: Vec::from_iter(term.iter().map(|v| variables.0[*v].1.name.as_str()))
                    .join(":"),
                containing: all()
                    .filter(|(_, other)| variables.contains(other, term))
                    .map(|(place, _)| place)
                    .collect(),
                cells: first_cell..cells.len(),
                columns,
            });
        }

        let mut random = Vec::new();
        for own in &formula.random {
            let name = &framing.groupings[own.grouping];
            let time = (own.structure == Structure::Autoregressive)
                .then(|| variables.0[own.effects.terms[0][0]]);
            let columns = match time {
                Some((input, feature)) => knots::columns(tasks, input, feature)?
                    .into_iter()
                    .map(|(name, block)| Column { name, block })
                    .collect(),
                None => variables.columns(&own.effects)?.0,
            };
            let grouping = match *name == encoding.columns.task {
                true => Grouping::Task,
                false => find(name).map(|(input, feature)| Grouping::Category {
                    input,
                    levels: feature.levels.len(),
                })?,
            };
            let group = formula.groupings[own.grouping].label.clone();
            random.push(RandomTerm {
                group,
                grouping,
                rank: if let Structure::Rank(rank) = own.structure { rank } else { columns.len() },
                time: time.map(|own| own.1.name.clone()),
                columns,
            });
        }
        let offsets =
            formula.offsets.iter().map(|own| offset(own.label())).collect::<Result<_, _>>()?;
        Ok(Self { fixed, terms, cells, random, offsets })
    }
}

impl Variables<'_> {
    fn is_category(&self, variable: usize) -> bool {
        self.0[variable].1.is_category()
    }

    /// Whether `outer` is `inner` times some more categories.
    fn contains(&self, outer: &Term, inner: &Term) -> bool {
        outer.len() > inner.len()
            && inner.iter().all(|own| outer.contains(own))
            && outer.iter().all(|own| inner.contains(own) || self.is_category(*own))
    }

    /// The columns of some terms, and where those of each term lie.
    fn columns(
        &self,
        Terms { intercept, terms }: &Terms,
    ) -> Result<(Vec<Column>, Vec<Range<usize>>), Error> {
        let constant = Column { name: "intercept".into(), block: Block::Constant };
        let (mut columns, mut spans, mut has_constant) =
            (Vec::from_iter(intercept.then_some(constant)), Vec::new(), *intercept);
        for (place, term) in terms.iter().enumerate() {
            // A category's first level is left out if an earlier term already stands for it.
            let has_margin = |variable: usize| {
                term.len() == 1
                    || terms[..place].iter().any(|earlier| {
                        term.iter().all(|own| *own == variable || earlier.contains(own))
                    })
            };
            // Without an intercept, the first such category stands for that.
            let whole = term
                .iter()
                .copied()
                .find(|own| !has_constant && self.is_category(*own) && has_margin(*own));
            has_constant |= whole.is_some();
            let start = columns.len();
            columns.extend(self.product(
                term,
                &|variable| !has_margin(variable) || whole == Some(variable),
                MAX_TERMS - start,
            )?);
            spans.push(start..columns.len());
        }
        Ok((columns, spans))
    }

    /// The columns of one term, with the first variable changing fastest. There may be `room` of them.
    fn product(
        &self,
        term: &Term,
        has_every_level: &dyn Fn(usize) -> bool,
        room: usize,
    ) -> Result<Vec<Column>, Error> {
        let mut products: Vec<(Vec<String>, Vec<Part>)> = vec![Default::default()];
        for variable in term {
            let parts = self.parts(*variable, has_every_level(*variable));
            if products.len().saturating_mul(parts.len()) > room {
                return Err(mtrl_frame::Error::from(FormulaError::from(FormulaProblem::TooMany(
                    "columns",
                )))
                .into());
            }
            let longer = |(name, part): &(String, Part),
                          (names, parts): &(Vec<String>, Vec<Part>)| {
                ([&names[..], std::slice::from_ref(name)].concat(), [&parts[..], &[*part]].concat())
            };
            products = parts
                .iter()
                .flat_map(|part| products.iter().map(move |product| longer(part, product)))
                .collect();
        }
        Ok(products
            .into_iter()
            .map(|(names, parts)| Column { name: names.join(":"), block: Block::product(parts) })
            .collect())
    }

    /// A category with one level keeps it, and is then found to be aliased.
    fn parts(&self, variable: usize, has_every_level: bool) -> Vec<(String, Part)> {
        let (input, feature) = self.0[variable];
        if !feature.is_category() {
            return vec![(
                feature.name.clone(),
                Part::Number { input, mean: feature.scales[0].mean },
            )];
        }
        let levels = feature
            .ordered()
            .into_iter()
            .skip(usize::from(!has_every_level && feature.levels.len() > 1));
        let part = |level: usize| {
            (
                format!("{}={}", feature.name, feature.levels[level]),
                Part::Level { input, level, share: feature.scales[level].mean },
            )
        };
        levels.map(part).collect()
    }
}
