//! What a table holds that is not what it seems: codes for "missing", rows that a join has copied, and wild cells.

pub mod codes;
mod copies;
pub mod wild;

use std::borrow::Cow;

use mtrl_data::Table;

use self::copies::Copies;
use crate::columns::roles::Roles;
use crate::error::Error;
use crate::notice::Notice;

impl Roles {
    /// A `table` to learn from, with its codes blank and without its copied rows. The codes are added to these roles.
    pub fn screen<'a>(
        &mut self,
        table: Cow<'a, Table>,
        notices: &mut Vec<Notice>,
    ) -> Result<Cow<'a, Table>, Error> {
        let mut table = codes::blank(table, self)?;
        if self.is_screened {
            return Ok(table);
        }
        for (column, code) in codes::find(&table, self, notices)? {
            self.codes.entry(column).or_default().push(code);
        }
        table = codes::blank(table, self)?;
        // A formula is fitted to the rows as they are, and frequencies say how often each counts. Sparse rows are not compared.
        let counts_all = self.keep_repeats
            || self.formula.is_some()
            || self.frequency.is_some()
            || table.sparse().is_some();
        if let Some(Copies { kept, count, place }) =
            (!counts_all).then(|| copies::find(&table, self)).flatten()
        {
            notices
                .extend(place.map(|place| Notice::CopiedRows { count, place: place.to_string() }));
            table = Cow::Owned(table.select(&kept));
        }
        Ok(table)
    }
}
