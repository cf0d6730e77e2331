//! The meaning of each step that stays within one call of a function.
//!
//! There is no separate mode for taping: a step is recorded whenever an operand is on the tape.

use stanlift_ir::{Environment, Severity, Value};

use crate::Program;
use crate::code::{Call, Effect, Step, Text};
use crate::error::Outcome;
use crate::memory::{Memory, UNWRITTEN, Word};
use crate::tape::Tape;

/// The parts of a machine that most steps use.
pub(crate) struct Frame<'m, 'r> {
    pub registers: &'m mut [Word],
    pub memory: &'m mut Memory<'r>,
    pub tape: &'m mut Tape<'r>,
}

/// A step that needs the whole machine.
pub(crate) enum Exit<'r> {
    Failure(Severity, Option<&'r Text>),
    Call(&'r Call),
    Return,
    Effect(&'r Effect),
}

impl<'r> Frame<'_, 'r> {
    /// Runs `steps` from `position` up to an exit, and leaves the position just after that.
    #[inline(always)]
    pub fn run(
        mut self,
        steps: &'r [Step],
        position: &mut usize,
        program: &'r Program,
        environment: &Environment,
    ) -> Outcome<Exit<'r>> {
        let mut next = *position;
        let exit = loop {
            next += 1;
            match steps[next - 1] {
                Step::Set { result, word } => self.set(result, Word::constant(word)),
                Step::Copy { result, from } => self.set(result, self.get(from)),
                Step::Op { result, op, arity, args: [a, b, c] } => {
                    let word = self.tape.apply(op, arity.into(), [self.get(a), self.get(b), self.get(c)])?;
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
                    let place = self.memory.borrow(program.tables[table].words());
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
                        environment.poll()?;
                        self.set(index, Word::constant(trip.cast_unsigned()));
                        next = body;
                    }
                }
                Step::Repeat { condition, body } => {
                    if self.get(condition).bits != 0 {
                        environment.poll()?;
                        next = body;
                    }
                }
                Step::Check { condition, severity, ref report } => {
                    if self.get(condition).bits == 0 {
                        break Exit::Failure(severity, report.as_deref());
                    }
                }
                Step::Call(ref call) => break Exit::Call(call),
                Step::Return => break Exit::Return,
                Step::Effect(ref effect) => break Exit::Effect(effect),
            }
        };
        *position = next;
        Ok(exit)
    }

    #[inline(always)]
    fn get(&self, register: Value) -> Word {
        self.registers[register.as_u32() as usize]
    }

    #[inline(always)]
    fn set(&mut self, register: Value, word: Word) {
        self.registers[register.as_u32() as usize] = word;
    }

    #[inline(always)]
    fn index(&self, index: Value, lane: u8) -> i64 {
        self.get(index).int().wrapping_add(lane.into())
    }

    #[inline(always)]
    fn add_to(&mut self, buffer: Word, index: i64, term: Word) -> Outcome {
        let buffer = self.memory.get_mut(buffer);
        let total = buffer.load(index)?;
        let node = self.tape.sum(total.node, term.node)?;
        buffer.store(index, Word { bits: (total.real() + term.real()).to_bits(), node })
    }
}
