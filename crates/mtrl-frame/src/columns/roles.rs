//! Which column of a table means what.

use std::collections::BTreeMap;

use mtrl_data::{ColumnKind, Table};
use mtrl_family::{LossKind, Support};
use serde::{Deserialize, Serialize};

use crate::columns::header::Header;
use crate::error::{Error, RoleError};
use crate::formula::terms::Formula;
use crate::limits::MAX_CLASSES;

/// The roles of a table's columns. Names match exactly or else without regard to letter case and
/// surrounding spaces.
///
/// ```
/// use mtrl_data::ColumnKind;
/// use mtrl_frame::Roles;
///
/// let header = ["id", "school", "score", "age"].map(String::from);
/// let roles = Roles::new().task("school").target("score").ignore(["id"]);
/// let kinds = [ColumnKind::Skip, ColumnKind::Id, ColumnKind::Target, ColumnKind::Infer];
/// assert_eq!(roles.column_kinds(&header)?, kinds);
/// # Ok::<(), mtrl_frame::Error>(())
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
    /// The features; if empty, every column with no other role. `A:B` is the interaction of two
    /// columns, unless one has that very name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// Columns that are not features.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// Features that are categories, whatever they look like. Text is categorical anyway.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categorical: Vec<String>,
    /// Row weights, none negative. A weight of 2 counts the row twice in its task's risk; a mixed
    /// model takes weights relative to their mean, and a number's noise variance as inverse to them.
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
    /// What each count or amount was summed over, such as time or population.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exposure: Option<String>,
    /// The number of trials that each row's successes are out of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<String>,
    /// The classes of an ordinal target, lowest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    /// The model, in lme4's notation. It names the target and the features. Its first grouping is the task if
    /// `task` is empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    /// Beside a formula, the model of extra zeros, such as `~ x + (1 | g)`. `~ .` has the formula's own terms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zeros_formula: Option<String>,
    /// How many rows each row stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency: Option<String>,
    /// For some categories, the level that the others are given against.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub reference: BTreeMap<String, String>,
    /// Numbers or words that stand for a missing cell, in the training table and in every later one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// The same for single columns. A fit adds the codes that it finds, such as −999.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub codes: BTreeMap<String, Vec<String>>,
    /// Columns whose numbers all mean what they say, even those that look like such codes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub literal: Vec<String>,
    /// Whether rows that look like copies of one another all count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_repeats: bool,
    /// Whether the table is part of one that has been searched for codes and copies already.
    #[serde(skip)]
    #[doc(hidden)]
    pub is_screened: bool,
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
            exposure: None,
            trials: None,
            order: Vec::new(),
            formula: None,
            zeros_formula: None,
            frequency: None,
            reference: BTreeMap::new(),
            missing: Vec::new(),
            codes: BTreeMap::new(),
            literal: Vec::new(),
            keep_repeats: false,
            is_screened: false,
        }
    }

    setters! {
        one: task, target, weight, time, group, positive, exposure, trials, frequency, zeros_formula;
        many: targets, features, ignore, categorical, order, missing, literal
    }

    /// Sets [`formula`](#structfield.formula). A task that is still the default gives way to its first grouping.
    pub fn formula(mut self, formula: impl Into<String>) -> Self {
        if self.task == Self::new().task {
            self.task.clear();
        }
        Self { formula: Some(formula.into()), ..self }
    }

    /// Adds to [`reference`](#structfield.reference).
    pub fn reference(mut self, column: impl Into<String>, level: impl Into<String>) -> Self {
        self.reference.insert(column.into(), level.into());
        self
    }

    /// Sets [`keep_repeats`](#structfield.keep_repeats).
    pub fn keep_repeats(self, keep_repeats: bool) -> Self {
        Self { keep_repeats, ..self }
    }

    /// The columns that are named beside the tasks, the targets and the features, each with its flag.
    pub fn other_columns(&mut self) -> impl Iterator<Item = (&mut String, &'static str)> {
        let has_pairs = self.has_pairs();
        let all = [
            (&mut self.weight, "weight"),
            (&mut self.exposure, "exposure"),
            (&mut self.trials, "trials"),
            (&mut self.frequency, "frequency"),
            (&mut self.time, "time"),
            (&mut self.group, "group"),
        ];
        all.into_iter()
            .filter(move |own| !(has_pairs && own.1 == "trials"))
            .filter_map(|(name, flag)| Some((name.as_mut()?, flag)))
    }

    /// The columns by which a reader can know a table's header.
    pub fn expected(&self) -> Vec<String> {
        match (self.formula.as_deref().map(Formula::parse), &self.targets[..]) {
            (Some(formula), _) => formula.map(|own| own.columns()).unwrap_or_default(),
            (None, []) => vec![self.task.clone(), self.target.clone()],
            (None, targets) => targets.to_vec(),
        }
    }

    /// Whether a formula gives the target as successes and failures.
    fn has_pairs(&self) -> bool {
        let parsed =
            self.formula.as_deref().filter(|text| text.contains("cbind")).map(Formula::parse);
        parsed.is_some_and(|own| own.is_ok_and(|formula| formula.trials.is_some()))
    }

    /// Checks what can be checked without a table. Any error is an [`Error::Roles`] or an [`Error::Formula`].
    pub fn validate(&self) -> Result<(), Error> {
        self.formula.as_deref().map(Formula::parse).transpose()?;
        match (&self.formula, self.zeros_formula.as_deref().map(str::trim)) {
            (None, Some(_)) => return Err(RoleError::ZerosWithoutFormula.into()),
            (_, Some(text))
                if !text.starts_with('~')
                    || !Formula::parse(&format!("`(zeros)` {text}"))?.offsets.is_empty() =>
            {
                return Err(RoleError::ZerosFormula.into());
            }
            _ => {}
        }
        if self.formula.is_some() && !self.targets.is_empty() {
            return Err(RoleError::Alternatives("formula", "targets").into());
        }
        if self.time.is_some() && self.group.is_some() {
            return Err(RoleError::Alternatives("time", "group").into());
        }
        if let [(first, _), (second, _), ..] = self.target_flags()[..] {
            return Err(RoleError::Alternatives(first, second).into());
        }
        let order = &self.order;
        if order.len() == 1 || order.len() > MAX_CLASSES {
            return Err(RoleError::OrderLength(order.len()).into());
        }
        match (1..order.len()).find(|k| order[..*k].contains(&order[*k])) {
            Some(k) => Err(RoleError::Repeated { flag: "order", name: order[k].clone() }.into()),
            None => Ok(()),
        }
    }

    /// The flags that were given and that say what the target is, each with the loss that it implies.
    fn target_flags(&self) -> Vec<(&'static str, LossKind)> {
        let flags = [
            self.exposure.as_ref().map(|_| ("exposure", LossKind::NegativeBinomial)),
            (self.trials.is_some() || self.has_pairs()).then_some(("trials", LossKind::Binomial)),
            self.order.first().map(|_| ("order", LossKind::Ordinal)),
            self.positive.as_ref().map(|_| ("positive", LossKind::Logistic)),
        ];
        flags.into_iter().flatten().collect()
    }

    /// The loss that was `given`, or else the one that an exposure, trials or an order implies. It is
    /// an [`Error::Roles`] if the two disagree.
    pub fn loss(&self, given: Option<LossKind>) -> Result<Option<LossKind>, Error> {
        let Some(&(flag, implied)) = self.target_flags().first() else { return Ok(given) };
        let Some(loss) = given else {
            return Ok(Some(implied).filter(|_| self.positive.is_none()));
        };
        let agrees = |loss: &LossKind| match implied.support() {
            Support::TwoClasses
                if *loss == LossKind::Squared || loss.support() == Support::Successes =>
            {
                true
            }
            Support::OrderedClasses if *loss == LossKind::Multiclass => true,
            Support::Count => loss.support().has_log_link(),
            kind => kind == loss.support(),
        };
        if agrees(&loss) {
            return Ok(given);
        }
        let others: Vec<_> =
            LossKind::ALL.iter().copied().filter(agrees).map(LossKind::name).collect();
        Err(RoleError::Loss { flag, loss, others }.into())
    }

    /// The column of exposures or trials, and its flag.
    pub fn size(&self) -> Option<(&String, &'static str)> {
        let exposure = self.exposure.as_ref().map(|name| (name, "exposure"));
        exposure.or(self.trials.as_ref().map(|name| (name, "trials")))
    }

    /// As [`Roles::column_kinds`], where there is no formula.
    pub(crate) fn plain_kinds(&self, header: &[String]) -> Result<Vec<ColumnKind>, Error> {
        let found = self.find(header)?;
        let mut kinds = vec![ColumnKind::Skip; header.len()];
        found.group.iter().for_each(|j| kinds[*j] = ColumnKind::Id);
        found.time.iter().for_each(|j| kinds[*j] = ColumnKind::Infer);
        found.frequency.iter().for_each(|j| kinds[*j] = ColumnKind::Number);
        for (j, categorical) in
            found.features.into_iter().chain(found.interactions.into_iter().flatten())
        {
            kinds[j] = if categorical { ColumnKind::Text } else { ColumnKind::Infer };
        }
        // Classes may mix numbers and words, as `1`, `2` and `3+` do.
        found.labels.mark(
            &mut kinds,
            if self.order.is_empty() { ColumnKind::Target } else { ColumnKind::Text },
        );
        Ok(kinds)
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
    pub fn find_in(&self, table: &Table) -> Result<Found, Error> {
        let (mut roles, skipped) = (self.clone(), Header::new(table.skipped()));
        roles.ignore.retain(|name| {
            table.names().contains(name) || !matches!(skipped.find(name), Ok(Some(_)))
        });
        roles
            .find_some(table.names())
            .and_then(|found| found.with_features(table.sparse().is_some()))
    }

    /// The index of each role's column in `header`.
    fn find(&self, header: &[String]) -> Result<Found, Error> {
        self.find_some(header)?.with_features(false)
    }

    /// The same, even if no column is a feature.
    fn find_some(&self, header: &[String]) -> Result<Found, Error> {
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
        let size = self
            .size()
            .map(|(name, flag)| Ok::<_, Error>((header.claim(name, flag)?, flag)))
            .transpose()?;
        let frequency =
            self.frequency.as_ref().map(|name| header.claim(name, "frequency")).transpose()?;
        header.claim_all(&self.ignore, "ignore")?;
        let (products, plain): (Vec<_>, Vec<_>) = self
            .features
            .iter()
            .cloned()
            .partition(|name| name.contains(':') && matches!(header.find(name), Ok(None)));
        let mut interactions =
            products.iter().map(|name| factors(&header, name)).collect::<Result<Vec<_>, _>>()?;
        let mut features = header.claim_all(&plain, "features")?;
        if self.features.is_empty() {
            let free = |j: &usize| !header.is_claimed(*j) && ![time, group].contains(&Some(*j));
            features = (0..header.names.len()).filter(free).collect();
        }

        let mut features: Vec<_> = features.into_iter().map(|j| (j, false)).collect();
        for name in &self.categorical {
            let j = header.require(name, "categorical")?;
            let mut uses = features
                .iter_mut()
                .chain(interactions.iter_mut().flatten())
                .filter(|own| own.0 == j)
                .peekable();
            if uses.peek().is_none() && Some(j) != task && Some(j) != group {
                return Err(RoleError::NotAFeature(name.clone()).into());
            }
            uses.for_each(|own| own.1 = true);
        }
        Ok(Found {
            labels: LabelColumns { task, targets, weight, size },
            features,
            interactions,
            time,
            group,
            frequency,
        })
    }
}

