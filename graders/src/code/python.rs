//! The Python that runs programs, and the files that it needs.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use serde::Deserialize;

pub const VARIABLE: &str = "THINKCAP_CODE_PYTHON";

const DESCRIBE: &str = "import importlib.util, json, sys
print(json.dumps({'executable': sys.executable, 'prefixes': [sys.prefix, sys.base_prefix],
    'version': sys.version_info[:2], 'has_numpy': bool(importlib.util.find_spec('numpy'))}))";
const OLDEST: [u32; 2] = [3, 10];

/// The runner's modules, each after those that it imports.
const MODULES: [(&str, &str); 4] = [
    ("thinkcap_process", include_str!("runner/thinkcap_process.py")),
    ("thinkcap_evalplus", include_str!("runner/thinkcap_evalplus.py")),
    ("thinkcap_tests", include_str!("runner/thinkcap_tests.py")),
    ("thinkcap_server", include_str!("runner/thinkcap_server.py")),
];
/// Makes modules of the arguments, so that the runner needs no file that a program could then read.
const START: &str = "import sys, types
del sys.path[0]
for name, source in zip(sys.argv[2::2], sys.argv[3::2]):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, 'exec'), vars(module))
module.serve(bytes.fromhex(sys.argv[1]))";

/// What the dynamic loader and the standard library read outside Python's own folders.
const SYSTEM_FILES: [&str; 8] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/zoneinfo",
    "/etc/ld.so.cache",
    "/dev/urandom",
];

#[derive(Deserialize)]
pub struct Python {
    executable: PathBuf,
    prefixes: [PathBuf; 2],
    version: [u32; 2],
    pub has_numpy: bool,
}

impl Python {
    /// Asks the interpreter where it lives, since `python3` may be a shim or a virtual environment's.
    pub fn find() -> anyhow::Result<Self> {
        let name = std::env::var_os(VARIABLE).unwrap_or_else(|| OsString::from("python3"));
        let describe = || {
            let output = Command::new(&name).args(["-I", "-c", DESCRIBE]).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
            let python: Self = serde_json::from_slice(&output.stdout)?;
            ensure!(python.version >= OLDEST, "it is too old");
            Ok(python)
        };
        describe().with_context(|| {
            format!(
                "cannot use {}; install Python 3.10 or later, or name one in {VARIABLE}",
                name.display()
            )
        })
    }

    /// The interpreter, its libraries and the system's. A package that is installed as editable lives
    /// among the user's files, and is left out.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = |prefix: &PathBuf| ["lib", "lib64", "pyvenv.cfg"].map(|name| prefix.join(name));
        let system = SYSTEM_FILES.map(PathBuf::from);
        self.prefixes.iter().flat_map(own).chain(system).chain([self.executable.clone()]).collect()
    }

    /// Starts the runner with none of this process's environment. It adds `program_filter` to each program.
    pub fn runner(&self, program_filter: &[u8]) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(["-s", "-B", "-X", "utf8", "-W", "ignore", "-c", START]);
        command.arg(hex::encode(program_filter));
        command.args(MODULES.iter().flat_map(|(name, source)| [name, source]));
        command.current_dir("/").env_clear();
        command.envs([
            ("PYTHONHASHSEED", "0"),
            ("OPENBLAS_NUM_THREADS", "1"),
            ("MALLOC_ARENA_MAX", "2"),
        ]);
        command
    }
}
