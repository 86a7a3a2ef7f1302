//! From a table to what solvers take. An [`Encoding`] is learned from the training rows alone and
//! applied, by column name, to every later table.

mod arrange;
mod cells;
mod examples;
mod features;
mod scale;
mod target;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use mtrl_data::{Table, Tasks};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::arrange::{Arranged, BLOCK};
pub(crate) use self::cells::{groups, labels, times};
pub(crate) use self::examples::Examples;
pub(crate) use self::features::{Feature, Tally};
use self::scale::LARGEST;
pub(crate) use self::scale::{Moments, Scale, finite};
pub(crate) use self::target::Target;
use crate::limits::{self, MAX_FEATURES, Size};
use crate::roles::{Header, LabelColumns};
use crate::tune::Order;
use crate::{Error, Notice, Roles, Settings};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Encoding {
    /// The columns that are not features.
    pub columns: Roles,
    pub features: Vec<Feature>,
    pub target: Target,
}

/// A table's labelled rows in standard units.
pub(crate) struct Encoded {
    pub tasks: Tasks,
    /// The tasks' names, sorted.
    pub names: Vec<String>,
    times: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
}

impl Encoded {
    pub fn order(&self) -> Order<'_> {
        match (&self.times, &self.groups) {
            (Some(times), _) => Order::Time(times),
            (_, Some(groups)) => Order::Groups(groups),
            _ => Order::Exchangeable,
        }
    }
}

impl Encoding {
    /// Learns the encoding of a training table, and applies it.
    pub fn learn(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        notices: &mut Vec<Notice>,
    ) -> Result<(Self, Encoded), Error> {
        let found = roles.find_in(&table)?;
        let mut examples = Examples::read(&table, found.labels, notices)?;
        let positive = roles.positive.as_deref();
        let target = Target::infer(&table, &examples, positive, settings, notices)?;
        target.read(&table, &mut examples)?;
        let rows = &examples.rows;
        let features = found.features.iter().map(|f| Feature::infer(&table, *f, rows, notices));
        let features = features.collect::<Result<_, _>>()?;
        let stamps = match (found.time, found.group) {
            (Some(j), _) => Some(times(&table, j, rows)?),
            (_, Some(j)) => Some(groups(&table, j, rows)?.into_iter().map(f64::from).collect()),
            _ => None,
        };
        let name = |j: &usize| table.names()[*j].clone();
        let mut columns = match &examples.columns {
            LabelColumns { task: Some(task), targets, .. } => {
                Roles::new().task(name(task)).target(name(&targets[0]))
            }
            LabelColumns { targets, .. } => {
                let labelled = |name: &String| examples.tasks.binary_search(name).is_ok();
                Roles::new().targets(targets.iter().map(name).filter(labelled))
            }
        };
        columns.weight = examples.columns.weight.as_ref().map(name);
        (columns.time, columns.group) =
            (found.time.as_ref().map(name), found.group.as_ref().map(name));

        let mut encoding = Self { columns, features, target };
        encoding.check_size(&examples, settings)?;
        let indices: Vec<usize> = found.features.iter().map(|feature| feature.0).collect();
        let mut arranged =
            Arranged::new(table, &encoding.features, &indices, examples, stamps, notices)?;
        encoding.learn_scales(&arranged, settings, notices)?;
        let (times, groups) = match arranged.stamps.take() {
            stamps if found.time.is_some() => (stamps, None),
            stamps => (None, stamps.map(|all| all.into_iter().map(|group| group as u32).collect())),
        };
        let encoded = Encoded { times, groups, ..encoding.finish(arranged)? };
        Ok((encoding, encoded))
    }

    fn check_size(&self, examples: &Examples, settings: &Settings) -> Result<(), Error> {
        let features = self.width();
        if features > MAX_FEATURES {
            return Err(Error::Limit(format!(
                "there are {features} features (one for each level of a category), and the limit \
                 is {MAX_FEATURES}; choose columns with --features or --ignore"
            )));
        }
        let (rows, tasks) = (examples.rows.len(), examples.tasks.len());
        let size = Size { rows, examples: examples.examples.len(), tasks, features };
        limits::check_memory(size, settings)
    }

