//! Single decisions, on objects as the API server gives them and with a clock that the test moves.

mod jobs;
mod metrics;
mod pods;
mod released;
mod stage;
mod stalls;
