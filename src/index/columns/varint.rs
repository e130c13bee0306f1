//! Variable-length integers: seven bits a byte, the lowest first.

const CONTINUES: u8 = 0x80;
const VALUE_BITS: u32 = 7;

#[inline]
pub fn write(out: &mut Vec<u8>, mut value: u64) {
    while value >= CONTINUES.into() {
        out.push(value as u8 | CONTINUES);
        value >>= VALUE_BITS;
    }
    out.push(value as u8);
}

/// Consumes one integer from the front of `bytes`.
#[inline]
pub fn read(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    let mut shift = 0;
    loop {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & !CONTINUES).checked_shl(shift)?;
        if byte < CONTINUES {
            return Some(value);
        }
        shift += VALUE_BITS;
    }
}

/// Maps 0, -1, 1, -2… to 0, 1, 2, 3…, so that a small negative difference is short too.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    ((value >> 1) ^ (value & 1).wrapping_neg()) as i64
}
