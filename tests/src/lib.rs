//! The harness of the cluster suite: a real Kubernetes cluster for a whole test binary, and a
//! [`Sandbox`] in it for each test. Helpers panic where a test could not go on.
//!
//! ```text
//! let Some(sandbox) = Sandbox::open("topic").await else { return };
//! sandbox.install(json!({})).await;
//! sandbox.apply(&demo("demo")).await;
//! let status = sandbox.wait_for("demo", DECIDED).await;
//! ```

mod campaign;
mod cluster;
mod command;
mod helm;
mod history;
mod judge;
mod pretend;
mod released;
mod sandbox;
mod server;
mod tasks;
mod wait;

pub use campaign::{demo, label, merged};
pub use cluster::{NODE_IP, TOOLBOX_IMAGE};
pub use command::{Outcome, Run, binary, tool};
pub use history::History;
pub use judge::SimpleJudge;
pub use pretend::{Pretend, grid};
pub use released::{assert_keeps_rows, files_in, releases, unpack};
pub use sandbox::Sandbox;
pub use server::{Server, from_make, mini_with_gguf, spelled_with_gguf};
pub use tasks::{assert_code_and_text_are_graded, code_and_text};
pub use thinkcap_test_support::{Lack, repo, shared_data, skip};
pub use wait::{eventually, within};
