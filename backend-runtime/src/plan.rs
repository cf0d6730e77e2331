//! What the runtime needs to know of a module, gathered as it is translated.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use stanlift_ir::{CallbackRef, EntryError, EntryShape, FuncId, Inst, Module, Table, TableId, Verified};

use crate::abi::{ServiceId, WORD, context, descriptor, level};
use crate::services::Service;
use crate::{Target, translate};

/// The most buffers that the runtime passes to a function: those of a callback's Jacobian.
const MAX_SUPPLIED_OPERANDS: usize = 4;

/// A module's translation, apart from the code. It is complete once each of its [`functions`](Self::functions) has
/// been [translated](Self::translate).
#[derive(Debug)]
pub struct Plan {
    pub(crate) tables: PrimaryMap<TableId, Table>,
    pub(crate) services: Vec<Service>,
    pub(crate) entry: EntryShape,
    operands: usize,
    descriptors: u32,
    functions: Vec<FuncId>,
    is_recursive: bool,
}

impl Plan {
    /// Starts on a module, if its entry point is one that can be run.
    pub fn new(module: &Verified) -> Result<Self, EntryError> {
        let (functions, is_recursive) = call_graph(module);
        Ok(Self {
            tables: module.tables.clone(),
            services: vec![Service::Poll, Service::Grow, Service::Deepen],
            entry: module.entry_shape()?,
            operands: MAX_SUPPLIED_OPERANDS,
            descriptors: 0,
            functions,
            is_recursive,
        })
    }

    /// The entry point, then every function that it can reach.
    pub fn functions(&self) -> &[FuncId] {
        &self.functions
    }

    /// The functions that the runtime calls, perhaps with repeats: the entry point and the solvers' callbacks.
    pub fn entered(&self) -> impl Iterator<Item = FuncId> {
        let callbacks = self.services.iter().filter_map(|service| match service {
            Service::Kernel(_, callback) => *callback,
            _ => None,
        });
        [Module::ENTRY].into_iter().chain(callbacks.flat_map(CallbackRef::functions))
    }

    /// Whether some function can reach itself.
    #[inline]
    pub fn is_recursive(&self) -> bool {
        self.is_recursive
    }

    /// Whether the entry point calls anything, itself or through a solver.
    #[inline]
    pub fn has_calls(&self) -> bool {
        self.is_recursive || self.functions.len() > 1
    }

    /// Builds the body of a function of the module on `target`, which is then to return success.
    pub fn translate(&mut self, module: &Verified, function: FuncId, target: &mut impl Target) {
        let extent = translate::function(self, module, function, target);
        self.descriptors = self.descriptors.max(extent.descriptors);
    }

    pub(crate) fn add_service(&mut self, service: Service) -> ServiceId {
        self.services.push(service);
        ServiceId(self.services.len() as u32 - 1)
    }

    pub(crate) fn table_offset(&self, table: TableId) -> i32 {
        context::TABLES + WORD * table.index() as i32
    }

    #[inline]
    pub(crate) fn operand_offset(&self, position: usize) -> i32 {
        context::TABLES + context::OPERAND * (self.tables.len().div_ceil(2) + position) as i32
    }

    /// Makes room in the context for an operand, and gives its offset.
    pub(crate) fn claim_operand(&mut self, position: usize) -> i32 {
        self.operands = self.operands.max(position + 1);
        self.operand_offset(position)
    }

    pub(crate) fn context_words(&self) -> usize {
        (self.operand_offset(self.operands) / WORD) as usize
    }

    pub(crate) fn level_words(&self) -> usize {
        ((level::BUFFERS + descriptor::SIZE * self.descriptors as i32) / WORD) as usize
    }
}

/// The functions that the entry point reaches, and whether there is a cycle among them.
fn call_graph(module: &Module) -> (Vec<FuncId>, bool) {
    let mut reached = vec![Module::ENTRY];
    let mut seen = EntitySet::new();
    seen.insert(Module::ENTRY);
    let mut callees = SecondaryMap::<FuncId, Vec<FuncId>>::new();
    let mut callers = SecondaryMap::<FuncId, usize>::new();
    let mut next = 0;
    while let Some(&caller) = reached.get(next) {
        next += 1;
        module.functions[caller].walk(|inst| match inst {
            Inst::Call { callee, .. } => callees[caller].push(*callee),
            Inst::Kernel(call) => callees[caller].extend(call.callback.into_iter().flat_map(CallbackRef::functions)),
            _ => {}
        });
        for &callee in &callees[caller] {
            callers[callee] += 1;
            if seen.insert(callee) {
                reached.push(callee);
            }
        }
    }

    // Peeling off the functions that nothing left calls removes them all, unless there is a cycle.
    let mut uncalled: Vec<_> = reached.iter().copied().filter(|&function| callers[function] == 0).collect();
    while let Some(caller) = uncalled.pop() {
        for &callee in &callees[caller] {
            callers[callee] -= 1;
            if callers[callee] == 0 {
                uncalled.push(callee);
            }
        }
    }
    (reached, callers.values().any(|&count| count > 0))
}
