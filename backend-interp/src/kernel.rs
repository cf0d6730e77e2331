//! Runs kernels and their pullbacks, and lets solvers call back into the interpreter.

use smallvec::SmallVec;
use stanlift_ir::{CallbackRef, Fault, FuncId, KernelCall, Stop, Value};
use stanlift_kernels::{Arguments, Callback, PullbackArguments, Threads};

use crate::error::{Malformed, Outcome, RunError, fail};
use crate::machine::Machine;
use crate::memory::{Buffer, UNWRITTEN, Word};
use crate::tape::{KernelRun, Tape};

/// How many solvers may run inside one another. Unlike calls, they nest on the host's stack.
const MAX_SOLVERS: usize = 32;

type List<T> = SmallVec<[T; 4]>;

impl<'r> Machine<'r> {
    fn ints(&self, call: &KernelCall) -> List<i64> {
        call.ints.iter().map(|&int| self.get(int).int()).collect()
    }

    fn buffers(&self, buffers: &[Value]) -> impl Iterator<Item = &Buffer<'r>> {
        buffers.iter().map(|&buffer| self.memory.get(self.get(buffer)))
    }

    fn reals(&self, buffers: &[Value]) -> List<&[f64]> {
        self.buffers(buffers).map(Buffer::reals).collect()
    }

    /// Lends `buffers` to `work`, apart from the machine.
    fn writing<T>(&mut self, buffers: &[Value], work: impl FnOnce(&mut Self, &mut [Buffer<'r>]) -> T) -> T {
        let places: List<Word> = buffers.iter().map(|&buffer| self.get(buffer)).collect();
        let mut lent: List<_> = places.iter().map(|&place| std::mem::take(self.memory.get_mut(place))).collect();
        let outcome = work(self, &mut lent);
        // Backwards, so that a placeholder that was lent twice ends as it began.
        places.into_iter().zip(lent).rev().for_each(|(place, buffer)| *self.memory.get_mut(place) = buffer);
        outcome
    }

    pub fn kernel(&mut self, call: &KernelCall) -> Outcome {
        self.poll()?;
        let ints = self.ints(call);
        let is_taped = call.kernel.pull_back.is_some() && self.buffers(&call.inputs).any(Buffer::is_active);
        self.writing(&call.outputs, |this, outputs| {
            this.compute(call, &ints, outputs, is_taped)?;
            outputs.iter_mut().for_each(|output| output.nodes.clear());
            if is_taped {
                outputs.iter_mut().try_for_each(|output| this.tape.watch(output))?;
                let inputs = this.buffers(&call.inputs).map(Buffer::try_clone).collect::<Outcome<_>>()?;
                let outputs = outputs.iter().map(Buffer::try_clone).collect::<Outcome<_>>()?;
                this.tape.record_kernel(KernelRun { kernel: call.kernel, ints, inputs, outputs })?;
            }
            Ok(())
        })
    }

    fn compute(&mut self, call: &KernelCall, ints: &[i64], outputs: &mut [Buffer], is_taped: bool) -> Outcome {
        let context = &self.program.messages[call.context];
        let explain = |Fault { severity, message }| RunError::Failed {
            severity,
            message: context.pieces.concat() + &message,
            origin: Some(context.origin),
        };
        let Some(functions) = call.callback else {
            let mut outputs: List<_> = outputs.iter_mut().map(Buffer::reals_mut).collect();
            let arguments = Arguments {
                ints,
                inputs: &self.reals(&call.inputs),
                outputs: &mut outputs,
                callback: None,
                threads: Threads::ONE,
            };
            return (call.kernel.run)(arguments).or_else(|fault| fail(explain(fault)));
        };
        if self.solvers == MAX_SOLVERS {
            return fail(Stop::TooDeep);
        }
        let copies: List<_> = self.buffers(&call.inputs).map(Buffer::try_clone).collect::<Outcome<_>>()?;
        let inputs: List<_> = copies.iter().map(Buffer::reals).collect();
        let mut outputs: List<_> = outputs.iter_mut().map(Buffer::reals_mut).collect();
        let mut user = UserFunction { machine: self, functions, is_taped, tape: Tape::default(), error: None };
        let arguments = Arguments {
            ints,
            inputs: &inputs,
            outputs: &mut outputs,
            callback: Some(&mut user),
            threads: Threads::ONE,
        };
        let outcome = with_stack(|| (call.kernel.run)(arguments));
        // A solver may recover from a rejection by its callback, or pass it on; nothing else is recoverable.
        match (outcome, user.error) {
            (_, Some(error)) if !matches!(error, RunError::Failed { .. }) => fail(error),
            (Err(fault), Some(error)) if fault == as_fault(&error) => fail(error),
            (outcome, _) => outcome.or_else(|fault| fail(explain(fault))),
        }
    }

    pub fn pullback(&mut self, call: &KernelCall, output_adjoints: &[Value], input_adjoints: &[Value]) -> Outcome {
        if self.buffers(&call.inputs).chain(self.buffers(output_adjoints)).any(Buffer::is_active) {
            return fail(Malformed::DifferentiatedPullback);
        }
        let pull_back = call.kernel.pull_back.expect("the verifier checks that a pullback exists");
        self.writing(input_adjoints, |this, adjoints| {
            pull_back(PullbackArguments {
                ints: &this.ints(call),
                inputs: &this.reals(&call.inputs),
                outputs: &this.reals(&call.outputs),
                output_adjoints: &this.reals(output_adjoints),
                input_adjoints: &mut adjoints.iter_mut().map(Buffer::reals_mut).collect::<List<_>>(),
                threads: Threads::ONE,
            });
        });
        Ok(())
    }

    /// Runs a function of a callback, and copies the third of its buffers to `y`.
    fn call_back(&mut self, function: FuncId, buffers: &[Word], y: &mut [f64]) -> Outcome {
        self.poll()?;
        self.invoke(&self.program.functions[function], buffers)?;
        y.copy_from_slice(self.memory.get(buffers[2]).reals());
        Ok(())
    }
}

/// Runs a solver where there is stack for it, however small the thread's is.
#[cfg(not(target_family = "wasm"))]
fn with_stack<T>(solve: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 1 << 20, solve)
}

