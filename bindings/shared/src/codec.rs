//! Values as bytes. Users store these, so a tag never changes its meaning.
//!
//! A value is a tag of one byte and then its content, made of little-endian words of 64 bits. Text, a flat array, a list
//! and a record each begin with their length, and a record's fields are each a text and a value.

use std::collections::TryReserveError;

use crate::arguments::FromValue;
use crate::{Array, Kind, Value};

const NULL: u8 = 0;
const WHOLE: u8 = 1;
const NUMBER: u8 = 2;
const TEXT: u8 = 3;
const NUMBERS: u8 = 4;
const LIST: u8 = 5;
const RECORD: u8 = 6;
const BOOL: u8 = 7;
const BYTES: u8 = 8;
const TUPLE: u8 = 9;
/// Whether it is complex, and then its shape as a list and its numbers as a flat array.
const SHAPED: u8 = 10;

/// Keeps damaged bytes from exhausting the stack.
const MAX_NESTING: usize = 1024;

/// Appends a value that is made only of what has a tag.
pub fn encode(value: &Value, out: &mut Vec<u8>) -> Result<(), TryReserveError> {
    let mut length = 0_usize;
    put(value, &mut |bytes| length = length.saturating_add(bytes.len()));
    out.try_reserve_exact(length)?;
    put(value, &mut |bytes| out.extend_from_slice(bytes));
    Ok(())
}

/// Takes the bytes of a value, piece by piece.
type Out<'a> = &'a mut dyn FnMut(&[u8]);

fn put(value: &Value, out: Out) {
    match value {
        Value::Null => out(&[NULL]),
        Value::Whole(number) => begin(WHOLE, *number, out),
        Value::Number(number) => begin(NUMBER, number.to_bits(), out),
        Value::Bool(flag) => begin(BOOL, u64::from(*flag), out),
        Value::Text(text) => put_bytes(TEXT, text.as_bytes(), out),
        Value::Bytes(bytes) => put_bytes(BYTES, bytes, out),
        Value::Array(Array { kind: Kind::Real, shape, numbers }) if shape.len() == 1 => put_numbers(numbers, out),
        Value::Array(Array { kind: kind @ (Kind::Real | Kind::Complex), shape, numbers }) => {
            begin(SHAPED, u64::from(*kind == Kind::Complex), out);
            put(&Value::list(shape.iter().copied()), out);
            put_numbers(numbers, out);
        }
        Value::List(items) | Value::Tuple(items) => {
            begin(if matches!(value, Value::List(_)) { LIST } else { TUPLE }, items.len() as u64, out);
            items.iter().for_each(|item| put(item, out));
        }
        Value::Record(fields) => {
            begin(RECORD, fields.len() as u64, out);
            for (name, value) in fields {
                put_bytes(TEXT, name.as_bytes(), out);
                put(value, out);
            }
        }
        other => unreachable!("a fit does not store {}", other.describe()),
    }
}

fn put_bytes(tag: u8, bytes: &[u8], out: Out) {
    begin(tag, bytes.len() as u64, out);
    out(bytes);
}

fn put_numbers(numbers: &[f64], out: Out) {
    begin(NUMBERS, numbers.len() as u64, out);
    match cfg!(target_endian = "little") {
        true => out(bytemuck::cast_slice(numbers)),
        false => numbers.iter().for_each(|number| out(&number.to_le_bytes())),
    }
}

fn begin(tag: u8, word: u64, out: Out) {
    out(&[tag]);
    out(&word.to_le_bytes());
}

/// The value that fills `bytes`.
pub fn decode(mut bytes: &[u8]) -> Option<Value> {
    take(&mut bytes, 0).filter(|_| bytes.is_empty())
}

fn take(bytes: &mut &[u8], nesting: usize) -> Option<Value> {
    let tag = *bytes.split_off_first().filter(|_| nesting < MAX_NESTING)?;
    if tag == NULL {
        return Some(Value::Null);
    }
    let word = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
    let length = usize::try_from(word).ok();
    Some(match tag {
        WHOLE => Value::Whole(word),
        NUMBER => Value::Number(f64::from_bits(word)),
        TEXT => str::from_utf8(bytes.split_off(..length?)?).ok()?.into(),
        NUMBERS => {
            let words = bytes.split_off(..length?.checked_mul(8)?)?.as_chunks().0;
            Vec::from_iter(words.iter().copied().map(f64::from_le_bytes)).into()
        }
        LIST => Value::List((0..word).map(|_| take(bytes, nesting + 1)).collect::<Option<_>>()?),
        TUPLE => Value::Tuple((0..word).map(|_| take(bytes, nesting + 1)).collect::<Option<_>>()?),
        BOOL => Value::Bool(word != 0),
        BYTES => Value::Bytes(bytes.split_off(..length?)?.to_vec()),
        SHAPED => {
            let (kind, width) = if word == 0 { (Kind::Real, 1) } else { (Kind::Complex, 2) };
            let shape = Vec::<usize>::from_value(take(bytes, nesting + 1)?).ok()?;
            let numbers = Vec::<f64>::from_value(take(bytes, nesting + 1)?).ok()?;
            let count = shape.iter().copied().try_fold(width, usize::checked_mul)?;
            (count == numbers.len()).then_some(Value::Array(Array { kind, shape, numbers }))?
        }
        RECORD => {
            let field = |_| match (take(bytes, nesting + 1)?, take(bytes, nesting + 1)?) {
                (Value::Text(name), value) => Some((name, value)),
                _ => None,
            };
            Value::Record((0..word).map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
