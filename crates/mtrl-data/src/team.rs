//! The parts of a table that lies on several machines.
//!
//! Each part holds whole tasks, and runs the same fit on them. Wherever the fit sums over rows or tasks, the parts add up
//! their sums. So all of them see the numbers that one process would, and take the same steps. A table that is whole
//! has a team of one, and no method here then changes anything.
//!
//! Every part must make the same calls in the same order. So none may depend on a part's own rows, or be made from
//! parallel work.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Carries one part's messages. Each call waits for all the other parts, and gives `None` if the fit was called off.
pub trait Exchange: Send + Sync {
    /// The sums of all the parts' numbers, in this `step` of the fit.
    fn sum(&self, own: Vec<f64>, step: usize) -> Option<Vec<f64>>;

    /// All the parts' bytes, in an order that is the same for each.
    fn gather(&self, own: Vec<u8>, step: usize) -> Option<Vec<Vec<u8>>>;
}

/// One part's link to the others. By default there are none.
#[derive(Clone, Default)]
pub struct Team(Option<Arc<Member>>);

struct Member {
    exchange: Box<dyn Exchange>,
    number: usize,
    steps: AtomicUsize,
    leads: AtomicBool,
    is_cut_off: AtomicBool,
}

impl std::fmt::Debug for Team {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Team").field(&self.0.as_ref().map(|own| own.number)).finish()
    }
}

impl Team {
    /// The team of a table that is whole.
    pub const ALONE: Self = Self(None);

    /// For the part with this `number`, which no other may have.
    pub fn new(number: usize, exchange: impl Exchange + 'static) -> Self {
        let (steps, leads, is_cut_off) = Default::default();
        Self(Some(Arc::new(Member {
            exchange: Box::new(exchange),
            number,
            steps,
            leads,
            is_cut_off,
        })))
    }

    /// Whether there are no other parts.
    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// Whether an exchange has failed. The part has gone on by itself since then, and its results are void.
    pub fn is_cut_off(&self) -> bool {
        self.0.as_ref().is_some_and(|own| own.is_cut_off.load(Relaxed))
    }

    /// Counts a step of the fit, for those who watch the messages.
    pub fn count_step(&self) {
        self.0.iter().for_each(|own| _ = own.steps.fetch_add(1, Relaxed));
    }

    /// What `call` gets from the exchange, unless there is none or it fails.
    fn ask<T>(&self, call: impl FnOnce(&dyn Exchange, usize) -> Option<T>) -> Option<T> {
        let member = self.0.as_ref().filter(|_| !self.is_cut_off())?;
        let reply = call(&*member.exchange, member.steps.load(Relaxed));
        member.is_cut_off.store(reply.is_none(), Relaxed);
        reply
    }