impl Found {
    /// An error unless there are features: either sparse ones, or columns. Some families make the time one.
    fn with_features(self, is_sparse: bool) -> Result<Self, Error> {
        let has_columns =
            !self.features.is_empty() || !self.interactions.is_empty() || self.time.is_some();
        match is_sparse {
            true if has_columns || self.group.is_some() || self.labels.size.is_some() => {
                Err(Error::BesideSparse)
            }
            false if !has_columns => Err(Error::NoFeatures),
            _ => Ok(self),
        }
    }
}

/// The columns of an interaction such as `A:B`, none of which may have another role.
fn factors(header: &Header<'_>, name: &str) -> Result<Vec<(usize, bool)>, Error> {
    let factor = |part: &str| match header.require(part, "features")? {
        j if header.is_claimed(j) => Err(RoleError::TakenFactor {
            interaction: name.into(),
            column: header.names[j].clone(),
        }
        .into()),
        j => Ok((j, false)),
    };
    name.split(':').map(factor).collect()
}

/// Roles as indices into a header.
pub struct Found {
    pub labels: LabelColumns,
    /// Each feature, and whether it was declared categorical.
    pub features: Vec<(usize, bool)>,
    /// The same for the columns of each interaction.
    pub interactions: Vec<Vec<(usize, bool)>>,
    pub time: Option<usize>,
    pub group: Option<usize>,
    pub frequency: Option<usize>,
}

/// The columns that say what a row is an example of.
#[derive(Clone)]
pub struct LabelColumns {
    /// `None` in a wide table.
    pub task: Option<usize>,
    pub targets: Vec<usize>,
    pub weight: Option<usize>,
    /// The exposures or the trials, and which of the two.
    pub size: Option<(usize, &'static str)>,
}

impl LabelColumns {
    pub fn mark(&self, kinds: &mut [ColumnKind], target: ColumnKind) {
        self.task.iter().for_each(|j| kinds[*j] = ColumnKind::Id);
        self.weight.iter().for_each(|j| kinds[*j] = ColumnKind::Number);
        self.size.iter().for_each(|(j, _)| kinds[*j] = ColumnKind::Number);
        self.targets.iter().for_each(|j| kinds[*j] = target);
    }
}
