//! Cuts a gradient into stretches that each belong to one place in the program, and lets a run stop after any.
//!
//! Where to stop is decided at run time. So one compilation serves for every prefix, and no prefix is made cheaper by
//! dropping the values that only the rest would use.

use stanlift_ir::{Function, Inst, Module, Op, Origin, Region, Scalar, Severity, Type, Value};

/// Each stretch is timed, and the check after it takes a little time itself.
const MAX_STRETCHES: usize = 128;
/// Up to this many instructions between two loops are taken to finish the first or to set up the second.
const GLUE: usize = 24;

/// Consecutive instructions, among those that run at most once.
#[derive(Clone, Copy)]
struct Stretch {
    /// How many such instructions there are up to its end.
    end: usize,
    /// How many instructions it has, at any depth.
    size: usize,
    /// The default, if it holds no loop or kernel.
    origin: Origin,
}

/// Makes `gradient` reject after stretch `k` if it finds `k` at the start of its output, and gives each one's origin.
/// The first stretch is empty, so it measures the cost of a call.
pub fn instrument(gradient: &mut Module) -> Vec<Origin> {
    let mut stretches = vec![Stretch { end: 0, size: 0, origin: Origin::default() }];
    divide(gradient, &gradient.entry().body, &mut stretches);
    let stretches = bounded(&stretches);

    let function = &mut gradient.functions[Module::ENTRY];
    let mut body = std::mem::take(&mut function.body);
    let (index, last) = (function.types.push(Type::INT), function.types.push(Type::REAL));
    let mut start = vec![
        Inst::Const { result: index, value: Scalar::Int(0) },
        Inst::Load { result: last, buffer: function.outputs[0], index },
    ];
    let mut cutter = Cutter { function, last, stretches: &stretches, passed: 0, cuts: 1 };
    cutter.cut_if_past(0, &mut start);
    cutter.region(&mut body);
    body.insts.splice(..0, start);
    function.body = body;
    stretches.iter().map(|stretch| stretch.origin).collect()
}

/// Appends the stretches of a region that runs at most once.
fn divide(module: &Module, region: &Region, stretches: &mut Vec<Stretch>) {
    for inst in &region.insts {
        if let Inst::If { .. } = inst {
            inst.regions().for_each(|arm| divide(module, arm, stretches));
            continue;
        }
        let (mut size, mut origin) = (1, origin_of(module, inst));
        for region in inst.regions() {
            region.walk(&mut |inner| (size, origin) = (size + 1, origin.or_else(|| origin_of(module, inner))));
        }
        // These have no origin, but may take any time, so they must not pass for glue.
        if matches!(inst, Inst::While { .. } | Inst::Call { .. }) {
            size += GLUE;
        }
        let end = stretches.last().map_or(0, |stretch| stretch.end) + 1;
        let mut stretch = Stretch { end, size, origin: origin.unwrap_or_default() };
        while let Some(earlier) = stretches.pop_if(|earlier| stretch.absorbs(earlier)) {
            stretch.size += earlier.size;
        }
        stretches.push(stretch);
    }
}

impl Stretch {
    fn absorbs(&self, earlier: &Self) -> bool {
        let is_glue = earlier.origin == Origin::default() && earlier.size <= GLUE;
        earlier.end > 0 && (earlier.origin == self.origin || is_glue)
    }
}

fn origin_of(module: &Module, inst: &Inst) -> Option<Origin> {
    let origin = match inst {
        Inst::For { origin, .. } => *origin,
        Inst::Kernel(call) | Inst::Pullback { call, .. } => module.messages[call.context].origin,
        _ => return None,
    };
    Some(origin).filter(|&origin| origin != Origin::default())
}

/// Joins neighbours until there are few enough. The largest of them gives its origin to the rest.
fn bounded(stretches: &[Stretch]) -> Vec<Stretch> {
    let join = |group: &[Stretch]| {
        let largest = group.iter().max_by_key(|stretch| stretch.size)?;
        Some(Stretch { end: group.last()?.end, ..*largest })
    };
    let (empty, rest) = stretches.split_at(1);
    [empty].into_iter().chain(rest.chunks(stretches.len().div_ceil(MAX_STRETCHES))).filter_map(join).collect()
}

/// Goes through the instructions in the order of [`divide`], and puts a check at the end of each stretch.
struct Cutter<'a> {
    function: &'a mut Function,
    /// The number of the last stretch to run.
    last: Value,
    stretches: &'a [Stretch],
    /// The instructions so far.
    passed: usize,
    /// The stretches that have ended so far.
    cuts: usize,
}

impl Cutter<'_> {
    fn region(&mut self, region: &mut Region) {
        for mut inst in std::mem::take(&mut region.insts) {
            let cuts = self.cuts;
            if let Inst::If { .. } = inst {
                // The cut that opens an arm stops a run whose last stretch lies in the other.
                for arm in inst.regions_mut() {
                    let mut start = Vec::new();
                    self.cut_if_past(cuts, &mut start);
                    self.region(arm);
                    arm.insts.splice(..0, start);
                }
            } else {
                self.passed += 1;
                self.cuts += usize::from(self.stretches[cuts].end == self.passed);
            }
            region.insts.push(inst);
            self.cut_if_past(cuts, &mut region.insts);
        }
    }

    /// If more than `cuts` stretches have ended, lets a run go on only if it is to run the next.
    fn cut_if_past(&mut self, cuts: usize, insts: &mut Vec<Inst>) {
        if self.cuts == cuts {
            return;
        }
        let (next, condition) = (self.function.types.push(Type::REAL), self.function.types.push(Type::BOOL));
        insts.extend([
            Inst::Const { result: next, value: Scalar::Real(self.cuts as f64) },
            Inst::Op { result: condition, op: Op::Le, args: [next, self.last].into_iter().collect() },
            Inst::Check { condition, severity: Severity::Reject, report: None },
        ]);
    }
}
