//! Learns an encoding from the training rows alone.

use std::borrow::Cow;

use mtrl_data::{Column, ColumnKind, Table, Tasks};
use mtrl_family::LossKind;
use rayon::prelude::*;

use super::arrange::{Arranged, Encoded};
use super::derived::Derived;
use super::encoding::Encoding;
use super::feature::Feature;
use super::stated::{Framing, ModelFrame};
use crate::columns::examples::Examples;
use crate::columns::roles::{Found, LabelColumns, Roles};
use crate::columns::{cells, frequency, spelling};
use crate::error::{Error, RoleError};
use crate::formula::syntax::quote;
use crate::limits::{MAX_CATEGORIES, MAX_FEATURES, MAX_LEVELS};
use crate::notice::Notice;
use crate::options::Options;
use crate::scale::{LARGEST, Moments, Scale};
use crate::screen::{codes, wild};
use crate::target::{Bounds, Target, check_some_inside, check_support, lone_class, own_units};

/// A table in which each role is a column and each row counts once.
pub struct SpelledOut<'a> {
    pub table: Cow<'a, Table>,
    pub roles: Roles,
    /// The columns that were computed.
    pub derived: Vec<Derived>,
}

impl SpelledOut<'_> {
    /// Another `table` of the same kind, such as one of test rows, in the same form.
    pub fn alike<'t>(
        &self,
        table: &'t Table,
        notices: &mut Vec<Notice>,
    ) -> Result<Cow<'t, Table>, Error> {
        let mut table = codes::blank(Cow::Borrowed(table), &self.roles)?;
        for derived in &self.derived {
            let column = derived.compute(&table)?;
            table.to_mut().set_column(&derived.name, column)?;
        }
        let mut roles = Roles { is_screened: true, ..self.roles.clone() };
        for name in [&mut roles.frequency, &mut roles.weight, &mut roles.time, &mut roles.group] {
            name.take_if(|name| !matches!(table.find(name), Ok(Some(_))));
        }
        Ok(roles.spell_out(table, notices)?.table)
    }
}

/// A training table that has been read and checked, but not yet scaled or arranged.
pub struct Draft {
    /// Its scales are still empty.
    pub encoding: Encoding,
    pub loss: LossKind,
    pub examples: Examples,
    /// Each row's time or group.
    stamps: Option<Vec<f64>>,
}

impl Draft {
    /// Decides what each column is. The rows will be indexed if the options say so, or if only a
    /// mixed model takes the loss.
    pub fn new(
        table: &Table,
        roles: &Roles,
        options: &Options,

        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        Self::of_columns(table, roles.find_in(table)?, roles, options, notices)
    }

    /// The same for a formula's frame, whose columns stay in their own units.
    pub fn of_frame(
        frame: &ModelFrame,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let (ModelFrame { table, framing, derived }, mut found) = (frame, Vec::new());
        let mut draft = Self::of_columns(
            table,
            framing.find(table.names())?,
            &framing.roles,
            options,
            &mut found,
        )?;
        // A formula names each of its columns on purpose.
        notices.extend(found.into_iter().filter(|own| {
            !matches!(own, Notice::RowNumbers { .. } | Notice::TimeIsNoFeature { .. })
        }));
        (draft.encoding.derived, draft.encoding.columns.formula) =
            (derived.clone(), framing.roles.formula.clone());
        draft.encoding.columns.zeros_formula.clone_from(&framing.roles.zeros_formula);
        draft.encoding.bounds = Bounds::default();
        if let Some(name) = &framing.roles.frequency {
            let all = frequency::read(table, name)?;
            draft.examples.frequencies =
                Some(draft.examples.rows.iter().map(|row| all[*row]).collect());
        }
        Ok(draft)
    }

