//! Numbers as keys of a sort or a map.

/// The bits of a number, turned so that they sort as [`f64::total_cmp`] sorts the numbers.
#[inline]
pub fn sort_key(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
