//! Values that are known before the model's functions are lowered, and how they come to be known.

use std::cell::Cell;

use stanlift_ir::{Buffer, Builder, Function, Inst, Int, Length, Real, ScalarType, Table, Type};

use crate::data::count;
use crate::value::{Dims, Form, Kind, Number, Shape, Tensor};

/// A [`Shape`] whose sizes are known; or, where they are options, one whose sizes may have to wait for a run.
#[derive(Clone, Debug)]
pub struct Extent<Size = usize> {
    pub kind: Kind,
    pub form: Form,
    pub sizes: Vec<Size>,
}

impl Extent {
    /// The sizes, from the dimension that varies slowest in memory to the fastest.
    pub fn in_memory_order(&self) -> Vec<usize> {
        let mut sizes = self.sizes.clone();
        sizes[self.sizes.len() - self.form.rank()..].reverse();
        sizes
    }

    /// The sizes as data give them, which end in 2 if the numbers are complex.
    pub fn in_data(&self) -> Vec<usize> {
        self.sizes.iter().copied().chain((self.kind == Kind::Complex).then_some(2)).collect()
    }

    /// How many words of a table it takes.
    pub fn words(&self) -> usize {
        count(&self.in_data())
    }

    pub fn stage<'a>(&self, b: &'a Builder) -> Shape<'a> {
        Shape::new(b, self.kind, self.form, &self.sizes.iter().map(|&size| b.int(size as i64)).collect::<Dims>())
    }
}

/// A tensor whose numbers are known.
#[derive(Clone, Debug)]
pub struct Constant {
    pub extent: Extent,
    /// The numbers, in memory order.
    pub table: Table,
}

impl Constant {
    /// The tensor, made of nothing but constants and a table.
    pub fn stage<'a>(&self, b: &'a Builder) -> Tensor<'a> {
        if self.extent.sizes.is_empty() {
            let part = |k| b.constant(self.table.get(k as i64).expect("a scalar's table holds its parts"));
            return Number::from_parts(b, self.extent.kind, part).into();
        }
        Tensor::in_table(self.extent.stage(b), self.table.clone())
    }
}

/// A [`Constant`] with gaps for what only a run can tell.
pub struct Pending {
    extent: Extent<Option<usize>>,
    table: Option<Table>,
}

/// The output of a scratch function. It takes whatever is asked for and did not fold to a constant.
pub struct Questions<'a> {
    output: Buffer<'a, Real<'a>>,
    len: Cell<Int<'a>>,
}

impl<'a> Questions<'a> {
    /// Makes the function an entry point with no input and a growable output.
    pub fn new(b: &'a Builder) -> Self {
        b.param(Type::Buffer(ScalarType::Real, Length::Fixed(0)));
        let output = Buffer::wrap(b, b.output(Type::Buffer(ScalarType::Real, Length::Growable)));
        Self { output, len: Cell::new(b.int(0)) }
    }

    /// Whether a scratch function answers any question, or may fail or print.
    pub fn must_run(function: &Function) -> bool {
        let acts = |inst: &Inst| matches!(inst, Inst::Reserve { .. } | Inst::Check { .. } | Inst::Kernel(_));
        function.body.any(&mut |inst| acts(inst) || inst.is_observable())
    }

    pub fn size(&self, size: Int<'a>) -> Option<usize> {
        let known = size.known().map(|size| size.max(0) as usize);
        if known.is_none() {
            self.output.set(self.append(size.builder().int(1)), size);
        }
        known
    }

    pub fn extent(&self, shape: &Shape<'a>) -> Extent<Option<usize>> {
        Extent { kind: shape.kind, form: shape.form, sizes: shape.dims.iter().map(|&size| self.size(size)).collect() }
    }

    pub fn constant(&self, tensor: &Tensor<'a>) -> Pending {
        let (b, extent, table) = (tensor.builder, self.extent(tensor), tensor.table());
        if table.is_none() {
            let (buffer, len) = (tensor.buffer(), tensor.count() * tensor.kind.width());
            let start = self.append(len);
            len.times(|k| match tensor.kind {
                Kind::Int => self.output.set(start + k, Buffer::<Int>::wrap(b, buffer).get(k)),
                _ => self.output.set(start + k, Buffer::<Real>::wrap(b, buffer).get(k)),
            });
        }
        Pending { extent, table }
    }

    /// Makes room for `len` more reals, and gives the position of the first.
    fn append(&self, len: Int<'a>) -> Int<'a> {
        let start = self.len.replace(self.len.get() + len);
        self.output.reserve(start + len);
        start
    }
}

/// What a scratch function wrote. It is read in the order in which the [`Questions`] were asked.
pub struct Answers(pub std::vec::IntoIter<f64>);

impl Answers {
    pub fn size(&mut self, known: Option<usize>) -> usize {
        known.unwrap_or_else(|| self.0.next().expect("every question is answered") as usize)
    }

    pub fn extent(&mut self, pending: &Extent<Option<usize>>) -> Extent {
        let sizes = pending.sizes.iter().map(|&size| self.size(size)).collect();
        Extent { kind: pending.kind, form: pending.form, sizes }
    }

    pub fn constant(&mut self, pending: &Pending) -> Constant {
        let extent = self.extent(&pending.extent);
        let table = pending.table.clone().unwrap_or_else(|| {
            let numbers = self.0.by_ref().take(extent.words());
            if extent.kind == Kind::Int { Table::ints(numbers.map(|n| n as i64)) } else { Table::reals(numbers) }
        });
        Constant { extent, table }
    }
}
