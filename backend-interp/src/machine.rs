//! A run: its calls, and the steps that reach outside a function's [frame](crate::frame).

use stanlift_ir::{Environment, Math, Op, Origin, Scalar, Severity, Stop, Value};

use crate::Program;
use crate::code::{Call, Code, Effect, Text};
use crate::error::{Outcome, RunError, fail};
use crate::frame::{Exit, Frame};
use crate::memory::{Memory, Word};
use crate::tape::Tape;

/// The most registers that the frames of a run may have together.
const MAX_REGISTERS: usize = 1 << 26;

/// A function that is waiting for a call to return.
struct Caller<'r> {
    code: &'r Code,
    call: &'r Call,
    resume_at: usize,
    base: usize,
}

/// The state of one run.
pub(crate) struct Machine<'r> {
    pub program: &'r Program,
    pub memory: Memory<'r>,
    pub tape: Tape<'r>,
    /// How many solvers are waiting for their callbacks.
    pub solvers: usize,
    environment: &'r mut Environment,
    registers: Vec<Word>,
    /// The running function's frame is `registers[base..top]`.
    base: usize,
    top: usize,
    callers: Vec<Caller<'r>>,
    pending: String,
    /// The place that the latest of the pending text is about.
    origin: Option<Origin>,
}

impl<'r> Machine<'r> {
    pub fn new(program: &'r Program, environment: &'r mut Environment) -> Self {
        Self {
            program,
            memory: Memory::default(),
            tape: Tape::default(),
            solvers: 0,
            environment,
            registers: Vec::new(),
            base: 0,
            top: 0,
            callers: Vec::new(),
            pending: String::new(),
            origin: None,
        }
    }

    pub fn get(&self, register: Value) -> Word {
        self.registers[self.base + register.as_u32() as usize]
    }

    fn set(&mut self, register: Value, word: Word) {
        self.registers[self.base + register.as_u32() as usize] = word;
    }

    /// Runs a function to its end, and gives its first result, or zero. Even if it fails, the frames are left as found.
    pub fn invoke(&mut self, code: &'r Code, operands: &[Word]) -> Outcome<Word> {
        let (base, top, depth) = (self.base, self.top, self.callers.len());
        let outcome = self.enter(code).and_then(|()| {
            code.operands.iter().zip(operands).for_each(|(&register, &word)| self.set(register, word));
            self.execute(code)?;
            Ok(code.results.first().map(|&result| self.get(result)).unwrap_or_default())
        });
        (self.base, self.top) = (base, top);
        self.callers.truncate(depth);
        outcome
    }

    /// Starts a frame for `code`.
    fn enter(&mut self, code: &Code) -> Outcome {
        (self.base, self.top) = (self.top, self.top + code.registers);
        if self.top > self.registers.len() {
            if self.top > MAX_REGISTERS {
                return fail(Stop::TooDeep);
            }
            self.registers.try_reserve(self.top - self.registers.len())?;
            self.registers.resize(self.top, Word::default());
        }
        Ok(())
    }

    /// Copies registers of the frame at `from_base` to those of the running function.
    fn receive(&mut self, registers: &[Value], from_base: usize, from: &[Value]) {
        for (&register, from) in registers.iter().zip(from) {
            self.set(register, self.registers[from_base + from.as_u32() as usize]);
        }
    }

    fn execute(&mut self, mut code: &'r Code) -> Outcome {
        let (depth, mut next) = (self.callers.len(), 0);
        loop {
            let frame = Frame {
                registers: &mut self.registers[self.base..self.top],
                memory: &mut self.memory,
                tape: &mut self.tape,
            };
            match frame.run(&code.steps, &mut next, self.program, self.environment)? {
                Exit::Failure(severity, report) => return self.failure(severity, report),
                Exit::Call(call) => {
                    (code, next) = (self.call(Caller { code, call, resume_at: next, base: self.base })?, 0)
                }
                Exit::Return => {
                    let is_nested = self.callers.len() > depth;
                    let Some(caller) = self.callers.pop_if(|_| is_nested) else { return Ok(()) };
                    (self.base, self.top) = (caller.base, self.base);
                    self.receive(&caller.call.results, self.top, &code.results);
                    (code, next) = (caller.code, caller.resume_at);
                }
                Exit::Effect(effect) => self.effect(effect)?,
            }
        }
    }

    /// Stops the run if it has been cancelled.
    pub fn poll(&self) -> Outcome {
        Ok(self.environment.poll()?)
    }

    /// Enters the function that `caller` calls, and gives its code.
    fn call(&mut self, caller: Caller<'r>) -> Outcome<&'r Code> {
        self.poll()?;
        if self.callers.len() + self.solvers >= Environment::MAX_CALL_DEPTH as usize {
            return fail(Stop::TooDeep);
        }
        let callee = &self.program.functions[caller.call.callee];
        self.enter(callee)?;
        self.receive(&callee.operands, caller.base, &caller.call.operands);
        self.callers.push(caller);
        Ok(callee)
    }

    fn effect(&mut self, effect: &'r Effect) -> Outcome {
        match effect {
            Effect::Kernel(call) => self.kernel(call)?,
            Effect::Pullback { call, output_adjoints, input_adjoints } => {
                self.pullback(call, output_adjoints, input_adjoints)?;
            }
            Effect::Map { function, len, inputs, output } => self.map(*function, *len, inputs, *output)?,
            Effect::Draw { result, generator, args } => {
                let args = std::array::from_fn(|k| args.get(k).map_or(0.0, |&arg| self.get(arg).real()));
                let draw = (generator.draw)(&mut self.environment.rng, args);
                self.set(*result, Word::constant(draw.to_bits()));
            }
            Effect::Write(text) => self.write(text)?,
            Effect::Print => {
                (self.environment.printer)(&self.pending);
                self.pending.clear();
                self.origin = None;
            }
        }
        Ok(())
    }

    fn map(&mut self, function: Math, len: Value, inputs: &[Value], output: Value) -> Outcome {
        for index in 0..self.get(len).int() {
            let mut args = [Word::default(); 3];
            for (arg, &input) in args.iter_mut().zip(inputs) {
                *arg = self.memory.get(self.get(input)).load(index)?;
            }
            let word = self.tape.apply(Op::Math(function), inputs.len(), args)?;
            self.memory.get_mut(self.get(output)).store(index, word)?;
        }
        Ok(())
    }

    fn write(&mut self, text: &Text) -> Outcome {
        let message = &self.program.messages[text.message];
        let args: Vec<_> = text.args.iter().map(|&(arg, ty)| Scalar::from_bits(ty, self.get(arg).bits)).collect();
        message.render(args, &mut self.pending)?;
        self.origin = Some(message.origin);
        Ok(())
    }

    fn failure(&mut self, severity: Severity, report: Option<&Text>) -> Outcome {
        report.into_iter().try_for_each(|report| self.write(report))?;
        let (pending, origin) = (std::mem::take(&mut self.pending), self.origin.take());
        let message = if origin.is_some() { pending } else { Stop::Failed(severity).to_string() };
        fail(RunError::Failed { severity, message, origin })
    }
}
