//! Lays out the module around its functions' bodies.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};
use stanlift_ir::{EntryError, FuncId, Inst, Math, Op, Verified};
use stanlift_runtime::Plan;
use wasm_encoder::ValType::{F64, I32, I64};
use wasm_encoder::{
    BlockType, CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    MemoryType, Module, NameMap, NameSection, TypeSection, ValType,
};

use crate::function::Translation;

/// The name of the module's export.
pub const ENTER: &str = "enter";

/// A WebAssembly module, with what its host needs to know.
#[derive(Debug)]
pub struct Emitted {
    /// The module, in the binary format.
    pub binary: Vec<u8>,
    /// For the host's [`Runtime`](stanlift_runtime::Runtime).
    pub plan: Plan,
    /// The functions that it imports from `math`, in order.
    pub math: Vec<Math>,
}

/// The index of everything that a body can call.
pub(crate) struct Symbols {
    /// Sorted.
    math: Vec<Math>,
    functions: SecondaryMap<FuncId, u32>,
}

impl Symbols {
    pub(crate) const SERVE: u32 = 0;
    pub(crate) const MAP: u32 = 1;
    const FIRST_MATH: u32 = 2;

    fn new(module: &Verified, functions: &[FuncId]) -> Self {
        let mut math = BTreeSet::new();
        for &id in functions {
            module.functions[id].walk(|inst| {
                if let Inst::Op { op: Op::Math(function), .. } | Inst::Map { function, .. } = *inst {
                    math.insert(function);
                }
            });
        }
        let indices = Self::FIRST_MATH + math.len() as u32..;
        Self { math: math.into_iter().collect(), functions: functions.iter().copied().zip(indices).collect() }
    }

    pub(crate) fn math(&self, function: Math) -> u32 {
        Self::FIRST_MATH + self.math.binary_search(&function).expect("every function in use is imported") as u32
    }

    pub(crate) fn function(&self, id: FuncId) -> u32 {
        self.functions[id]
    }
}

/// Translates a module, if its entry point is one that can be run.
pub fn emit(module: &Verified) -> Result<Emitted, EntryError> {
    let mut plan = Plan::new(module)?;
    let ids = plan.functions().to_vec();
    let symbols = Symbols::new(module, &ids);

    let mut types = TypeSection::new();
    let imports = imports(&symbols.math, &mut types);
    let (mut functions, mut code, mut names) = (FunctionSection::new(), CodeSection::new(), NameMap::new());
    let compiled = declare(&mut types, &[I32; 2], &[I32]);
    for &id in &ids {
        let mut translation = Translation::new(&symbols);
        plan.translate(module, id, &mut translation);
        functions.function(compiled);
        code.function(&translation.finish());
        names.append(symbols.function(id), &module.functions[id].name);
    }

    let mut exports = ExportSection::new();
    exports.export(ENTER, ExportKind::Func, symbols.function(ids[0]) + functions.len());
    functions.function(declare(&mut types, &[I32; 3], &[I32]));
    code.function(&enter(&plan, &symbols));

    let mut name_section = NameSection::new();
    name_section.functions(&names);
    let mut binary = Module::new();
    binary.section(&types).section(&imports).section(&functions).section(&exports);
    binary.section(&code).section(&name_section);
    Ok(Emitted { binary: binary.finish(), plan, math: symbols.math })
}

fn declare(types: &mut TypeSection, params: &[ValType], results: &[ValType]) -> u32 {
    types.ty().function(params.iter().copied(), results.iter().copied());
    types.len() - 1
}

fn imports(math: &[Math], types: &mut TypeSection) -> ImportSection {
    let mut imports = ImportSection::new();
    let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    imports.import("env", "memory", memory);
    let mut import = |module, name, params: &[ValType], results: &[ValType]| {
        imports.import(module, name, EntityType::Function(declare(types, params, results)));
    };
    import("env", "serve", &[I32; 3], &[I32]);
    import("env", "map", &[I32, I32, I32, I32, I64], &[]);
    for function in math {
        import("math", function.name(), &vec![F64; function.arity()], &[F64]);
    }
    imports
}

/// The body of the export. One way in takes one slot of a browser's function table, however many callbacks there are.
fn enter(plan: &Plan, symbols: &Symbols) -> Function {
    let [function, context, level] = [0, 1, 2];
    let mut body = Function::new([]);
    let mut code = body.instructions();
    for id in plan.entered().collect::<BTreeSet<_>>() {
        code.local_get(function).i32_const(id.index() as i32).i32_eq().if_(BlockType::Empty);
        code.local_get(context).local_get(level).call(symbols.function(id)).return_().end();
    }
    code.unreachable().end();
    body
}
