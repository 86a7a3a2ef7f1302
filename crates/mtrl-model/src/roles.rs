//! Which column of a table means what.

use std::collections::HashMap;

use mtrl_data::{ColumnKind, Table, Tasks, find_name, require_name};
use serde::{Deserialize, Serialize};

use crate::encode::Encoding;
use crate::{Error, Family, Notice, Settings};

/// The roles of a table's columns. Names match exactly or else without regard to letter case and
/// surrounding spaces.
///
/// ```
/// use mtrl_model::{ColumnKind, Roles};
///
/// let header = ["id", "school", "score", "age"].map(String::from);
/// let roles = Roles::new().task("school").target("score").ignore(["id"]);
/// let kinds = [ColumnKind::Skip, ColumnKind::Id, ColumnKind::Target, ColumnKind::Infer];
/// assert_eq!(roles.column_kinds(&header)?, kinds);
/// # Ok::<(), mtrl_model::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Roles {
    /// The column that names each row's task; `task` by default.
    pub task: String,
    /// The column to predict; `y` by default.
    pub target: String,
    /// If not empty the table is wide: each of these columns is a task, a missing cell is
    /// unlabelled, and `task` and `target` are not used.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The features; if empty, every column with no other role.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// Columns that are not features.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// Features that are categories, whatever they look like. Text is categorical anyway.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categorical: Vec<String>,
    /// Row weights, none negative. A weight of 2 counts the row twice in its task's risk; in a
    /// `hierarchical` regression it halves the row's noise variance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
    /// Numbers or year-first dates. Tuning holds out each task's latest rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// Tuning keeps together the rows that agree in this column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The positive class; by default the one that sorts last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positive: Option<String>,
}

impl Default for Roles {
    fn default() -> Self {
        Self::new()
    }
}

macro_rules! setters {
    (one: $($one:ident),+; many: $($many:ident),+) => {
        $(
            #[doc = concat!("Sets [`", stringify!($one), "`](#structfield.", stringify!($one), ").")]
            pub fn $one(mut self, name: impl Into<String>) -> Self {
                self.$one = Into::<String>::into(name).into();
                self
            }
        )+
        $(
            #[doc = concat!("Sets [`", stringify!($many), "`](#structfield.", stringify!($many), ").")]
            pub fn $many(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.$many = names.into_iter().map(Into::into).collect();
                self
            }
        )+
    };
}

impl Roles {
    /// Tasks in `task`, targets in `y`, and every other column a feature.
    pub fn new() -> Self {
        Self {
            task: "task".into(),
            target: "y".into(),
            targets: Vec::new(),
            features: Vec::new(),
            ignore: Vec::new(),
            categorical: Vec::new(),
            weight: None,
            time: None,
            group: None,
            positive: None,
        }
    }

    setters!(one: task, target, weight, time, group, positive; many: targets, features, ignore, categorical);

    /// Checks what can be checked without a table. Any error is an [`Error::Setting`].
    pub fn validate(&self) -> Result<(), Error> {
        if self.time.is_some() && self.group.is_some() {
            return Err(Error::Setting("--time and --group are alternatives; give one".into()));
        }
        Ok(())
    }

    /// How a reader should read each column of `header` for a fit.
    pub fn column_kinds(&self, header: &[String]) -> Result<Vec<ColumnKind>, Error> {
        let found = self.find(header)?;
        let mut kinds = vec![ColumnKind::Skip; header.len()];
        found.group.iter().for_each(|j| kinds[*j] = ColumnKind::Id);
        found.time.iter().for_each(|j| kinds[*j] = ColumnKind::Infer);
        for (j, categorical) in found.features {
            kinds[j] = if categorical { ColumnKind::Text } else { ColumnKind::Infer };
        }
        found.labels.mark(&mut kinds, ColumnKind::Target);
        Ok(kinds)
    }

    /// A training table as a solver would see it, each task's name, and what was assumed.
    pub fn encode(
        &self,
        table: Table,
        standardize: bool,
    ) -> Result<(Tasks, Vec<String>, Vec<Notice>), Error> {
        // Of all the families, this one adds least to the memory that the limits allow for.
        let settings = Settings::new(Family::Pooled).standardize(standardize);
        let mut notices = Vec::new();
        let (_, encoded) = Encoding::learn(table, self, &settings, &mut notices)?;
        Ok((encoded.tasks, encoded.names, notices))
    }

    /// What these roles say against the assumptions of the bounds, in sentences.
    pub fn caveats(&self) -> Vec<String> {
        let weights =
            self.weight.as_ref().map(|_| "Row weights are ignored: rows count equally.".into());
        let order = self.time.as_ref().or(self.group.as_ref()).map(|column| {
            format!(
                "`{column}` ties rows together. If they are not independent, no bound here holds."
            )
        });
        weights.into_iter().chain(order).collect()
    }

