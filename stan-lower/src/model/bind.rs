//! Reads the data, runs the transformed data, and finds the sizes of everything else.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use stanlift_front::typed::{Block, Origin, Program, VariableId};
use stanlift_ir::Module;

use super::constant::{Answers, Questions};
use super::declaration::{Declared, declarations};
use super::layout::Order;
use super::{Constant, Extent, Layout, Model, Part, Variable};
use crate::data::{Data, DataError, Defect};
use crate::program::Frame;
use crate::value::Tree;

/// The most columns of a draw. Their names alone take gigabytes beyond it.
const MAX_COLUMNS: usize = 1 << 25;

impl Model {
    /// Checks `data` against the program's declarations, and runs its transformed data.
    ///
    /// `run` takes a module whose entry point has no input and a growable output, and gives that output, as
    /// [`Instance::collect`](stanlift_ir::Instance::collect) does. It is called only for what does not fold to
    /// constants.
    pub fn bind<E: From<DataError>>(
        program: Arc<Program>,
        data: &Data,
        run: &mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let mut binder = Binder::new(program, FxHashMap::default(), run);
        for position in 0..binder.model.program.data.len() {
            binder.read(data, position)?;
        }
        binder.transform_data()?;
        binder.lay_out_draws()?;
        Ok(binder.model)
    }

    /// Like [`bind`](Self::bind), for this model's program.
    pub fn rebind<E: From<DataError>>(
        &self,
        data: &Data,
        run: &mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        Self::bind(Arc::clone(&self.program), data, run)
    }

    /// The model of a program that differs from this one's only after `transformed data`.
    pub(super) fn with_parameters_of<E: From<DataError>>(
        &self,
        program: Arc<Program>,
        run: &mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let mut binder = Binder::new(program, self.constants.clone(), run);
        binder.lay_out_draws()?;
        Ok(binder.model)
    }

    /// Places a variable after those so far. `free_sizes` are the unconstrained reals of each part's array elements.
    fn add_variable(
        &mut self,
        id: VariableId,
        extents: &Tree<Extent>,
        free_sizes: &Tree<usize>,
    ) -> Result<(), DataError> {
        let declared = &self.program[id];
        let Origin::Global(block) = declared.origin else { unreachable!("a draw holds only global variables") };
        let layout = Layout::new(&declared.ty, extents, 0);
        let (first_column, first_coordinate) = (self.width(block), self.dim);

        let mut numbers = extents.leaves().into_iter().map(|extent| (0, extent.kind.width() as usize));
        let (columns, width) = layout.place(Order::FirstIndexFastest, first_column, &mut numbers);
        if width > MAX_COLUMNS {
            let defect = Defect::TooLarge(MAX_COLUMNS);
            return Err(DataError { element: declared.name.clone(), defect, span: declared.span });
        }
        let free = |size| if block == Block::Parameters { size } else { 0 };
        let elements = extents.zip(free_sizes, |extent, &size| (extent.form.rank(), free(size)));
        let mut elements = elements.leaves().into_iter().copied();
        let (coordinates, dim) = layout.place(Order::LastIndexFastest, first_coordinate, &mut elements);

        let mut placements = columns.into_iter().zip(coordinates);
        let parts = extents.map(|extent| {
            let (columns, coordinates) = placements.next().expect("each part is placed");
            Part { extent: extent.clone(), columns, coordinates }
        });
        let (name, columns, coordinates) = (declared.name.clone(), first_column..width, first_coordinate..dim);
        self.positions.insert(id, self.variables.len());
        self.variables.push(Variable { name, block, layout, columns, coordinates });
        self.storage.insert(id, parts);
        self.dim = dim;
        Ok(())
    }
}

struct Binder<'r, E> {
    model: Model,
    run: &'r mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
}

impl<'r, E: From<DataError>> Binder<'r, E> {
    fn new(
        program: Arc<Program>,
        constants: FxHashMap<VariableId, Tree<Constant>>,
        run: &'r mut dyn FnMut(Module) -> Result<Vec<f64>, E>,
    ) -> Self {
        let (variables, positions, storage) = Default::default();
        Self { model: Model { program, constants, variables, positions, storage, dim: 0, census: None }, run }
    }

    /// Lowers a scratch function, and runs it unless everything in it folded.
    fn evaluate<T>(
        &mut self,
        name: &str,
        ask: impl for<'a> FnOnce(&Frame<'a>, &Questions<'a>) -> T,
    ) -> Result<(T, Answers), E> {
        let (module, asked) = self.model.module(name, |frame| ask(&frame, &Questions::new(frame.cx.b)));
        let output = if Questions::must_run(module.entry()) { (self.run)(module)? } else { Vec::new() };
        Ok((asked, Answers(output.into_iter())))
    }

    /// Reads and validates the variable at `position` in the `data` block. Later sizes may depend on it.
    fn read(&mut self, data: &Data, position: usize) -> Result<(), E> {
        fn declared(program: &Program, position: usize) -> Declared<'_> {
            Declared::new(&program.data[position]).expect("the data block holds only declarations")
        }
        let (shape, mut answers) = self.evaluate("data_sizes", |frame, questions| {
            declared(frame.cx.unit.program, position).shape(frame).map(|shape| questions.extent(shape))
        })?;
        let variable = declared(&self.model.program, position).variable();
        let value = data.fit(&self.model.program, variable, &shape.map(|extent| answers.extent(extent)))?;
        self.model.constants.insert(variable, value);
        self.evaluate("data_constraints", |frame, _| declared(frame.cx.unit.program, position).validate(frame))
            .map(drop)
    }

    fn transform_data(&mut self) -> Result<(), E> {
        let (values, mut answers) = self.evaluate("transformed_data", |frame, questions| {
            let block = &frame.cx.unit.program.transformed_data;
            frame.run(block);
            declarations(block).for_each(|declared| declared.validate(frame));
            let ask = |variable| (variable, frame.binding(variable).value.map(|part| questions.constant(part)));
            declarations(block).map(Declared::variable).map(ask).collect::<Vec<_>>()
        })?;
        let constants = values.iter().map(|(variable, value)| (*variable, value.map(|part| answers.constant(part))));
        self.model.constants.extend(constants);
        Ok(())
    }

    fn lay_out_draws(&mut self) -> Result<(), E> {
        let (sizes, mut answers) = self.evaluate("sizes", |frame, questions| {
            let program = frame.cx.unit.program;
            let blocks = [&program.parameters, &program.transformed_parameters, &program.generated_quantities];
            let sizes = blocks.into_iter().flat_map(|block| declarations(block)).map(|declared| {
                let shape = declared.shape(frame);
                let extents = shape.map(|shape| questions.extent(shape));
                (declared.variable(), extents, declared.free_sizes(&shape).map(|&size| questions.size(size)))
            });
            sizes.collect::<Vec<_>>()
        })?;
        for (variable, extents, free_sizes) in sizes {
            let extents = extents.map(|extent| answers.extent(extent));
            self.model.add_variable(variable, &extents, &free_sizes.map(|&size| answers.size(size)))?;
        }
        Ok(())
    }
}
