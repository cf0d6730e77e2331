//! Reads Stan's JSON straight into flat arrays. It is not quite JSON, since NaN and the infinities may be bare words.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::array::MAX_NUMBERS;
use super::error::{sized, tuple_of};
use super::{Array, Datum, Defect, Flaw, JsonError};
use crate::value::Tree;

/// Arrays and objects within one another.
const MAX_NESTING: usize = 128;
/// Variables and fields of tuples in all, counting those of an array of tuples once.
const MAX_NAMES: usize = 1_000_000;
/// The most characters of the text that a message quotes.
const MAX_QUOTED: usize = 40;

pub fn read(text: &str) -> Result<BTreeMap<String, Datum>, JsonError> {
    let mut reader =
        Reader { text: text.trim_start_matches('\u{feff}'), position: 0, nesting: 0, names: &Cell::new(0) };
    let mut variables = BTreeMap::new();
    if reader.peek() != Some(b'{') {
        return Err(reader.expected("an object, such as `{\"N\": 3}`,"));
    }
    reader.members(|reader, name| {
        reader.add_names(1)?;
        let datum = reader.datum()?;
        variables.entry(name.into()).and_modify(|earlier| *earlier = Datum::flawed(Defect::Repeated)).or_insert(datum);
        Ok::<_, JsonError>(())
    })?;
    if reader.peek().is_some() { Err(reader.expected("the end of the text")) } else { Ok(variables) }
}

/// The values that lie in one place of nested arrays, gathered as they are read.
#[derive(Default)]
struct Column {
    /// The length of the arrays at each depth, once one has ended.
    sizes: Vec<Option<usize>>,
    content: Content,
}

/// What the innermost arrays of a column hold.
#[derive(Default)]
enum Content {
    #[default]
    Nothing,
    Numbers(Vec<u64>),
    Tuples(Vec<Column>),
}

impl Column {
    /// The flaw of meeting something unlike what was met at this `depth` before.
    fn ragged(&self, depth: usize, found: String) -> Failure {
        let earlier = match (self.sizes.get(depth), &self.content) {
            (Some(size), _) => sized(size.as_slice()),
            (None, Content::Tuples(fields)) => tuple_of(fields.len()),
            (None, _) => sized(&[]),
        };
        Defect::Ragged { found, earlier }.into()
    }

    /// Adds a number that lies inside `depth` arrays.
    #[inline]
    fn push(&mut self, number: f64, depth: usize) -> Result<(), Failure> {
        match &mut self.content {
            Content::Numbers(numbers) if depth == self.sizes.len() => {
                if numbers.len() == MAX_NUMBERS {
                    return Err(Defect::TooMany(MAX_NUMBERS).into());
                }
                numbers.try_reserve(1).map_err(|_| Defect::OutOfMemory)?;
                numbers.push(number.to_bits());
            }
            Content::Nothing if depth == self.sizes.len() => self.content = Content::Numbers(vec![number.to_bits()]),
            _ => return Err(self.ragged(depth, sized(&[]))),
        }
        Ok(())
    }

    fn finish(self, outer: &[usize]) -> Tree<Array> {
        let sizes: Vec<_> = outer.iter().copied().chain(self.sizes.into_iter().flatten()).collect();
        let numbers = match self.content {
            Content::Tuples(fields) => {
                return Tree::Tuple(fields.into_iter().map(|field| field.finish(&sizes)).collect());
            }
            Content::Numbers(numbers) => numbers,
            Content::Nothing => Vec::new(),
        };
        Tree::Leaf(Array::new(sizes, numbers))
    }
}

/// Why a value was not read to its end. It is boxed to keep the result of reading a number small.
struct Failure(Box<Result<Flaw, JsonError>>);

impl From<JsonError> for Failure {
    fn from(error: JsonError) -> Self {
        Self(Box::new(Err(error)))
    }
}

impl From<Defect> for Failure {
    fn from(defect: Defect) -> Self {
        Self(Box::new(Ok(defect.into())))
    }
}

