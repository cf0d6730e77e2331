//! Drives Cranelift over a module's functions.

use std::sync::Arc;

use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use stanlift_ir::{FuncId, Verified};
use stanlift_runtime::Plan;

use crate::Error;
use crate::function::{self, Translation};
use crate::machine::{Entry, Native};

/// Which instructions the code may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Processor {
    Host,
    Baseline,
    /// Code for it is only listed.
    #[cfg(feature = "aarch64")]
    Aarch64,
}

/// The code as text.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) clif: String,
    pub(crate) assembly: String,
}

/// Executable memory, which is freed on drop.
pub(crate) struct Code(Option<JITModule>);

// SAFETY: a shared reference gives no access to the module.
unsafe impl Sync for Code {}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(jit) = self.0.take() {
            // SAFETY: instances keep their executable alive, so none can run this code any more.
            unsafe { jit.free_memory() }
        }
    }
}

/// The functions that generated code can call by name.
pub(crate) struct Symbols<'a> {
    pub(crate) jit: &'a mut JITModule,
    pub(crate) functions: SecondaryMap<FuncId, Option<cranelift_module::FuncId>>,
    /// Declared when first called: see [`function::build_rare_service`].
    pub(crate) rare_service: Option<cranelift_module::FuncId>,
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Box::new(error).into()
    }
}

fn isa(processor: Processor) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("regalloc_algorithm", "backtracking"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let builder = match processor {
        Processor::Host => cranelift_native::builder_with_options(true).map_err(str::to_owned),
        Processor::Baseline => cranelift_native::builder_with_options(false).map_err(str::to_owned),
        #[cfg(feature = "aarch64")]
        Processor::Aarch64 => {
            cranelift_codegen::isa::lookup_by_name("aarch64-unknown-linux-gnu").map_err(|error| error.to_string())
        }
    };
    let builder = builder.map_err(Error::Unsupported)?;
    builder.finish(settings::Flags::new(flags)).map_err(|error| Error::Unsupported(error.to_string()))
}

fn jit_module(processor: Processor) -> Result<JITModule, Error> {
    let mut builder = JITBuilder::with_isa(isa(processor)?, default_libcall_names());
    // Cranelift calls these where the processor cannot round.
    macro_rules! provide {
        ($($name:ident),*) => {$(
            extern "C" fn $name(x: f64) -> f64 {
                x.$name()
            }
            builder.symbol(stringify!($name), $name as *const u8);
        )*};
    }
    provide!(floor, ceil, trunc);
    Ok(JITModule::new(builder))
}

pub(crate) fn compile(module: &Verified, processor: Processor) -> Result<Native, Error> {
    let mut code = Code(None);
    let jit = code.0.insert(jit_module(processor)?);
    let Defined { plan, symbols, largest_frame } = define(module, jit, None)?;
    jit.finalize_definitions()?;
    let mut entries = SecondaryMap::new();
    for (id, symbol) in symbols {
        let address = jit.get_finalized_function(symbol);
        // SAFETY: the function was compiled with this signature, in the platform's calling convention.
        entries[id] = Some(unsafe { std::mem::transmute::<*const u8, Entry>(address) });
    }
    Ok(Native { plan: Arc::new(plan), entries, largest_frame, _code: code })
}

pub(crate) fn list(module: &Verified, processor: Processor) -> Result<Listing, Error> {
    let (mut code, mut listing) = (Code(None), Listing::default());
    define(module, code.0.insert(jit_module(processor)?), Some(&mut listing))?;
    Ok(listing)
}

/// A module's code, before it is linked.
struct Defined {
    plan: Plan,
    symbols: Vec<(FuncId, cranelift_module::FuncId)>,
    largest_frame: usize,
}

fn define(module: &Verified, jit: &mut JITModule, listing: Option<&mut Listing>) -> Result<Defined, Error> {
    let mut plan = Plan::new(module)?;
    let signature = function::signature(jit.isa().default_call_conv());
    let mut symbols = Symbols { jit, functions: SecondaryMap::new(), rare_service: None };
    let mut declared = Vec::new();
    for &id in plan.functions() {
        let symbol = symbols.jit.declare_anonymous_function(&signature)?;
        symbols.functions[id] = Some(symbol);
        declared.push((id, symbol));
    }

    let mut definer =
        Definer { context: Context::new(), scratch: FunctionBuilderContext::new(), listing, largest_frame: 0 };
    for &(id, symbol) in &declared {
        let mut translation = Translation::new(definer.start(signature.clone()), &mut symbols);
        plan.translate(module, id, &mut translation);
        translation.finish();
        definer.define(symbols.jit, symbol, &module.functions[id].name)?;
    }
    if let Some(symbol) = symbols.rare_service {
        function::build_rare_service(definer.start(function::signature(CallConv::PreserveAll)), &mut symbols);
        definer.define(symbols.jit, symbol, "rare service")?;
    }
    Ok(Defined { plan, symbols: declared, largest_frame: definer.largest_frame })
}

/// Compiles one function after another.
struct Definer<'a> {
    context: Context,
    scratch: FunctionBuilderContext,
    listing: Option<&'a mut Listing>,
    /// The most bytes of the machine's stack that any has needed.
    largest_frame: usize,
}

impl Definer<'_> {
    fn start(&mut self, signature: ir::Signature) -> FunctionBuilder<'_> {
        self.context.clear();
        self.context.func.signature = signature;
        FunctionBuilder::new(&mut self.context.func, &mut self.scratch)
    }

    fn define(&mut self, jit: &mut JITModule, symbol: cranelift_module::FuncId, name: &str) -> Result<(), Error> {
        self.context.func.name = ir::UserFuncName::user(0, symbol.as_u32());
        self.context.set_disasm(self.listing.is_some());
        jit.define_function(symbol, &mut self.context)?;
        let compiled = self.context.compiled_code().expect("the function has just been compiled");
        let frame = compiled.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset);
        self.largest_frame = self.largest_frame.max(frame as usize);
        if let Some(listing) = &mut self.listing {
            listing.clif += &format!("; {name}\n{}\n", self.context.func);
            listing.assembly += &format!("; {name}\n{}\n", compiled.vcode.as_deref().unwrap_or_default());
        }
        Ok(())
    }
}
