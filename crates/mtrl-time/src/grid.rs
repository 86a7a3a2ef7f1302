//! The steps that times are counted in, and the seasons that dates imply.

use chrono::{Datelike, Months, NaiveDate, Weekday};

const DAYS_A_YEAR: f64 = 365.25;
const DAYS_A_MONTH: f64 = DAYS_A_YEAR / 12.0;
/// A position this near a whole step is on it. Times have been through standard units, and may have been typed with few digits.
const NEAR: f64 = 0.02;

/// How a column writes its times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// Numbers that are no dates.
    Number,
    /// Days since 1970 began.
    Days,
    /// Such as 20240313.
    YearMonthDay,
    /// Such as 202403.
    YearMonth,
    /// Such as 202411, for an ISO week.
    YearWeek,
}

/// What a step is a number of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Days, or the column's own numbers.
    Even,
    /// Calendar months.
    Months,
    /// The same, where dates are the last of their months.
    MonthEnds,
}

/// How times become positions, which are in steps.
#[derive(Debug, Clone, PartialEq)]
pub struct Grid {
    /// How the times are written.
    pub notation: Notation,
    /// What is counted.
    pub unit: Unit,
    /// The count at position zero.
    pub origin: f64,
    /// The count of one step.
    pub step: f64,
    /// The days of the week on which daily rows never come, from zero for Monday.
    pub closed: Vec<u32>,
}

fn date(days: f64) -> Option<NaiveDate> {
    NaiveDate::default()
        .checked_add_signed(chrono::TimeDelta::try_days((days + 1e-6).floor() as i64)?)
}

fn days_to(date: NaiveDate) -> f64 {
    (date - NaiveDate::default()).num_days() as f64
}

impl Notation {
    /// That of numbers. They are dates only if all are, and if their steps would otherwise be uneven.
    fn of_numbers(distinct: &[f64]) -> Self {
        let has_leap = distinct
            .first()
            .zip(distinct.last())
            .is_some_and(|(first, last)| (first / 100.0).floor() != (last / 100.0).floor());
        let takes = |own: &Self| {
            distinct
                .iter()
                .all(|time| (time - time.round()).abs() < 1e-4 && own.days(*time).is_some())
        };
        [Self::YearMonthDay, Self::YearMonth, Self::YearWeek]
            .into_iter()
            .find(|own| has_leap && takes(own))
            .unwrap_or(Self::Number)
    }

    /// A `time` in days, or as it is if it is no date.
    fn days(self, time: f64) -> Option<f64> {
        let (rest, last) = (time.round() as i32 / 100, (time.round() as i32 % 100) as u32);
        let found = match self {
            Self::Number | Self::Days => return Some(time),
            Self::YearMonthDay => NaiveDate::from_ymd_opt(rest / 100, (rest % 100) as u32, last),
            Self::YearMonth => NaiveDate::from_ymd_opt(rest, last, 1),
            Self::YearWeek => NaiveDate::from_isoywd_opt(rest, last, Weekday::Mon),
        };
        found.filter(|own| (1800..2300).contains(&own.year())).map(days_to)
    }

    /// The reverse.
    fn time(self, days: f64) -> Option<f64> {
        let digits = |year: i32, rest: u32| 100.0 * f64::from(year) + f64::from(rest);
        match self {
            Self::Number | Self::Days => Some(days),
            Self::YearMonthDay => {
                date(days).map(|own| 100.0 * digits(own.year(), own.month()) + f64::from(own.day()))
            }
            Self::YearMonth => date(days).map(|own| digits(own.year(), own.month())),
            Self::YearWeek => {
                date(days).map(|own| digits(own.iso_week().year(), own.iso_week().week()))
            }
        }
    }
}