    fn of_columns(
        table: &Table,
        mut found: Found,
        roles: &Roles,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let is_new = |j: &usize| found.features.iter().all(|own| own.0 != *j);
        if let Some(time) = found.time.filter(|j| options.time_is_feature && is_new(j)) {
            found.features.push((time, false));
        }
        let mut examples = Examples::read(table, found.labels.clone(), notices)?;
        let (target, loss) = Target::infer(table, &examples, roles, options, notices)?;
        target.read(table, &mut examples)?;
        if target == Target::Plain {
            check_support(table, &mut examples, loss, options.has_zeros)?;
        }
        check_some_inside(&examples, loss, options.has_zeros)?;
        let sparse_width = table.sparse().map(|rows| rows.n_columns());
        let indexed = sparse_width.is_none() && (options.indexed || loss.needs_mixed_model());
        let features = features(table, (&found, roles), &examples.rows, indexed, notices)?;
        let stamps = match (found.time, found.group) {
            (Some(j), _) => Some(cells::times(table, j, &examples.rows)?),
            (_, Some(j)) => {
                Some(cells::groups(table, j, &examples.rows)?.into_iter().map(f64::from).collect())
            }
            _ => None,
        };
        let columns = other_columns(table, &found, &examples, roles);
        let mut encoding = Encoding {
            columns,
            features,
            bounds: Bounds::learn(&target, &examples),
            target,
            units: Default::default(),
            indexed,
            derived: Vec::new(),
            sparse_width,
        };
        if encoding.is_wide() && matches!(encoding.target, Target::Number(_)) {
            let units = own_units(&examples, options, false);
            notices.extend(units.as_ref().map(|_| Notice::OwnUnits));
            encoding.units =
                examples.tasks.iter().cloned().zip(units.into_iter().flatten()).collect();
        }
        if encoding.n_inputs() > MAX_FEATURES {
            return Err(Error::TooManyFeatures {
                count: encoding.n_inputs(),
                counts_levels: !indexed,
            });
        }
        let draft = Self { encoding, loss, examples, stamps };
        draft.remark(table, &found, notices);
        Ok(draft)
    }

    /// Adds the notices about single columns: wild cells, slips in names, and a time that is no feature.
    fn remark(&self, table: &Table, found: &Found, notices: &mut Vec<Notice>) {
        let (examples, rows) = (&self.examples, &self.examples.rows);
        if self.loss == LossKind::Squared && matches!(self.encoding.target, Target::Number(_)) {
            // Targets in their own units are compared with their own kind.
            let groups = if self.encoding.units.is_empty() { 1 } else { examples.tasks.len() };
            let mut members = vec![Vec::new(); groups];
            (0..examples.examples.len())
                .for_each(|k| members[examples.examples[k].task as usize % groups].push(k));
            notices.extend(members.iter().filter_map(|own| {
                wild::find(own.iter().map(|k| examples.examples[*k].value), |at| {
                    examples.locate(table, own[at])
                })
            }));
        }
        if self.loss == LossKind::Multiclass {
            notices.extend(lone_class(table, examples, self.encoding.target.classes()));
        }
        let wild_cells = |(j, is_category): &(usize, bool)| match &table.columns()[*j] {
            Column::Numbers(values) if !is_category => {
                let place = |at: usize| (table.place(rows[at]), table.names()[*j].clone());
                wild::find(rows.iter().map(|row| values[*row]), place)
            }
            _ => None,
        };
        notices.par_extend(found.features.par_iter().filter_map(wild_cells));
        let Encoding { columns, features, .. } = &self.encoding;
        let tasks = std::iter::once((&columns.task, &examples.tasks));
        let plain = features.iter().filter(|own| own.factors.is_empty());
        let named = tasks.chain(plain.map(|own| (&own.name, &own.levels)));
        notices.extend(named.filter_map(|(column, names)| spelling::lookalikes(column, names)));
        let sources = self.encoding.sources();
        let time = self
            .encoding
            .columns
            .time
            .as_ref()
            .filter(|time| sources.iter().all(|own| own.column != *time));
        notices.extend(time.map(|column| Notice::TimeIsNoFeature { column: column.clone() }));
    }

