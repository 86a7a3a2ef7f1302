//! A stated model's findings in words. A column that is part of a clear interaction has no one effect, so only the
//! interaction is described. Any other is described by its marginal means or slope.

use mtrl_model::{Mean, Means, MeansOptions, Model, Statistics, TermTest, Values};

use crate::text::{interval, number, p_value};

const CLEAR: f64 = 0.05;
/// Means of more levels than this are too many to compare in pairs.
pub(super) const MOST_LEVELS: usize = 24;

/// Some columns that act together, with the clearest test of a term that reads just those.
pub(super) struct Finding<'a> {
    test: &'a TermTest,
    /// Those that have levels, and those that are numbers.
    pub categories: Vec<&'a String>,
    pub numbers: Vec<&'a String>,
    /// Whether its only term is its columns as they are, so that a number's slope is the same everywhere.
    is_straight: bool,
}

impl<'a> Finding<'a> {
    /// Those that no clear interaction takes in, the clearest first. An interaction that is not clear is left out.
    pub fn list(model: &Model, statistics: &'a Statistics) -> Vec<Self> {
        let is_within = |inner: &TermTest, outer: &TermTest| {
            inner.columns.iter().all(|column| outer.columns.contains(column))
        };
        let mut tests: Vec<&TermTest> = statistics
            .terms
            .iter()
            .filter(|own| own.columns.len() == 1 || own.p_value < CLEAR)
            .collect();
        tests.sort_by(|a, b| a.p_value.total_cmp(&b.p_value));
        let is_outermost = |(place, own): &(usize, &&TermTest)| {
            !tests.iter().enumerate().any(|(other, outer)| {
                is_within(own, outer) && (other < *place || !is_within(outer, own))
            })
        };
        let finding = |(_, test): (usize, &&'a TermTest)| {
            let has_levels = |column: &&String| {
                model.variables().iter().any(|own| own.column == **column && own.values.len() > 1)
            };
            let (categories, numbers) = test.columns.iter().partition(has_levels);
            let alike = statistics.terms.iter().filter(|other| is_within(other, test));
            Self {
                test,
                categories,
                numbers,
                is_straight: alike.clone().all(|own| own.term == own.columns.join(":")),
            }
        };
        tests.iter().enumerate().filter(is_outermost).map(finding).collect()
    }

    /// The means of its categories, or its one number's slopes within those.
    pub fn means(&self, model: &Model) -> Option<Means> {
        let levels = |column: &&String| {
            model
                .variables()
                .iter()
                .find(|own| own.column == **column)
                .map_or(1, |own| own.values.len())
        };
        let sizes: Vec<usize> = self.categories.iter().map(levels).collect();
        (sizes.iter().all(|size| *size <= MOST_LEVELS)
            && sizes.iter().product::<usize>() <= 2 * MOST_LEVELS
            && self.numbers.len() <= 1)
            .then_some(())?;
        // The category with most levels is compared within the others.
        let mut categories = self.categories.clone();
        categories.sort_by_key(|column| std::cmp::Reverse(levels(column)));
        let mut options = MeansOptions::of(categories.iter().take(1).copied());
        (options.by, options.slope) = (
            categories.into_iter().skip(1).cloned().collect(),
            self.numbers.first().copied().cloned(),
        );
        model.means(&options).ok()
    }

    /// One sentence on a score that is called `scale`, if the finding is clear.
    pub fn sentence(&self, model: &Model, scale: &str) -> Option<String> {
        let (test, means) = (Some(self.test).filter(|own| own.p_value < CLEAR)?, self.means(model));
        let evidence = format!("p = {}", p_value(test.p_value)).replace("= <", "< ");
        let first = self.numbers.first().or(self.categories.first())?;
        let others: Vec<&str> =
            test.columns.iter().filter(|own| own != first).map(String::as_str).collect();
        let claim = match (others.is_empty(), self.numbers.is_empty()) {
            (true, true) => {
                format!("The {scale} differs between the levels of {first} ({evidence})")
            }
            (true, false) => format!("The {scale} changes with {first} ({evidence})"),
            (false, _) => format!(
                "The effect of {first} on {scale} depends on {} ({evidence}), so neither has one effect of its own",
                others.join(" and ")
            ),
        };
        let detail = means.and_then(|own| self.detail(model, &own)).map(|own| format!(": {own}"));
        Some(format!("{claim}{}.", detail.unwrap_or_default()))
    }

    fn detail(&self, model: &Model, means: &Means) -> Option<String> {
        let known = || means.means.iter().filter(|own| own.estimate.is_some());
        let order = |a: &&Mean, b: &&Mean| {
            a.estimate.partial_cmp(&b.estimate).unwrap_or(std::cmp::Ordering::Equal)
        };
        let (least, most) = (known().min_by(order)?, known().max_by(order)?);
        let place = |own: &Mean| {
            let within = own.by.as_ref().map(|by| format!(" and {} is {by}", means.by.join(":")));
            format!(
                "{} where {} is {}{}",
                number(own.estimate.unwrap_or_default()),
                means.of.join(":"),
                own.level,
                within.unwrap_or_default()
            )
        };
        let what = match &means.slope {
            None => "its mean".into(),
            Some(_) if self.is_straight => "its slope".into(),
            Some(column) => {
                match &model.variables().iter().find(|own| own.column == *column)?.values {
                    Values::Numbers { points, is_date: false, .. } => {
                        format!("its slope at {column} = {}", number(points[0]))
                    }
                    _ => format!("its slope at the mean of {column}"),
                }
            }
        };
        Some(match means.means.len() {
            1 => format!(
                "{what} is {} (95% interval {})",
                number(least.estimate?),
                interval(least.lower?, least.upper?)
            ),
            _ => format!("{what} runs from {} to {}", place(least), place(most)),
        })
    }
}