    fn learn_scales(
        &mut self,
        arranged: &Arranged,
        settings: &Settings,
        notices: &mut Vec<Notice>,
    ) -> Result<(), Error> {
        let scale = |name: &str, moments: Moments| {
            if !settings.standardize && moments.largest > LARGEST {
                return Err(Error::Data(format!(
                    "`{name}` reaches {:e}, which is too large to fit with --no-standardize",
                    moments.largest
                )));
            }
            Ok(moments.scale(settings))
        };
        let (mut moments, mut constant) = (arranged.input_moments().into_iter(), Vec::new());
        for feature in &mut self.features {
            let own = moments.by_ref().take(feature.width());
            feature.scales = own.map(|m| scale(&feature.name, m)).collect::<Result<_, _>>()?;
            if feature.scales.iter().all(|scale| scale.scale == 0.0) {
                constant.push(feature.name.clone());
            }
        }
        notices.extend(
            (!constant.is_empty()).then_some(Notice::ConstantColumns { columns: constant }),
        );
        if let Target::Number(own) = &mut self.target {
            *own = scale("the target", arranged.target_moments())?;
            // A constant target must still leave room for the tasks that are adapted later.
            if own.scale == 0.0 {
                own.scale = 1.0;
            }
        }
        Ok(())
    }

    fn finish(&self, mut arranged: Arranged) -> Result<Encoded, Error> {
        let names = std::mem::take(&mut arranged.tasks);
        let tasks = arranged.into_tasks(&self.scales(), self.target.scale())?;
        Ok(Encoded { tasks, names, times: None, groups: None })
    }

    /// The labelled cells of a later table: numbers in the file's units, or ±1.
    pub fn examples(
        &self,
        table: &Table,
        targets: &[String],
        notices: &mut Vec<Notice>,
    ) -> Result<Examples, Error> {
        let columns = self.label_columns(table.names(), targets)?;
        if let (Some(column), None) = (&self.columns.weight, columns.weight) {
            notices.push(Notice::Unweighted { column: column.clone() });
        }
        let mut examples = Examples::read(table, columns, notices)?;
        self.target.read(table, &mut examples)?;
        // A wide table may spell a task's column in another letter case.
        if examples.columns.task.is_none() {
            let known = Header::new(&self.columns.targets);
            let header: HashSet<&String> = table.names().iter().collect();
            for task in &mut examples.tasks {
                let own = known.find(task)?.map(|t| &known.names[t]);
                own.filter(|own| !header.contains(own)).inspect(|own| task.clone_from(own));
            }
        }
        Ok(examples)
    }

    /// Applies the encoding to a later table's `examples`.
    pub fn apply(
        &self,
        table: Table,
        examples: Examples,
        settings: &Settings,
        notices: &mut Vec<Notice>,
    ) -> Result<Encoded, Error> {
        self.check_size(&examples, settings)?;
        let columns = self.feature_columns(table.names())?;
        self.finish(Arranged::new(table, &self.features, &columns, examples, None, notices)?)
    }

    /// Where a later table keeps its tasks, targets and weights. It is wide if `targets` names
    /// columns, and otherwise laid out as the training table was.
    pub fn label_columns(
        &self,
        names: &[String],
        targets: &[String],
    ) -> Result<LabelColumns, Error> {
        let mut header = Header::new(names);
        let weight = self.columns.weight.as_ref().map_or(Ok(None), |name| header.find(name))?;
        let (task, targets) = if !targets.is_empty() {
            (None, header.claim_all(targets, "targets")?)
        } else if self.columns.targets.is_empty() {
            (Some(header.get(&self.columns.task)?), vec![header.get(&self.columns.target)?])
        } else {
            let found =
                self.columns.targets.iter().filter_map(|name| header.find(name).transpose());
            let mut found = found.collect::<Result<Vec<_>, _>>()?;
            found.sort_unstable();
            found.dedup();
            if found.is_empty() {
                return Err(Error::Data(format!(
                    "the table has none of the model's target columns ({}); to adapt to new ones, \
                     name them with --targets",
                    crate::error::quoted(&self.columns.targets)
                )));
            }
            (None, found)
        };
        let features: HashSet<usize> = self.feature_columns(names)?.into_iter().collect();
        if let Some(j) = targets.iter().find(|j| features.contains(j)) {
            return Err(Error::Data(format!(
                "`{}` is a feature, so cannot be a target",
                names[*j]
            )));
        }
        Ok(LabelColumns { task, targets, weight })
    }

