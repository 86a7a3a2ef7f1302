//! A model's tasks by name.

use mtrl_frame::Aliases;

#[derive(Debug, Clone)]
pub(crate) struct TaskNames {
    pub names: Vec<String>,
    /// The indices of `names`, in the order of the names.
    order: Vec<u32>,
    aliases: Aliases,
}

impl TaskNames {
    /// There are none if a name is repeated.
    pub fn new(names: Vec<String>) -> Option<Self> {
        let mut order: Vec<u32> = (0..u32::try_from(names.len()).ok()?).collect();
        // A fit's names are sorted already, which a stable sort sees in one pass.
        order.sort_by_key(|t| &names[*t as usize]);
        let distinct = order.is_sorted_by(|a, b| names[*a as usize] < names[*b as usize]);
        distinct.then_some(Self { names, order, aliases: Aliases::default() })
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        let at =
            self.order.binary_search_by(|t| self.names[*t as usize].as_str().cmp(name)).ok()?;
        Some(self.order[at] as usize)
    }

    /// The task with this name or, failing that, the only one with another spelling of it.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| self.aliases.find(&self.names, name))
    }
}
