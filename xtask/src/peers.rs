//! Installs CmdStan and stanli, and makes the commands that time them. `probes/` holds the programs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clap::ValueEnum;

use crate::Result;
use crate::cases::Case;
use crate::process::Runner;

const CMDSTAN_PACKAGE: &str = "cmdstan=2.39";
/// The probe reaches past its public interface, so the version is exact.
const STANLI_PACKAGE: &str = "stanli==0.24.0";
const PROBES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/probes");

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Peer {
    Cmdstan,
    Stanli,
    StanliFast,
}

/// A peer that is ready to run.
pub enum Installed {
    Cmdstan { home: PathBuf, builds: PathBuf },
    Stanli { environment: PathBuf, mode: &'static str },
}

impl Peer {
    pub fn title(self) -> &'static str {
        match self {
            Self::Cmdstan => "CmdStan",
            Self::Stanli => "stanli",
            Self::StanliFast => "stanli fast",
        }
    }

    /// Installs it in `cache`, unless it is there.
    pub fn install(self, runner: &Runner, cache: &Path) -> Result<Installed> {
        eprintln!("setting up {}", self.title());
        match self {
            Self::Cmdstan => install_cmdstan(runner, cache),
            Self::Stanli => install_stanli(runner, cache, "default"),
            Self::StanliFast => install_stanli(runner, cache, "fast"),
        }
    }
}

impl Installed {
    /// A command that times `case`, given the files of the data and the point.
    pub fn probe(&self, runner: &Runner, case: &Case) -> Result<Command> {
        match self {
            Self::Cmdstan { home, builds } => Ok(Command::new(build_model(runner, home, builds, &case.program)?)),
            Self::Stanli { environment, mode } => {
                let mut command = Command::new(environment.join("bin/python"));
                command.arg(format!("{PROBES}/time_stanli.py")).arg(environment.join("timer.so"));
                command.arg(mode).arg(&case.program);
                Ok(command)
            }
        }
    }
}

fn install_stanli(runner: &Runner, cache: &Path, mode: &'static str) -> Result<Installed> {
    let environment = cache.join("stanli");
    if !environment.join("bin/pip").exists() {
        runner.prepare(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    runner.prepare(Command::new(environment.join("bin/python")).args(["-m", "pip", "install", STANLI_PACKAGE]))?;
    let flags = ["-O2", "-shared", "-fPIC", &format!("{PROBES}/timer.c"), "-lm", "-o"];
    runner.prepare(Command::new("cc").args(flags).arg(environment.join("timer.so")))?;
    Ok(Installed::Stanli { environment, mode })
}

fn install_cmdstan(runner: &Runner, cache: &Path) -> Result<Installed> {
    let (environment, given) = (cache.join("cmdstan"), env::var_os("CMDSTAN"));
    let home = given.as_ref().map_or(Ok(environment.join("bin/cmdstan")), std::path::absolute)?;
    if !home.join("bin/stanc").exists() {
        if given.is_some() {
            return Err(format!("CMDSTAN is {}, which has no bin/stanc", home.display()).into());
        }
        let create = ["create", "--yes", "--channel", "conda-forge", CMDSTAN_PACKAGE, "--prefix"];
        runner.prepare(Command::new("micromamba").args(create).arg(environment))?;
    }
    // The probe is copied, since make leaves its object file beside it.
    let files = ["cmdstan.cpp", "timer.c"];
    let texts = files.iter().map(|file| fs::read(Path::new(PROBES).join(file))).collect::<Result<Vec<_>, _>>()?;
    let builds = cache.join(format!("cmdstan-{}", digest((&home, &texts))));
    if !builds.exists() {
        fs::create_dir(&builds)?;
        files.iter().zip(texts).try_for_each(|(file, text)| fs::write(builds.join(file), text))?;
    }
    Ok(Installed::Cmdstan { home, builds })
}

/// Builds a model with CmdStan's own makefile and flags, unless the same C++ has been built before.
fn build_model(runner: &Runner, home: &Path, builds: &Path, program: &Path) -> Result<PathBuf> {
    let translation = runner.scratch.join("model.hpp");
    let mut stanc = Command::new(home.join("bin/stanc"));
    stanc.args(["--name=timed_model", "--filename-in-msg=model.stan"]).arg(format!("--o={}", translation.display()));
    stanc.current_dir(program.with_file_name(".")).arg("--include-paths=.").args(program.file_name());
    runner.prepare(&mut stanc)?;
    let executable = builds.join(format!("model-{}", digest(fs::read(&translation)?)));
    if !executable.exists() {
        eprintln!("building {} with CmdStan", program.display());
        fs::rename(translation, executable.with_extension("hpp"))?;
        let main = format!("CMDSTAN_MAIN={}", builds.join("cmdstan.cpp").display());
        runner.prepare(make(home).arg(main).arg(&executable))?;
    }
    Ok(executable)
}

/// A CmdStan from conda needs the tools of its environment, which need not be active.
fn make(home: &Path) -> Command {
    let tools = home.with_file_name("");
    let is_compiler = |path: &PathBuf| ["-g++", "-clang++"].iter().any(|end| path.to_string_lossy().ends_with(end));
    let compiler = fs::read_dir(&tools).into_iter().flatten().flatten().map(|entry| entry.path()).find(is_compiler);
    let compiler = compiler.filter(|_| tools.join("../conda-meta").exists());
    let mut command = Command::new(if compiler.is_some() { tools.join("make") } else { "make".into() });
    command.current_dir(home).envs(compiler.map(|compiler| ("CXX", compiler)));
    command
}

fn digest(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
