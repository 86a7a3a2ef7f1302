//! The columns of an autoregressive process in time. It has an effect at each of some times, its knots.

/// How time is counted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Steps {
    /// The time that one step takes.
    pub length: f64,
    /// Whether every gap is a whole number of them, as for months of unequal days. Only then can φ be negative.
    pub are_whole: bool,
}

/// One knot's weight in a row: one at its own time, and elsewhere its part in the process's mean given all the knots.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Knot {
    /// The input that holds the time.
    pub input: usize,
    /// The time of the knot before.
    pub before: Option<f64>,
    /// Its own time. A column with none carries what the knots from `before` to `after` leave open beyond them.
    pub at: Option<f64>,
    /// The time of the knot after.
    pub after: Option<f64>,
    /// How time is counted.
    pub steps: Steps,
    /// The process's correlation with itself one step later.
    pub phi: f64,
}

impl Steps {
    /// The steps between two times.
    pub fn between(self, a: f64, b: f64) -> f64 {
        let steps = (a - b).abs() / self.length;
        if self.are_whole { steps.round() } else { steps }
    }
}

impl Knot {
    pub(crate) fn weight(self, time: f64) -> f64 {
        let correlation = |a: f64, b: f64| self.phi.powf(self.steps.between(a, b));
        let Some(at) = self.at else {
            let nearest = time.max(self.before.unwrap_or(time)).min(self.after.unwrap_or(time));
            return (1.0 - correlation(time, nearest).powi(2)).sqrt();
        };
        match if time < at { self.before } else { self.after } {
            None => correlation(time, at),
            Some(other) if (time - at).abs() >= (other - at).abs() => 0.0,
            Some(other) => {
                let apart = correlation(at, other);
                (correlation(time, at) - apart * correlation(time, other)) / (1.0 - apart * apart)
            }
        }
    }
}
