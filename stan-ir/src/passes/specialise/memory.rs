//! What buffers hold, as terms. A buffer gets memory only when code that is not specialised needs it.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::query::{Demand, Goal, Planner, cost};
use super::term::{Form, Mosaic, Part, Rows, Term};
use crate::{Op, Origin, Scalar, ScalarType, Value};

/// A load that finds more shapes than this computes them into a buffer.
const MAX_SHAPES: usize = 12;

/// What some elements of a buffer hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tile {
    Unspecified,
    /// Those of a buffer of the new function.
    Resident(Value),
    Term(Term),
}

/// An `add_to` that reaches some element from several rows, and has not been carried out yet.
#[derive(Clone, Copy)]
struct Addition {
    indices: Rows,
    term: Term,
    origin: Origin,
}

#[derive(Clone)]
struct Contents {
    element: ScalarType,
    len: usize,
    tiles: Vec<Tile>,
    /// `None` if one tile covers the buffer.
    mosaic: Option<Mosaic>,
    additions: Vec<Addition>,
}

/// The contents of the buffers that are tracked, by their names in the old function.
#[derive(Clone, Default)]
pub(super) struct Buffers(FxHashMap<Value, Rc<Contents>>);

impl Buffers {
    /// Gives one buffer the contents that it had `earlier`.
    pub fn revert(&mut self, buffer: Value, earlier: &Self) {
        self.0.insert(buffer, Rc::clone(&earlier.0[&buffer]));
    }
}

pub(super) struct Memory<'a> {
    pub planner: Planner<'a>,
    pub buffers: Buffers,
    /// The resident buffers that terms have gathered from, and so may never change.
    frozen: FxHashSet<Value>,
    /// How many rows of each dear term loads have taken to compute for themselves.
    forwarded: FxHashMap<Term, usize>,
}

impl<'a> Memory<'a> {
    pub fn new(planner: Planner<'a>) -> Self {
        Self { planner, buffers: Buffers::default(), frozen: FxHashSet::default(), forwarded: FxHashMap::default() }
    }

    /// Starts to track a buffer, or replaces all its contents.
    pub fn track(&mut self, buffer: Value, element: ScalarType, len: usize, tile: Tile) {
        let contents = Contents { element, len, tiles: vec![tile], mosaic: None, additions: Vec::new() };
        self.buffers.0.insert(buffer, Rc::new(contents));
    }

    pub fn forget(&mut self, buffer: Value) {
        self.buffers.0.remove(&buffer);
    }

    /// The length of a buffer, if it is tracked.
    pub fn len(&self, buffer: Value) -> Option<usize> {
        self.buffers.0.get(&buffer).map(|contents| contents.len)
    }

    fn only_tile(&self, buffer: Value) -> Option<Tile> {
        let contents = self.buffers.0.get(&buffer)?;
        (contents.mosaic.is_none() && contents.additions.is_empty()).then(|| contents.tiles[0])
    }

    /// Whether nothing that depends on parameters has ever been put in a buffer since it was last overwritten whole.
    pub fn holds_data(&self, buffer: Value) -> bool {
        let is_data = |tile: &Tile| match *tile {
            Tile::Unspecified => true,
            Tile::Resident(_) => false,
            Tile::Term(term) => self.planner.terms.is_data(term),
        };
        self.buffers.0.get(&buffer).is_some_and(|contents| {
            contents.tiles.iter().all(is_data) && contents.additions.iter().all(|it| is_data(&Tile::Term(it.term)))
        })
    }

    /// The elements of a buffer of reals, if they are data.
    pub fn reals(&mut self, buffer: Value) -> Option<Vec<f64>> {
        let all = self.planner.terms.all(self.len(buffer).filter(|_| self.holds_data(buffer))?);
        let term = self.read(buffer, all);
        let data = self.planner.terms.as_data(term)?;
        Some((0..all.len).map(|row| data.real(row)).collect())
    }

    /// Memory with the present contents of a tracked buffer, which will never change.
    pub fn freeze(&mut self, buffer: Value) -> Value {
        let memory = self.place(buffer, false);
        self.frozen.insert(memory);
        memory
    }

    /// The memory of a buffer, if that is up to date and, for a buffer that `will_change`, may do so.
    pub fn residence(&self, buffer: Value, will_change: bool) -> Option<Value> {
        let Tile::Resident(memory) = self.only_tile(buffer)? else { return None };
        (!will_change || !self.frozen.contains(&memory)).then_some(memory)
    }

    /// Gives a tracked buffer such memory.
    pub fn place(&mut self, buffer: Value, will_change: bool) -> Value {
        if let Some(memory) = self.residence(buffer, will_change) {
            return memory;
        }
        let (b, Contents { element, len, .. }) = (self.planner.b, &*self.buffers.0[&buffer]);
        let (element, len) = (*element, *len);
        let memory = if self.only_tile(buffer) == Some(Tile::Unspecified) {
            b.alloc(element, b.constant(len as i64), None)
        } else {
            let all = self.planner.terms.all(len);
            let term = self.read(buffer, all);
            if will_change {
                self.planner.copy(term, len)
            } else {
                let memory = self.planner.view(term, len);
                if self.planner.terms.is_data(term) {
                    return memory;
                }
                // A view may be memory that others have too.
                self.frozen.insert(memory);
                memory
            }
        };
        self.track(buffer, element, len, Tile::Resident(memory));
        memory
    }

    /// The elements at these indices, which are in bounds.
    pub fn load(&mut self, buffer: Value, indices: Rows) -> Term {
        let term = self.read(buffer, indices);
        match self.planner.terms.as_applied(term) {
            Some((Form::Case, args)) if args.len() > 2 * MAX_SHAPES => {
                self.place(buffer, false);
                self.read(buffer, indices)
            }
            _ => term,
        }
    }

