//! What the tests of every crate share: paths, and the one way to skip a test.

use std::io::Write;
use std::path::{Path, PathBuf};

/// `.ci/run` sets it, so that CI cannot pass by skipping what it should have.
const STRICT: &str = "THINKCAP_TEST_STRICT";

/// What a skipped test lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// A test cluster or one of its programs, which take root to install and to run.
    Cluster,
    Browser,
    Gpu,
    /// Public data that is kept outside the project.
    Data,
}

impl Lack {
    fn is_allowed_in_ci(self) -> bool {
        matches!(self, Self::Gpu | Self::Data)
    }
}

/// Says that the running test, or a part of it, was skipped. In CI it fails the test instead,
/// unless what it lacks is a GPU or outside data.
pub fn skip(lack: Lack, reason: impl std::fmt::Display) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("test");
    assert!(
        lack.is_allowed_in_ci() || std::env::var_os(STRICT).is_none(),
        "{test} may not be skipped while {STRICT} is set: {reason}"
    );
    // Unlike `eprintln!`, this gets past the capture of a passing test's output.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate is two folders down").join(path)
}

/// A file or folder of the public data beside the repository. Without it the test is skipped.
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let found = repo("../shared/data").join(path);
    if !found.exists() {
        skip(Lack::Data, format_args!("../shared/data/{path} is absent"));
        return None;
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "the test below runs it"]
    fn lacks_a_browser() {
        skip(Lack::Browser, "no browser");
    }

    #[test]
    #[ignore = "the test below runs it"]
    fn lacks_a_gpu() {
        skip(Lack::Gpu, "no GPU");
    }

    #[test]
    fn in_ci_only_a_gpu_or_outside_data_may_be_lacking() {
        let run = |test: &str, strict: bool| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command
                .args(["--ignored", test])
                .env_remove(STRICT)
                .envs(strict.then_some((STRICT, "1")));
            let output = command.output().unwrap();
            (output.status.success(), String::from_utf8_lossy(&output.stderr).contains("SKIPPED"))
        };
        assert_eq!(run("lacks_a_browser", false), (true, true));
        assert_eq!(run("lacks_a_browser", true), (false, false));
        assert_eq!(run("lacks_a_gpu", true), (true, true));
    }
}
