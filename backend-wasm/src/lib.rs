//! Translates stanlift's IR to WebAssembly with f64x2.
//!
//! [`emit`] gives a module for any engine, and itself builds for `wasm32`. With the feature `engine`, `compile` gives
//! an [`Executable`](stanlift_ir::Executable) that runs that module: in Wasmtime, or on `wasm32` in the JavaScript
//! engine that runs the compiler.
//!
//! ```
//! let text = "fn square(q: real[2]) mut(out: real[2]) { x = load2 q[0]; y = mul x, x; store out[0], y }";
//! let module = text.parse::<stanlift_ir::Module>()?.verify()?;
//! wasmparser::validate(&stanlift_wasm::emit(&module)?.binary)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The module
//!
//! It needs fixed-width SIMD, `memory.fill` and saturating conversions, but no relaxed SIMD, so `fma` rounds twice. It
//! has no memory, data segment, table or global of its own. All of its state, the IR's tables included, is reached from
//! the [context](stanlift_runtime::abi), so it can share the memory of a compiler that is itself WebAssembly. No buffer
//! may lie below [`LOWEST_ADDRESS`].
//!
//! Whoever runs it implements [`Host`](stanlift_runtime::Host), and supplies these imports, in this order. Addresses
//! and numbers are `i32` unless marked.
//!
//! | Import | Type | Meaning |
//! | --- | --- | --- |
//! | `env.memory` | A 32-bit memory of any size | What addresses refer to |
//! | `env.serve` | `(context, level, service) -> status` | [`serve`](stanlift_runtime::serve): growth, kernels, draws, printing and polls |
//! | `env.map` | `(function, x, y, output, len: i64)` | [`map_block`](stanlift_runtime::map_block), with the block kernel of `Math::ALL[function]` |
//! | `math.NAME` | One to three `f64` `-> f64` | The [evaluator](stanlift_ir::Math::evaluator) of each of [`Emitted::math`] |
//!
//! The one export, `enter(function, context, level) -> status`, is [`Host::call`](stanlift_runtime::Host::call): the
//! entry point is function 0, and `serve` may re-enter the module to run a solver's callback. The code
//! traps only when the engine's stack is full, which a host reports as [`TooDeep`](stanlift_ir::Stop::TooDeep).

#[cfg(all(feature = "engine", not(target_family = "wasm")))]
mod engine;
mod function;
#[cfg(all(feature = "engine", target_family = "wasm"))]
mod linked;
mod module;

#[cfg(all(feature = "engine", not(target_family = "wasm")))]
pub use engine::{Error, Wasm, compile};
pub use function::LOWEST_ADDRESS;
#[cfg(all(feature = "engine", target_family = "wasm"))]
pub use linked::{Error, Wasm, compile};
pub use module::{ENTER, Emitted, emit};