    /// As `find`, in a table whose reader may have skipped the ignored columns already.
    pub(crate) fn find_in(&self, table: &Table) -> Result<Found, Error> {
        let (mut roles, skipped) = (self.clone(), Header::new(table.skipped()));
        roles.ignore.retain(|name| {
            table.names().contains(name) || !matches!(skipped.find(name), Ok(Some(_)))
        });
        roles.find(table.names())
    }

    /// The index of each role's column in `header`.
    fn find(&self, header: &[String]) -> Result<Found, Error> {
        self.validate()?;
        let mut header = Header::new(header);
        let (task, targets) = if self.targets.is_empty() {
            let task = header.claim(&self.task, "task")?;
            (Some(task), vec![header.claim(&self.target, "target")?])
        } else {
            (None, header.claim_all(&self.targets, "targets")?)
        };
        let weight = self.weight.as_ref().map(|name| header.claim(name, "weight")).transpose()?;
        let time = self.time.as_ref().map(|name| header.require(name, "time")).transpose()?;
        let group = self.group.as_ref().map(|name| header.require(name, "group")).transpose()?;
        header.claim_all(&self.ignore, "ignore")?;
        let mut features = header.claim_all(&self.features, "features")?;
        if features.is_empty() {
            let free = |j: &usize| header.roles[*j].is_none() && ![time, group].contains(&Some(*j));
            features = (0..header.names.len()).filter(free).collect();
        }
        if features.is_empty() {
            return Err(Error::Data("no column is left to be a feature".into()));
        }
        let mut features: Vec<_> = features.into_iter().map(|j| (j, false)).collect();
        for name in &self.categorical {
            let j = header.require(name, "categorical")?;
            match features.iter_mut().find(|feature| feature.0 == j) {
                Some(feature) => feature.1 = true,
                None if Some(j) == task || Some(j) == group => {}
                None => {
                    return Err(Error::Setting(format!(
                        "--categorical names `{name}`, which is not a feature"
                    )));
                }
            }
        }
        Ok(Found { labels: LabelColumns { task, targets, weight }, features, time, group })
    }
}

/// Roles as indices into a header.
pub(crate) struct Found {
    pub labels: LabelColumns,
    /// Each feature, and whether it was declared categorical.
    pub features: Vec<(usize, bool)>,
    pub time: Option<usize>,
    pub group: Option<usize>,
}

/// The columns that say what a row is an example of.
pub(crate) struct LabelColumns {
    /// `None` in a wide table.
    pub task: Option<usize>,
    pub targets: Vec<usize>,
    pub weight: Option<usize>,
}

impl LabelColumns {
    pub fn mark(&self, kinds: &mut [ColumnKind], target: ColumnKind) {
        self.task.iter().for_each(|j| kinds[*j] = ColumnKind::Id);
        self.weight.iter().for_each(|j| kinds[*j] = ColumnKind::Number);
        self.targets.iter().for_each(|j| kinds[*j] = target);
    }
}

/// Column names, indexed so that tables with very many columns are matched quickly.
pub(crate) struct Header<'a> {
    pub names: &'a [String],
    exact: HashMap<&'a str, usize>,
    /// The flag that has claimed each column.
    roles: Vec<Option<&'static str>>,
}

impl<'a> Header<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let exact = names.iter().enumerate().map(|(j, name)| (name.as_str(), j)).collect();
        Self { names, exact, roles: vec![None; names.len()] }
    }

    pub fn find(&self, name: &str) -> Result<Option<usize>, Error> {
        self.exact.get(name).map_or_else(|| Ok(find_name(self.names, name)?), |j| Ok(Some(*j)))
    }

    /// The column called `name`; `flag` is what asked for it.
    pub fn require(&self, name: &str, flag: &str) -> Result<usize, Error> {
        self.get(name).map_err(|error| Error::Data(format!("--{flag}: {error}")))
    }

    pub fn get(&self, name: &str) -> Result<usize, Error> {
        self.exact.get(name).map_or_else(|| Ok(require_name(self.names, name)?), |j| Ok(*j))
    }

    fn claim(&mut self, name: &str, flag: &'static str) -> Result<usize, Error> {
        let j = self.require(name, flag)?;
        match self.roles[j].replace(flag) {
            None => Ok(j),
            Some(first) if first == flag => {
                Err(Error::Setting(format!("--{flag} names `{name}` twice")))
            }
            Some(first) => Err(Error::Setting(format!(
                "column `{name}` cannot be both --{first} and --{flag}"
            ))),
        }
    }

    pub fn claim_all(&mut self, names: &[String], flag: &'static str) -> Result<Vec<usize>, Error> {
        names.iter().map(|name| self.claim(name, flag)).collect()
    }
}
