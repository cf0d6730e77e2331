//! Builds the loop that performs some effects in every row.

use rustc_hash::FxHashMap;

use super::Planner;
use super::runs::Runs;
use crate::passes::specialise::term::{Column, Data, Form, Node, Term};
use crate::{Int, Severity, Staged, Table, TableId, Type, Value, Values};

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Store { buffer: Value, index: Term, value: Term },
    Add { buffer: Value, index: Term, value: Term },
    Check { value: Term, severity: Severity },
}

impl Effect {
    pub fn index(&self) -> Option<Term> {
        if let Self::Store { index, .. } | Self::Add { index, .. } = *self { Some(index) } else { None }
    }

    pub fn value(&self) -> Term {
        *{ *self }.value_mut()
    }

    pub fn value_mut(&mut self) -> &mut Term {
        let (Self::Store { value, .. } | Self::Add { value, .. } | Self::Check { value, .. }) = self;
        value
    }
}

/// The row that is being built, and the values of the terms in scope.
#[derive(Clone)]
struct Row {
    index: Value,
    built: FxHashMap<Term, Value>,
}

impl Row {
    fn new(index: Int) -> Self {
        Self { index: index.value(), built: FxHashMap::default() }
    }
}

impl Planner<'_> {
    pub(super) fn run(&mut self, rows: usize, mut effects: Vec<Effect>) {
        let b = self.b;
        self.arrange(rows, &mut effects);
        if rows == 1 {
            return self.perform(Row::new(b.int(0)), &effects);
        }
        let Some(Runs { starts, lens, regular }) = self.runs(rows, &effects) else {
            return b.int(rows as i64).times(|index| self.perform(Row::new(index), &effects));
        };
        b.int(starts.len as i64).times(|run| {
            let of_run = |this: &mut Self, term| Int::wrap(b, this.value(&mut Row::new(run), term));
            let start = of_run(self, starts.numbers);
            let firsts = regular.iter().map(|&(index, _)| {
                let firsts = self.terms.select(index, starts);
                of_run(self, firsts)
            });
            let firsts: Vec<Int> = firsts.collect();
            of_run(self, lens).times(|offset| {
                let indices =
                    regular.iter().zip(firsts).map(|(&(index, step), first)| (index, (first + offset * step).value()));
                self.perform(Row { built: indices.collect(), ..Row::new(start + offset) }, &effects);
            });
        });
    }

    fn perform(&mut self, mut row: Row, effects: &[Effect]) {
        let (b, row) = (self.b, &mut row);
        for &effect in effects {
            match effect {
                Effect::Store { buffer, index, value } => {
                    b.store(buffer, self.value(row, index), self.value(row, value))
                }
                Effect::Add { buffer, index, value } => {
                    b.add_to(buffer, self.value(row, index), self.value(row, value))
                }
                Effect::Check { value, severity } => b.check(self.value(row, value), severity, || None),
            }
        }
    }

    /// The value of a uniform term.
    pub fn scalar(&mut self, term: Term) -> Value {
        self.at_row(self.b.constant(0_i64), term)
    }

    /// The value in one row of a term that has no case.
    pub fn at_row(&mut self, index: Value, term: Term) -> Value {
        self.value(&mut Row::new(Int::wrap(self.b, index)), term)
    }

    fn value(&mut self, row: &mut Row, term: Term) -> Value {
        let (b, index) = (self.b, Int::wrap(self.b, row.index));
        if let Some(&built) = row.built.get(&term) {
            return built;
        }
        let value = match self.terms.node(term).clone() {
            Node::Outer(value) => value,
            Node::Data(Data::Const(constant)) => b.constant(constant),
            Node::Data(Data::Steps { start, step, .. }) => (index * step + start).value(),
            Node::Data(Data::Column(Column { table, start, .. })) => {
                b.load(self.table(table), (index + start as i64).value())
            }
            Node::Apply(Form::Op(op), args) => {
                b.op(op, &args.iter().map(|&arg| self.value(row, arg)).collect::<Values>())
            }
            Node::Apply(Form::Gather(buffer), args) => {
                b.load_as(Type::Scalar(self.terms.element(term)), buffer, self.value(row, args[0]), 0)
            }
            Node::Apply(Form::Branch, args) => b.if_else(self.value(row, args[0]), |taken| {
                [self.value(&mut row.clone(), args[if taken { 1 } else { 2 }])][..].into()
            })[0],
            Node::Apply(Form::Case, _) => unreachable!("a loop is arranged to have no case"),
        };
        row.built.insert(term, value);
        value
    }

    /// Notes a table that the module already has.
    pub fn know_table(&mut self, id: TableId) {
        self.tables.insert(self.b.module().table(id).words().as_ptr(), id);
    }

    fn table(&mut self, table: Table) -> Value {
        let module = self.b.module();
        self.b.table(*self.tables.entry(table.words().as_ptr()).or_insert_with(|| module.add_table(table)))
    }

    /// The table of these columns of `len` rows, one after another.
    pub(super) fn table_of(&mut self, columns: &[Data], len: usize) -> Value {
        if let Data::Column(Column { table, .. }) = &columns[0]
            && table.words().len() == columns.len() * len
            && columns.iter().zip(table.words().chunks(len)).all(|(data, words)| match data {
                Data::Column(column) => column.words() == words,
                _ => words.iter().enumerate().all(|(row, &word)| data.word(row) == word),
            })
        {
            return self.table(table.clone());
        }
        let words = columns.iter().flat_map(|data| (0..len).map(|row| data.word(row)));
        self.table(Table::new(columns[0].element(), words.collect()))
    }
}
