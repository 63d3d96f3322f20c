//! Exit codes that a script can act on. Any other failure is 1, and may pass if it is tried again.

use std::fmt;

use thinkcap_crds::ManifestError;
use thinkcap_error::Permanent;

pub const HELP: &str = "\
Exit codes:
  0    done
  1    a failure that may pass, such as the network's
  2    a wrong argument, manifest or file
  3    the campaign is stalled or suspended
  4    verify found a difference
  5    compare found a regression
  130  interrupted";

/// Why a command failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// An argument, a manifest or a file is wrong. It is also clap's code.
    BadInput = 2,
    /// The campaign is stalled or suspended, and waits for a person.
    Held = 3,
    /// `verify` found a difference.
    Differs = 4,
    /// `compare --fail-on-regression` found one.
    Regression = 5,
    /// It was told to stop, and its work is saved.
    Interrupted = 130,
}

#[derive(Debug)]
struct ExitError(Exit, String);

impl fmt::Display for ExitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for ExitError {}

impl Exit {
    pub fn error(self, message: impl fmt::Display) -> anyhow::Error {
        ExitError(self, message.to_string()).into()
    }
}

/// The code for an error, from the first cause that has one.
pub fn code(error: &anyhow::Error) -> u8 {
    let exit = error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(ExitError(exit, _)) => Some(*exit),
        None => (cause.is::<Permanent>() || cause.is::<ManifestError>()).then_some(Exit::BadInput),
    });
    exit.map_or(1, |exit| exit as u8)
}
