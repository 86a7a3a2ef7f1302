//! What `mtrl inspect` shows.

use mtrl_evaluate::Review;
use mtrl_model::{
    Coefficients, Estimates, Importance, Model, RelatedTasks, Statistics, Summary, Used,
};
use mtrl_plot::Page;
use serde::Serialize;

use crate::text::{counted, number, plain, table};
use crate::{describe, effects, fits, related, shared, stated, summary};

/// How many features, and how many directions, the text shows.
const SHOWN_FEATURES: usize = 30;
const SHOWN_ATOMS: usize = 10;

/// What a model is and what it has learned. It serialises as `mtrl inspect --json`.
#[derive(Debug, Serialize)]
pub struct Inspection<'a> {
    #[serde(skip)]
    model: &'a Model,
    #[serde(flatten)]
    summary: Summary,
    task_names: &'a [String],
    task_rows: &'a [usize],
    /// What predicts an unknown task, if the model is linear.
    population: Option<Coefficients>,
    atoms: Vec<Vec<f64>>,
    #[serde(flatten)]
    estimates: Option<Estimates>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    importances: Vec<Importance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    used: Option<Used>,
    #[serde(flatten)]
    related: RelatedTasks,
}

impl<'a> Inspection<'a> {
    /// Inspects `model`.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            summary: model.summary(),
            task_names: model.tasks(),
            task_rows: model.task_rows(),
            population: model.coefficients(None).ok(),
            atoms: model.atoms(),
            estimates: model.estimates().ok(),
            importances: model.importances(),
            used: model.used(),
            related: model.related_tasks(),
        }
    }

    fn stated(&self) -> Option<(&Estimates, &Statistics)> {
        self.estimates.as_ref().and_then(|own| Some((own, own.statistics.as_ref()?)))
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        if let Some((estimates, statistics)) = self.stated() {
            let notes = estimates.notes.iter().map(|note| format!("\n\n{}", plain(note)));
            return stated::text(self.model, estimates, statistics) + &notes.collect::<String>();
        }
        let mut parts = vec![describe(self.model)];
        match (&self.estimates, &self.population) {
            (Some(estimates), _) => parts.extend(self.estimates_text(estimates)),
            (None, Some(population)) => parts.push(format!(
                "Coefficients for a task with no rows, in the table's units\n{}",
                self.coefficients_text(population)
            )),
            (None, None) => {}
        }
        parts.extend(related::findings(&self.related).map(|(sentence, grid)| {
            sentence + &grid.map(|own| format!("\n{}", own.text())).unwrap_or_default()
        }));
        if self.used.is_some() && !self.importances.is_empty() {
            let row = |own: &Importance| vec![plain(&own.feature), number(own.sd)];
            parts.push(format!(
                "The standard deviation of each column's part of the score\n{}{}",
                table(&[], self.importances.iter().take(SHOWN_FEATURES).map(row)),
                remainder(self.importances.len(), SHOWN_FEATURES)
            ));
        }
        // A mixed model's mean is among its effects.
        if self.atoms.len() > if self.estimates.is_some() { self.model.n_scores() } else { 0 } {
            parts.push(format!(
                "Shared directions by their largest entries, in standard units\n{}",
                self.atoms_text()
            ));
        }
        parts.join("\n\n")
    }

    fn estimates_text(&self, estimates: &Estimates) -> Vec<String> {
        let listed = |title: String, all: &[mtrl_model::Effect]| {
            let grid = effects::effects_grid(all, estimates, SHOWN_FEATURES).text();
            (!all.is_empty())
                .then(|| format!("{title}\n{grid}{}", remainder(all.len(), SHOWN_FEATURES)))
        };
        let (scale, components) = (
            plain(&effects::scale(self.model, estimates)),
            effects::components_grid(self.model, estimates),
        );
        let parts = [
            listed(
                format!("Effects on {scale}, in the table's units; levels are against the first"),
                &estimates.effects,
            ),
            listed("Effects of a blank cell, against the column's mean".into(), &estimates.blanks),
            (!estimates.zero_effects.is_empty()).then(|| {
                format!(
                    "{}\n{}",
                    effects::zeros_title(self.model),
                    effects::zeros_grid(estimates, SHOWN_FEATURES).text()
                )
            }),
            (!components.rows.is_empty()).then(|| components.text()),
            (!estimates.notes.is_empty()).then(|| estimates.notes.join("\n")),
        ];
        parts.into_iter().flatten().collect()
    }

    fn coefficients_text(&self, coefficients: &Coefficients) -> String {
        let features = &self.summary.features;
        let weights =
            features.iter().map(String::as_str).zip(&coefficients.weights).take(SHOWN_FEATURES);
        let rows = [("intercept", &coefficients.intercept)].into_iter().chain(weights);
        table(&[], rows.map(|(name, value)| vec![plain(name), number(*value)]))
            + &remainder(features.len(), SHOWN_FEATURES)
    }

    fn atoms_text(&self) -> String {
        let means = if self.summary.model.has_mean_direction() { self.model.n_scores() } else { 0 };
        let row = |(k, atom): (usize, &Vec<f64>)| {
            let mut entries: Vec<_> =
                atom.iter().zip(&self.summary.features).filter(|entry| *entry.0 != 0.0).collect();
            entries.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
            let largest: Vec<_> = entries
                .iter()
                .take(5)
                .map(|(value, name)| format!("{} {value:+.2}", plain(name)))
                .collect();
            vec![
                format!("h{}{}", k + 1, if k < means { " (mean)" } else { "" }),
                largest.join(", "),
            ]
        };
        table(&[], self.atoms.iter().take(SHOWN_ATOMS).enumerate().map(row))
            + &remainder(self.atoms.len(), SHOWN_ATOMS)
    }

    /// A page for a colleague, with the sections on rows if there is a `review`.
    pub fn page(&self, review: Option<&Review>) -> Page {
        let (model, summary) = (self.model, &self.summary);
        if let Some((estimates, statistics)) = self.stated() {
            return self.stated_page(estimates, statistics, review);
        }
        let mut page = Page::new(&format!(
            "A model of {} for each {}",
            effects::target(model),
            effects::task(model)
        ));
        let most = summary::most_important(model)
            .map(|names| format!(" The columns that matter most are {names}."));
        page.lead(&format!(
            "It has learned from {} of {}, each of which has a model of its own that borrows from the others.{}",
            counted(summary.rows, "row"),
            counted(summary.tasks, "task"),
            most.unwrap_or_default()
        ));
        self.add_findings(&mut page);
        self.add_details(&mut page, review, &[]);
        let notes = self.estimates.iter().flat_map(|own| &own.notes);
        if notes.clone().next().is_some() {
            page.heading("Notes").list(notes);
        }
        page.heading("The fit")
            .table(&[], summary::facts(model).into_iter().map(|(name, text)| vec![name, text]));
        page
    }

    /// Its notes come first, since they may undo its findings.
    fn stated_page(
        &self,
        estimates: &Estimates,
        statistics: &Statistics,
        review: Option<&Review>,
    ) -> Page {
        let mut page = Page::new(&format!("A model of {}", effects::target(self.model)));
        page.lead(self.summary.formula.as_deref().unwrap_or_default());
        estimates.notes.iter().for_each(|note| _ = page.paragraph(note));
        self.add_findings(&mut page);
        let facts = stated::facts(self.model, estimates, statistics).into_iter().skip(1);
        page.heading("The fit").table(&[], facts.map(|(name, text)| vec![name, text]));
        self.add_details(&mut page, review, &[]);
        page
    }

    /// The clearest effects, in plain words.
    pub(crate) fn add_findings(&self, page: &mut Page) {
        if let Some((estimates, statistics)) = self.stated() {
            return stated::add_findings(page, self.model, estimates, statistics);
        }
        let sentences = self
            .estimates
            .as_ref()
            .map(|own| effects::sentences(self.model, own))
            .unwrap_or_default();
        if !sentences.is_empty() {
            page.list(sentences).paragraph(effects::NO_CAUSES);
        }
    }

    /// The sections on the model itself. The tasks that are `marked` stand out on the map.
    pub(crate) fn add_details(&self, page: &mut Page, review: Option<&Review>, marked: &[&str]) {
        if let Some((estimates, statistics)) = self.stated() {
            stated::add_sections(page, self.model, estimates, statistics);
            return review.iter().for_each(|review| fits::add_sections(page, review));
        }
        self.estimates
            .iter()
            .for_each(|estimates| effects::add_sections(page, self.model, estimates));
        review.iter().for_each(|review| fits::add_sections(page, review));
        if let Some((sentence, grid)) = related::findings(&self.related) {
            page.heading("How the tasks are related").paragraph(&sentence);
            grid.into_iter().for_each(|own| own.add_to(page));
        }
        effects::add_unusual(page, self.model);
        shared::atoms(page.heading("What the tasks share"), self.model);
        shared::map(page.heading("Map of the tasks"), self.model, marked);
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        self.estimates.iter().flat_map(|own| own.notes.clone())
    }
}

fn remainder(count: usize, shown: usize) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        more => format!("\nand {more} more, which --json lists"),
    }
}
