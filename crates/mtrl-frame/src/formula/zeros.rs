//! The formula of extra zeros, joined to that of the target.

use super::error::Unresolved;
use super::terms::{Formula, Predictor};

impl Formula {
    /// Adds the model of zeros that `text` states, from its `~` on. `names` and `taken` are as in [`Formula::resolve`].
    pub(crate) fn add_zeros(
        &mut self,
        text: &str,
        names: &[String],
        taken: &[&String],
    ) -> Result<(), Unresolved> {
        if text.split_whitespace().collect::<String>() == "~." {
            self.zeros = Some(Predictor { fixed: self.fixed.clone(), random: self.random.clone() });
            return Ok(());
        }
        let Self { variables, groupings, mut fixed, mut random, .. } =
            Self::resolve(&format!("{} {}", self.target, text.trim()), names, taken)?;
        let variables = Vec::from_iter(
            variables.into_iter().map(|own| place(&mut self.variables, own, |own| own.label())),
        );
        let groupings = Vec::from_iter(
            groupings
                .into_iter()
                .map(|own| place(&mut self.groupings, own, |own| own.label.clone())),
        );
        random.iter_mut().for_each(|term| term.grouping = groupings[term.grouping]);
        let all = std::iter::once(&mut fixed).chain(random.iter_mut().map(|own| &mut own.effects));
        all.flat_map(|own| &mut own.terms)
            .flatten()
            .for_each(|variable| *variable = variables[*variable]);
        self.zeros = Some(Predictor { fixed, random });
        Ok(())
    }
}

/// Where `item` is in `list`, to which it is added unless one there has the same `label`.
fn place<T>(list: &mut Vec<T>, item: T, label: impl Fn(&T) -> String) -> usize {
    list.iter().position(|own| label(own) == label(&item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
