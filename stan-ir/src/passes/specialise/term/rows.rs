//! Terms on other rows: a selection of one term's rows, and the rows of several terms put together.

use rustc_hash::FxHashMap;

use super::{Args, Column, Data, Form, Node, Term, Terms};
use crate::ScalarType;

/// A list of row numbers or indices. It is not empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rows {
    /// The numbers, as data.
    pub numbers: Term,
    pub len: usize,
}

/// Some distinct rows of a whole, and a term with a row for each.
#[derive(Clone, Copy)]
pub struct Part {
    pub rows: Rows,
    pub term: Term,
}

/// For each row of a whole, the number of the tile that it comes from, and its row in that tile.
#[derive(Clone)]
pub struct Mosaic(Vec<(u32, u32)>);

impl Mosaic {
    /// All of tile 0.
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).map(|row| (0, row)).collect())
    }

    /// Lays a tile over these rows. Of a repeated row, the last wins.
    pub fn lay(&mut self, terms: &Terms, tile: usize, rows: Rows) {
        let numbers = terms.numbers(rows.numbers);
        (0..rows.len).for_each(|row| self.0[numbers.index(row)] = (tile as u32, row as u32));
    }

    /// For each tile that shows at `rows`: its number, which of `rows` it shows at, and its own rows there.
    pub fn tiles_at(&self, terms: &mut Terms, rows: Rows) -> Vec<(usize, Rows, Rows)> {
        let numbers = terms.numbers(rows.numbers);
        let (mut found, mut slots) = (Vec::new(), FxHashMap::default());
        for position in 0..rows.len {
            let (tile, row) = self.0[numbers.index(position)];
            let slot = *slots.entry(tile).or_insert_with(|| {
                found.push((tile as usize, Vec::new(), Vec::new()));
                found.len() - 1
            });
            found[slot].1.push(position);
            found[slot].2.push(row as usize);
        }
        found.into_iter().map(|(tile, positions, rows)| (tile, terms.list(positions), terms.list(rows))).collect()
    }
}

impl Terms {
    pub fn steps(&mut self, start: usize, step: usize, len: usize) -> Rows {
        Rows { numbers: self.data(Data::steps(start as i64, step as i64, len)), len }
    }

    /// The first `len` rows, in order.
    pub fn all(&mut self, len: usize) -> Rows {
        self.steps(0, 1, len)
    }

    pub fn list(&mut self, numbers: Vec<usize>) -> Rows {
        Rows { len: numbers.len(), numbers: self.column(ScalarType::Int, numbers.into_iter().map(|row| row as u64)) }
    }

    /// Those of `len` rows that pass a test, if there are any.
    pub fn rows_where(&mut self, len: usize, test: impl Fn(usize) -> bool) -> Option<Rows> {
        let passing: Vec<usize> = (0..len).filter(|&row| test(row)).collect();
        (!passing.is_empty()).then(|| self.list(passing))
    }

    /// The term whose rows are these rows of `term`.
    pub fn select(&mut self, term: Term, rows: Rows) -> Term {
        let Some(len) = self.rows(term).filter(|&len| rows.len != len || rows != self.all(len)) else { return term };
        if let Some(&known) = self.selections.get(&(term, rows)) {
            return known;
        }
        let selected = match self.node(term).clone() {
            Node::Data(data) => self.select_data(data, rows),
            Node::Apply(Form::Case, _) => {
                let (parts, mut mosaic) = (self.parts(term, len), Mosaic::new(len));
                parts.iter().enumerate().for_each(|(tile, part)| mosaic.lay(self, tile, part.rows));
                let tiles = mosaic.tiles_at(self, rows).into_iter();
                let parts = tiles.map(|(tile, rows, own)| Part { rows, term: self.select(parts[tile].term, own) });
                let parts = parts.collect();
                self.case(parts)
            }
            Node::Apply(_, args) => {
                let args: Args = args.iter().map(|&arg| self.select(arg, rows)).collect();
                self.rebuild(term, &args)
            }
            Node::Outer(_) => unreachable!("an outer value is uniform"),
        };
        self.selections.insert((term, rows), selected);
        selected
    }

    fn select_data(&mut self, data: Data, rows: Rows) -> Term {
        let numbers = self.numbers(rows.numbers);
        match (&data, numbers.progression()) {
            (&Data::Steps { step, .. }, Some((_, stride))) => {
                self.data(Data::steps(data.word(numbers.index(0)) as i64, step.wrapping_mul(stride), rows.len))
            }
            (Data::Column(column), Some((_, stride @ (0 | 1)))) => {
                let (start, len) = (column.start + numbers.index(0), if stride == 0 { 1 } else { rows.len });
                self.data(Data::column(Column { table: column.table.clone(), start, len }))
            }
            _ => self.column(data.element(), (0..rows.len).map(|row| data.word(numbers.index(row)))),
        }
    }

