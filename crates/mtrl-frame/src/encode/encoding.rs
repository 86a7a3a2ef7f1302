//! What a model remembers of its training table's columns, and where a later table has them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use mtrl_data::{ColumnKind, Table, Tasks};
use mtrl_spec::BLANK;

use super::derived::Derived;
use super::feature::{Feature, Source};
use crate::columns::cells;
use crate::columns::header::Header;
use crate::columns::roles::{LabelColumns, Roles};
use crate::error::Error;
use crate::limits::MAX_FEATURES;
use crate::scale::Scale;
use crate::target::{Bounds, Target};

#[derive(Debug, Clone, PartialEq)]
pub struct Encoding {
    /// The columns that are not features.
    pub columns: Roles,
    pub features: Vec<Feature>,
    pub target: Target,
    pub bounds: Bounds,
    /// If the targets of a wide table have their own units, the scale of each.
    pub units: BTreeMap<String, Scale>,
    /// Whether a row of inputs is as the mixed-model engine takes it: a cell for each feature, with a
    /// category as its level's index, and then any exposure or trials.
    pub indexed: bool,
    /// The columns that a formula computes. All the rest reads them as if the table had them.
    pub derived: Vec<Derived>,
    /// The number of columns, if the features are a table's sparse rows. The one input is then the number of the row.
    pub sparse_width: Option<usize>,
}

impl Encoding {
    /// The number of inputs that the features become if each level has one.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The scale of each of those.
    pub fn scales(&self) -> Vec<Scale> {
        self.features.iter().flat_map(|feature| feature.scales.iter().copied()).collect()
    }

    /// Whether a row of inputs ends with its exposure or trials.
    pub fn has_size(&self) -> bool {
        self.indexed && self.columns.size().is_some()
    }

    /// The number of cells in a row of inputs.
    pub fn n_inputs(&self) -> usize {
        if self.sparse_width.is_some() {
            return 1;
        }
        if self.indexed { self.features.len() + usize::from(self.has_size()) } else { self.width() }
    }

    /// The scale of each of those.
    pub fn input_scales(&self) -> Vec<Scale> {
        if self.sparse_width.is_some() {
            return vec![Scale::IDENTITY];
        } else if !self.indexed {
            return self.scales();
        }
        let of_feature =
            |own: &Feature| if own.is_category() { Scale::IDENTITY } else { own.scales[0] };
        self.features
            .iter()
            .map(of_feature)
            .chain(self.has_size().then_some(Scale::IDENTITY))
            .collect()
    }

    /// An indexed row with this `cell` for each feature, and an exposure or trials of one.
    pub fn row(&self, cell: impl Fn(&Feature) -> f64) -> Vec<f64> {
        self.features.iter().map(cell).chain(self.has_size().then_some(1.0)).collect()
    }

    /// The scale of the targets of `task`.
    pub fn target_scale(&self, task: Option<&str>) -> Scale {
        task.and_then(|task| self.units.get(task)).copied().unwrap_or(self.target.scale())
    }

    /// The exposure or the trials of a `row` of inputs, which is one if it has none.
    pub fn size_of(&self, row: &[f64]) -> f64 {
        row.last().copied().filter(|size| self.has_size() && *size != BLANK).unwrap_or(1.0)
    }

    /// The targets of encoded `tasks` with these `names`, in the table's units and for one unit of exposure or one trial.
    pub fn rates(&self, tasks: &Tasks, names: &[String]) -> Vec<f64> {
        let mut rates = Vec::with_capacity(tasks.n_rows());
        for (task, name) in tasks.iter().zip(names) {
            let scale = self.target_scale(Some(name));
            // Standard units may have rounded a target to just beyond its bounds.
            let rate = |(row, target): (&[f64], &f64)| {
                self.bounds.cut(scale.invert(*target)) / self.size_of(row)
            };
            rates.extend(task.inputs.iter().zip(task.targets).map(rate));
        }
        rates
    }

    /// The input that holds the time, if that is a feature and no category.
    pub fn time_input(&self) -> Option<usize> {
        self.features
            .iter()
            .position(|own| Some(&own.name) == self.columns.time.as_ref() && !own.is_category())
    }

    pub fn is_wide(&self) -> bool {
        !self.columns.targets.is_empty()
    }