    /// Replaces each of `numbers` by its sum over the parts.
    pub fn add_up<'a>(&self, numbers: impl IntoIterator<Item = &'a mut f64>) {
        self.ask(|exchange, step| {
            let numbers = Vec::from_iter(numbers);
            let sums = exchange.sum(numbers.iter().map(|own| **own).collect(), step);
            let sums = sums.filter(|sums| sums.len() == numbers.len())?;
            numbers.into_iter().zip(sums).for_each(|(own, sum)| *own = sum);
            Some(())
        });
    }

    /// The sums of some numbers over the parts.
    pub fn sums<const N: usize>(&self, mut own: [f64; N]) -> [f64; N] {
        self.add_up(&mut own);
        own
    }

    /// The same for one number.
    pub fn sum(&self, own: f64) -> f64 {
        self.sums([own])[0]
    }

    /// The same for a count.
    pub fn count(&self, own: usize) -> usize {
        self.sum(own as f64) as usize
    }

    /// Whether something holds in any part.
    pub fn any(&self, holds: bool) -> bool {
        self.count(holds.into()) > 0
    }

    /// Whether it holds in every part.
    pub fn all(&self, holds: bool) -> bool {
        !self.any(!holds)
    }

    /// Every part's value, in an order that is the same for each.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, own: T) -> Vec<T> {
        let all = self.ask(|exchange, step| {
            let mut bytes = Vec::new();
            ciborium::into_writer(&own, &mut bytes).ok()?;
            let all = exchange.gather(bytes, step).filter(|all| !all.is_empty())?;
            all.iter().map(|bytes| ciborium::from_reader(&bytes[..]).ok()).collect()
        });
        all.unwrap_or_else(|| vec![own])
    }

    /// Every part's list, one after another.
    pub fn concat<T: Serialize + DeserializeOwned>(&self, own: Vec<T>) -> Vec<T> {
        if self.is_alone() { own } else { self.gather(own).into_iter().flatten().collect() }
    }

    /// The first value that any part has.
    pub fn first<T: Serialize + DeserializeOwned>(&self, own: Option<T>) -> Option<T> {
        self.gather(own).into_iter().flatten().next()
    }

    /// The distinct items of all the parts, sorted.
    pub fn union<T: Ord + Serialize + DeserializeOwned>(&self, own: Vec<T>) -> Vec<T> {
        let mut all = self.concat(own);
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Widens the `least` and the `most` of some columns to those of all the parts.
    pub fn widen(&self, least: &mut [f64], most: &mut [f64]) {
        for [lows, highs] in self.gather([least.to_vec(), most.to_vec()]) {
            least.iter_mut().zip(lows).for_each(|(own, other)| *own = own.min(other));
            most.iter_mut().zip(highs).for_each(|(own, other)| *own = own.max(other));
        }
    }

    /// The least and the greatest of all the parts' `values`, skipping NaN.
    pub fn range(&self, values: impl IntoIterator<Item = f64>) -> [f64; 2] {
        let widen = |[least, most]: [f64; 2], x: f64| [least.min(x), most.max(x)];
        let [mut least, mut most] =
            values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen).map(|own| [own]);
        self.widen(&mut least, &mut most);
        [least[0], most[0]]
    }

    /// The value that has this `share` of all the parts' `values` below it, if there are any. They may be reordered.
    pub fn quantile(&self, values: &mut [f64], share: f64) -> Option<f64> {
        let count = self.count(values.len());
        let mut place = ((share * count as f64) as usize).min(count.checked_sub(1)?);
        if self.is_alone() {
            return Some(*values.select_nth_unstable_by(place, f64::total_cmp).1);
        }
        // Only counts are exchanged: each round finds the next byte of a key that sorts as the value does.
        let flip =
            |bits: u64, is_negative: bool| if is_negative { !bits } else { bits ^ (1 << 63) };
        let mut keys = Vec::from_iter(
            values.iter().map(|own| flip(own.to_bits(), own.is_sign_negative()).to_be_bytes()),
        );
        let mut found = [0; 8];
        for (k, byte) in found.iter_mut().enumerate() {
            let mut counts = [0.0; 256];
            keys.iter().for_each(|key| counts[usize::from(key[k])] += 1.0);
            for (value, count) in (0..=u8::MAX).zip(self.sums(counts)) {
                *byte = value;
                let Some(rest) = place.checked_sub(count as usize) else { break };
                place = rest;
            }
            keys.retain(|key| key[k] == *byte);
        }
        Some(f64::from_bits(flip(u64::from_be_bytes(found), found[0] < 128)))
    }

    /// Puts the `items` of all the parts in the `order` of their keys, and gives for each of this part's the total size of
    /// those before it. No two keys may be equal.
    pub fn offsets<K: Clone + Serialize + DeserializeOwned>(
        &self,
        items: &[(K, usize)],
        order: impl Fn(&K, &K) -> Ordering,
    ) -> Vec<usize> {
        let (mut all, mut end) = (self.concat(items.to_vec()), 0);
        all.sort_by(|a, b| order(&a.0, &b.0));
        all.iter_mut().for_each(|(_, size)| (*size, end) = (end, end + *size));
        let offset = |key: &K| {
            all.get(all.partition_point(|own| order(&own.0, key).is_lt())).map_or(0, |own| own.1)
        };
        items.iter().map(|own| offset(&own.0)).collect()
    }

    /// Makes the part with the most `rows` the lead, or the first of several such. It learns alone what is not a sum.
    pub fn elect(&self, rows: usize) {
        let Some(member) = &self.0 else { return };
        let all = self.gather((rows, member.number));
        let lead = all.iter().rev().max_by_key(|own| own.0);
        member.leads.store(lead.is_some_and(|own| own.1 == member.number), Relaxed);
    }

    /// Whether this part is the lead.
    pub fn leads(&self) -> bool {
        self.0.as_ref().is_none_or(|own| own.leads.load(Relaxed))
    }
}
