//! A libFuzzer target; `make fuzz` runs it. An input is a gold, a NUL and a response.
#![no_main]

// Compiled in, so that coverage is measured here without rebuilding any dependency.
#[allow(dead_code, unused_imports)]
#[path = "../src/lib.rs"]
mod graders;

use thinkcap_graders::Grader::{Choice, Integer, Math, Text};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (gold, response) = input.split_once('\0').unwrap_or((input, input));
    for kind in [Integer, Math, Choice, Text] {
        let grade = graders::grade(kind, gold, response);
        assert!(grade.extracted.is_some() || !grade.correct);
    }
    graders::grade(Math, gold, &format!("\\boxed{{{response}}}"));
    graders::check_gold(Integer, gold).ok();
});
