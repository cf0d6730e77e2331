//! Any text is refused with a message, or is a fit that can be summarised. A NUL separates its files.

#![no_main]

use stanlift::Draws;
use stanlift::sampler::CsvFile;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files: Result<Vec<_>, _> = text.split('\0').map(|file| CsvFile::parse("chain.csv", file)).collect();
    let report =
        files.and_then(Draws::from_csv).map_or_else(|error| error.to_string(), |fit| fit.summary().to_string());
    assert!(!report.is_empty());
});
