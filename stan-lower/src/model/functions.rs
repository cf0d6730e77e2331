//! The entry points of a model: its log density, and the maps between unconstrained points and draws.

use stanlift_front::typed::{Block, Statement};
use stanlift_ir::{Buffer, Builder, Cell, Length, Module, Real, ScalarType, Staged, Type};

use super::Model;
use super::declaration::{Declared, declarations};
use crate::data::{Data, DataError};
use crate::library::transforms;
use crate::program::Frame;
use crate::value::{Number, Shape, Tensor, Tree, Val};

/// Which terms a log density holds. The default is what a sampler needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    /// The log Jacobians of the parameters' constraints, and `jacobian +=`. True by default.
    pub jacobian: bool,
    /// The terms that `~` and `_lupdf` may drop because they depend on no parameter. False by default.
    pub constants: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self { jacobian: true, constants: false }
    }
}

impl Model {
    /// `fn(point: real[dim]) mut(target: real[1])`, which adds the log density to a target that starts at zero.
    pub fn lower_density(&self, terms: Terms) -> Module {
        self.entry("log_density", self.dim, 1, |frame, point, target| {
            frame.cx.target = Cell(target);
            frame.cx.jacobian = terms.jacobian;
            frame.cx.drop_constants = !terms.constants;
            frame.locals_vary = true;
            let program = frame.cx.unit.program;
            self.constrain_parameters(frame, point);
            self.run_block(frame, &program.transformed_parameters);
            frame.run(&program.model);
        })
    }

    /// `fn(point: real[dim]) mut(draw: real[width])`, which writes the columns of the blocks up to and including `last`.
    pub fn lower_constrain(&self, last: Block) -> Module {
        self.entry("constrain", self.dim, self.width(last), |frame, point, draw| {
            let program = frame.cx.unit.program;
            self.constrain_parameters(frame, point);
            self.write_block(frame, &program.parameters, draw);
            let later = [
                (Block::TransformedParameters, &program.transformed_parameters),
                (Block::GeneratedQuantities, &program.generated_quantities),
            ];
            for (_, statements) in later.into_iter().filter(|&(block, _)| block <= last) {
                self.run_block(frame, statements);
                self.write_block(frame, statements, draw);
            }
        })
    }

    /// `fn(parameters: real[width]) mut(point: real[dim])`, which takes the parameters' columns of a draw.
    pub fn lower_unconstrain(&self) -> Module {
        self.entry("unconstrain", self.width(Block::Parameters), self.dim, |frame, draw, point| {
            let b = frame.cx.b;
            for declared in declarations(&frame.cx.unit.program.parameters) {
                self.in_site(frame, declared, &[point], || {
                    self.unconstrain_parameter(frame, declared, self.read_parameter(b, declared, draw), point);
                });
            }
        })
    }

    /// `fn(point: real[dim]) mut(chosen: real[dim])`, which writes the coordinates of the parameters that `values`
    /// names. Where their bounds depend on other parameters, those come from `point`.
    pub fn lower_initialise(&self, values: &Data) -> Result<Module, DataError> {
        let fit = |variable| {
            let extents = self.extents(variable);
            values.contains(&self.program[variable].name).then(|| values.fit(&self.program, variable, &extents))
        };
        let given = declarations(&self.program.parameters).map(|declared| fit(declared.variable()).transpose());
        let given = given.collect::<Result<Vec<_>, _>>()?;
        Ok(self.entry("initialise", self.dim, self.dim, |frame, point, chosen| {
            for (declared, given) in declarations(&frame.cx.unit.program.parameters).zip(given) {
                let value = given.map(|value| value.map(|part| part.stage(frame.cx.b)));
                self.in_site(frame, declared, &[point, chosen], || match value {
                    Some(value) => self.unconstrain_parameter(frame, declared, value, chosen),
                    None => self.constrain_parameter(frame, declared, point),
                });
            }
        }))
    }

