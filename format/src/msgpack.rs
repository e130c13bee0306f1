//! Walking MessagePack in place: a record's length is needed before its checksum is known, and
//! payloads are borrowed, not copied.

use crate::error::Error;
use rmp::Marker;
use serde::de::DeserializeOwned;

/// The length of the first value, or `None` if the bytes end inside it. It does not recurse, so
/// nesting costs no stack.
pub(crate) fn value_len(bytes: &[u8]) -> Option<usize> {
    let mut at = 0_usize;
    let mut values_left = 1_u64;
    while values_left > 0 {
        let marker = Marker::from_u8(*bytes.get(at)?);
        at += 1;
        let mut length = |width: usize| {
            let field = bytes.get(at..at + width)?;
            at += width;
            Some(field.iter().fold(0_u64, |length, &byte| length << 8 | u64::from(byte)))
        };
        let (data, children) = match marker {
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null => (0, 0),
            Marker::True | Marker::False | Marker::Reserved => (0, 0),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 | Marker::FixExt1 => (2, 0),
            Marker::FixExt2 => (3, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::FixExt4 => (5, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::FixExt8 => (9, 0),
            Marker::FixExt16 => (17, 0),
            Marker::FixStr(length) => (u64::from(length), 0),
            Marker::Str8 | Marker::Bin8 => (length(1)?, 0),
            Marker::Str16 | Marker::Bin16 => (length(2)?, 0),
            Marker::Str32 | Marker::Bin32 => (length(4)?, 0),
            Marker::Ext8 => (length(1)? + 1, 0),
            Marker::Ext16 => (length(2)? + 1, 0),
            Marker::Ext32 => (length(4)? + 1, 0),
            Marker::FixArray(length) => (0, u64::from(length)),
            Marker::Array16 => (0, length(2)?),
            Marker::Array32 => (0, length(4)?),
            Marker::FixMap(length) => (0, 2 * u64::from(length)),
            Marker::Map16 => (0, 2 * length(2)?),
            Marker::Map32 => (0, 2 * length(4)?),
        };
        at = at.checked_add(usize::try_from(data).ok()?)?;
        values_left = values_left - 1 + children;
    }
    (at <= bytes.len()).then_some(at)
}

/// The fields of one record, read in order. Those beyond its end read as absent.
pub(crate) struct Fields<'a> {
    rest: &'a [u8],
    left: u32,
}

impl<'a> Fields<'a> {
    pub fn open(mut rest: &'a [u8]) -> Result<Self, Error> {
        let left = rmp::decode::read_array_len(&mut rest).map_err(|_| Error::MalformedRecord)?;
        Ok(Self { rest, left })
    }

    fn take(&mut self) -> bool {
        let present = self.left > 0;
        self.left -= u32::from(present);
        present
    }

    pub fn uint(&mut self) -> Result<u64, Error> {
        if !self.take() {
            return Ok(0);
        }
        rmp::decode::read_int(&mut self.rest).map_err(|_| Error::MalformedRecord)
    }

    pub fn bin(&mut self) -> Result<&'a [u8], Error> {
        if !self.take() {
            return Ok(&[]);
        }
        let length = rmp::decode::read_bin_len(&mut self.rest).map_err(|_| Error::MalformedRecord)?;
        self.rest.split_off(..length as usize).ok_or(Error::MalformedRecord)
    }

    pub fn value<T: DeserializeOwned + Default>(&mut self) -> Result<T, Error> {
        if !self.take() {
            return Ok(T::default());
        }
        rmp_serde::from_slice(self.raw()?).map_err(|_| Error::MalformedRecord)
    }

    fn raw(&mut self) -> Result<&'a [u8], Error> {
        value_len(self.rest).and_then(|length| self.rest.split_off(..length)).ok_or(Error::MalformedRecord)
    }

    /// Skips the fields that a later release appended, and gives what follows the record.
    pub fn close(mut self) -> Result<&'a [u8], Error> {
        while self.take() {
            self.raw()?;
        }
        Ok(self.rest)
    }
}
