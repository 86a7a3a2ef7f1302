//! Which tasks are neighbours.

/// Weighted edges between tasks, each once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Graph {
    /// Each edge's lesser task,
    pub from: Vec<u32>,
    /// its greater one,
    pub to: Vec<u32>,
    /// and its weight. The mean task's add up to one.
    pub weights: Vec<f32>,
}

/// Each task's edges.
pub(crate) struct Adjacency {
    starts: Vec<usize>,
    edges: Vec<(u32, f32)>,
}

impl Graph {
    /// From `edges` with weights above zero. Loops are dropped, and an edge that comes again, either way round, has the mean of
    /// its weights.
    pub fn new(edges: impl IntoIterator<Item = (u32, u32, f64)>) -> Self {
        let mut edges = Vec::from_iter(
            edges
                .into_iter()
                .filter(|own| own.0 != own.1)
                .map(|(a, b, weight)| (a.min(b), a.max(b), weight)),
        );
        edges.sort_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
        let largest = edges.iter().fold(0.0, |most: f64, own| most.max(own.2));
        let merge = |alike: &[(u32, u32, f64)]| {
            (
                alike[0].0,
                alike[0].1,
                alike.iter().map(|own| own.2 / largest).sum::<f64>() / alike.len() as f64,
            )
        };
        let edges = Vec::from_iter(edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(merge));
        let linked = std::collections::HashSet::<u32>::from_iter(
            edges.iter().flat_map(|own| [own.0, own.1]),
        )
        .len();
        let unit = 2.0 * edges.iter().map(|own| own.2).sum::<f64>() / linked as f64;
        Self {
            from: edges.iter().map(|own| own.0).collect(),
            to: edges.iter().map(|own| own.1).collect(),
            weights: edges.iter().map(|own| (own.2 / unit) as f32).collect(),
        }
    }

    /// One more than the greatest task that has an edge.
    pub fn n_tasks(&self) -> usize {
        self.from.iter().chain(&self.to).max().map_or(0, |last| *last as usize + 1)
    }

    pub(crate) fn adjacency(&self, n_tasks: usize) -> Adjacency {
        let both = self
            .from
            .iter()
            .zip(&self.to)
            .zip(&self.weights)
            .flat_map(|((a, b), weight)| [(*a, *b, *weight), (*b, *a, *weight)]);
        let mut all = Vec::from_iter(both);
        all.sort_by_key(|own| own.0);
        Adjacency {
            starts: (0..=n_tasks)
                .map(|t| all.partition_point(|own| (own.0 as usize) < t))
                .collect(),
            edges: all.iter().map(|own| (own.1, own.2)).collect(),
        }
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self, n_tasks: usize) -> bool {
        [self.from.len(), self.to.len()] == [self.weights.len(); 2]
            && self.n_tasks() <= n_tasks
            && self.weights.iter().all(|own| (0.0..f32::MAX).contains(own))
    }
}

impl Adjacency {
    /// The neighbours of task `t`, each with its weight.
    pub fn of(&self, t: usize) -> impl Iterator<Item = (usize, f64)> {
        self.edges[self.starts[t]..self.starts[t + 1]]
            .iter()
            .map(|(other, weight)| (*other as usize, f64::from(*weight)))
    }

    /// For each task, whether a path of edges leads to it from one of some `sources`.
    pub fn reach(&self, sources: impl Iterator<Item = usize>) -> Vec<bool> {
        let (mut reached, mut open) = (vec![false; self.starts.len() - 1], Vec::from_iter(sources));
        while let Some(t) = open.pop() {
            open.extend(
                self.of(t)
                    .map(|own| own.0)
                    .filter(|other| !std::mem::replace(&mut reached[*other], true)),
            );
        }
        reached
    }
}
