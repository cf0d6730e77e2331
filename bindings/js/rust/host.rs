//! Passes on what happens during a call, to whichever listeners `src/host.ts` holds at the time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stanlift::sampler::Draw;
use stanlift_bindings::{Host, Progress};
use wasm_bindgen::prelude::*;

// Each says whether the call is to stop.
#[wasm_bindgen(raw_module = "../dist/host.js")]
extern "C" {
    #[wasm_bindgen(js_name = reportPrint)]
    fn report_print(line: &str) -> bool;
    #[wasm_bindgen(js_name = reportProgress)]
    fn report_progress(chain: usize, done: usize, warmup: usize, total: usize) -> bool;
    #[wasm_bindgen(js_name = reportDraw)]
    fn report_draw(chain: usize, statistics: &[f64], values: &[f64]) -> bool;
}

pub fn new() -> Host {
    let cancelled = Arc::<AtomicBool>::default();
    let stopper = || {
        let cancelled = Arc::clone(&cancelled);
        move |stop| _ = cancelled.fetch_or(stop, Ordering::Relaxed)
    };
    let (after_print, after_step, after_draw) = (stopper(), stopper(), stopper());
    Host {
        printer: Arc::new(move |line| after_print(report_print(line))),
        progress: Arc::new(move |Progress { chain, done, warmup, total }| {
            after_step(report_progress(chain, done, warmup, total));
        }),
        draw: Arc::new(move |chain, draw: &Draw| after_draw(report_draw(chain, &draw.stats.values(), draw.values))),
        cancelled,
    }
}
