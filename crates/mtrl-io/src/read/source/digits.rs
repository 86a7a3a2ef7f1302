//! Reading the number that starts a run of bytes, quickly in the commonest case.

const POWERS: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

/// The finite number at the start of `bytes`, correctly rounded, and its length.
#[inline(always)]
pub(super) fn leading_number(bytes: &[u8]) -> Option<(f64, usize)> {
    short_decimal(bytes).or_else(|| any_number(bytes))
}

#[inline(never)]
fn any_number(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial(bytes).ok().filter(|number: &(f64, usize)| number.0.is_finite())
}

/// Up to seven digits on each side of the point, with no branch on the sign or on a digit, since
/// those are what a processor cannot predict. Both sides of the division are exact, so it rounds once.
#[inline(always)]
fn short_decimal(bytes: &[u8]) -> Option<(f64, usize)> {
    let bytes: &[u8; 24] = bytes.first_chunk()?;
    let negative = bytes[0] == b'-';
    let mut at = usize::from(negative);
    let (whole, length) = digits(&bytes[at..]).filter(|digits| digits.1 > 0)?;
    at += length;
    let mut size = f64::from(whole);
    if bytes[at] == b'.' {
        let (fraction, length) = digits(&bytes[at + 1..])?;
        let scale = POWERS[length];
        size = (u64::from(whole) * scale + u64::from(fraction)) as i64 as f64 / scale as i64 as f64;
        at += 1 + length;
    }
    let value = f64::from_bits(size.to_bits() | u64::from(negative) << 63);
    (!matches!(bytes[at], b'e' | b'E')).then_some((value, at))
}

/// The value and the count of the leading digits, if there are fewer than eight. Eight bytes are
/// handled as one word: digits are joined in pairs, then fours, then all together.
#[inline(always)]
fn digits(bytes: &[u8]) -> Option<(u32, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(*bytes.first_chunk()?) ^ (0x30 * EACH);
    let above_nine = (word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH);
    let count = std::num::NonZero::new(above_nine)?.trailing_zeros() / 8;
    let word = word << 8 << (56 - 8 * count);
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000).wrapping_add(fours >> 32) as u32, count as usize))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_standard_library_bit_for_bit(
            number in "-?[0-9]{1,9}(\\.[0-9]{0,9})?([eE]-?[0-9])?",
            next in any::<u8>().prop_filter("ends a number", |b| !b"0123456789.eE".contains(b)),
        ) {
            let bytes = [number.as_bytes(), &[next], &[b'7'; 24]].concat();
            let (value, length) = super::leading_number(&bytes).unwrap();
            prop_assert_eq!(length, number.len());
            prop_assert_eq!(value.to_bits(), number.parse::<f64>().unwrap().to_bits());
        }
    }
}
