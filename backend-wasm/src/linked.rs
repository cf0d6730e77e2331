//! Runs an emitted module beside a compiler that is itself WebAssembly, in a JavaScript engine.
//!
//! A pointer to a function is an index into the compiler's function table. So the module's imports are read from that
//! table, and its export is put there, and no call in either direction passes through JavaScript. The compiler must be
//! linked with `--growable-table`.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use js_sys::WebAssembly::{self, Table};
use js_sys::wasm_bindgen::{self, JsCast, JsValue};
use js_sys::{Object, Reflect, Uint8Array};
use stanlift_ir::{Executable, FuncId, Instance, Math, Stop, Verified};
use stanlift_runtime::abi::{Address, Status};
use stanlift_runtime::{Code, Memory, Plan, Resident};

use crate::{ENTER, Emitted};

type Enter = unsafe extern "C" fn(function: usize, context: Address, level: Address) -> Status;

thread_local! {
    /// A table cannot shrink, so the slots of dropped modules are used again.
    static FREE_SLOTS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

/// Why a module could not be compiled: it has no entry point, or is past one of the engine's limits.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot compile WebAssembly: {0}")]
pub struct Error(String);

impl From<JsValue> for Error {
    fn from(error: JsValue) -> Self {
        Self(error.unchecked_into::<js_sys::Error>().message().into())
    }
}

/// A module compiled by the JavaScript engine. Its instances share the code and the tables.
pub struct Wasm {
    /// Where its export is in the function table, which is all that keeps the engine's objects alive.
    slot: u32,
    plan: Arc<Plan>,
}

/// Emits a module, and links it to the compiler.
pub fn compile(module: &Verified) -> Result<Arc<Wasm>, Error> {
    let Emitted { binary, plan, math } = crate::emit(module).map_err(|error| Error(error.to_string()))?;
    let module = WebAssembly::Module::new(&Uint8Array::from(&binary[..]))?;
    let exports = WebAssembly::Instance::new(&module, &imports(&math)?)?.exports();
    let enter = Reflect::get(&exports, &ENTER.into())?;
    let slot = FREE_SLOTS.with_borrow_mut(Vec::pop).map_or_else(|| table().grow(1), Ok)?;
    table().set_raw(slot, &enter)?;
    Ok(Arc::new(Wasm { slot, plan: Arc::new(plan) }))
}

impl Drop for Wasm {
    fn drop(&mut self) {
        if table().set_raw(self.slot, &JsValue::NULL).is_ok() {
            FREE_SLOTS.with_borrow_mut(|slots| slots.push(self.slot));
        }
    }
}

fn table() -> Table {
    wasm_bindgen::function_table().unchecked_into()
}

fn imports(math: &[Math]) -> Result<Object, JsValue> {
    let function = |pointer: *const ()| table().get_raw(pointer.addr() as u32);
    let [imports, env, evaluators] = [(); 3].map(|()| Object::new());
    let set = |object: &Object, name: &str, value: &JsValue| Reflect::set(object, &name.into(), value);
    set(&env, "memory", &wasm_bindgen::memory())?;
    set(&env, "serve", &function(Resident::<Linked>::serve as *const ())?)?;
    set(&env, "map", &function(map as *const ())?)?;
    for math in math {
        set(&evaluators, math.name(), &function(math.evaluator().address())?)?;
    }
    set(&imports, "env", &env)?;
    set(&imports, "math", &evaluators)?;
    Ok(imports)
}

unsafe extern "C" fn map(function: usize, x: Address, y: Address, output: Address, len: i64) {
    let kernel = Math::ALL[function].block_kernel().expect("the translator checks for a block kernel");
    // SAFETY: the translator passes buffers, and an output that is neither input.
    unsafe { stanlift_runtime::map_block(kernel, Memory::SHARED, [x, y], output, len) }
}

impl Executable for Wasm {
    fn instantiate(self: Arc<Self>) -> Result<Box<dyn Instance>, Stop> {
        Resident::instantiate(Linked(self))
    }
}

struct Linked(Arc<Wasm>);

// SAFETY: the module was emitted with this plan, and imports this host's `serve`.
unsafe impl Code for Linked {
    fn plan(&self) -> &Arc<Plan> {
        &self.0.plan
    }

    #[inline]
    unsafe fn entry(&self, function: FuncId, context: Address) -> impl FnOnce(Address) -> Status + use<> {
        // SAFETY: the slot holds the export, which has this type, for as long as the module lives.
        let enter = unsafe { mem::transmute::<usize, Enter>(self.0.slot as usize) };
        // SAFETY: whoever takes an entry vouches for its arguments.
        move |level| unsafe { enter(function.index(), context, level) }
    }
}