    /// A parameter, as its columns of `draw` hold it.
    pub(super) fn read_parameter<'a>(&self, b: &'a Builder, declared: Declared, draw: Buffer<'a, Real<'a>>) -> Val<'a> {
        self.storage[&declared.variable()].map(|part| {
            let (kind, columns) = (part.extent.kind, part.columns.clone());
            Tensor::view(part.extent.stage(b), move |index| {
                Number::from_parts(b, kind, |k| draw.get(columns.position(b, index) + k as i64).value())
            })
        })
    }

    /// An entry point from `inputs` reals to `outputs` reals.
    pub(super) fn entry(
        &self,
        name: &str,
        inputs: usize,
        outputs: usize,
        lower: impl for<'a> FnOnce(&mut Frame<'a>, Buffer<'a, Real<'a>>, Buffer<'a, Real<'a>>),
    ) -> Module {
        let (module, ()) = self.module(name, |mut frame| {
            let b = frame.cx.b;
            self.name_sites(&frame);
            lower(&mut frame, Buffer::wrap(b, b.param(reals(inputs))), Buffer::wrap(b, b.output(reals(outputs))));
        });
        module
    }

    pub(super) fn shape<'a>(&self, b: &'a Builder, declared: Declared) -> Tree<Shape<'a>> {
        self.storage[&declared.variable()].map(|part| part.extent.stage(b))
    }

    pub(super) fn constrain_parameters<'a>(&self, frame: &Frame<'a>, point: Buffer<'a, Real<'a>>) {
        for declared in declarations(&frame.cx.unit.program.parameters) {
            self.in_site(frame, declared, &[point], || self.constrain_parameter(frame, declared, point));
        }
    }

    /// Binds a parameter to its value at `point`.
    pub(super) fn constrain_parameter<'a>(
        &self,
        frame: &Frame<'a>,
        declared: Declared<'a>,
        point: Buffer<'a, Real<'a>>,
    ) {
        let b = frame.cx.b;
        let parts = self.storage[&declared.variable()].map(|part| (part.extent.stage(b), part.free(b, point)));
        frame.bind(declared.variable(), declared.constrain(frame, &parts, frame.cx.target), frame.locals_vary);
    }

    /// Binds a parameter to `value`, and writes its coordinates in `point`.
    pub(super) fn unconstrain_parameter<'a>(
        &self,
        frame: &Frame<'a>,
        declared: Declared<'a>,
        value: Val<'a>,
        point: Buffer<'a, Real<'a>>,
    ) {
        let b = frame.cx.b;
        let parts = value.zip(&self.storage[&declared.variable()], |value, part| (value.clone(), part.clone()));
        declared.transforms(frame, &self.shape(b, declared)).zip(&parts, |transform, (value, part)| {
            let write = |index: &[_], k, free| point.set(part.coordinates.position(b, index) + k, free);
            transforms::unconstrain(declared.context(frame), transform, value, &write);
        });
        frame.bind(declared.variable(), value, false);
    }

    /// Runs a block whose variables belong to the draw, and validates them at its end.
    pub(super) fn run_block<'a>(&self, frame: &Frame<'a>, block: &'a [Statement]) {
        for statement in block {
            match Declared::new(statement) {
                Some(declared) => declared.at(frame, || {
                    frame.declare(declared.declaration, &self.shape(frame.cx.b, declared), declared.span);
                }),
                None => frame.run(std::slice::from_ref(statement)),
            }
        }
        declarations(block).for_each(|declared| declared.at(frame, || declared.validate(frame)));
    }

    pub(super) fn write_block<'a>(&self, frame: &Frame<'a>, block: &'a [Statement], draw: Buffer<'a, Real<'a>>) {
        for variable in declarations(block).map(Declared::variable) {
            frame.binding(variable).value.zip(&self.storage[&variable], |value, part| {
                value.for_each(|index| {
                    let column = part.columns.position(frame.cx.b, index);
                    match value.at(index) {
                        Number::Complex(z) => {
                            draw.set(column, z.re);
                            draw.set(column + 1, z.im);
                        }
                        number => draw.set(column, number.real()),
                    }
                });
            });
        }
    }
}

pub(super) fn reals(len: usize) -> Type {
    Type::Buffer(ScalarType::Real, Length::Fixed(len as u32))
}
