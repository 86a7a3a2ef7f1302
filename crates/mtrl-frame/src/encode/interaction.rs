//! Interactions `A:B`: products of numbers and of indicators of levels, in the table's own units.

use mtrl_data::{Column, Labels, Table};

use crate::columns::cells;
use crate::columns::dates::DateOrder;
use crate::columns::spelling::canonical;
use crate::error::Error;

/// An interaction becomes at most this many products. Categories with more pairs of levels become one
/// category of pairs instead, which is a nested random effect.
const MOST_PRODUCTS: usize = 64;

/// One column's part in a product.
#[derive(Debug, Clone, PartialEq)]
pub struct Factor {
    pub column: String,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Number,
    Date(DateOrder),
    /// One where the cell has this level, and zero elsewhere.
    Level(String),
    /// The cell's level, joined to those of the other columns.
    Category,
}

impl Role {
    pub fn is_category(&self) -> bool {
        matches!(self, Self::Level(_) | Self::Category)
    }
}

/// A column that `--features` named in an interaction.
pub(super) struct Part {
    pub column: String,
    pub levels: Vec<String>,
    pub date: Option<DateOrder>,
    /// Whether it is also a feature by itself.
    pub is_main: bool,
}

/// The factors of each feature that an interaction becomes. A category's first level is left out
/// where the other columns' own effects already stand for it.
pub(super) fn expand(parts: &[Part]) -> Result<Vec<Vec<Factor>>, Error> {
    let roles = |(k, part): (usize, &Part)| -> Vec<Role> {
        let others_are_mains =
            parts.iter().enumerate().all(|(other, own)| other == k || own.is_main);
        let levels = part.levels.iter().skip(usize::from(others_are_mains));
        match part.levels.is_empty() {
            true => vec![part.date.map_or(Role::Number, Role::Date)],
            false => levels.cloned().map(Role::Level).collect(),
        }
    };
    let roles: Vec<Vec<Role>> = parts.iter().enumerate().map(roles).collect();
    let factor =
        |part: &Part, role: &Role| Factor { column: part.column.clone(), role: role.clone() };
    let count = roles.iter().fold(1usize, |count, own| count.saturating_mul(own.len()));
    if count <= MOST_PRODUCTS {
        let extend = |products: Vec<Vec<Factor>>, (part, roles): (&Part, &Vec<Role>)| {
            let longer = |product: Vec<Factor>| {
                roles.iter().map(move |role| [&product[..], &[factor(part, role)]].concat())
            };
            products.into_iter().flat_map(longer).collect()
        };
        return Ok(parts.iter().zip(&roles).fold(vec![Vec::new()], extend));
    }
    if parts.iter().all(|part| !part.levels.is_empty()) {
        return Ok(vec![parts.iter().map(|part| factor(part, &Role::Category)).collect()]);
    }
    let name = parts.iter().map(|part| &*part.column).collect::<Vec<_>>().join(":");
    Err(Error::TooManyProducts { name, count, limit: MOST_PRODUCTS })
}

/// Such as `days:diet=b`.
pub(super) fn name(factors: &[Factor]) -> String {
    let part = |factor: &Factor| match &factor.role {
        Role::Level(level) => format!("{}={level}", factor.column),
        _ => factor.column.clone(),
    };
    factors.iter().map(part).collect::<Vec<_>>().join(":")
}

/// The product of `factors`, whose columns in `table` have these `indices`. It is missing wherever
/// one of them is.
pub(super) fn column(
    factors: &[Factor],
    table: &Table,
    indices: &[usize],
) -> Result<Column, Error> {
    if factors.iter().any(|factor| factor.role == Role::Category) {
        let columns: Vec<_> = indices.iter().map(|j| cells::labels(&table.columns()[*j])).collect();
        let joined = |row| {
            columns
                .iter()
                .map(|own| own.get(row))
                .collect::<Option<Vec<_>>>()
                .map(|own| own.join(":"))
        };
        return Ok(Column::Text((0..table.n_rows()).map(joined).collect::<Labels>()));
    }
    let mut product = vec![1.0; table.n_rows()];
    for (factor, j) in factors.iter().zip(indices) {
        let column = &table.columns()[*j];
        let values = match &factor.role {
            Role::Number | Role::Category => cells::numbers_in(table, *j)?.into_owned(),
            Role::Date(order) => cells::days(column, *order, &factor.column, table.places())?,
            Role::Level(level) => indicator(&cells::labels(column), level),
        };
        product.iter_mut().zip(values).for_each(|(product, value)| *product *= value);
    }
    Ok(Column::Numbers(product))
}

fn indicator(labels: &Labels, level: &str) -> Vec<f64> {
    let (is_present, spelling) = (labels.levels().iter().any(|own| own == level), canonical(level));
    let is_on = |own: &String| if is_present { own == level } else { canonical(own) == spelling };
    let values: Vec<f64> = labels.levels().iter().map(|own| f64::from(is_on(own))).collect();
    labels
        .codes()
        .iter()
        .map(|code| values.get(*code as usize).copied().unwrap_or(f64::NAN))
        .collect()
}
