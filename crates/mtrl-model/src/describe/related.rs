//! The outlying tasks, the clusters, and how much neighbours count.

use serde::Serialize;

use crate::model::Model;

/// How the tasks are related, beyond one normal population.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RelatedTasks {
    /// The tasks that very likely lie three times as far from the mean as is typical, or further.
    pub outlying_tasks: Vec<String>,
    /// The tasks of each cluster.
    pub clusters: Vec<Vec<String>>,
    /// For each cluster, its effects less those of the average task, from the one that matters most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_effects: Vec<Vec<ClusterEffect>>,
    /// If neighbours are drawn together, the share of the variance between tasks that a task's neighbours explain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbour_share: Option<f64>,
}

/// How a cluster differs in one respect.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClusterEffect {
    /// A number, a level as `column=level`, or `intercept` for the score of an average row.
    pub feature: String,
    /// The class whose score it is, if each has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// The difference, in the table's units.
    pub difference: f64,
}

impl Model {
    /// How its tasks are related. The lists are empty under a normal prior.
    pub fn related_tasks(&self) -> RelatedTasks {
        let Some((model, (relations, revised))) =
            self.body.mixed().and_then(|model| Some((model, model.relations()?)))
        else {
            return RelatedTasks::default();
        };
        let names = |tasks: &Vec<usize>| tasks.iter().map(|t| self.tasks()[*t].clone()).collect();
        let clusters = || revised.clusters.iter().enumerate().filter(|own| !own.1.is_empty());
        RelatedTasks {
            outlying_tasks: names(&revised.outlying),
            clusters: clusters().map(|own| names(own.1)).collect(),
            cluster_effects: clusters()
                .map(|(k, _)| self.cluster_effects(model, relations.prior.centres.row(k)))
                .collect(),
            neighbour_share: relations.field.as_ref().map(|_| 1.0 - relations.prior.variances[0]),
        }
    }

    fn cluster_effects(&self, model: &mtrl_mixed::Model, centre: &[f64]) -> Vec<ClusterEffect> {
        let (unit, mut all) = (self.encoding.target.scale().scale, Vec::new());
        for (score, head) in centre.chunks(centre.len() / self.n_scores()).enumerate() {
            let (linear, class) = (
                model.linear_of_head(head),
                (self.n_scores() > 1).then(|| self.classes()[score].clone()),
            );
            let mut level = linear.intercept;
            for (feature, weights) in self.encoding.features.iter().zip(&linear.weights) {
                for ((name, weight), scale) in feature.names().zip(weights).zip(&feature.scales) {
                    let (slope, size) = if feature.is_category() {
                        (1.0, scale.scale)
                    } else {
                        (scale.slope(), 1.0)
                    };
                    level += if feature.is_category() { weight * scale.mean } else { 0.0 };
                    all.push((
                        (weight * size).abs(),
                        ClusterEffect {
                            feature: name,
                            class: class.clone(),
                            difference: weight * slope * unit,
                        },
                    ));
                }
            }
            all.push((
                level.abs(),
                ClusterEffect { feature: "intercept".into(), class, difference: level * unit },
            ));
        }
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all.into_iter().filter(|own| own.0 > 0.0).map(|own| own.1).collect()
    }
}
