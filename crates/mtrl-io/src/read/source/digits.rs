//! Reading the number that starts a run of bytes, quickly in the commonest case.

const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// For each k, the leading 64 bits of 10⁻ᵏ and the power of two that scales them.
const RECIPROCALS: [(u64, i32); 24] = {
    let (mut table, mut k) = ([(0, 0); 24], 1);
    while k < table.len() {
        let fives = 5u128.pow(k as u32);
        let shift = 64 + fives.ilog2();
        table[k] = (((1 << shift) / fives) as u64, -(shift as i32) - k as i32);
        k += 1;
    }
    table
};

/// The finite number at the start of `bytes`, correctly rounded, and its length.
#[inline(always)]
pub(super) fn leading_number(bytes: &[u8]) -> Option<(f64, usize)> {
    plain_decimal(bytes).or_else(|| any_number(bytes))
}

#[inline(never)]
fn any_number(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial(bytes).ok().filter(|number: &(f64, usize)| number.0.is_finite())
}

/// Up to seven digits before the point and 23 after it, with no branch on the sign or on a digit,
/// since those are what a processor cannot predict.
#[inline(always)]
fn plain_decimal(bytes: &[u8]) -> Option<(f64, usize)> {
    let bytes: &[u8; 40] = bytes.first_chunk()?;
    let negative = bytes[0] == b'-';
    let mut at = usize::from(negative);
    let (whole, length) = digits(&bytes[at..]).filter(|digits| (1..8).contains(&digits.1))?;
    at += length;
    let mut size = whole as i64 as f64;
    if bytes[at] == b'.' {
        at += 1;
        let (first, mut places) = digits(&bytes[at..])?;
        let mut mantissa = whole * POWERS[places] + first;
        if places < 8 {
            // Both sides of the division are exact, so it rounds once.
            size = mantissa as i64 as f64 / POWERS[places] as i64 as f64;
        } else {
            let (second, third) = (digits(&bytes[at + 8..])?, digits(&bytes[at + 16..])?);
            let third = std::hint::select_unpredictable(second.1 == 8, third, (0, 0));
            for (value, count) in [second, third] {
                mantissa = mantissa.checked_mul(POWERS[count])?.checked_add(value)?;
                places += count;
            }
            size = shifted(mantissa, places)?;
        }
        at += places;
    }
    let value = f64::from_bits(size.to_bits() | u64::from(negative) << 63);
    (!matches!(bytes[at], b'e' | b'E')).then_some((value, at))
}

/// `mantissa` / 10^`places`, unless it lies too near the middle of two doubles to tell which is nearer.
#[inline(always)]
fn shifted(mantissa: u64, places: usize) -> Option<f64> {
    let ((reciprocal, exponent), zeros) = (*RECIPROCALS.get(places)?, mantissa.leading_zeros());
    let product = u128::from(mantissa.checked_shl(zeros)?) * u128::from(reciprocal);
    // The exact product lies between these two, and rounding keeps order.
    let (below, above) = ((product >> 66) as i64 as f64, ((product >> 66) as i64 + 2) as f64);
    let scale = f64::from_bits(((1023 + 66 + exponent - zeros as i32) as u64) << 52);
    (below == above).then_some(below * scale)
}

/// The value and the count of the leading digits, up to eight. Eight bytes are handled as one word:
/// digits are joined in pairs, then fours, then all together.
#[inline(always)]
fn digits(bytes: &[u8]) -> Option<(u64, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(*bytes.first_chunk()?) ^ (0x30 * EACH);
    let count = ((word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH)).trailing_zeros() / 8;
    let word = word.unbounded_shl(64 - 8 * count);
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff, count as usize))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn assert_agrees(number: &str, next: u8) {
        let bytes = [number.as_bytes(), &[next], &[b'7'; 40]].concat();
        let (value, length) = super::leading_number(&bytes).unwrap();
        let expected = number.parse::<f64>().unwrap();
        assert_eq!((value.to_bits(), length), (expected.to_bits(), number.len()), "{number}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_standard_library_bit_for_bit(
            number in "-?(0|[0-9]{1,9})(\\.0{0,9}[0-9]{0,20})?([eE]-?[0-9])?",
            next in any::<u8>().prop_filter("ends a number", |b| !b"0123456789.eE".contains(b)),
        ) {
            assert_agrees(&number, next);
        }

        #[test]
        fn rounds_correctly_near_the_middle_of_two_doubles(low in 1.0..2.0f64, places in 16..19usize) {
            let middle = (u128::from((low * 2f64.powi(53)) as u64) + 1) * 10u128.pow(places as u32);
            for digits in [middle >> 53, (middle >> 53) + 1].map(|digits| digits.to_string()) {
                assert_agrees(&format!("{}.{}", &digits[..1], &digits[1..]), b',');
            }
        }
    }
}