impl Grid {
    /// The grid of each task's ascending times, unless no task has two. They `are_days` since 1970 began, or else numbers.
    pub fn new(times: &[Vec<f64>], are_days: bool) -> Option<Self> {
        let mut distinct = times.concat();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let notation = if are_days { Notation::Days } else { Notation::of_numbers(&distinct) };
        let days = Vec::from_iter(distinct.iter().filter_map(|time| notation.days(*time)));
        let gaps = |count: &dyn Fn(f64) -> Option<f64>| {
            let all = times
                .iter()
                .flat_map(|own| own.windows(2))
                .filter_map(|pair| Some(count(pair[1])? - count(pair[0])?));
            Vec::from_iter(all.filter(|gap| *gap > 0.0))
        };

        let mut grid =
            Self { notation, unit: Unit::Even, origin: 0.0, step: 1.0, closed: Vec::new() };
        if notation != Notation::Number && are_months(&gaps(&|time| notation.days(time))) {
            let are_last =
                days.iter().all(|own| date(own + 1.0).is_some_and(|next| next.day() == 1));
            grid.unit = if are_last { Unit::MonthEnds } else { Unit::Months };
        }
        (grid.origin, grid.step) =
            (grid.count(*distinct.last()?)?, usual_gap(gaps(&|time| grid.count(time)))?);
        if notation != Notation::Number
            && (grid.unit, grid.step) == (Unit::Even, 1.0)
            && days[days.len() - 1] - days[0] >= 13.0
        {
            grid.closed = (0..7)
                .filter(|weekday| days.iter().all(|own| weekday_of(*own) != Some(*weekday)))
                .collect();
        }
        Some(grid)
    }

    fn count(&self, time: f64) -> Option<f64> {
        let days = self.notation.days(time)?;
        match self.unit {
            Unit::Even => Some(days),
            Unit::Months | Unit::MonthEnds => {
                date(days).map(|own| 12.0 * f64::from(own.year()) + f64::from(own.month0()))
            }
        }
    }

    /// The position of a `time`, unless that is no date where the others were.
    pub fn position(&self, time: f64) -> Option<f64> {
        let position = (self.count(time)? - self.origin) / self.step;
        Some(if (position - position.round()).abs() < NEAR { position.round() } else { position })
            .filter(|own| own.abs() < 1e12)
    }

    /// The times of the steps after `time`, as far as the calendar goes.
    pub fn after(&self, time: f64) -> impl Iterator<Item = f64> {
        let later = move |steps: u32| {
            let (days, ahead) = (self.notation.days(time)?, f64::from(steps) * self.step);
            let months_on =
                |days: f64| date(days)?.checked_add_months(Months::new(ahead as u32)).map(days_to);
            match self.unit {
                Unit::Even => Some(tidy(days + ahead, 14)),
                Unit::Months => months_on(days),
                Unit::MonthEnds => Some(months_on(days + 1.0)? - 1.0),
            }
        };
        let is_open = |days: &f64| weekday_of(*days).is_none_or(|own| !self.closed.contains(&own));
        (1..u32::MAX).map_while(later).filter(is_open).map_while(|days| self.notation.time(days))
    }

    /// The steps in a day, a week and a year, for those that the dates show at least once in a `span` of steps.
    pub fn periods(&self, span: f64) -> Vec<f64> {
        let lengths: &[f64] = match (self.notation, self.unit) {
            (Notation::Number, _) => &[],
            (_, Unit::Even) => &[1.0, 7.0, DAYS_A_YEAR],
            _ => &[12.0],
        };
        lengths
            .iter()
            .map(|own| own / self.step)
            .filter(|own| (1.999..=span).contains(own))
            .map(|own| tidy(own, 6).max(2.0))
            .collect()
    }

