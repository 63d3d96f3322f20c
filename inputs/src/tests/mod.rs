//! Fetching, against a hub on loopback that can misbehave.

mod datasets;
mod local_hub;
mod models;

#[track_caller]
fn assert_permanent<T: std::fmt::Debug>(result: anyhow::Result<T>, part: &str) {
    let error = result.expect_err(part);
    assert!(thinkcap_error::is_permanent(&error), "{error:#}");
    assert!(format!("{error:#}").contains(part), "{part:?} not in: {error:#}");
    assert!(!format!("{error:?}").contains("hf_"), "{error:?}");
}