impl Failure {
    fn map_flaw(self, f: impl FnOnce(Flaw) -> Flaw) -> Self {
        Self(Box::new(self.0.map(f)))
    }
}

#[derive(Clone, Copy)]
struct Reader<'t> {
    text: &'t str,
    position: usize,
    nesting: usize,
    /// Counts towards [`MAX_NAMES`].
    names: &'t Cell<usize>,
}

impl<'t> Reader<'t> {
    /// Reads a variable's value. One with a flaw is an error only if a program uses it, but must still be JSON.
    fn datum(&mut self) -> Result<Datum, JsonError> {
        let (start, mut column) = (*self, Column::default());
        let Err(failure) = self.gather(&mut column, 0) else { return Ok(Datum(Ok(column.finish(&[])))) };
        let flaw = (*failure.0)?;
        *self = start;
        self.skip()?;
        Ok(Datum(Err(flaw)))
    }

    /// Adds a value that lies inside `depth` arrays to `column`.
    #[inline(always)]
    fn gather(&mut self, column: &mut Column, depth: usize) -> Result<(), Failure> {
        match self.peek() {
            Some(b'[') => self.gather_array(column, depth),
            Some(b'{') => self.gather_tuple(column, depth),
            _ => {
                let start = self.position;
                let number = self.scalar()?;
                column.push(number.ok_or_else(|| Defect::NotNumber(abridged(&self.text[start..self.position])))?, depth)
            }
        }
    }

    fn gather_array(&mut self, column: &mut Column, depth: usize) -> Result<(), Failure> {
        if depth == column.sizes.len() {
            if !matches!(column.content, Content::Nothing) {
                return Err(column.ragged(depth, "an array".to_owned()));
            }
            column.sizes.push(None);
        }
        let size = self.items(b']', |reader, position| {
            reader.gather(column, depth + 1).map_err(|failure| failure.map_flaw(|flaw| flaw.in_element(position)))
        })?;
        if *column.sizes[depth].get_or_insert(size) == size {
            Ok(())
        } else {
            Err(column.ragged(depth, sized(&[size])))
        }
    }

    fn gather_tuple(&mut self, column: &mut Column, depth: usize) -> Result<(), Failure> {
        let starts = self.field_starts()?;
        if matches!(column.content, Content::Nothing) && depth == column.sizes.len() {
            self.add_names(starts.len())?;
            column.content = Content::Tuples(starts.iter().map(|_| Column::default()).collect());
        }
        match &mut column.content {
            Content::Tuples(fields) if fields.len() == starts.len() && depth == column.sizes.len() => {
                fields.iter_mut().zip(starts).try_for_each(|(field, (slot, mut reader))| {
                    reader.gather(field, 0).map_err(|failure| failure.map_flaw(|flaw| flaw.in_field(slot - 1)))
                })
            }
            _ => Err(column.ragged(depth, tuple_of(starts.len()))),
        }
    }

    /// Passes over a tuple, whose keys may come in any order, and gives each key with a reader at its field.
    fn field_starts(&mut self) -> Result<SmallVec<[(usize, Self); 4]>, Failure> {
        let mut fields = SmallVec::<[_; 4]>::new();
        self.members(|reader, key| {
            let slot = key.parse().ok().filter(|_| fields.len() < MAX_NAMES).ok_or(Defect::NotTuple)?;
            fields.push((slot, *reader));
            Ok::<_, Failure>(reader.skip()?)
        })?;
        fields.sort_unstable_by_key(|&(slot, _)| slot);
        let is_tuple = !fields.is_empty() && fields.iter().map(|&(slot, _)| slot).eq(1..=fields.len());
        if is_tuple { Ok(fields) } else { Err(Defect::NotTuple.into()) }
    }

    fn add_names(&self, count: usize) -> Result<(), JsonError> {
        self.names.set(self.names.get() + count);
        match self.names.get() {
            ..=MAX_NAMES => Ok(()),
            _ => Err(self.expected("at most 1000000 variables and fields of tuples")),
        }
    }

