//! The limits that a target plainly lives within, and that no prediction may pass.

use mtrl_family::chi_square_tail;

use super::kind::Target;
use crate::columns::examples::Examples;
use crate::scale::Running;

/// A limit is plain if this many targets sit right on it,
const ON_LIMIT: usize = 2;
/// or if a normal target of the same mean and spread would have passed it this many times. That none does has a chance of
/// one in twenty.
const EXPECTED_BEYOND: f64 = 3.0;

/// A cut may move the total by this share.
const MATERIAL: f64 = 0.03;
const BISECTIONS: i32 = 30;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
    /// What is added to every prediction first, so that the cut leaves their total as it was.
    pub shift: f64,
}

impl Bounds {
    /// Zero, or zero and one, or the only value that the targets have.
    pub fn learn(target: &Target, examples: &Examples) -> Self {
        let values = || examples.examples.iter().map(|example| example.value);
        let [least, most] = examples.team.range(values());
        if least == most && !target.has_classes() && (least == 0.0 || examples.sizes.is_none()) {
            return Self { floor: Some(least), ceiling: Some(most), shift: 0.0 };
        } else if !matches!(target, Target::Number(_)) || least < 0.0 {
            return Self::default();
        }
        let mut moments = Running::default();
        values().for_each(|y| moments.add(y, 1.0));
        let moments = moments.of_all_parts(&examples.team);
        let is_plain = |limit: f64| {
            let expected = 0.5
                * moments.weight
                * chi_square_tail(((limit - moments.mean) / moments.deviation).powi(2), 1.0);
            expected >= EXPECTED_BEYOND
                || examples.team.count(values().filter(|y| *y == limit).count()) >= ON_LIMIT
        };
        let is_share = most <= 1.0 && is_plain(1.0);
        Self {
            floor: (is_share || is_plain(0.0)).then_some(0.0),
            ceiling: is_share.then_some(1.0),
            shift: 0.0,
        }
    }

    /// Without any limit that later `examples` pass. A constant that they pass was no limit at all.
    pub fn widened(self, examples: &Examples) -> Self {
        let values = || examples.examples.iter().map(|example| example.value);
        let floor = self.floor.filter(|floor| values().all(|y| y >= *floor));
        let ceiling = self.ceiling.filter(|ceiling| values().all(|y| y <= *ceiling));
        match (self.floor, self.ceiling) == (floor, ceiling) {
            true => self,
            false if self.is_one_value() => Self::default(),
            false => Self { floor, ceiling, shift: 0.0 },
        }
    }

    /// Sets the shift for a model that makes these `predictions` of its training rows, if the cut would move their total much.
    pub fn keep_total(&mut self, predictions: &[f64]) {
        let total = |shift: f64| predictions.iter().map(|own| self.cut(own + shift)).sum::<f64>();
        let wanted: f64 = predictions.iter().sum();
        if (total(0.0) - wanted).abs() > MATERIAL * wanted && wanted > 0.0 {
            let reach = predictions.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
            let halve = |shift: f64, k: i32| {
                shift - (total(shift) - wanted).signum() * reach * 0.5f64.powi(k)
            };
            self.shift = (1..=BISECTIONS).fold(0.0, halve);
        }
    }

    pub fn is_one_value(&self) -> bool {
        self.floor.is_some() && self.floor == self.ceiling
    }

    pub fn cut(&self, value: f64) -> f64 {
        match (self.floor, self.ceiling) {
            (Some(floor), _) if value < floor => floor,
            (_, Some(ceiling)) if value > ceiling => ceiling,
            _ => value,
        }
    }
}
