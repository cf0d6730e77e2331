//! Flattens a function into steps with jumps, so that running it takes no recursion.
//!
//! Each value is a register of the function's frame. A pair takes two, and each step on it is done lane by lane.

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};
use stanlift_ir::{
    FuncId, Function, Inst, KernelCall, Math, MessageId, Op, Region, Report, ScalarType, Severity, TableId, Value,
    Values,
};
use stanlift_kernels::random::Generator;

/// A message, with the register and type of each hole.
pub(crate) struct Text {
    pub message: MessageId,
    pub args: Vec<(Value, ScalarType)>,
}

pub(crate) struct Call {
    pub callee: FuncId,
    /// The arguments, then the outputs.
    pub operands: Values,
    pub results: Values,
}

pub(crate) enum Step {
    Set {
        result: Value,
        word: u64,
    },
    Copy {
        result: Value,
        from: Value,
    },
    /// The arguments past `arity` repeat the first.
    Op {
        result: Value,
        op: Op,
        arity: u8,
        args: [Value; 3],
    },
    Load {
        result: Value,
        buffer: Value,
        index: Value,
        lane: u8,
    },
    Store {
        buffer: Value,
        index: Value,
        lane: u8,
        value: Value,
    },
    AddTo {
        buffer: Value,
        index: Value,
        lane: u8,
        value: Value,
    },
    Table {
        result: Value,
        table: TableId,
    },
    Alloc {
        result: Value,
        len: Value,
        fill: Option<Value>,
    },
    /// Ends the lives of this many of the latest buffers.
    Free(usize),
    Reserve {
        buffer: Value,
        len: Value,
    },
    Len {
        result: Value,
        buffer: Value,
    },
    Jump(usize),
    JumpUnless {
        condition: Value,
        target: usize,
    },
    /// Adds 1 to `index`, and goes to `body` if it is then below `count`.
    Next {
        index: Value,
        count: Value,
        body: usize,
    },
    /// Goes back to `body` if `condition` holds.
    Repeat {
        condition: Value,
        body: usize,
    },
    Check {
        condition: Value,
        severity: Severity,
        report: Option<Box<Text>>,
    },
    Call(Box<Call>),
    Return,
    Effect(Box<Effect>),
}

/// A step whose own work outweighs that of finding it.
pub(crate) enum Effect {
    Kernel(KernelCall),
    Pullback { call: KernelCall, output_adjoints: Values, input_adjoints: Values },
    Map { function: Math, len: Value, inputs: Values, output: Value },
    Draw { result: Value, generator: &'static Generator, args: Values },
    Write(Text),
    Print,
}

/// A function, ready to run.
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// Its params, then its outputs.
    pub operands: Values,
    pub results: Values,
    pub registers: usize,
}

impl Code {
    pub fn new(function: &Function) -> Self {
        let mut flattener = Flattener {
            function,
            steps: Vec::new(),
            second_lanes: SecondaryMap::new(),
            registers: function.types.len(),
        };
        let operands = flattener.all_lanes(function.params.iter().chain(&function.outputs));
        flattener.region(&function.body);
        flattener.steps.push(Step::Return);
        let results = flattener.all_lanes(&function.body.yields);
        Self { steps: flattener.steps, operands, results, registers: flattener.registers }
    }
}

struct Flattener<'f> {
    function: &'f Function,
    steps: Vec<Step>,
    second_lanes: SecondaryMap<Value, PackedOption<Value>>,
    registers: usize,
}

