//! `cargo xtask web`

use std::fs;
use std::path::Path;
use std::process::Command;

use wasm_bindgen_cli_support::Bindgen;

use crate::Result;

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Web {
    /// Build only the package
    #[arg(long)]
    no_playground: bool,
}

impl Web {
    pub fn run(&self) -> Result<()> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace");
        let (package, playground) = (root.join("bindings/js"), root.join("playground"));
        let build = ["build", "--package", "stanlift-js", "--profile", "npm", "--target", TARGET];
        run(Command::new(env!("CARGO")).args(build).args(["--target-dir", "target"]).current_dir(root))?;
        Bindgen::new()
            .input_path(root.join("target").join(TARGET).join("npm/stanlift_js.wasm"))
            .out_name("stanlift")
            .web(true)?
            .typescript(true)
            .omit_default_module_path(true)
            .reset_state_function(true)
            .generate(package.join("wasm"))?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            fs::copy(root.join(licence), package.join(licence))?;
        }

        let output = root.join("target/web");
        fs::create_dir_all(&output)?;
        npm(&package, &["ci"])?;
        npm(&package, &["run", "build"])?;
        npm(&package, &["pack", "--pack-destination", "../../target/web"])?;
        let packed = format!("stanlift-{}.tgz", env!("CARGO_PKG_VERSION"));
        fs::rename(output.join(packed), output.join("stanlift.tgz"))?;

        if !self.no_playground {
            npm(&playground, &["ci"])?;
            npm(&playground, &["run", "build"])?;
        }
        Ok(())
    }
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<()> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    run(Command::new(program).args(arguments).arg("--loglevel=warn").current_dir(folder))
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|cause| format!("could not run {command:?}: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed ({status})").into()) }
}