    fn read(&mut self, buffer: Value, indices: Rows) -> Term {
        self.carry_out_additions(buffer);
        let contents = Rc::clone(&self.buffers.0[&buffer]);
        let indices = if self.planner.terms.is_uniform(indices.numbers) { Rows { len: 1, ..indices } } else { indices };
        let Some(mosaic) = &contents.mosaic else { return self.fetch(&contents, 0, indices) };
        let tiles = mosaic.tiles_at(&mut self.planner.terms, indices).into_iter();
        let parts = tiles.map(|(tile, rows, own)| Part { rows, term: self.fetch(&contents, tile, own) });
        let parts = parts.collect();
        self.planner.terms.case(parts)
    }

    fn fetch(&mut self, contents: &Contents, tile: usize, rows: Rows) -> Term {
        let element = contents.element;
        match contents.tiles[tile] {
            Tile::Unspecified => self.planner.terms.constant(Scalar::from_bits(element, 0)),
            Tile::Resident(memory) => {
                self.frozen.insert(memory);
                self.planner.terms.gather(element, memory, rows.numbers)
            }
            Tile::Term(term) => {
                if self.planner.recall(term).is_none() {
                    if self.pays_to_forward(term, rows) {
                        return self.planner.terms.select(term, rows);
                    }
                    // The elements of a small vector are often one computation, as those of a simplex are.
                    let near =
                        &contents.tiles[tile.saturating_sub(MAX_SHAPES)..contents.tiles.len().min(tile + MAX_SHAPES)];
                    let others =
                        near.iter().filter_map(|tile| if let Tile::Term(other) = *tile { Some(other) } else { None });
                    self.planner.materialise_together(&[term].into_iter().chain(others).collect::<Vec<_>>());
                }
                let source = self.planner.materialise(term);
                self.planner.terms.select(source, rows)
            }
        }
    }

    /// Whether to compute these rows of a term where they are used, rather than all of them in advance.
    fn pays_to_forward(&mut self, term: Term, rows: Rows) -> bool {
        let terms = &mut self.planner.terms;
        let Some(len) = terms.rows(term) else { return true };
        if !matches!(terms.as_applied(term), Some((Form::Op(_) | Form::Branch | Form::Case, _)))
            || rows == terms.all(len)
        {
            return true;
        }
        let repeats_little = rows.len <= terms.key(rows.numbers).count * 3 / 2;
        // Many loads of a few rows each would each get a copy of the code.
        let makes_few_copies = rows.len * 8 >= len || cost::of(terms, term) <= cost::LOOKUP;
        if !repeats_little || len <= 4 || terms.is_cheap(term) {
            return repeats_little && (len <= 4 || makes_few_copies);
        }
        let forwarded = self.forwarded.entry(term).or_default();
        *forwarded += rows.len;
        rows.len * 32 >= len && rows.len * 4 <= len * 3 && *forwarded <= len
    }

    pub fn store(&mut self, buffer: Value, indices: Rows, term: Term) {
        let Contents { element, len, .. } = *self.buffers.0[&buffer];
        if indices == self.planner.terms.all(len) {
            return self.track(buffer, element, len, Tile::Term(term));
        }
        self.carry_out_additions(buffer);
        let contents = Rc::make_mut(self.buffers.0.get_mut(&buffer).expect("the buffer is tracked"));
        contents.mosaic.get_or_insert_with(|| Mosaic::new(len)).lay(&self.planner.terms, contents.tiles.len(), indices);
        contents.tiles.push(Tile::Term(term));
    }

    pub fn add_to(&mut self, buffer: Value, indices: Rows, term: Term) {
        if self.buffers.0[&buffer].additions.is_empty() && self.are_distinct(indices) {
            let old = self.load(buffer, indices);
            let sum = self.planner.terms.op(Op::Add, &[old, term]);
            return self.store(buffer, indices, sum);
        }
        let contents = Rc::make_mut(self.buffers.0.get_mut(&buffer).expect("the buffer is tracked"));
        contents.additions.push(Addition { indices, term, origin: self.planner.b.origin() });
    }

    pub fn are_distinct(&self, indices: Rows) -> bool {
        let numbers = self.planner.terms.numbers(indices.numbers);
        if let Some((_, step)) = numbers.progression() {
            return step != 0 || indices.len == 1;
        }
        let mut seen = vec![false; numbers.greatest_index() + 1];
        (0..indices.len).all(|row| !std::mem::replace(&mut seen[numbers.index(row)], true))
    }

    fn carry_out_additions(&mut self, buffer: Value) {
        let contents = self.buffers.0.get_mut(&buffer).expect("the buffer is tracked");
        if contents.additions.is_empty() {
            return;
        }
        let (len, mut additions) = (contents.len, std::mem::take(&mut Rc::make_mut(contents).additions));
        while let Some(&Addition { indices, origin, .. }) = additions.last() {
            let planner = &mut self.planner;
            if planner.terms.is_uniform(indices.numbers) {
                let alike = additions.extract_if(.., |other| other.indices.numbers == indices.numbers);
                let demand =
                    |it: Addition| Demand { goal: Goal::Sum, rows: it.indices.len, term: it.term, origin: it.origin };
                let total = planner.total(alike.map(demand).collect());
                self.add_to(buffer, Rows { len: 1, ..indices }, total);
            } else {
                let alike: Vec<Term> = additions.extract_if(.., |it| it.indices == indices).map(|it| it.term).collect();
                let sum = planner.terms.sum(alike);
                let (totals, all) =
                    (planner.b.at(origin, || planner.scatter(sum, indices, len)), planner.terms.all(len));
                self.add_to(buffer, all, totals);
            }
        }
    }
}