    /// The column that holds each feature.
    pub fn feature_columns(&self, names: &[String]) -> Result<Vec<usize>, Error> {
        let header = Header::new(names);
        let mut owners: Vec<Option<&String>> = vec![None; names.len()];
        let mut columns = Vec::new();
        for Feature { name, .. } in &self.features {
            let j = header
                .get(name)
                .map_err(|error| Error::Data(format!("the model needs `{name}`, but {error}")))?;
            if let Some(other) = owners[j].replace(name) {
                return Err(Error::Data(format!(
                    "the model needs both `{other}` and `{name}`, but there is only `{}`",
                    names[j]
                )));
            }
            columns.push(j);
        }
        Ok(columns)
    }

    /// Calls `each(range, inputs)` on blocks of `rows` in parallel, where `inputs` holds
    /// `rows[range]` in standard units, and returns the results in order.
    pub fn map_blocks<T: Send>(
        &self,
        table: &Table,
        rows: &[usize],
        tallies: &mut [Tally],
        each: impl Fn(Range<usize>, &[f64]) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let columns = self.feature_columns(table.names())?;
        let read = |((feature, j), tally): ((&Feature, usize), &mut Tally)| {
            let column = Cow::Borrowed(&table.columns()[j]);
            feature.read(column, table.places(), rows.iter().copied(), tally)
        };
        let cells = self.features.iter().zip(columns).zip(tallies).map(read);
        let (cells, scales) = (cells.collect::<Result<Vec<_>, _>>()?, self.scales());
        let block = |inputs: &mut Vec<f64>, (i, rows): (usize, &[usize])| {
            inputs.resize(rows.len() * scales.len(), 0.0);
            features::write_rows(&cells, rows, inputs);
            features::standardize(&scales, inputs);
            each(i * BLOCK..i * BLOCK + rows.len(), inputs)
        };
        Ok(rows.par_chunks(BLOCK).enumerate().map_init(Vec::new, block).collect())
    }

    /// An empty tally for each feature.
    pub fn tallies(&self) -> Vec<Tally> {
        vec![Tally::default(); self.features.len()]
    }

    pub fn notices(&self, tallies: &[Tally]) -> Vec<Notice> {
        tallies.iter().zip(&self.features).flat_map(|(tally, f)| tally.notices(f)).collect()
    }

    /// The number of inputs that the features become.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The scale of each input.
    pub fn scales(&self) -> Vec<Scale> {
        self.features.iter().flat_map(|feature| feature.scales.iter().copied()).collect()
    }

    /// What is wrong with an encoding that was read from a file, if anything.
    pub fn check(&self) -> Result<(), String> {
        if !(1..=MAX_FEATURES).contains(&self.width()) {
            return Err(format!("it has {} features", self.width()));
        }
        let mut names = HashSet::new();
        for Feature { name, levels, blank, scales } in &self.features {
            let sound = names.insert(name)
                && (levels.is_empty() || !blank)
                && levels.is_sorted_by(|a, b| a < b)
                && scales.len() == levels.len().max(1)
                && scales.iter().all(Scale::is_valid);
            if !sound {
                return Err(format!("the feature `{name}` is repeated or inconsistent"));
            }
        }
        let scale = self.target.scale();
        let distinct = self.target.classes().is_none_or(|[a, b]| a != b);
        if !(scale.is_valid() && scale.scale > 0.0 && distinct) {
            return Err("its target is inconsistent".into());
        }
        Ok(())
    }
}