    /// Learns the scales, and encodes the table, which is freed on the way.
    pub fn encode(
        self,
        table: Table,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<(Encoding, Encoded), Error> {
        let Self { mut encoding, examples, stamps, .. } = self;
        let arranged = Arranged::new(table, &encoding, examples, stamps, notices)?;
        learn_scales(&mut encoding, &arranged, options, notices)?;
        let encoded = arranged.finish(&encoding)?;
        Ok((encoding, encoded))
    }
}

fn features(
    table: &Table,
    (found, roles): (&Found, &Roles),
    rows: &[usize],
    indexed: bool,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Feature>, Error> {
    let most_levels = if indexed { MAX_LEVELS } else { MAX_CATEGORIES };
    let plain = found
        .features
        .iter()
        .map(|column| Feature::infer(table, *column, rows, most_levels, notices));
    let mut features = plain.collect::<Result<Vec<_>, _>>()?;
    set_references(&mut features, roles)?;
    let dates: Vec<String> =
        features.iter().filter(|own| own.date.is_some()).map(|own| own.name.clone()).collect();
    notices.extend((!dates.is_empty()).then_some(Notice::Dates { columns: dates }));
    for columns in &found.interactions {
        for product in Feature::interactions(
            table,
            columns,
            &features[..found.features.len()],
            rows,
            most_levels,
        )? {
            if features.iter().any(|own| own.name == product.name) {
                return Err(RoleError::Repeated { flag: "features", name: product.listed() }.into());
            }
            features.push(product);
        }
    }
    if features.is_empty() && table.sparse().is_none() {
        return Err(Error::NoFeatures);
    }
    Ok(features)
}

/// Puts the level that `roles` ask for first in its category. `x` may stand for `factor(x)`.
fn set_references(features: &mut [Feature], roles: &Roles) -> Result<(), Error> {
    let mut categories: Vec<&mut Feature> =
        features.iter_mut().filter(|own| own.is_category()).collect();
    let names: Vec<String> = categories.iter().map(|own| own.name.clone()).collect();
    for (column, level) in &roles.reference {
        let spellings = [
            column.clone(),
            format!("factor({})", quote(column)),
            format!("as.factor({})", quote(column)),
        ];
        let place =
            spellings.iter().find_map(|own| mtrl_data::find_name(&names, own).ok().flatten());
        categories[place.ok_or_else(|| Error::ReferenceColumn(column.clone(), names.clone()))?]
            .set_reference(level)?;
    }
    Ok(())
}

/// The roles of the columns that are not features, spelled as the table has them.
fn other_columns(table: &Table, found: &Found, examples: &Examples, given: &Roles) -> Roles {
    let name = |j: &usize| table.names()[*j].clone();
    let LabelColumns { task, targets, weight, size } = &found.labels;
    let mut columns = match task {
        Some(task) => Roles::new().task(name(task)).target(name(&targets[0])),
        None => {
            let labelled = |name: &String| examples.tasks.binary_search(name).is_ok();
            Roles::new().targets(targets.iter().map(name).filter(labelled))
        }
    };
    let size_of = |flag: &str| size.filter(|own| own.1 == flag).map(|own| name(&own.0));
    (columns.weight, columns.frequency) =
        (weight.as_ref().map(name), found.frequency.as_ref().map(name));
    (columns.exposure, columns.trials) = (size_of("exposure"), size_of("trials"));
    (columns.time, columns.group) = (found.time.as_ref().map(name), found.group.as_ref().map(name));
    let Roles { reference, missing, codes, literal, keep_repeats, .. } = given.clone();
    Roles { reference, missing, codes, literal, keep_repeats, ..columns }
}

fn learn_scales(
    encoding: &mut Encoding,
    arranged: &Arranged,
    options: &Options,
    notices: &mut Vec<Notice>,
) -> Result<(), Error> {
    let (mut inputs, mut constant) = (arranged.input_moments().into_iter(), Vec::new());
    for (j, feature) in encoding.features.iter_mut().enumerate() {
        let mut own: Vec<Moments> =
            inputs.by_ref().take(if encoding.indexed { 1 } else { feature.width() }).collect();
        // In a mixed model a blank has an effect of its own.
        let gaps_inform = encoding.indexed && own[0].has_gaps && !feature.blank;
        if encoding.indexed && feature.is_category() {
            own = arranged.level_moments(j, feature.levels.len());
        } else if encoding.indexed {
            feature.range = own[0].range;
        }
        feature.scales = own
            .iter()
            .map(|moments| scale(&feature.name, moments, options))
            .collect::<Result<_, _>>()?;
        if feature.scales.iter().all(|scale| scale.scale == 0.0) && !gaps_inform {
            constant.push(feature.name.clone());
        }
    }
    notices.extend((!constant.is_empty()).then_some(Notice::ConstantColumns { columns: constant }));
    if let (Target::Number(own), true) = (&mut encoding.target, encoding.units.is_empty()) {
        *own = target_scale(&arranged.target_moments(), options)?;
    }
    Ok(())
}

fn scale(name: &str, moments: &Moments, options: &Options) -> Result<Scale, Error> {
    if !options.standardize && moments.largest > LARGEST {
        return Err(Error::TooLarge { column: name.into(), largest: moments.largest });
    }
    Ok(moments.scale(options))
}

/// A constant target must still leave room for the tasks that are adapted later.
fn target_scale(moments: &Moments, options: &Options) -> Result<Scale, Error> {
    let own = scale("the target", moments, options)?;
    Ok(Scale { scale: if own.scale == 0.0 { 1.0 } else { own.scale }, ..own })
}

impl Encoding {
    /// Makes plain targets numbers in standard units, as if they had been `encoded` as such.
    pub fn standardize_targets(
        &mut self,
        encoded: &mut Encoded,
        options: &Options,
    ) -> Result<(), Error> {
        let scale = target_scale(&encoded.target_moments, options)?;
        encoded.tasks = encoded
            .tasks
            .with_targets(encoded.tasks.targets().iter().map(|y| scale.apply(*y)).collect())?;
        self.target = Target::Number(scale);
        Ok(())
    }
}

impl Roles {
    /// How a reader should read each column of `header` for a fit.
    pub fn column_kinds(&self, header: &[String]) -> Result<Vec<ColumnKind>, Error> {
        match &self.formula {
            Some(formula) => Framing::new(formula, self, header)?.column_kinds(header),
            None => self.plain_kinds(header),
        }
    }

    /// `table` as any model can take it, and its roles: screened, with the columns that a formula computes and
    /// without the rows that it leaves out, and with each row as often as its frequency says.
    pub fn spell_out<'a>(
        &self,
        table: Cow<'a, Table>,
        notices: &mut Vec<Notice>,
    ) -> Result<SpelledOut<'a>, Error> {
        let mut roles = self.clone();
        let mut found =
            SpelledOut { table: roles.screen(table, notices)?, roles, derived: Vec::new() };
        if let Some(formula) = &self.formula {
            let ModelFrame { table, framing, derived } =
                ModelFrame::new(formula, &found.roles, found.table.into_owned(), notices)?;
            found = SpelledOut { table: Cow::Owned(table), roles: framing.roles, derived };
        }
        if let Some(expanded) = self
            .frequency
            .as_ref()
            .map(|name| frequency::expand(&found.table, name))
            .transpose()?
            .flatten()
        {
            found.table = Cow::Owned(expanded);
        }
        Ok(found)
    }

    /// A training table as a solver would see it, each task's name, and what was assumed.
    pub fn encode(
        &self,
        table: Table,
        standardize: bool,
    ) -> Result<(Tasks, Vec<String>, Vec<Notice>), Error> {
        let options = Options {
            loss: None,
            has_zeros: false,
            takes_many_classes: true,
            indexed: false,
            time_is_feature: false,
            standardize,
            intercept: true,
        };
        let mut notices = Vec::new();
        let SpelledOut { table, roles, .. } = self.spell_out(Cow::Owned(table), &mut notices)?;
        let mut draft = Draft::new(&table, &roles, &options, &mut notices)?;
        draft.encoding.indexed = false;
        let (rows, width) = (draft.examples.rows.len(), draft.encoding.width());
        let size = || format!("{rows} rows of {width} features");
        mtrl_data::require_memory("the table", size, rows as f64 * width as f64)?;
        let (_, encoded) = draft.encode(table.into_owned(), &options, &mut notices)?;
        notices.retain(|notice| !matches!(notice, Notice::Hint { .. }));
        Ok((encoded.tasks, encoded.names, notices))
    }
}
