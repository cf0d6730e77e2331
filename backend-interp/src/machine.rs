//! The meaning of each step.
//!
//! There is no separate mode for taping: a step is recorded whenever an operand is on the tape.

use std::sync::atomic::Ordering;

use stanlift_ir::{Environment, Math, Op, Origin, Scalar, Severity, Stop, Value};

use crate::Program;
use crate::code::{Call, Code, Effect, Step, Text};
use crate::error::{Outcome, RunError, fail};
use crate::memory::{Memory, UNWRITTEN, Word};
use crate::partial::{Partial, partials};
use crate::tape::{Node, Tape};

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

    #[inline(always)]
    pub fn get(&self, register: Value) -> Word {
        self.registers[self.base + register.as_u32() as usize]
    }

    #[inline(always)]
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
        let depth = self.callers.len();
        let mut next = 0;
        loop {
            next += 1;
            match code.steps[next - 1] {
                Step::Set { result, word } => self.set(result, Word::constant(word)),
                Step::Copy { result, from } => self.set(result, self.get(from)),
                Step::Op { result, op, arity, args: [a, b, c] } => {
                    let word = self.apply(op, arity.into(), [self.get(a), self.get(b), self.get(c)])?;
                    self.set(result, word);
                }
                Step::Load { result, buffer, index, lane } => {
                    self.set(result, self.memory.get(self.get(buffer)).load(self.index(index, lane))?);
                }
                Step::Store { buffer, index, lane, value } => {
                    let (index, word) = (self.index(index, lane), self.get(value));
                    self.memory.get_mut(self.get(buffer)).store(index, word)?;
                }
                Step::AddTo { buffer, index, lane, value } => {
                    self.add_to(self.get(buffer), self.index(index, lane), self.get(value))?;
                }
                Step::Table { result, table } => {
                    let place = self.memory.borrow(self.program.module.tables[table].words());
                    self.set(result, place);
                }
                Step::Alloc { result, len, fill } => {
                    let fill = fill.map_or(Word::constant(UNWRITTEN), |fill| self.get(fill));
                    let place = self.memory.alloc(self.get(len).int(), fill)?;
                    self.set(result, place);
                }
                Step::Free(buffers) => self.memory.truncate(self.memory.live() - buffers),
                Step::Reserve { buffer, len } => self.memory.lengthen(self.get(buffer), self.get(len).int(), 0)?,
                Step::Len { result, buffer } => {
                    self.set(result, Word::constant(self.memory.get(self.get(buffer)).len() as u64));
                }
                Step::Jump(target) => next = target,
                Step::JumpUnless { condition, target } => {
                    if self.get(condition).bits == 0 {
                        next = target;
                    }
                }
                Step::Next { index, count, body } => {
                    let trip = self.get(index).int() + 1;
                    if trip < self.get(count).int() {
                        self.set(index, Word::constant(trip.cast_unsigned()));
                        next = body;
                    }
                }
                Step::Repeat { condition, body } => {
                    if self.get(condition).bits != 0 {
                        self.poll()?;
                        next = body;
                    }
                }
                Step::Check { condition, severity, ref report } => {
                    if self.get(condition).bits == 0 {
                        return fail(self.failure(severity, report.as_deref()));
                    }
                }
                Step::Call(ref call) => {
                    code = self.call(Caller { code, call, resume_at: next, base: self.base })?;
                    next = 0;
                }
                Step::Return => {
                    let is_nested = self.callers.len() > depth;
                    let Some(caller) = self.callers.pop_if(|_| is_nested) else { return Ok(()) };
                    (self.base, self.top) = (caller.base, self.base);
                    self.receive(&caller.call.results, self.top, &code.results);
                    (code, next) = (caller.code, caller.resume_at);
                }
                Step::Effect(ref effect) => self.effect(effect)?,
            }
        }
    }

    #[inline(always)]
    fn index(&self, index: Value, lane: u8) -> i64 {
        self.get(index).int().wrapping_add(lane as i64)
    }

    /// Stops the run if it has been cancelled.
    pub fn poll(&self) -> Outcome {
        if self.environment.cancelled.load(Ordering::Relaxed) { fail(Stop::Cancelled) } else { Ok(()) }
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

    /// An op of the first `arity` of `args`. The rest must not be on the tape unless one of those is.
    #[inline(always)]
    fn apply(&mut self, op: Op, arity: usize, args: [Word; 3]) -> Outcome<Word> {
        let [a, b, c] = args;
        if matches!(op, Op::Select) {
            return Ok(if a.bits != 0 { b } else { c });
        }
        let result = Word::constant(op.evaluate_bits(&[a.bits, b.bits, c.bits][..arity]));
        if a.node.is_active() || b.node.is_active() || c.node.is_active() {
            let mut operands = [a, b, c, result];
            operands[arity] = result;
            return Ok(Word { node: self.record(op, operands)?, ..result });
        }
        Ok(result)
    }

    /// Tapes an op whose arguments are followed in `operands` by its result, and gives the result's node.
    fn record(&mut self, op: Op, operands: [Word; 4]) -> Outcome<Node> {
        let partials = partials(op);
        if partials.is_empty() {
            return Ok(Node::CONSTANT);
        }
        let node = self.tape.node()?;
        for (arg, partial) in operands.iter().zip(partials).filter(|(arg, _)| arg.node.is_active()) {
            let partial = match partial {
                Partial::Constant(constant) => *constant,
                Partial::Operand(position) => operands[*position].real(),
                Partial::Computed(code) => self.invoke(code, &operands.map(|word| Word::constant(word.bits)))?.real(),
            };
            self.tape.edge(node, arg.node, partial);
        }
        Ok(node)
    }

    #[inline]
    fn add_to(&mut self, buffer: Word, index: i64, term: Word) -> Outcome {
        let buffer = self.memory.get_mut(buffer);
        let total = buffer.load(index)?;
        let node = self.tape.sum(total.node, term.node)?;
        buffer.store(index, Word { bits: (total.real() + term.real()).to_bits(), node })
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
            Effect::Write(text) => self.write(text),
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
            let word = self.apply(Op::Math(function), inputs.len(), args)?;
            self.memory.get_mut(self.get(output)).store(index, word)?;
        }
        Ok(())
    }

    fn write(&mut self, text: &Text) {
        let message = &self.program.module.messages[text.message];
        let args: Vec<_> = text.args.iter().map(|&(arg, ty)| Scalar::from_bits(ty, self.get(arg).bits)).collect();
        message.render(args, &mut self.pending);
        self.origin = Some(message.origin);
    }

    fn failure(&mut self, severity: Severity, report: Option<&Text>) -> RunError {
        report.into_iter().for_each(|report| self.write(report));
        let (pending, origin) = (std::mem::take(&mut self.pending), self.origin.take());
        let message = if origin.is_some() { pending } else { Stop::Failed(severity).to_string() };
        RunError::Failed { severity, message, origin }
    }
}