impl Flattener<'_> {
    /// The register of one lane. A scalar stands for itself in both.
    fn lane(&mut self, value: Value, lane: u8) -> Value {
        if lane == 0 || !self.function.types[value].is_pair() {
            return value;
        }
        if self.second_lanes[value].is_none() {
            self.second_lanes[value] = Value::new(self.registers).into();
            self.registers += 1;
        }
        self.second_lanes[value].unwrap()
    }

    fn lanes(&self, value: Value) -> std::ops::Range<u8> {
        0..1 + u8::from(self.function.types[value].is_pair())
    }

    fn all_lanes<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Values {
        let mut registers = Values::new();
        for &value in values {
            registers.extend(self.lanes(value).map(|lane| self.lane(value, lane)));
        }
        registers
    }

    /// Adds a step for each lane of `value`, made from that lane's number and register.
    fn lanewise(&mut self, value: Value, step: impl Fn(&mut Self, u8, Value) -> Step) {
        for lane in self.lanes(value) {
            let register = self.lane(value, lane);
            let step = step(self, lane, register);
            self.steps.push(step);
        }
    }

    /// Leaves room for a jump whose target is not yet known.
    fn gap(&mut self) -> usize {
        self.steps.push(Step::Return);
        self.steps.len() - 1
    }

    fn region(&mut self, region: &Region) {
        for inst in &region.insts {
            match *inst {
                Inst::For { index, count, ref body, .. } => self.for_loop(index, count, body),
                Inst::While { ref body } => self.while_loop(body),
                Inst::If { ref results, condition, ref then, ref otherwise } => {
                    self.branch(results, condition, then, otherwise);
                }
                _ => self.simple(inst),
            }
        }
        let buffers =
            region.insts.iter().filter(|inst| matches!(inst, Inst::Alloc { .. } | Inst::Table { .. })).count();
        if buffers > 0 {
            self.steps.push(Step::Free(buffers));
        }
    }

    fn for_loop(&mut self, index: Value, count: Value, body: &Region) {
        self.steps.push(Step::Set { result: index, word: (-1_i64).cast_unsigned() });
        let entry = self.gap();
        self.region(body);
        self.steps[entry] = Step::Jump(self.steps.len());
        self.steps.push(Step::Next { index, count, body: entry + 1 });
    }

    fn while_loop(&mut self, body: &Region) {
        let start = self.steps.len();
        self.region(body);
        self.steps.push(Step::Repeat { condition: body.yields[0], body: start });
    }

    fn branch(&mut self, results: &[Value], condition: Value, then: &Region, otherwise: &Region) {
        let test = self.gap();
        self.arm(results, then);
        let exit = self.gap();
        self.steps[test] = Step::JumpUnless { condition, target: self.steps.len() };
        self.arm(results, otherwise);
        self.steps[exit] = Step::Jump(self.steps.len());
    }

    fn arm(&mut self, results: &[Value], region: &Region) {
        self.region(region);
        for (&result, &yielded) in results.iter().zip(&region.yields) {
            self.lanewise(result, |this, lane, result| Step::Copy { result, from: this.lane(yielded, lane) });
        }
    }

    fn op(&mut self, result: Value, op: Op, args: &[Value]) {
        self.lanewise(result, |this, lane, result| match op {
            Op::Pack => Step::Copy { result, from: args[usize::from(lane)] },
            Op::First | Op::Second => Step::Copy { result, from: this.lane(args[0], u8::from(op == Op::Second)) },
            _ => {
                let padded = std::array::from_fn(|k| this.lane(*args.get(k).unwrap_or(&args[0]), lane));
                Step::Op { result, op, arity: args.len() as u8, args: padded }
            }
        });
    }

    fn text(&self, report: &Report) -> Text {
        let args = report.args.iter().map(|&arg| (arg, self.function.types[arg].element())).collect();
        Text { message: report.message, args }
    }

    fn simple(&mut self, inst: &Inst) {
        let effect = |effect| Step::Effect(Box::new(effect));
        let step = match inst.clone() {
            Inst::Op { result, op, args } => return self.op(result, op, &args),
            Inst::Load { result, buffer, index } => {
                return self.lanewise(result, |_, lane, result| Step::Load { result, buffer, index, lane });
            }
            Inst::Store { buffer, index, value } => {
                return self.lanewise(value, |_, lane, value| Step::Store { buffer, index, lane, value });
            }
            Inst::AddTo { buffer, index, value } => {
                return self.lanewise(value, |_, lane, value| Step::AddTo { buffer, index, lane, value });
            }
            Inst::Const { result, value } => Step::Set { result, word: value.to_bits() },
            Inst::Table { result, table } => Step::Table { result, table },
            Inst::Alloc { result, len, fill } => Step::Alloc { result, len, fill },
            Inst::Reserve { buffer, len } => Step::Reserve { buffer, len },
            Inst::Len { result, buffer } => Step::Len { result, buffer },
            Inst::Check { condition, severity, report } => {
                Step::Check { condition, severity, report: report.map(|report| Box::new(self.text(&report))) }
            }
            Inst::Call { results, callee, args, outputs } => {
                let operands = self.all_lanes(args.iter().chain(&outputs));
                Step::Call(Box::new(Call { callee, operands, results: self.all_lanes(&results) }))
            }
            Inst::Kernel(call) => effect(Effect::Kernel(*call)),
            Inst::Pullback { call, output_adjoints, input_adjoints } => {
                effect(Effect::Pullback { call: *call, output_adjoints, input_adjoints })
            }
            Inst::Map { function, len, inputs, output } => effect(Effect::Map { function, len, inputs, output }),
            Inst::Draw { result, generator, args } => effect(Effect::Draw { result, generator, args }),
            Inst::Write(report) => effect(Effect::Write(self.text(&report))),
            Inst::Print => effect(Effect::Print),
            Inst::Site(_) => unreachable!("a module with sites has no entry shape"),
            Inst::For { .. } | Inst::While { .. } | Inst::If { .. } => unreachable!("`region` flattens control flow"),
        };
        self.steps.push(step);
    }
}
