//! The entry points of a model: its log density, and the maps between unconstrained points and draws.

use std::rc::Rc;

use stanlift_front::typed::{Block, Statement};
use stanlift_ir::{Buffer, Builder, Cell, Length, Module, Real, ScalarType, Staged, Type};

use super::Model;
use super::declaration::{Declared, declarations};
use crate::library::transforms;
use crate::program::Frame;
use crate::value::{Number, Shape, Tensor, Tree};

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
                let (cx, parts) = (declared.context(frame), &self.storage[&declared.variable()]);
                let value = declared.transforms(frame, &self.shape(b, declared)).zip(parts, |transform, part| {
                    let (kind, columns) = (part.extent.kind, part.columns.clone());
                    let value = Tensor::view(part.extent.stage(b), move |index| {
                        Number::from_parts(b, kind, |k| draw.get(columns.position(b, index) + k as i64).value())
                    });
                    let write = |index: &[_], k, free| point.set(part.coordinates.position(b, index) + k, free);
                    transforms::unconstrain(cx, transform, &value, &write);
                    value
                });
                frame.bind(declared.variable(), value, false);
            }
        })
    }

    /// An entry point from `inputs` reals to `outputs` reals.
    fn entry(
        &self,
        name: &str,
        inputs: usize,
        outputs: usize,
        lower: impl for<'a> FnOnce(&mut Frame<'a>, Buffer<'a, Real<'a>>, Buffer<'a, Real<'a>>),
    ) -> Module {
        let reals = |len| Type::Buffer(ScalarType::Real, Length::Fixed(len as u32));
        let (module, ()) = self.module(name, |mut frame| {
            let b = frame.cx.b;
            lower(&mut frame, Buffer::wrap(b, b.param(reals(inputs))), Buffer::wrap(b, b.output(reals(outputs))));
        });
        module
    }

    fn shape<'a>(&self, b: &'a Builder, declared: Declared) -> Tree<Shape<'a>> {
        self.storage[&declared.variable()].map(|part| part.extent.stage(b))
    }

    fn constrain_parameters<'a>(&self, frame: &Frame<'a>, point: Buffer<'a, Real<'a>>) {
        let b = frame.cx.b;
        for declared in declarations(&frame.cx.unit.program.parameters) {
            declared.at(frame, || {
                let transforms = declared.transforms(frame, &self.shape(b, declared));
                let value = transforms.zip(&self.storage[&declared.variable()], |transform, part| {
                    let coordinates = part.coordinates.clone();
                    let free = Rc::new(move |index: &[_], k| point.get(coordinates.position(b, index) + k));
                    transforms::constrain(declared.context(frame), transform, &part.extent.stage(b), free).reusable()
                });
                frame.bind(declared.variable(), value, frame.locals_vary);
            });
        }
    }

    /// Runs a block whose variables belong to the draw, and validates them at its end.
    fn run_block<'a>(&self, frame: &Frame<'a>, block: &'a [Statement]) {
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

    fn write_block<'a>(&self, frame: &Frame<'a>, block: &'a [Statement], draw: Buffer<'a, Real<'a>>) {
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