    /// The parts of a case, or else all `len` rows of the term as one part.
    pub fn parts(&mut self, term: Term, len: usize) -> Vec<Part> {
        let Node::Apply(Form::Case, args) = self.node(term) else { return vec![Part { rows: self.all(len), term }] };
        let rows = |numbers| Rows { numbers, len: self.rows(numbers).unwrap_or(1) };
        args.chunks(2).map(|pair| Part { rows: rows(pair[0]), term: pair[1] }).collect()
    }

    /// The term that is made of these parts, which cover each row once. Parts of one shape become one part.
    pub fn case(&mut self, parts: Vec<Part>) -> Term {
        let (mut alike, mut slots) = (Vec::<Vec<Part>>::new(), FxHashMap::default());
        for outer in parts {
            for inner in self.parts(outer.term, outer.rows.len) {
                let slot = *slots.entry(self.shape(inner.term)).or_insert(alike.len());
                alike.resize_with(slots.len(), Vec::new);
                let numbers = self.select(outer.rows.numbers, inner.rows);
                alike[slot].push(Part { rows: Rows { numbers, ..inner.rows }, ..inner });
            }
        }
        let mut parts: Vec<Part> = alike.iter().map(|parts| self.merge(parts)).collect();
        parts.sort_by_key(|part| self.numbers(part.rows.numbers).index(0));
        match parts[..] {
            [only] => only.term,
            _ => {
                let args = parts.iter().flat_map(|part| [part.rows.numbers, part.term]).collect();
                self.intern(self.element(parts[0].term), Node::Apply(Form::Case, args))
            }
        }
    }

    /// One part for several of one shape, with its rows in ascending order.
    fn merge(&mut self, parts: &[Part]) -> Part {
        let lens: Vec<usize> = parts.iter().map(|part| part.rows.len).collect();
        let [numbers, term] = [|part: &Part| part.rows.numbers, |part: &Part| part.term]
            .map(|field| self.stack(&parts.iter().map(field).collect::<Vec<_>>(), &lens));
        let order = self.ascending(Rows { numbers, len: lens.iter().sum() });
        Part { rows: Rows { numbers: self.select(numbers, order), ..order }, term: self.select(term, order) }
    }

    /// The selection that sorts some indices.
    pub fn ascending(&mut self, rows: Rows) -> Rows {
        let numbers = self.numbers(rows.numbers);
        if (0..rows.len).is_sorted_by_key(|row| numbers.index(row)) {
            return self.all(rows.len);
        }
        let mut order: Vec<usize> = (0..rows.len).collect();
        order.sort_by_key(|&row| numbers.index(row));
        self.list(order)
    }

    /// The rows of terms of one shape, one term after another. `lens` says how many rows each has.
    pub fn stack(&mut self, terms: &[Term], lens: &[usize]) -> Term {
        self.stack_once(terms, lens, &mut FxHashMap::default())
    }

    fn stack_once(&mut self, terms: &[Term], lens: &[usize], done: &mut FxHashMap<Vec<Term>, Term>) -> Term {
        let first = terms[0];
        if terms.len() == 1 || (self.is_uniform(first) && terms.iter().all(|&term| term == first)) {
            return first;
        }
        if let Some(&known) = done.get(terms) {
            return known;
        }
        let stacked = match self.as_applied(first) {
            None => {
                let mut words = Vec::with_capacity(lens.iter().sum());
                for (&term, &len) in terms.iter().zip(lens) {
                    let data = self.numbers(term);
                    words.extend((0..len).map(|row| data.word(row)));
                }
                self.column(self.element(first), words)
            }
            Some((Form::Case, _)) => self.concatenate(terms, lens),
            Some((_, args)) => {
                let stack_of = |position: usize| {
                    let column = terms.iter().filter_map(|&term| Some(self.as_applied(term)?.1[position]));
                    self.stack_once(&column.collect::<Vec<_>>(), lens, done)
                };
                let args: Args = (0..args.len()).map(stack_of).collect();
                self.rebuild(first, &args)
            }
        };
        done.insert(terms.to_vec(), stacked);
        stacked
    }

    /// Like [`stack`](Self::stack), for terms of any shapes.
    pub fn concatenate(&mut self, terms: &[Term], lens: &[usize]) -> Term {
        let mut start = 0;
        let parts = terms.iter().zip(lens).map(|(&term, &len)| {
            start += len;
            Part { rows: self.steps(start - len, 1, len), term }
        });
        let parts = parts.collect();
        self.case(parts)
    }
}
