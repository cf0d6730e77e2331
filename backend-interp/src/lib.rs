//! The tape interpreter of stanlift's IR: the specification in runnable form.
//!
//! It runs IR from any stage, says exactly why a run failed, and differentiates a density by taping it, which makes it
//! an independent check on the passes and the compiling backends.
//!
//! ```
//! use stanlift_interp::Interpreter;
//! use stanlift_ir::{Environment, Module};
//! use stanlift_kernels::random::Rng;
//!
//! let text = "fn square(q: real[1]) mut(target: real[1]) { x = load q[0]; y = mul x, x; add_to target[0], y }";
//! let interpreter = Interpreter::new(text.parse::<Module>()?.verify()?)?;
//! let mut gradient = [0.0];
//! let density = interpreter.gradient(&[3.0], &mut gradient, &mut Environment::silent(Rng::new(1, 0)))?;
//! assert_eq!((density, gradient), (9.0, [6.0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod code;
mod error;
mod frame;
mod kernel;
mod machine;
mod memory;
mod partial;
mod tape;

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use stanlift_ir::{EntryError, EntryShape, Environment, Executable, FuncId, Instance, Message, MessageId, Module};
use stanlift_ir::{Stop, Table, TableId, Verified, try_collect};

use code::Code;
pub use error::{Malformed, RunError};
use machine::Machine;
use memory::Word;

/// It keeps no region, so dropping it takes no recursion.
struct Program {
    tables: PrimaryMap<TableId, Table>,
    messages: PrimaryMap<MessageId, Message>,
    functions: PrimaryMap<FuncId, Code>,
    shape: EntryShape,
}

/// Runs a module's entry point. It keeps nothing between runs, and is cheap to clone.
#[derive(Clone)]
pub struct Interpreter(Arc<Program>);

impl Interpreter {
    /// Prepares to run `module`.
    pub fn new(module: Verified) -> Result<Self, EntryError> {
        let shape = module.entry_shape()?;
        let functions = module.functions.values().map(Code::new).collect();
        let (tables, messages) = (module.tables.clone(), module.messages.clone());
        Ok(Self(Arc::new(Program { tables, messages, functions, shape })))
    }

    /// [`Instance::run`], with a detailed error.
    pub fn run(&self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, RunError> {
        assert_eq!(Some(output.len()), self.0.shape.output_len, "the output has the entry point's length");
        self.enter(input, environment, |machine, input| {
            let place = machine.memory.copy(output)?;
            let result = machine.invoke(self.entry(), &[input, place])?;
            output.copy_from_slice(machine.memory.get(place).reals());
            Ok(result.real())
        })
    }

    /// [`Instance::collect`], with a detailed error.
    pub fn collect(&self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, RunError> {
        self.enter(input, environment, |machine, input| {
            let output = machine.memory.alloc(self.0.shape.output_len.unwrap_or(0) as i64, Word::default())?;
            machine.invoke(self.entry(), &[input, output])?;
            Ok(try_collect(machine.memory.get(output).reals().iter().copied())?)
        })
    }

    /// Runs a density `fn(q: real[n]) mut(target: real[1])` from a target of 0, and gives the final target.
    /// It overwrites `gradient` with the derivatives in `q`, which it finds by taping the run.
    ///
    /// # Panics
    /// If the entry point is not a density, or a slice's length is not `n`.
    pub fn gradient(&self, q: &[f64], gradient: &mut [f64], environment: &mut Environment) -> Result<f64, RunError> {
        assert_eq!((self.0.shape.output_len, gradient.len()), (Some(1), q.len()), "a density and its gradient");
        self.enter(q, environment, |machine, q| {
            machine.tape.watch(machine.memory.get_mut(q))?;
            let target = machine.memory.copy(&[0.0])?;
            machine.invoke(self.entry(), &[q, target])?;
            let [q, target] = [q, target].map(|place| machine.memory.get(place));
            machine.tape.sweep(target, 0, q, gradient)?;
            Ok(target.reals()[0])
        })
    }

    fn entry(&self) -> &Code {
        &self.0.functions[Module::ENTRY]
    }

    /// Gives `work` a new machine, and the place of `input` in its memory.
    fn enter<'r, T>(
        &'r self,
        input: &'r [f64],
        environment: &'r mut Environment,
        work: impl FnOnce(&mut Machine<'r>, Word) -> error::Outcome<T>,
    ) -> Result<T, RunError> {
        assert_eq!(input.len(), self.0.shape.input_len, "the input has the entry point's length");
        let mut machine = Machine::new(&self.0, environment);
        let input = machine.memory.borrow(bytemuck::cast_slice(input));
        work(&mut machine, input).map_err(|error| *error)
    }
}

impl Executable for Interpreter {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        Ok(Box::new(Arc::unwrap_or_clone(self)))
    }
}

impl Instance for Interpreter {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        Ok(Self::run(self, input, output, environment)?)
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        Ok(Self::collect(self, input, environment)?)
    }
}

/// An undifferentiated density, run as if it were its gradient: `fn(q: real[n]) mut(gradient: real[n]) -> real`.
#[derive(Clone)]
pub struct TapeGradient(Interpreter);

impl TapeGradient {
    /// Prepares to tape the density `fn(q: real[n]) mut(target: real[1])`.
    pub fn new(density: Verified) -> Result<Self, EntryError> {
        let interpreter = Interpreter::new(density)?;
        if interpreter.0.shape.output_len == Some(1) { Ok(Self(interpreter)) } else { Err(EntryError::Target) }
    }

    /// The interpreter of the density, whose [`gradient`](Interpreter::gradient) gives detailed errors.
    pub fn interpreter(&self) -> &Interpreter {
        &self.0
    }
}

impl Executable for TapeGradient {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        Ok(Box::new(Arc::unwrap_or_clone(self)))
    }
}

impl Instance for TapeGradient {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        Ok(self.0.gradient(input, output, environment)?)
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        let mut gradient = try_collect(input.iter().map(|_| 0.0))?;
        self.0.gradient(input, &mut gradient, environment)?;
        Ok(gradient)
    }
}
