//! A model as a formula, in lme4's notation as far as that goes.

use crate::block::Block;
use crate::product::Product;
use crate::spec::Spec;
use crate::term::{Covariance, Grouping};

/// What a formula calls things.
#[derive(Debug, Clone)]
pub struct Names {
    /// The target.
    pub target: String,
    /// The column of the tasks.
    pub task: String,
    /// Each input.
    pub inputs: Vec<String>,
}

impl Spec {
    /// The model as a formula. Beyond lme4's notation, `s(x)` is a curve, `task_mean(x)` a column's mean
    /// over a task's rows, `rr(… | task, d = K)` a dictionary of K atoms, `embedding()` all the numbers in a
    /// learned metric, and `kernel()` and `trees()` are derived columns.
    pub fn formula(&self, names: &Names) -> String {
        let mut terms = Vec::new();
        for term in &self.fixed {
            let labels = self.labels(&term.block, names).into_iter();
            terms.extend(labels.map(|label| {
                if term.is_task_mean { format!("task_mean({label})") } else { label }
            }));
        }
        let mut terms = vec![with_intercept(terms)];

        let own: Vec<&Block> = self.blocks_by(Grouping::Task).collect();
        if !own.is_empty() {
            let bar = if own.len() > 1 { "||" } else { "|" };
            terms.push(format!("({} {bar} {})", self.slopes(own, names), names.task));
        }
        for term in &self.random {
            match (term.grouping, &term.covariance) {
                (_, Covariance::Factor(factor)) if factor.rank() > 0 => {
                    let columns = self.slopes(&term.blocks, names);
                    terms.push(format!("rr({columns} | {}, d = {})", names.task, factor.rank()));
                }
                (Grouping::Task, Covariance::Correlated(_)) => {
                    terms.push(format!("({} | {})", self.slopes(&term.blocks, names), names.task));
                }
                (Grouping::Task, _) => {}
                (Grouping::Category { input, .. }, _) => {
                    terms.push(format!(
                        "({} | {})",
                        self.slopes(&term.blocks, names),
                        names.inputs[input]
                    ));
                }
                (Grouping::Population, _) => {
                    terms.extend(term.blocks.iter().map(|block| match block {
                        Block::Levels { input, .. } => format!("(1 | {})", names.inputs[*input]),
                        _ => self.labels(block, names).join(" + "),
                    }))
                }
            }
        }
        format!("{} ~ {}", names.target, terms.join(" + "))
    }

    /// The left of a bar. A task's intercept is its score at the columns' means, so a line says that it
    /// is centred.
    fn slopes<'a>(&self, blocks: impl IntoIterator<Item = &'a Block>, names: &Names) -> String {
        let blocks: Vec<&Block> = blocks.into_iter().collect();
        let is_centred = blocks.contains(&&Block::Constant);
        let labels = |block: &Block| match block {
            Block::Line { input, .. } if is_centred && *input < self.inputs.count => {
                vec![format!("scale({})", names.inputs[*input])]
            }
            _ => self.labels(block, names),
        };
        with_intercept(blocks.into_iter().flat_map(labels).collect())
    }

    fn labels(&self, block: &Block, names: &Names) -> Vec<String> {
        let name =
            |input: &usize| names.inputs.get(*input).map_or("trees()", String::as_str).to_owned();
        vec![match block {
            Block::Constant => "1".into(),
            Block::Line { input, .. } | Block::Levels { input, .. } => name(input),
            Block::Blank { input } => format!("is.na({})", name(input)),
            Block::Curve { input, .. } => format!("s({})", name(input)),
            Block::Span { .. } => "kernel()".into(),
            Block::Mixture { .. } => "embedding()".into(),
            Block::Sum(products) => {
                let label = |own: &Product| {
                    Vec::from_iter(own.parts.iter().map(|part| name(&part.input()))).join(":")
                };
                return products.iter().map(label).collect();
            }
            Block::Lines { inputs, .. } => return inputs.iter().map(name).collect(),
        }]
    }
}

/// The sum of `labels`, which starts with `1` or else with `0`.
fn with_intercept(mut labels: Vec<String>) -> String {
    let first = if labels.iter().any(|label| label == "1") { "1" } else { "0" };
    labels.retain(|label| label != "1");
    labels.insert(0, first.into());
    labels.dedup();
    labels.join(" + ")
}