    fn skip(&mut self) -> Result<(), JsonError> {
        match self.peek() {
            Some(b'[') => self.items(b']', |reader, _| reader.skip()).map(drop),
            Some(b'{') => self.members(|reader, _| reader.skip()),
            _ => self.scalar().map(drop),
        }
    }

    /// Reads the object that starts here; `member` reads each key's value.
    fn members<E: From<JsonError>>(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'t, str>) -> Result<(), E>,
    ) -> Result<(), E> {
        let each = |reader: &mut Self, _| {
            if reader.peek() != Some(b'"') {
                return Err(reader.expected("a name in double quotes").into());
            }
            let key = reader.string()?;
            if !reader.eat(b':') {
                return Err(reader.expected("`:`").into());
            }
            member(reader, key)
        };
        self.items(b'}', each).map(drop)
    }

    /// Reads the list that starts here and ends with `close`, and gives its length; `item` reads each of its items.
    fn items<E: From<JsonError>>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self, usize) -> Result<(), E>,
    ) -> Result<usize, E> {
        if self.nesting == MAX_NESTING {
            return Err(self.expected("at most 128 arrays and objects within one another").into());
        }
        self.nesting += 1;
        self.position += 1;
        let mut count = 0;
        while !self.eat(close) {
            if count > 0 && !self.eat(b',') {
                return Err(self.expected(if close == b']' { "`,` or `]`" } else { "`,` or `}`" }).into());
            }
            item(self, count)?;
            count += 1;
        }
        self.nesting -= 1;
        Ok(count)
    }

    /// Reads a value that is no array or object, and gives the number that it stands for, if any.
    #[inline(always)]
    fn scalar(&mut self) -> Result<Option<f64>, JsonError> {
        let rest = &self.text.as_bytes()[self.position..];
        match fast_float2::parse_partial(rest) {
            Ok((number, len)) if !rest.get(len).is_some_and(is_in_word) => {
                self.position += len;
                Ok(Some(number))
            }
            _ => self.keyword_or_string(),
        }
    }

    fn keyword_or_string(&mut self) -> Result<Option<f64>, JsonError> {
        if self.peek() == Some(b'"') {
            let text = self.string()?;
            return Ok(fast_float2::parse(&*text).ok().filter(|_| !text.contains(|c: char| c.is_ascii_digit())));
        }
        let word = self.word();
        let number = match word {
            "null" => None,
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ => return Err(self.expected("a value")),
        };
        self.position += word.len();
        Ok(number)
    }

    fn string(&mut self) -> Result<Cow<'t, str>, JsonError> {
        let rest = &self.text[self.position + 1..];
        let len = rest.bytes().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count();
        if rest[len..].starts_with('"') {
            self.position += len + 2;
            return Ok(rest[..len].into());
        }
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.position..]).into_iter::<String>();
        let string = strings.next().and_then(Result::ok).ok_or_else(|| self.expected("a well-formed string"))?;
        self.position += strings.byte_offset();
        Ok(string.into())
    }

    /// The number or keyword that starts here.
    fn word(&self) -> &'t str {
        let rest = &self.text[self.position..];
        &rest[..rest.bytes().take_while(is_in_word).count()]
    }

    /// Passes over white space, and gives the next byte.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.position)?.is_ascii_whitespace() {
            self.position += 1;
        }
        Some(bytes[self.position])
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.position += usize::from(is_next);
        is_next
    }

    fn expected(&self, expected: &'static str) -> JsonError {
        let (before, rest) = self.text.split_at(self.position);
        let found = match (self.word(), rest.chars().next()) {
            (_, None) => "the end of the text".to_owned(),
            ("", Some(next)) if next.is_control() => format!("`{}`", next.escape_debug()),
            ("", Some(next)) => format!("`{next}`"),
            (word, _) => format!("`{}`", abridged(word)),
        };
        let mut lines = before.rsplit('\n');
        let column = lines.next().map_or(0, |line| line.chars().count()) + 1;
        JsonError { line: lines.count() + 1, column, expected, found }
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

fn abridged(text: &str) -> String {
    text.char_indices().nth(MAX_QUOTED).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