    /// The columns that the features are made of, each once.
    pub fn sources(&self) -> Vec<Source<'_>> {
        let mut seen = HashSet::new();
        self.features
            .iter()
            .flat_map(Feature::sources)
            .filter(|own| seen.insert(own.column))
            .collect()
    }

    /// The roles, with every feature, category and class spelled out.
    pub fn roles(&self) -> Roles {
        let mut features: Vec<String> = self.features.iter().map(Feature::listed).collect();
        features.dedup();
        let categories =
            self.sources().into_iter().filter(|own| own.is_category).map(|own| own.column);
        let mut roles = self.columns.clone().features(features).categorical(categories);
        match &self.target {
            Target::Classes { classes, is_signed: true } => {
                roles.positive = classes.last().cloned()
            }
            target => roles.order = target.classes().to_vec(),
        }
        roles
    }

    /// Where a later table keeps its tasks, targets and weights. It is wide if `targets` names
    /// columns, and otherwise laid out as the training table was.
    pub fn label_columns(
        &self,
        names: &[String],
        targets: &[String],
    ) -> Result<LabelColumns, Error> {
        let mut header = Header::new(names);
        let weight = self.weight_column(names)?;
        let size = self
            .columns
            .size()
            .map(|(name, flag)| Ok::<_, Error>((header.require(name, flag)?, flag)));
        let size = size.transpose()?;
        let (task, targets) = if !targets.is_empty() {
            (None, header.claim_all(targets, "targets")?)
        } else if self.is_wide() {
            (None, self.wide_columns(&header)?)
        } else {
            (Some(header.get(&self.columns.task)?), vec![header.get(&self.columns.target)?])
        };
        let features: HashSet<usize> = self.feature_columns(names)?.into_iter().flatten().collect();
        if let Some(j) = targets.iter().find(|j| features.contains(j)) {
            return Err(Error::FeatureAsTarget(names[*j].clone()));
        }
        Ok(LabelColumns { task, targets, weight, size })
    }

    fn wide_columns(&self, header: &Header<'_>) -> Result<Vec<usize>, Error> {
        let found = self.columns.targets.iter().filter_map(|name| header.find(name).transpose());
        let mut found = found.collect::<Result<Vec<_>, _>>()?;
        found.sort_unstable();
        found.dedup();
        if found.is_empty() {
            return Err(Error::NoTargetColumns(self.columns.targets.clone()));
        }
        Ok(found)
    }

    /// The column of weights, if the model has one and so does the table.
    pub fn weight_column(&self, names: &[String]) -> Result<Option<usize>, Error> {
        self.columns.weight.as_ref().map_or(Ok(None), |name| Header::new(names).find(name))
    }

    /// The same for exposures or trials.
    pub fn size_column(&self, names: &[String]) -> Result<Option<usize>, Error> {
        self.columns.size().map_or(Ok(None), |(name, _)| Header::new(names).find(name))
    }

    /// The input after the features, if there is one: each sparse row's number, or else its exposure or trials, which are
    /// all missing if the table has none.
    pub fn last_input<'a>(&self, table: &'a Table) -> Result<Option<Cow<'a, [f64]>>, Error> {
        if let Some(width) = self.sparse_width {
            let rows = table
                .sparse()
                .filter(|rows| rows.n_columns() == width)
                .ok_or(Error::NotSparse(width))?;
            return Ok(Some((0..rows.n_rows()).map(|i| i as f64).collect()));
        } else if !self.has_size() {
            return Ok(None);
        }
        let absent = || Ok(vec![f64::NAN; table.n_rows()].into());
        self.size_column(table.names())?
            .map_or_else(absent, |j| cells::numbers_in(table, j))
            .map(Some)
    }

    /// The columns that each feature is made of.
    pub fn feature_columns<'a>(&'a self, names: &[String]) -> Result<Vec<Vec<usize>>, Error> {
        let header = Header::new(names);
        let mut owners: Vec<Option<&str>> = vec![None; names.len()];
        let mut find = |name: &'a str| {
            let j = header.get(name).map_err(|cause| Error::Needed { name: name.into(), cause })?;
            match owners[j].replace(name) {
                Some(other) if other != name => Err(Error::NeededTwice {
                    first: other.into(),
                    second: name.into(),
                    found: names[j].clone(),
                }),
                _ => Ok(j),
            }
        };
        self.features
            .iter()
            .map(|own| own.sources().iter().map(|source| find(source.column)).collect())
            .collect()
    }

    /// How to read the features' columns among `names`. The others are skipped.
    pub fn feature_kinds(&self, names: &[String]) -> Result<Vec<ColumnKind>, Error> {
        let mut kinds = vec![ColumnKind::Skip; names.len()];
        for (feature, columns) in self.features.iter().zip(self.feature_columns(names)?) {
            feature.sources().iter().zip(columns).for_each(|(source, j)| kinds[j] = source.kind);
        }
        Ok(kinds)
    }

    /// Whether an encoding that was read from a file is consistent.
    pub fn is_sound(&self) -> bool {
        let (mut names, classes) = (HashSet::new(), self.target.classes());
        (1..=MAX_FEATURES).contains(&self.n_inputs())
            && self.features.is_empty() == self.sparse_width.is_some()
            && self.derived.iter().all(Derived::is_sound)
            && self.features.iter().all(|feature| names.insert(&feature.name) && feature.is_sound())
            && classes.iter().collect::<HashSet<_>>().len() == classes.len()
            && self.units.values().all(|scale| scale.is_valid() && scale.scale > 0.0)
    }
}
