//! Outlying, clustered and neighbouring tasks, in words.

use mtrl_model::{ClusterEffect, RelatedTasks};

use crate::text::{Grid, counted, number, plain};

/// The tasks of one list that are named, and the respects in which a cluster is said to differ.
const MOST_TASKS: usize = 25;
const MEMBERS: usize = 5;
const RESPECTS: usize = 3;

fn some_of(tasks: &[String], most: usize) -> String {
    let named = plain(&tasks[..tasks.len().min(most)].join(", "));
    if tasks.len() > most { format!("{named} and {} more", tasks.len() - most) } else { named }
}

/// A sentence on what was found, if anything was, and a table of any clusters.
pub(crate) fn findings(related: &RelatedTasks) -> Option<(String, Option<Grid>)> {
    let RelatedTasks { outlying_tasks, clusters, cluster_effects, neighbour_share, .. } = related;
    if let Some(share) = neighbour_share {
        return Some((
            format!(
                "A task's neighbours explain about {:.0}% of how it differs from the average task.",
                100.0 * share
            ),
            None,
        ));
    } else if !outlying_tasks.is_empty() {
        let (count, names) =
            (counted(outlying_tasks.len(), "outlying task"), some_of(outlying_tasks, MOST_TASKS));
        return Some((
            format!(
                "There {} {count}, with little say in what the rest share: {names}.",
                if outlying_tasks.len() == 1 { "is" } else { "are" }
            ),
            None,
        ));
    }
    let respect = |own: &ClusterEffect| {
        let class = own.class.as_ref().map(|class| format!(" for {class}")).unwrap_or_default();
        plain(&format!(
            "{}{class} {}{}",
            own.feature,
            if own.difference > 0.0 { "+" } else { "" },
            number(own.difference)
        ))
    };
    let row = |(tasks, effects): (&Vec<String>, &Vec<ClusterEffect>)| {
        vec![
            tasks.len().to_string(),
            Vec::from_iter(effects.iter().take(RESPECTS).map(respect)).join(", "),
            some_of(tasks, MEMBERS),
        ]
    };
    let header =
        ["tasks", "effects against the average task's", "members"].map(String::from).to_vec();
    let grid = Grid { header, rows: clusters.iter().zip(cluster_effects).map(row).collect() };
    (clusters.len() > 1)
        .then(|| (format!("The tasks fall into {} clusters.", clusters.len()), Some(grid)))
}
