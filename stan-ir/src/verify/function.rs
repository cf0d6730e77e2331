//! Checks one function against the rules, in one walk.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Rule;
use crate::site::{Form, Observation, Site, Variable};
use crate::{
    FuncId, Function, Inst, KernelCall, Length, MessageId, Module, Region, Report, Scalar, ScalarType, Type, Value,
};

/// A broken rule, and the value at fault.
type Checked<T = ()> = Result<T, (Rule, Option<Value>)>;

/// The type of the buffer that stands for an absent adjoint in a pullback.
const PLACEHOLDER: Type = Type::Buffer(ScalarType::Real, Length::Fixed(0));

#[derive(Clone, Copy, Default)]
struct Facts {
    is_defined: bool,
    is_in_scope: bool,
    is_read_only: bool,
    /// Its value, if it is a constant that can be a fixed length.
    length: Option<u32>,
}

struct Checker<'m> {
    module: &'m Module,
    function: &'m Function,
    facts: Vec<Facts>,
    /// The values in scope, in order of definition.
    scope: Vec<Value>,
}

enum Step<'m> {
    Enter { region: &'m Region, index: Option<Value>, depth: usize },
    Check { insts: &'m [Inst], depth: usize },
    Conclude(&'m Inst),
    Leave { region: &'m Region, outer: usize },
}

pub(super) fn check(module: &Module, function: &Function) -> Checked {
    let facts = vec![Facts::default(); function.types.len()];
    let mut checker = Checker { module, function, facts, scope: Vec::new() };
    for &param in &function.params {
        checker.define(param)?.is_read_only = true;
    }
    for &output in &function.outputs {
        checker.define(output)?;
        require(checker.ty(output).is_buffer(), Rule::OutputBuffer, output)?;
    }
    checker.body()
}

fn require(holds: bool, rule: Rule, value: impl Into<Option<Value>>) -> Checked {
    if holds { Ok(()) } else { Err((rule, value.into())) }
}

/// Whether a value of type `arg` can be passed for a parameter of type `param`.
fn fits(arg: Type, param: Type, is_written: bool) -> bool {
    let (Type::Buffer(element, length), Type::Buffer(wanted_element, wanted_length)) = (arg, param) else {
        return arg == param;
    };
    element == wanted_element
        && match (length, wanted_length) {
            (_, Length::Dynamic) => true,
            (Length::Fixed(_), Length::Fixed(_)) => length == wanted_length,
            _ => !is_written || length == wanted_length,
        }
}

impl<'m> Checker<'m> {
    fn ty(&self, value: Value) -> Type {
        self.function.types[value]
    }

    fn define(&mut self, value: Value) -> Checked<&mut Facts> {
        let facts = self.facts.get_mut(value.index()).ok_or((Rule::KnownIds, Some(value)))?;
        require(!facts.is_defined, Rule::DefinedOnce, value)?;
        require(self.function.types[value] != Type::Pair(ScalarType::Int), Rule::Pairs, value)?;
        (facts.is_defined, facts.is_in_scope) = (true, true);
        self.scope.push(value);
        Ok(facts)
    }

    fn define_as(&mut self, value: Value, ty: Type) -> Checked<&mut Facts> {
        self.define(value)?;
        require(self.ty(value) == ty, Rule::ResultType, value)?;
        Ok(&mut self.facts[value.index()])
    }

    fn in_scope(&self, value: Value) -> Checked {
        let facts = self.facts.get(value.index()).ok_or((Rule::KnownIds, Some(value)))?;
        require(facts.is_in_scope, Rule::InScope, value)
    }

    fn expect(&self, value: Value, ty: Type) -> Checked {
        require(self.ty(value) == ty, Rule::OperandType, value)
    }

    fn not_buffers(&self, values: &[Value]) -> Checked {
        values.iter().try_for_each(|&value| require(!self.ty(value).is_buffer(), Rule::BufferEscape, value))
    }

    /// The element type of a buffer.
    fn readable(&self, buffer: Value) -> Checked<ScalarType> {
        require(self.ty(buffer).is_buffer(), Rule::OperandType, buffer)?;
        Ok(self.ty(buffer).element())
    }

    /// The element type of a buffer that may be written.
    fn writable(&self, buffer: Value) -> Checked<ScalarType> {
        let element = self.readable(buffer)?;
        require(!self.facts[buffer.index()].is_read_only, Rule::ReadOnly, buffer)?;
        Ok(element)
    }

    fn real_buffers(&self, buffers: &[Value]) -> Checked {
        buffers.iter().try_for_each(|&it| require(self.readable(it)? == ScalarType::Real, Rule::OperandType, it))
    }

    /// Checks that each of `written` is writable, and appears nowhere else in it or in `read`.
    fn exclusive(&self, written: &[Value], read: &[&[Value]]) -> Checked {
        written.iter().enumerate().try_for_each(|(position, &buffer)| {
            self.writable(buffer)?;
            let is_repeated = written[..position].contains(&buffer) || read.iter().any(|list| list.contains(&buffer));
            require(!is_repeated, Rule::NoAlias, buffer)
        })
    }

    /// It keeps a list of what is left to do, so that deep nesting costs no stack.
    fn body(&mut self) -> Checked {
        let mut steps = vec![Step::Enter { region: &self.function.body, index: None, depth: 0 }];
        while let Some(step) = steps.pop() {
            match step {
                Step::Enter { region, index, depth } => {
                    require(depth <= Module::MAX_NESTING, Rule::Nesting, None)?;
                    steps.push(Step::Leave { region, outer: self.scope.len() });
                    steps.push(Step::Check { insts: &region.insts, depth });
                    if let Some(index) = index {
                        self.define_as(index, Type::INT)?;
                    }
                }
                Step::Check { insts: [], .. } => {}
                Step::Check { insts: [inst, insts @ ..], depth } => {
                    self.operands(inst)?;
                    let index = if let Inst::For { index, .. } = inst { Some(*index) } else { None };
                    steps.extend([Step::Check { insts, depth }, Step::Conclude(inst)]);
                    steps.extend(inst.regions().rev().map(|region| Step::Enter { region, index, depth: depth + 1 }));
                }
                Step::Conclude(inst) => self.inst(inst)?,
                Step::Leave { region, outer } => self.leave(region, outer)?,
            }
        }
        Ok(())
    }

    fn operands(&self, inst: &Inst) -> Checked {
        let mut outcome = Ok(());
        inst.operands(|value| outcome = outcome.and_then(|()| self.in_scope(value)));
        outcome
    }

    /// Checks what a region yields, and keeps only the first `outer` values in scope.
    fn leave(&mut self, region: &Region, outer: usize) -> Checked {
        region.yields.iter().try_for_each(|&value| self.in_scope(value))?;
        for value in self.scope.drain(outer..) {
            self.facts[value.index()].is_in_scope = false;
        }
        self.not_buffers(&region.yields)
    }

    /// Checks an instruction whose operands are in scope and whose regions are sound, and defines its results.
    fn inst(&mut self, inst: &Inst) -> Checked {
        match *inst {
            Inst::Const { result, value } => {
                let facts = self.define_as(result, Type::Scalar(value.ty()))?;
                facts.length = if let Scalar::Int(n) = value { n.try_into().ok() } else { None };
                Ok(())
            }
            Inst::Op { result, op, ref args } => {
                self.not_buffers(args)?;
                let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
                let ty = op.signature().result(&types).ok_or((Rule::OpSignature, Some(result)))?;
                self.define_as(result, ty).map(drop)
            }
            Inst::Table { result, table } => {
                let table = self.module.tables.get(table).ok_or((Rule::KnownIds, Some(result)))?;
                self.define(result)?.is_read_only = true;
                require(self.ty(result) == table.ty(), Rule::TableType, result)
            }
            Inst::Alloc { result, len, fill } => self.alloc(result, len, fill),
            Inst::Reserve { buffer, len } => {
                let element = self.writable(buffer)?;
                require(self.ty(buffer) == Type::Buffer(element, Length::Growable), Rule::ReserveGrowable, buffer)?;
                self.expect(len, Type::INT)
            }
            Inst::Len { result, buffer } => {
                self.readable(buffer)?;
                self.define_as(result, Type::INT).map(drop)
            }
            Inst::Load { result, buffer, index } => {
                self.define(result)?;
                self.access(self.readable(buffer)?, index, result, Rule::ResultType)
            }
            Inst::Store { buffer, index, value } => {
                self.access(self.writable(buffer)?, index, value, Rule::OperandType)
            }
            Inst::AddTo { buffer, index, value } => {
                require(self.writable(buffer)? == ScalarType::Real, Rule::AddToReals, buffer)?;
                self.access(ScalarType::Real, index, value, Rule::OperandType)
            }
            Inst::For { index, count, ref body, .. } => {
                self.expect(count, Type::INT)?;
                require(body.yields.is_empty(), Rule::Yields, index)
            }
            Inst::While { ref body } => self.yields(body, &[Type::BOOL]),
            Inst::If { ref results, condition, ref then, ref otherwise } => {
                self.expect(condition, Type::BOOL)?;
                results.iter().try_for_each(|&result| self.define(result).map(drop))?;
                let types: SmallVec<[Type; 4]> = results.iter().map(|&result| self.ty(result)).collect();
                self.yields(then, &types).and(self.yields(otherwise, &types))
            }
            Inst::Call { ref results, callee, ref args, ref outputs } => self.call(results, callee, args, outputs),
            Inst::Kernel(ref call) => self.kernel(call),
            Inst::Pullback { ref call, ref output_adjoints, ref input_adjoints } => {
                self.pullback(call, output_adjoints, input_adjoints)
            }
            Inst::Map { function, len, ref inputs, output } => {
                require(inputs.len() == function.arity(), Rule::Arity, output)?;
                self.expect(len, Type::INT)?;
                self.real_buffers(inputs)?;
                self.real_buffers(&[output])?;
                self.exclusive(&[output], &[inputs])
            }
            Inst::Draw { result, generator, ref args } => {
                require(args.len() == generator.arity, Rule::Arity, result)?;
                args.iter().try_for_each(|&arg| self.expect(arg, Type::REAL))?;
                self.define_as(result, Type::REAL).map(drop)
            }
            Inst::Check { condition, ref report, .. } => {
                self.expect(condition, Type::BOOL)?;
                report.iter().try_for_each(|Report { message, args }| self.message(*message, args))
            }
            Inst::Write(Report { message, ref args }) => self.message(message, args),
            Inst::Print => Ok(()),
            Inst::Site(ref site) => self.site(site),
        }
    }

    fn site(&mut self, site: &Site) -> Checked {
        let scores = match site.form {
            Form::Variable(Variable { ref values, ref points, ref coordinates, .. }) => {
                let reaches = |buffer: Value, end| {
                    require(self.ty(buffer).fixed_len() >= Some(end), Rule::VariableLayout, buffer)
                };
                require(coordinates.start <= coordinates.end, Rule::VariableLayout, None)?;
                values.iter().try_for_each(|&buffer| reaches(buffer, 0))?;
                points.iter().try_for_each(|&point| reaches(point, coordinates.end))?;
                [0, 0]
            }
            Form::Statement => [1, 1],
            Form::Observation(Observation { counts, drawn, positions, .. }) => {
                self.expect(counts, Type::BOOL)?;
                require(self.writable(drawn)? == ScalarType::Real, Rule::OperandType, drawn)?;
                positions.map_or(Ok(()), |it| require(self.readable(it)? == ScalarType::Int, Rule::OperandType, it))?;
                [1, 0]
            }
        };
        site.results.iter().try_for_each(|&result| self.define(result).map(drop))?;
        for (values, count) in
            [(&site.results, scores[0]), (&site.body.yields, scores[0]), (&site.otherwise.yields, scores[1])]
        {
            let are_scores = values.len() == count && values.iter().all(|&value| self.ty(value) == Type::REAL);
            require(are_scores, Rule::SiteYields, values.first().copied())?;
        }
        self.message(site.note, &[])
    }

    fn alloc(&mut self, result: Value, len: Value, fill: Option<Value>) -> Checked {
        self.define(result)?;
        let Type::Buffer(element, length) = self.ty(result) else { return Err((Rule::ResultType, Some(result))) };
        self.expect(len, Type::INT)?;
        if let Length::Fixed(fixed) = length {
            require(self.facts[len.index()].length == Some(fixed), Rule::FixedLength, result)?;
        }
        fill.map_or(Ok(()), |fill| self.expect(fill, Type::Scalar(element)))
    }

    /// Checks that `value` can move to or from a buffer of `element`s; if its elements differ, it breaks `mismatch`.
    fn access(&self, element: ScalarType, index: Value, value: Value, mismatch: Rule) -> Checked {
        self.expect(index, Type::INT)?;
        self.not_buffers(&[value])?;
        require(self.ty(value).element() == element, mismatch, value)?;
        require(!self.ty(value).is_pair() || element == ScalarType::Real, Rule::Pairs, value)
    }

    fn yields(&self, region: &Region, types: &[Type]) -> Checked {
        let yielded = region.yields.iter().map(|&value| self.ty(value));
        require(yielded.eq(types.iter().copied()), Rule::Yields, region.yields.first().copied())
    }

    fn callee(&self, id: FuncId) -> Checked<&'m Function> {
        self.module.functions.get(id).ok_or((Rule::KnownIds, None))
    }

    fn call(&mut self, results: &[Value], callee: FuncId, args: &[Value], outputs: &[Value]) -> Checked {
        let callee = self.callee(callee)?;
        // The callee may not have been checked yet.
        let callee_type = |value| callee.types.get(value).copied().ok_or((Rule::KnownIds, None));
        for (given, wanted, is_written) in [(args, &callee.params, false), (outputs, &callee.outputs, true)] {
            require(given.len() == wanted.len(), Rule::CallArguments, given.first().copied())?;
            for (&arg, &param) in given.iter().zip(wanted) {
                require(fits(self.ty(arg), callee_type(param)?, is_written), Rule::CallArguments, arg)?;
            }
        }
        self.exclusive(outputs, &[args])?;
        require(results.len() == callee.body.yields.len(), Rule::ResultType, results.first().copied())?;
        let mut returns = results.iter().zip(&callee.body.yields);
        returns.try_for_each(|(&result, &returned)| self.define_as(result, callee_type(returned)?).map(drop))
    }

    /// Checks what a kernel and its pullback have in common.
    fn kernel_operands(&self, call: &KernelCall) -> Checked {
        let KernelCall { kernel, ints, inputs, outputs, context, .. } = call;
        let has_arity = [ints.len(), inputs.len(), outputs.len()] == [kernel.ints, kernel.inputs, kernel.outputs];
        require(has_arity, Rule::Arity, outputs.first().copied())?;
        ints.iter().try_for_each(|&int| self.expect(int, Type::INT))?;
        self.real_buffers(inputs)?;
        self.real_buffers(outputs)?;
        self.message(*context, &[])
    }

    fn kernel(&self, call: &KernelCall) -> Checked {
        self.kernel_operands(call)?;
        self.exclusive(&call.outputs, &[&call.inputs])?;
        let culprit = call.outputs.first().copied();
        require(call.callback.is_some() == call.kernel.has_callback, Rule::Callback, culprit)?;
        let Some(callback) = call.callback else { return Ok(()) };
        for (id, outputs) in callback.functions().zip(1..) {
            let function = self.callee(id)?;
            let mut types = function.params.iter().chain(&function.outputs).map(|&value| function.types.get(value));
            let has_signature = [function.params.len(), function.outputs.len()] == [2, outputs]
                && function.body.yields.is_empty()
                && types.all(|ty| ty == Some(&Type::Buffer(ScalarType::Real, Length::Dynamic)));
            require(has_signature, Rule::Callback, culprit)?;
        }
        Ok(())
    }

    fn pullback(&self, call: &KernelCall, output_adjoints: &[Value], input_adjoints: &[Value]) -> Checked {
        self.kernel_operands(call)?;
        let culprit = call.outputs.first().copied();
        require(call.callback.is_none(), Rule::Callback, culprit)?;
        require(call.kernel.pull_back.is_some(), Rule::PullbackExists, culprit)?;
        let has_arity = output_adjoints.len() == call.outputs.len() && input_adjoints.len() == call.inputs.len();
        require(has_arity, Rule::Arity, culprit)?;
        self.real_buffers(output_adjoints)?;
        self.real_buffers(input_adjoints)?;
        let wanted: SmallVec<[Value; 4]> =
            input_adjoints.iter().copied().filter(|&adjoint| self.ty(adjoint) != PLACEHOLDER).collect();
        self.exclusive(&wanted, &[&call.inputs, &call.outputs, output_adjoints])
    }

    fn message(&self, id: MessageId, args: &[Value]) -> Checked {
        let message = self.module.messages.get(id).ok_or((Rule::KnownIds, None))?;
        require(message.pieces.len() == args.len() + 1, Rule::MessageHoles, args.first().copied())?;
        args.iter().try_for_each(|&arg| self.expect(arg, Type::Scalar(self.ty(arg).element())))
    }
}
