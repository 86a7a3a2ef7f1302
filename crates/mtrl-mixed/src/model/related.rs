//! A model under another prior on its heads. It still keeps each task's normal posterior, since that is what takes in more rows.

use std::sync::Arc;

use mtrl_linalg::Matrix;
use mtrl_related::{Factor, Relations, Revised};
use rayon::prelude::*;

use super::fitted::{Model, Related};
use super::store::Stored;
use super::trapezoid;
use crate::error::Error;

impl From<mtrl_related::Error> for Error {
    fn from(error: mtrl_related::Error) -> Self {
        if error == mtrl_related::Error::Cancelled { Self::Cancelled } else { Self::Numerical }
    }
}

impl Model {
    /// The entries of a task's heads, over all scores.
    pub fn head_width(&self) -> usize {
        self.shared.means.len() * self.design.head_width()
    }

    /// What the rows of each task say of its heads.
    pub fn factors(&self) -> Result<Vec<Factor>, Error> {
        (0..self.n_tasks())
            .into_par_iter()
            .filter_map(|t| self.tasks.get(t))
            .map(|task| self.factor(task))
            .collect()
    }

    pub(crate) fn factor(&self, task: Stored<'_>) -> Result<Factor, Error> {
        let mut roots = vec![Matrix::default(); self.shared.means.len()];
        roots
            .iter_mut()
            .enumerate()
            .for_each(|(k, root)| trapezoid::unpack(task.root(k), self.design.head_width(), root));
        Ok(Factor::new(&roots, task.heads, task.rows as usize)?)
    }

    /// Puts its heads under these `relations` from now on.
    pub fn relate(&mut self, relations: Arc<Relations>) -> Result<(), Error> {
        mtrl_spec::require(
            relations.suit(self.n_tasks(), self.head_width()),
            "the prior does not fit the heads",
        )?;
        let revised = relations.revise(&self.factors()?)?;
        mtrl_spec::require(revised.heads.is_finite(), "a head is out of range under its prior")?;
        self.related = Some(Related { relations, revised });
        Ok(())
    }

    /// Any prior in place of the normal one, and what it makes of the tasks.
    pub fn relations(&self) -> Option<(&Relations, &Revised)> {
        self.related.as_ref().map(|own| (&*own.relations, &own.revised))
    }

    /// The same, if it says anything of `task`.
    pub(crate) fn related_to(&self, task: Option<usize>) -> Option<&Related> {
        self.related
            .as_ref()
            .filter(|own| task.and_then(|t| own.revised.applies.get(t)) == Some(&true))
    }

    /// Adds tasks with no rows, until there are this many.
    pub fn pad(&mut self, n_tasks: usize) -> Result<(), Error> {
        let count = n_tasks.saturating_sub(self.n_tasks());
        self.take_tasks(&self.unchanged(count, &[]), &Vec::from_iter((0..count).map(|t| (t, None))))
    }
}