    /// One step in words, such as `3 months`.
    pub fn spell_step(&self) -> String {
        let names: &[(f64, &str)] = match (self.notation, self.unit) {
            (Notation::Number, _) => return tidy(self.step, 6).to_string(),
            (_, Unit::Even) => &[
                (7.0, "week"),
                (1.0, "day"),
                (1.0 / 24.0, "hour"),
                (1.0 / 1440.0, "minute"),
                (1.0 / 86_400.0, "second"),
            ],
            _ => &[(12.0, "year"), (1.0, "month")],
        };
        let counts = names.iter().map(|(length, name)| (tidy(self.step / length, 5), *name));
        let (count, name) = counts
            .into_iter()
            .find(|own| own.0.fract() == 0.0)
            .unwrap_or((tidy(self.step, 3), "day"));
        format!("{count} {name}{}", if count == 1.0 { "" } else { "s" })
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self) -> bool {
        self.origin.is_finite() && self.step > 0.0 && self.step.is_finite() && self.closed.len() < 7
    }
}

fn weekday_of(days: f64) -> Option<u32> {
    date(days).map(|own| own.weekday().num_days_from_monday())
}

/// A `value` to so many `digits`.
pub(crate) fn tidy(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Whether nearly all `gaps` in days are whole months, and they are not all whole weeks.
fn are_months(gaps: &[f64]) -> bool {
    let is_near = |gap: f64, length: f64, slack: f64| {
        gap > 0.5 * length && (gap - length * (gap / length).round()).abs() < slack
    };
    let share = |length, slack| {
        gaps.iter().filter(|gap| is_near(**gap, length, slack)).count() as f64 / gaps.len() as f64
    };
    share(DAYS_A_MONTH, 4.0) > 0.9 && share(7.0, 0.1) < 0.99
}

/// The commonest of some `gaps`, or their median if none is common.
fn usual_gap(mut gaps: Vec<f64>) -> Option<f64> {
    gaps.sort_unstable_by(f64::total_cmp);
    let median = *gaps.get(gaps.len() / 2)?;
    let commonest = gaps.chunk_by(|a, b| b - a < 1e-4 * b).rev().max_by_key(|alike| alike.len())?;
    let is_common = 5 * commonest.len() >= gaps.len();
    Some(tidy(
        if is_common { commonest.iter().sum::<f64>() / commonest.len() as f64 } else { median },
        9,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(text: &str) -> f64 {
        days_to(text.parse().unwrap())
    }

    /// The step in words, the periods, and the next two times.
    fn read(times: Vec<f64>, are_days: bool) -> (String, Vec<f64>, Vec<f64>) {
        let last = times[times.len() - 1];
        let grid = Grid::new(&[times], are_days).unwrap();
        (grid.spell_step(), grid.periods(100.0), grid.after(last).take(2).collect())
    }

    #[test]
    fn months_are_even_steps_however_they_are_written() {
        let ends = ["2023-10-31", "2023-11-30", "2023-12-31"].map(day).to_vec();
        assert_eq!(
            read(ends, true),
            ("1 month".into(), vec![12.0], vec![day("2024-01-31"), day("2024-02-29")])
        );
        let quarters = ["2023-01-01", "2023-04-01", "2023-07-01", "2024-01-01"].map(day).to_vec();
        assert_eq!(
            read(quarters, true),
            ("3 months".into(), vec![4.0], vec![day("2024-04-01"), day("2024-07-01")])
        );
        assert_eq!(
            read(vec![202212.0, 202301.0, 202302.0, 202312.0], false),
            ("1 month".into(), vec![12.0], vec![202401.0, 202402.0])
        );
    }

    #[test]
    fn four_weeks_are_no_month_and_years_have_no_season() {
        assert_eq!(
            read((0..5).map(|k| 19_000.0 + 28.0 * f64::from(k)).collect(), true).0,
            "4 weeks"
        );
        assert_eq!(
            read(vec![1990.0, 1995.0, 2000.0], false),
            ("5".into(), vec![], vec![2005.0, 2010.0])
        );
    }

    #[test]
    fn a_shop_that_closes_at_weekends_stays_closed() {
        let open =
            (0..19).filter(|k| k % 7 < 5).map(|k| day("2024-03-04") + f64::from(k)).collect();
        assert_eq!(
            read(open, true),
            ("1 day".into(), vec![7.0], vec![day("2024-03-25"), day("2024-03-26")])
        );
    }
}
