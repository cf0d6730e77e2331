//! A model cut down to a minibatch, whose rows are chosen at run time.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use stanlift_front::source::Span;
use stanlift_front::typed::{Program, VariableId};
use stanlift_front::types::Type;
use stanlift_ir::{Buffer, Int, Real, Table};

use super::declaration::Declared;
use super::{Constant, Extent, Model, Part};
use crate::data::count;
use crate::library::transforms::Free;
use crate::program::Frame;
use crate::value::{Dims, Form, Tensor, Tree};
use crate::variational::{Division, Obstacle, Unsuitable};

/// A size that can be divided, and how finely.
pub struct Minibatch {
    size: VariableId,
    total: usize,
    rows: usize,
    division: Division,
}

/// A [`Minibatch`] in the function that takes its rows.
pub struct Batch<'a, 'm> {
    plan: &'m Minibatch,
    /// The model of all the rows.
    pub whole: &'m Model,
    rows: Buffer<'a, Int<'a>>,
}

impl Model {
    /// The value of an `int` of the data or the transformed data.
    pub fn size(&self, name: &str) -> Result<i64, Unsuitable> {
        self.named_size(name).map(|(_, value)| value)
    }

    fn named_size(&self, name: &str) -> Result<(VariableId, i64), Unsuitable> {
        let program: &Program = &self.program;
        let found = self.constants.iter().find(|&(&id, _)| program[id].name == name && program[id].ty == Type::Int);
        let (&id, value) = found.ok_or_else(|| Obstacle::NoSuchSize(name.to_owned()))?;
        Ok((id, value.leaf().table.words()[0].cast_signed()))
    }
}

impl Minibatch {
    pub fn new(model: &Model, name: &str, rows: usize, guided: bool) -> Result<Self, Unsuitable> {
        let (size, total) = model.named_size(name)?;
        if rows == 0 || rows as u64 > total.max(0) as u64 {
            return Err(Obstacle::BatchSize { rows, total }.into());
        }
        let division = Division::of(&model.program, size, guided)?;
        if division.terms.is_empty() {
            return Err(Obstacle::NothingToDivide(name.to_owned()).into());
        }
        Ok(Self { size, total: total as usize, rows, division })
    }

    /// Reads the rows from `input`, from position `first` on, and binds the size and the data to those of the batch.
    pub fn gather<'a, 'm>(
        &'m self,
        whole: &'m Model,
        frame: &Frame<'a>,
        input: Buffer<'a, Real<'a>>,
        first: usize,
    ) -> Batch<'a, 'm> {
        let (b, len) = (frame.cx.b, frame.cx.b.int(self.rows as i64));
        let (rows, cx) = (Buffer::new(len), frame.cx.about("the minibatch", whole.program[self.size].span));
        len.times(|k| {
            rows.set(k, cx.checked_index(input.get(k + first as i64).to_int() + 1, b.int(self.total as i64)))
        });
        let batch = Batch { plan: self, whole, rows };
        frame.bind(self.size, len.into(), false);
        let mut data: Vec<_> = whole.constants.iter().filter(|(id, _)| self.division.read.contains(id)).collect();
        data.sort_by_key(|&(id, _)| id);
        for (&variable, constant) in data.into_iter().filter(|(id, _)| batch.divides(**id)) {
            frame.bind(variable, batch.gathered(constant.leaf(), self.division.axes[&variable], frame).into(), false);
        }
        batch
    }

    fn narrowed(&self, extent: &Extent, axis: usize) -> Extent {
        let mut narrowed = extent.clone();
        narrowed.sizes[axis] = self.rows;
        narrowed
    }
}

impl<'a> Batch<'a, '_> {
    /// Whether a variable has the rows as a dimension.
    pub fn divides(&self, variable: VariableId) -> bool {
        self.plan.division.axes.contains_key(&variable)
    }

    /// The terms that belong to rows, and their weight.
    pub fn weights(&self) -> (FxHashSet<Span>, f64) {
        (self.plan.division.terms.clone(), self.scale())
    }

    fn scale(&self) -> f64 {
        self.plan.total as f64 / self.plan.rows as f64
    }

    /// The model whose variables have the sizes of the batch.
    pub fn narrowed(&self, model: &Model) -> Model {
        let mut narrowed = model.clone();
        for (variable, &axis) in &self.plan.division.axes {
            if let Some(Tree::Leaf(Part { extent, .. })) = narrowed.storage.get_mut(variable) {
                *extent = self.plan.narrowed(extent, axis);
            }
        }
        narrowed
    }

    /// The batch's part of some data. It is copied from a table in which each row lies together, to spare the cache.
    fn gathered(&self, Constant { extent, table }: &Constant, axis: usize, frame: &Frame<'a>) -> Tensor<'a> {
        let (b, in_memory) = (frame.cx.b, extent.in_memory_order());
        let arrays = in_memory.len() - extent.form.rank();
        let position = if axis < arrays { axis } else { arrays + in_memory.len() - 1 - axis };
        let (outer, inner, total) = (count(&in_memory[..position]), count(&in_memory[position + 1..]), self.plan.total);
        let runs = (0..total).flat_map(|row| (0..outer).map(move |k| (k * total + row) * inner));
        let by_row = || runs.flat_map(|start| &table.words()[start..start + inner]).copied().collect();
        let table = if outer == 1 { table.clone() } else { Table::new(table.element(), by_row()) };

        let cube = |sizes: [usize; 3]| Extent { kind: extent.kind, form: Form::Scalar, sizes: sizes.into() }.stage(b);
        let source = Tensor::in_table(cube([total, outer, inner]), table);
        let batch = Tensor::allocate(cube([outer, self.plan.rows, inner]));
        // In the order of the writes, whose stride would be a batch: a power of two, on which cache lines collide.
        cube([outer, self.plan.rows, inner])
            .for_each(|index| batch.set(index, source.at(&[self.rows.get(index[1]), index[0], index[2]])));
        batch.reshaped(extent.form, &self.plan.narrowed(extent, axis).stage(b).dims)
    }

    /// Binds a parameter of `model` to its rows in the batch. Its Jacobian stands for those of all the rows.
    pub fn constrain(&self, model: &Model, frame: &Frame<'a>, declared: Declared<'a>, point: Buffer<'a, Real<'a>>) {
        let (b, rows, axis) = (frame.cx.b, self.rows, self.plan.division.axes[&declared.variable()]);
        let part = model.storage[&declared.variable()].leaf();
        let (shape, of_all_rows) = (self.plan.narrowed(&part.extent, axis).stage(b), part.free(b, point));
        let (whole_element, batch_element) = (part.extent.stage(b).of_element(), shape.of_element());
        let free: Free = Rc::new(move |outer: &[Int<'a>], mut k: Int<'a>| {
            let mut outer = Dims::from(outer);
            if let Some(axis) = axis.checked_sub(outer.len()) {
                let mut inner = batch_element.index_at(k);
                inner[axis] = rows.get(inner[axis]);
                k = whole_element.position(&inner);
            } else {
                outer[axis] = rows.get(outer[axis]);
            }
            of_all_rows(&outer, k)
        });
        let jacobian = b.cell(b.real(0.0));
        let value = declared.constrain(frame, &Tree::Leaf((shape, free)), jacobian).map(Tensor::stored);
        frame.cx.target.add(jacobian.get() * self.scale());
        frame.bind(declared.variable(), value, true);
    }
}