#[cfg(target_family = "wasm")]
fn with_stack<T>(solve: impl FnOnce() -> T) -> T {
    solve()
}

fn as_fault(error: &RunError) -> Fault {
    match error {
        RunError::Failed { severity, message, .. } => Fault { severity: *severity, message: message.clone() },
        _ => Fault::fatal(error.to_string()),
    }
}

/// The function that a solver is given.
struct UserFunction<'m, 'r> {
    machine: &'m mut Machine<'r>,
    functions: CallbackRef,
    /// Whether the solver's run goes on the tape.
    is_taped: bool,
    /// The tape of one call, apart from that of the solver's caller.
    tape: Tape<'r>,
    /// The latest failure, in more detail than a [`Fault`] holds.
    error: Option<RunError>,
}

impl<'r> UserFunction<'_, 'r> {
    /// Runs `work` on new buffers for `x`, `fixed` and a `y` of `len` elements.
    fn with_buffers(
        &mut self,
        [x, fixed]: [&[f64]; 2],
        len: usize,
        work: impl FnOnce(&mut Machine<'r>, [Word; 3]) -> Outcome,
    ) -> Result<(), Fault> {
        let machine = &mut *self.machine;
        let live = machine.memory.live();
        machine.solvers += 1;
        std::mem::swap(&mut machine.tape, &mut self.tape);
        let run = |machine: &mut Machine<'r>| {
            let memory = &mut machine.memory;
            let buffers = [memory.copy(x)?, memory.copy(fixed)?, memory.alloc(len as i64, Word::constant(UNWRITTEN))?];
            work(machine, buffers)
        };
        let outcome = run(machine);
        std::mem::swap(&mut machine.tape, &mut self.tape);
        self.tape.clear();
        machine.solvers -= 1;
        machine.memory.truncate(live);
        outcome.map_err(|error| as_fault(self.error.insert(*error)))
    }
}

impl Callback for UserFunction<'_, '_> {
    fn evaluate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64]) -> Result<(), Fault> {
        let function = self.functions.function;
        self.with_buffers([x, fixed], y.len(), |machine, buffers| machine.call_back(function, &buffers, y))
    }

    fn is_differentiable(&self) -> bool {
        self.is_taped || self.functions.jacobian.is_some()
    }

    fn differentiate(&mut self, x: &[f64], fixed: &[f64], y: &mut [f64], jacobian: &mut [f64]) -> Result<(), Fault> {
        let (functions, columns) = (self.functions, x.len());
        self.with_buffers([x, fixed], y.len(), |machine, buffers @ [x, fixed, value]| {
            if let Some(function) = functions.jacobian {
                let gradients = machine.memory.copy(jacobian)?;
                machine.call_back(function, &[x, fixed, value, gradients], y)?;
                jacobian.copy_from_slice(machine.memory.get(gradients).reals());
            } else {
                machine.tape.watch(machine.memory.get_mut(x))?;
                machine.call_back(functions.function, &buffers, y)?;
                for (row, gradient) in jacobian.chunks_exact_mut(columns).enumerate() {
                    machine.tape.sweep(machine.memory.get(value), row, machine.memory.get(x), gradient)?;
                }
            }
            Ok(())
        })
    }
}
