//! Runs an emitted module in Wasmtime.

mod arena;
mod host;

use std::sync::{Arc, LazyLock};

use stanlift_ir::{Environment, Executable, Instance, Math, Stop, Verified};
use stanlift_runtime::Plan;
use wasmtime::{AsContextMut, Config, Engine, Module, Store};

use crate::Emitted;
use host::{Guest, State};

/// The bytes of stack that the code may use.
const WASM_STACK: usize = 4 << 20;
/// Those, and what is kept for the kernels that the deepest function calls.
const WHOLE_STACK: usize = WASM_STACK + (512 << 10);

/// Why a module could not be compiled: the engine does not support this machine, or a function is past its limits.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot compile WebAssembly: {0}")]
pub struct Error(String);

impl From<wasmtime::Error> for Error {
    fn from(error: wasmtime::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

static ENGINE: LazyLock<Result<Engine, Error>> = LazyLock::new(|| {
    let mut config = Config::new();
    // The runtime holds pointers into the memory while it grows.
    config.memory_may_move(false);
    config.max_wasm_stack(WASM_STACK).async_stack_size(WHOLE_STACK);
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    Ok(Engine::new(&config)?)
});

/// A module compiled by Wasmtime. Each instance has a store and a memory of its own, with a copy of the tables.
pub struct Wasm {
    module: Module,
    plan: Arc<Plan>,
    math: Vec<Math>,
}

/// Emits a module, and compiles that for this processor.
pub fn compile(module: &Verified) -> Result<Arc<Wasm>, Error> {
    let Emitted { binary, plan, math } = crate::emit(module);
    let module = Module::from_binary(ENGINE.as_ref().map_err(Error::clone)?, &binary)?;
    Ok(Arc::new(Wasm { module, plan: Arc::new(plan), math }))
}

impl Executable for Wasm {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        // The imports are right by construction, so this fails only for want of address space.
        let mut store = host::new_store(&self).map_err(|_| Stop::OutOfMemory)?;
        stanlift_runtime::prepare(&mut Guest(store.as_context_mut()))?;
        Ok(Box::new(Machine { store, is_recursive: self.plan.is_recursive() }))
    }
}

struct Machine {
    store: Store<State>,
    is_recursive: bool,
}

impl Machine {
    /// The engine takes on trust that the thread has the stack that it was promised, which matters in a recursion.
    #[inline]
    fn with_stack<T>(&mut self, work: impl FnOnce(&mut Guest) -> T) -> T {
        let mut guest = Guest(self.store.as_context_mut());
        if self.is_recursive {
            stacker::maybe_grow(WHOLE_STACK, WHOLE_STACK, || work(&mut guest))
        } else {
            work(&mut guest)
        }
    }
}

impl Instance for Machine {
    fn run(&mut self, input: &[f64], output: &mut [f64], environment: &mut Environment) -> Result<f64, Stop> {
        self.with_stack(|guest| stanlift_runtime::run(guest, input, output, environment))
    }

    fn collect(&mut self, input: &[f64], environment: &mut Environment) -> Result<Vec<f64>, Stop> {
        self.with_stack(|guest| stanlift_runtime::collect(guest, input, environment))
    }
}
