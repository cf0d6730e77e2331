//! A store as the runtime sees it, and the imports that lead back to the runtime.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use stanlift_ir::{Evaluator, FuncId, Math, Stop};
use stanlift_runtime::abi::{Address, ServiceId, Status};
use stanlift_runtime::{Host, Memory, Runtime};
use wasmtime::{AsContextMut, Caller, Extern, Func, Instance, MemoryType, Store, StoreContextMut, Trap, ValRaw};

use super::Wasm;
use super::arena::Arena;
use crate::ENTER;

const PAGE: usize = 1 << 16;

/// What a store carries.
pub(super) struct State {
    runtime: Runtime,
    arena: Arena,
    /// The size of the memory, in bytes.
    size: usize,
    /// These can be made only once the store exists.
    handles: Option<Handles>,
}

#[derive(Clone, Copy)]
struct Handles {
    memory: wasmtime::Memory,
    enter: Func,
}

/// A store that holds an instance of the module.
pub(super) fn new_store(wasm: &Wasm) -> wasmtime::Result<Store<State>> {
    let runtime = |memory| Runtime::new(Arc::clone(&wasm.plan), memory);
    let state = State { runtime: runtime(Memory::SHARED), arena: Arena::default(), size: PAGE, handles: None };
    let mut store = Store::new(wasm.module.engine(), state);
    let memory = wasmtime::Memory::new(&mut store, MemoryType::new(1, None))?;
    store.data_mut().runtime = runtime(Memory::starting_at(memory.data_ptr(&store)));

    let mut imports: Vec<Extern> =
        vec![memory.into(), Func::wrap(&mut store, serve).into(), Func::wrap(&mut store, map).into()];
    imports.extend(wasm.math.iter().map(|function| {
        Extern::from(match function.evaluator() {
            Evaluator::Unary(f) => Func::wrap(&mut store, move |a: f64| f(a)),
            Evaluator::Binary(f) => Func::wrap(&mut store, move |a: f64, b: f64| f(a, b)),
            Evaluator::Ternary(f) => Func::wrap(&mut store, move |a: f64, b: f64, c: f64| f(a, b, c)),
        })
    }));
    let instance = Instance::new(&mut store, &wasm.module, &imports)?;
    let enter = *instance.get_typed_func::<(u32, u32, u32), u32>(&mut store, ENTER)?.func();
    store.data_mut().handles = Some(Handles { memory, enter });
    Ok(store)
}

fn serve(mut caller: Caller<State>, _context: u32, level: u32, service: u32) -> u32 {
    // SAFETY: only the store's own code has this import.
    unsafe { stanlift_runtime::serve(&mut Guest(caller.as_context_mut()), level as Address, ServiceId(service)) }.0
}

fn map(caller: Caller<State>, function: u32, x: u32, y: u32, output: u32, len: i64) {
    let kernel = Math::ALL[function as usize].block_kernel().expect("the translator checks for a block kernel");
    let memory = caller.data().runtime.memory();
    // SAFETY: the translator passes buffers, and an output that is neither input.
    unsafe { stanlift_runtime::map_block(kernel, memory, [x as Address, y as Address], output as Address, len) }
}

/// A store, whether it is reached from outside its code or from an import.
pub(super) struct Guest<'a>(pub(super) StoreContextMut<'a, State>);

impl Guest<'_> {
    #[inline]
    fn handles(&self) -> Handles {
        self.0.data().handles.expect("a store has its handles before it is used")
    }

    /// Makes the memory hold every address below `end`.
    fn reach(&mut self, end: Address) -> wasmtime::Result<()> {
        let pages = end.saturating_sub(self.0.data().size).div_ceil(PAGE);
        if pages > 0 {
            self.handles().memory.grow(&mut self.0, pages as u64)?;
            self.0.data_mut().size += pages * PAGE;
        }
        Ok(())
    }
}

// SAFETY: the code and the runtime come from one plan, and the engine is set never to move a memory.
unsafe impl Host for Guest<'_> {
    #[inline]
    fn runtime(&mut self) -> &mut Runtime {
        &mut self.0.data_mut().runtime
    }

    fn allocate(&mut self, words: usize) -> Option<Address> {
        let (start, end) = self.0.data_mut().arena.allocate(words)?;
        self.reach(end).inspect_err(|_| self.free(start)).ok().map(|()| start)
    }

    fn free(&mut self, address: Address) {
        self.0.data_mut().arena.free(address);
    }

    fn free_all(&mut self) {
        self.0.data_mut().arena = Arena::default();
    }

    #[inline]
    fn address_of<T>(&self, pointer: *const T) -> Option<Address> {
        let State { runtime, size, .. } = self.0.data();
        Some(runtime.memory().address_of(pointer)).filter(|address| address < size)
    }

    #[inline]
    unsafe fn call(&mut self, function: FuncId, level: Address) -> Status {
        let mut values = [function.index(), self.runtime().context(), level].map(|n| ValRaw::u32(n as u32));
        // SAFETY: the export's type was checked when the store was made.
        match unsafe { self.handles().enter.call_unchecked(&mut self.0, &mut values) } {
            Ok(()) => Status(values[0].get_u32()),
            Err(error) if error.downcast_ref() == Some(&Trap::StackOverflow) => Stop::TooDeep.into(),
            Err(_) => Stop::Malformed.into(),
        }
    }
}
