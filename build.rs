//! Links the command at a fixed address on Linux.
//!
//! Otherwise the loader patches some 29,000 pointers at each start, which is a tenth of a small job's time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
