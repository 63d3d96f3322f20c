//! Replies that no real server here can be made to give: errors, and those of SGLang, which needs a
//! GPU. The suites in `tests/` run real servers.

mod fake;
mod faults;
mod sglang;
mod streams;
