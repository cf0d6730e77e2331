//! Buffers, and the memory behind them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use stanlift::ir::{Environment, Stop};
use stanlift::testing::executables;
use stanlift_kernels::random::Rng;

use crate::{on_each_backend, parse};

#[test]
fn a_growable_buffer_keeps_its_elements_and_gains_zeros() {
    let text = "
        fn f(q: real[1]) mut(out: real[+]) {
          x = load q[0]; n = to_int x
          stack = alloc real[+] 1 fill 0.5
          for i in n { y = to_real i; call push(y) mut(stack) }
          m = len stack; more = iadd m, 2
          reserve out, more; reserve out, 1; reserve out, -1
          for i in m { y = load stack[i]; add_to out[i], y }
        }
        fn push(y: real) mut(stack: real[+]) { n = len stack; m = iadd n, 1; reserve stack, m; add_to stack[n], y }";
    on_each_backend(text, |runner| {
        for n in [3, 20_000, 0, 5] {
            let expected = [0.5].into_iter().chain((0..n).map(f64::from)).chain([0.0; 2]).collect();
            assert_eq!(runner.collect(&[n.into()]), Ok(expected));
        }
    });
}

#[test]
fn a_buffer_of_any_length_is_filled_without_touching_its_neighbour() {
    for (fill, len) in ["0.0", "2.0", "x"].into_iter().flat_map(|fill| [1, 3, 33, 101].map(|len| (fill, len))) {
        let text = format!(
            "fn f(q: real[1]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x
               a = alloc real[{len}] fill 1.0; b = alloc real[{len}] fill {fill}; c = alloc real[] n fill {fill}
               store out[0], 0.0
               for i in {len} {{
                 y = load a[i]; add_to out[0], y; y = load b[i]; add_to out[0], y; y = load c[i]; add_to out[0], y
                 store b[i], NaN; store c[i], NaN
               }}
             }}"
        );
        let len = f64::from(len);
        let expected = len * (1.0 + 2.0 * fill.parse().unwrap_or(len));
        on_each_backend(&text, |runner| assert_eq!([runner.run(&[len]), runner.run(&[len])], [Ok([expected]); 2]));
    }
}

#[test]
fn a_huge_buffer_is_refused_and_the_instance_goes_on() {
    for make in ["b = alloc real[] n fill 0.0", "b = alloc real[+] 0; reserve b, n"] {
        let text = format!(
            "table t: real = [4.0]
             fn f(q: real[1]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x; {make}
               c = table t; y = load c[0]; add_to b[2], y; z = load b[2]; store out[0], z
             }}"
        );
        on_each_backend(&text, |runner| {
            for len in [Environment::MAX_ELEMENTS as f64 + 1.0, 2_f64.powi(32) + 3.0, 2_f64.powi(61) + 512.0, 1e30] {
                assert_eq!(runner.run::<1>(&[len]), Err(Stop::OutOfMemory));
                assert_eq!(runner.run(&[3.0]), Ok([4.0]));
            }
        });
    }
    let fixed = "fn f(q: real[0]) mut(out: real[0]) { b = alloc real[4000000000]; store b[3999999999], 1.0 }";
    on_each_backend(fixed, |runner| assert_eq!(runner.run::<0>(&[]), Err(Stop::OutOfMemory)));
}

#[test]
fn an_index_may_be_negative_before_its_constant_is_added() {
    for shift in [1, 128, 129, 1 << 26, 1_i64 << 40] {
        let text = format!(
            "fn f(q: real[2]) mut(out: real[1]) {{
               x = load q[0]; n = to_int x; i = iadd n, {shift}; y = load q[i]; store out[0], y
             }}"
        );
        on_each_backend(&text, |runner| assert_eq!(runner.run(&[1.0 - shift as f64, 7.0]), Ok([7.0])));
    }
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// The bytes that this thread has allocated, less those that it has freed.
    pub static BYTES_HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES_HELD.set(BYTES_HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES_HELD.set(BYTES_HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn compiled_code_allocates_only_on_its_first_run() {
    let text = "
        fn f(q: real[4]) mut(out: real[4]) {
          stack = alloc real[+] 0; reserve stack, 1000
          a = alloc real[] 4; call g(q) mut(a)
          kernel matmul[2, 2, 2](a, q) mut(out)
        }
        fn g(x: real[4]) mut(y: real[]) { map exp[4](x) mut(y); z = draw normal(); w = erf z; add_to y[0], w }";
    for (backend, executable) in executables(&parse(text)).unwrap().into_iter().skip(1) {
        let (mut instance, mut environment) = (executable.instantiate().unwrap(), Environment::silent(Rng::new(0, 0)));
        let [_, second] = [(); 2].map(|()| {
            ALLOCATIONS.set(0);
            instance.run(&[0.5; 4], &mut [0.0; 4], &mut environment).unwrap();
            ALLOCATIONS.get()
        });
        assert_eq!(second, 0, "on {backend}");
    }
}

#[test]
fn a_pair_at_any_index_can_be_compared_where_it_lies() {
    for comparison in ["lt", "le", "eq"] {
        let text = format!(
            "fn f(q: real[3]) mut(out: real[4]) {{
               one = pack 1.0, 1.0; zero = pack 0.0, 0.0
               for i in 2 {{ j = imul i, 2; x = load2 q[i]; c = {comparison} one, x; y = select c, one, zero; store out[j], y }}
             }}"
        );
        let (below, equal) = (f64::from(comparison != "eq"), f64::from(comparison != "lt"));
        on_each_backend(&text, |runner| assert_eq!(runner.run(&[0.0, 1.0, 2.0]), Ok([0.0, equal, equal, below])));
    }
}
